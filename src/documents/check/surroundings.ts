import type { ApprovalPolicies } from '../../approvals/policies.ts';
import { hasCode } from '../../core/errors.ts';
import { idSchema, isName } from '../../core/validation.ts';
import type { Queryable } from '../../database/sql.ts';
import { getOwn, listOf } from '../../forms/json.ts';
import type { People } from '../../people/people.ts';
import { ScopedStore } from '../../scopes/scoped-store.ts';
import type { OpenOperation } from '../../services/open-operations.ts';
import type { TaskDefinitions } from '../../tasks/definitions/definitions.ts';
import { namesAnyone } from '../../tasks/workflow/written.ts';
import type { RawStep } from '../steps/step-type.ts';
import type { Surroundings } from './mistakes.ts';

export interface SurroundingsDependencies {
  compositionCheck: { operationsFor(byTenant: boolean): OpenOperation[] };
  taskDefinitions: TaskDefinitions;
  approvalPolicies: ApprovalPolicies;
  people: Pick<People, 'hasDirectory'>;
}

/** Of the task types, and again of the policies. Each is held in memory until the check ends. */
const maxLoaded = 100;

/** Loads what these steps refer to. What does not exist is left out, and reported by another check. */
export async function loadSurroundings(
  { compositionCheck, taskDefinitions, approvalPolicies, people }: SurroundingsDependencies,
  db: Queryable,
  tenant: string | undefined,
  steps: readonly RawStep[],
): Promise<Surroundings> {
  const tasks = steps.flatMap(({ fields }) => [fields, ...listOf(fields.stages)]);
  const named = (field: string): string[] =>
    [...new Set(tasks.flatMap((each) => idSchema.safeParse(getOwn(each, field)).data ?? []))].slice(
      0,
      maxLoaded,
    );
  const absent = (error: unknown): undefined => {
    if (!hasCode(error, 'invalid_task', 'policy_not_found')) throw error;
  };
  const taskTypes = [];
  for (const taskType of named('taskType')) {
    if (tenant !== undefined && taskDefinitions.hooks.whyClosedToTenants(taskType)) continue;
    const found = await taskDefinitions.resolve(db, tenant ?? '', { taskType }).catch(absent);
    if (found)
      taskTypes.push({
        taskType,
        form: found.form,
        hasAssignee: namesAnyone(found.definition.defaultAssignment),
      });
  }
  const policies = [];
  for (const name of named('policy').filter(isName)) {
    const found = await approvalPolicies.inUse(db, new ScopedStore(tenant), name).catch(absent);
    if (found) policies.push(found.policy);
  }
  const operations = compositionCheck.operationsFor(tenant !== undefined);
  return {
    operations,
    taskTypes,
    policies,
    hasDirectory: people.hasDirectory,
    isSystem: tenant === undefined,
  };
}
