import { z } from 'zod';
import { idSchema, textSchema } from '../../core/validation.ts';
import { atField } from '../document-run.ts';
import { baseFields, checkNoExpression, fieldsWithNext, nameField, nextField } from './fields.ts';
import { defineStepType } from './step-type.ts';

// The steps that steer the run itself.

/** Goes to the first case whose condition holds. */
export const decisionStep = defineStepType({
  schema: z.strictObject({
    type: z.literal('decision'),
    ...baseFields,
    cases: z.array(z.strictObject({ when: z.string(), next: nameField })).min(1),
    otherwise: nextField('when no case holds, in place of the following one'),
  }),
  isInstant: () => true,
  run(step, run) {
    const chosen = step.cases.find(({ when }, index) =>
      atField(step, `cases[${index}].when`, () => run.condition(when)),
    );
    if (!chosen) return { jump: step.otherwise, via: 'next' };
    return { jump: chosen.next, via: `cases.${step.cases.indexOf(chosen)}.next` };
  },
});

/** Ends the document or its branch with a result. */
export const completeStep = defineStepType({
  schema: z.strictObject({ type: z.literal('complete'), ...baseFields, result: z.unknown().optional() }),
  templateFields: ['result'],
  isInstant: () => true,
  run: (step, run) => ({ output: atField(step, 'result', () => run.evaluate(step.result)) }),
});

/** Ends the document or its branch with an error. */
export const failStep = defineStepType({
  schema: z.strictObject({
    type: z.literal('fail'),
    ...baseFields,
    message: textSchema,
    code: idSchema.optional(),
  }),
  templateFields: ['message'],
  check: (fields) => checkNoExpression(fields, 'code'),
  isInstant: () => true,
  run(step, run) {
    const message = atField(step, 'message', () => run.text(step.message));
    throw Object.assign(new Error(message), { code: step.code });
  },
});

/** Undoes the steps so far, and goes on. */
export const compensateStep = defineStepType({
  schema: z.strictObject({ type: z.literal('compensate'), ...fieldsWithNext }),
  // There may be nothing to undo.
  isInstant: () => true,
  async run(_step, run) {
    await run.context.compensate();
    return {};
  },
});

/** The steps so far stay done, whatever becomes of the run. */
export const keepStep = defineStepType({
  schema: z.strictObject({ type: z.literal('keep'), ...fieldsWithNext }),
  isInstant: () => true,
  async run(_step, run) {
    await run.context.keep();
    return {};
  },
});
