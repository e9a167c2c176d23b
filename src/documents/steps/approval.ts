import { z } from 'zod';
import { checkStages, policyNotFound, rulesFields, stagesIn } from '../../approvals/policy.ts';
import { checkTaskTypes } from '../../approvals/references.ts';
import { requestApproval } from '../../approvals/request-approval.ts';
import { check, isName, nameSchema, textSchema } from '../../core/validation.ts';
import { findUnknownPeople } from '../../tasks/workflow/written.ts';
import type { Problem } from '../../yaml/problems.ts';
import { atField, type DocumentRun } from '../document-run.ts';
import { fieldsWithNext, jumpField } from './fields.ts';
import {
  defineStepType,
  type Fields,
  type RawStep,
  type StepCheckDependencies,
  type StepResult,
} from './step-type.ts';
import { contextDataField } from './task.ts';

const schema = z.strictObject({
  type: z.literal('approval'),
  ...fieldsWithNext,
  policy: nameSchema.optional().describe('The name of an approval policy.'),
  ...rulesFields,
  stages: rulesFields.stages
    .optional()
    .describe("In place of a policy. Their expressions read the step's contextData."),
  title: textSchema.min(1).optional(),
  description: textSchema.optional(),
  contextData: contextDataField,
  onRejection: jumpField('when the outcome is anything but an approval'),
});

/** Asks the stages of a policy. */
export const approvalStep = defineStepType({
  schema,
  templateFields: ['title', 'description', 'contextData'],
  check: checkApproval,
  referenceChecks: [checkReferences],
  addToPlan(plan, step, { stages }) {
    for (const { fields } of stagesIn(stages))
      if (typeof fields.taskType === 'string') plan.tasks.push({ step, taskType: fields.taskType });
  },
  // No stage may apply.
  isInstant: () => true,
  run: runApproval,
});

const contextDataSchema = z.record(z.string(), z.unknown(), 'must be an object');

async function runApproval(step: z.output<typeof schema>, run: DocumentRun): Promise<StepResult> {
  const { id, policy, stages, distinctApprovers, onRejection } = step;
  const text = (field: 'title' | 'description'): string | undefined =>
    atField(step, field, () => step[field] && run.text(step[field]));
  const contextData = atField(step, 'contextData', () =>
    check(contextDataSchema, run.evaluate(step.contextData ?? {}), 'invalid_task', 'The value'),
  );
  const request = {
    policy,
    stages,
    distinctApprovers,
    contextData,
    title: text('title'),
    description: text('description'),
  };
  const output = await requestApproval(run.context, request);
  const { outcome, votes } = output;
  if (votes.length > 0 || outcome !== 'approved') run.markWaited();
  if (outcome === 'approved') return { output };
  // Publishing has followed only a rejection through the document. Any other no might be taken for a yes.
  if (onRejection === undefined && outcome !== 'rejected')
    throw Object.assign(new Error(`Step "${id}" ended as ${outcome}, and has no onRejection.`), {
      code: outcome,
    });
  return { output, jump: onRejection, via: 'onRejection' };
}

function* checkApproval({ policy, stages, distinctApprovers }: Fields): Generator<Problem> {
  if (policy === undefined && stages === undefined)
    yield { path: ['policy'], message: 'is required without stages. Choose a policy, or add a stage' };
  if (policy !== undefined && stages !== undefined)
    yield { path: ['stages'], message: 'must not be given beside a policy. Remove one of the two' };
  if (policy !== undefined && distinctApprovers !== undefined)
    yield { path: ['distinctApprovers'], message: 'is set by the policy. Leave it out' };
  yield* checkStages(stages);
}

async function checkReferences(steps: readonly RawStep[], deps: StepCheckDependencies): Promise<Problem[]> {
  const problems: Problem[] = [];
  const known = new Map<string, boolean>();
  const stages: Omit<RawStep, 'id'>[] = [];
  for (const { path: at, fields } of steps) {
    const { policy } = fields;
    if (isName(policy) && !known.has(policy)) known.set(policy, await deps.hasPolicy(policy));
    if (isName(policy) && !known.get(policy))
      problems.push({
        path: [...at, 'policy'],
        message: policyNotFound(policy, ' Publish it first.').message,
      });
    for (const { path, message } of await checkTaskTypes(fields.stages, deps.formOfType, deps.whyClosed))
      problems.push({ path: [...at, ...path], message });
    for (const stage of stagesIn(fields.stages)) stages.push({ ...stage, path: [...at, ...stage.path] });
  }
  return [...problems, ...(await findUnknownPeople(stages, deps.whyUnknown))];
}
