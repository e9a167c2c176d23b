import { inSlices, type Pace, type Steps } from '../core/async.ts';
import { Findings } from '../forms/shapes/findings.ts';
import { anything } from '../forms/shapes/shape.ts';
import { checkAssignees } from '../tasks/workflow/written-mistakes.ts';
import { stagesIn } from './policy.ts';
import { checkSomeStageApplies, checkStageValues } from './stage-mistakes.ts';

/** What is wrong with a policy's stages whatever a request holds. Its sample is tried by `warningsOf`. */
export async function findPolicyMistakes(
  stages: unknown,
  hasAssignee: (taskType: string) => Promise<boolean | undefined>,
  isSystem: boolean,
  pace: Pace,
): Promise<Findings> {
  const findings = new Findings();
  for (const { path, fields } of stagesIn(stages)) {
    if (typeof fields.taskType !== 'string' || fields.assignTo !== undefined) continue;
    const typeHasAssignee = await hasAssignee(fields.taskType);
    checkAssignees(fields, path, { typeHasAssignee, mayBeReplaced: isSystem }, findings);
  }
  function* checkValues(): Steps<Findings> {
    checkSomeStageApplies(stages, [], findings);
    for (const { path, fields } of stagesIn(stages)) {
      yield findings.nextTurn();
      checkStageValues(fields, path, anything, { findings, tested: new Set() });
    }
    return findings;
  }
  return inSlices(checkValues(), pace);
}
