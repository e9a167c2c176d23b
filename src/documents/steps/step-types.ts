import { z } from 'zod';
import { mapValues } from '../../core/collections.ts';
import type { DocumentRun } from '../document-run.ts';
import { approvalStep } from './approval.ts';
import { compensateStep, completeStep, decisionStep, failStep, keepStep } from './control.ts';
import { fieldsWithNext, nameField } from './fields.ts';
import { replyStep } from './reply.ts';
import { callStep, dispatchStep } from './service.ts';
import { defineStepType, type Step, type StepResult, type StepType } from './step-type.ts';
import { taskStep } from './task.ts';
import { timerStep, waitStep } from './wait.ts';

// To add a type of step:
// 1. Describe it with `defineStepType`, in a file of this folder. `wait.ts` is a short example.
// 2. Add it to `stepTypes`. The format, the graph of jumps, the compiler and most checks follow from that list.
// 3. If it acts on a task's outcome or branches by one, teach `check/rejections.ts`, which names those types and fields.
//    If it has a result, give that a shape in `step-results.ts`. List a new jump in `step-links.ts` and `step-order.ts`.
// 4. In `ui/designer`, give it a name and icon (`diagram/step-kinds.ts`), a summary (`diagram/words.ts`), a line in
//    `process/insert-menu.tsx`, defaults (`process/edits/new-steps.ts`) and an editor (`process/panel/step-panel.tsx`).
//    Name its settings in `frame/describe-place.ts`, and list its check's sentences in `check-sentences.ts`.
// 5. Describe it in docs/reference/documents.md.
// 6. Rewrite docs/workflow.schema.json with `npx vitest run --project embedded src/documents/check --update`.

export const stepsSchema: z.ZodType<Step[]> = z.lazy(() => z.array(stepSchema).min(1)).meta({ id: 'steps' });

/** Runs lists of steps in parallel. It is defined here because its branches hold steps of every type. */
const forkStep = defineStepType({
  schema: z.strictObject({
    type: z.literal('fork'),
    ...fieldsWithNext,
    join: z.enum(['all', 'first_success', 'first_failure']).optional().describe('"all" unless set.'),
    branches: z
      .record(nameField, stepsSchema)
      .refine((given) => Object.keys(given).length > 0, 'must have a branch')
      .meta({ minProperties: 1 }),
  }),
  isInstant: ({ join }, branches) =>
    join === 'first_success' ? branches.includes(true) : !branches.includes(false),
  async run({ id, branches, join = 'all' }, run) {
    const functions = mapValues(branches, (branch) => () => runSteps(branch, run));
    return { output: await run.context.fork(id, functions, { join }) };
  },
});

export const stepTypes: readonly StepType[] = [
  callStep,
  dispatchStep,
  waitStep,
  timerStep,
  taskStep,
  approvalStep,
  decisionStep,
  completeStep,
  failStep,
  compensateStep,
  keepStep,
  forkStep,
  replyStep,
];

const schemas = stepTypes.map(({ schema }) => schema) as [z.ZodObject, ...z.ZodObject[]];
const stepSchema = z.discriminatedUnion('type', schemas) as z.ZodType as z.ZodType<Step>;
export const stepTypesByName: ReadonlyMap<unknown, StepType> = new Map(
  stepTypes.map((type) => [type.schema.shape.type.value, type]),
);

/** Runs a document's steps or a branch's. Returns the result of the `complete` that ends them, if one does. */
export async function runSteps(steps: readonly Step[], run: DocumentRun): Promise<unknown> {
  let index = 0;
  for (let step = steps[index]; step; step = steps[index]) {
    try {
      run.begin(step);
      // Recorded runs depend on there being no `await` here.
      if (step.type === 'complete') {
        const { output } = completeStep.run(step as never, run) as StepResult;
        run.tracer?.left(step.id);
        return output;
      }
      const result = await runStep(step, run);
      const { output, jump = step.next } = result;
      run.record(step.id, output, result.jump === undefined ? 'next' : result.via);
      index = jump === undefined ? index + 1 : placeOf(steps, jump);
    } catch (error) {
      run.tracer?.failed(step.id, error);
      throw error;
    }
  }
  return undefined;
}

const places = new WeakMap<readonly Step[], Map<string, number>>();

function placeOf(steps: readonly Step[], id: string): number {
  const known = places.get(steps) ?? new Map(steps.map((step, index) => [step.id, index]));
  places.set(steps, known);
  return known.get(id) ?? -1;
}

/** Must stay `async`, for the same reason: see `StepType.run`. */
async function runStep(step: Step, run: DocumentRun): Promise<StepResult> {
  return (stepTypesByName.get(step.type) as StepType).run(step as never, run);
}
