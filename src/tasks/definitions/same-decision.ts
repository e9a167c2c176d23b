import { isDeepStrictEqual } from 'node:util';
import { decisionOf } from '../../forms/decision.ts';
import type { Form } from '../../forms/form.ts';

type Fields = Record<string, { type?: unknown } | undefined> | undefined;

/**
 * Why a tenant's form may not stand in for the system's, if it may not. A workflow reads the system form's deciding
 * field, and would take the text "no" in place of a boolean as a yes. A form may leave that field out, but not
 * give it another meaning.
 */
export function decisionClash(system: Form, replacement: Form): string | undefined {
  const expected = decisionOf(system);
  if (expected?.approve === undefined) return undefined;
  const { field, approve } = expected;
  const [original, own] = [system, replacement].map(
    ({ jsonSchema }) => (jsonSchema.properties as Fields)?.[field],
  );
  if (own === undefined) return undefined;
  const decision = decisionOf(replacement);
  const keepsType = typeof approve !== 'boolean' || isDeepStrictEqual(own.type, original?.type);
  if (keepsType && decision?.field === field && isDeepStrictEqual(decision.approve, approve))
    return undefined;
  return (
    `gives "${field}" another meaning than the system's form, in which ${JSON.stringify(approve)} there approves. ` +
    'Keep that, or leave the field out'
  );
}
