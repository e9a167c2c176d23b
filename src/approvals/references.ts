import { idSchema } from '../core/validation.ts';
import { decisionOf } from '../forms/decision.ts';
import type { Form } from '../forms/form.ts';
import { getOwn } from '../forms/json.ts';
import { oneOrEach } from '../tasks/workflow/written.ts';
import type { Problem } from '../yaml/problems.ts';
import { stagesIn } from './policy.ts';

// Checks stages against the engine around them.

/** Finds the stages whose task type could never approve, or is closed to their author. `formOf` returns undefined for a type that cannot be used. */
export async function checkTaskTypes(
  stages: unknown,
  formOf: (taskType: string) => Promise<Form | undefined>,
  whyClosed?: (taskType: string) => string | undefined,
): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const { path, fields } of stagesIn(stages)) {
    const taskType = idSchema.safeParse(fields.taskType).data;
    if (taskType === undefined) continue;
    const closed = whyClosed?.(taskType);
    if (closed) problems.push({ path: [...path, 'taskType'], message: closed });
    const form = await formOf(taskType);
    if (form && decisionOf(form)?.approve !== undefined) continue;
    const message = form
      ? `"${taskType}" needs a form that says which answer approves. In YAML, that is a boolean "approved", or "ui:decision"`
      : `"${taskType}" is not a task type with an active form. Leave it out to use the built-in form`;
    problems.push({ path: [...path, 'taskType'], message });
  }
  return problems;
}

/** For a tenant's policy, in which it would have no effect. */
export function checkNoLinks(stages: unknown): Problem[] {
  const message = "cannot be turned on in a tenant's policy. Name a taskType that has it";
  return stagesIn(stages).flatMap(({ path, fields }) =>
    fields.decideByLink === true ? { path: [...path, 'decideByLink'], message } : [],
  );
}

export function checkDirectoryUse(stages: unknown, hasDirectory: boolean): Problem[] {
  if (hasDirectory) return [];
  return stagesIn(stages).flatMap(({ path, fields: { assignTo, eligibleIf, escalate } }) => {
    const uses = {
      assignTo: getOwn(assignTo, 'requesterManager'),
      eligibleIf,
      escalate: oneOrEach(escalate, []).some(([each]) => getOwn(getOwn(each, 'to'), 'assigneeManager')),
    };
    return Object.entries(uses).flatMap(([field, isUsed]) =>
      isUsed
        ? {
            path: [...path, field],
            message:
              'needs a directory of people, and this application has none. Name roles or people instead',
          }
        : [],
    );
  });
}
