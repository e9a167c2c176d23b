import type { Form } from '../../forms/form.ts';
import { memoize } from '../../forms/json.ts';

// Whoever holds a link can see the task and answer it, so only the host decides which of its own types have one.

type Flagged = { decideByLink: boolean };

const isMarked = (ui: unknown): boolean =>
  typeof ui === 'object' &&
  ui !== null &&
  Object.entries(ui).some(([key, value]) => (key === 'ui:sensitive' ? value === true : isMarked(value)));

export const hasSensitiveFields: (form: Pick<Form, 'uiSchema'>) => boolean = memoize((form) =>
  isMarked(form.uiSchema),
);

/** Why a definition with this form may not have `decideByLink`. `system` is the definition that a tenant's replaces. */
export function whyNoLink(form: Form | undefined, system?: Flagged): string | undefined {
  if (system && !system.decideByLink)
    return 'cannot be turned on for a type whose system definition has it off';
  if (form && hasSensitiveFields(form)) return 'cannot be used with a form that has ui:sensitive fields';
  return undefined;
}

/** For a new task. What a tenant wrote can only turn links off, and a form that has become sensitive has none. */
export function decidesByLink(
  request: Partial<Flagged>,
  byTenant: boolean,
  { definition, system, form }: { definition: Flagged; system?: Flagged; form: Form },
): boolean {
  const ofType = definition.decideByLink && (system?.decideByLink ?? true);
  const isWanted = byTenant ? ofType && request.decideByLink !== false : (request.decideByLink ?? ofType);
  return isWanted && !hasSensitiveFields(form);
}
