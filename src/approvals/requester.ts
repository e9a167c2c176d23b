import { parseTemplate } from '../expressions/template.ts';
import { attempt, memoize } from '../forms/json.ts';
import type { People } from '../people/people.ts';
import { type ApprovalRules, expressionsOf, stageRoots, stagesIn } from './policy.ts';

/** What a stage's expressions read as `requester`. It has no `roles` if the directory does not know the person. */
export interface Requester {
  roles?: readonly string[];
}

/** With no person behind a run, no one has a role. */
export const noRequester: Requester = { roles: [] };

const readsRequester = memoize(({ stages }: ApprovalRules) =>
  stagesIn(stages).some(({ fields }) =>
    [...expressionsOf(fields)].some(
      ({ text }) =>
        text.includes('requester') &&
        attempt(() => parseTemplate(text, stageRoots))?.references.some(({ root }) => root === 'requester'),
    ),
  ),
);

/** Asks the directory only for stages that read the answer. */
export async function findRequester(
  people: People,
  tenant: string,
  userId: string | undefined,
  rules: ApprovalRules,
): Promise<Requester> {
  if (userId === undefined) return noRequester;
  return readsRequester(rules) ? { roles: (await people.find(tenant, userId))?.roles } : {};
}
