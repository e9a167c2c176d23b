import { z } from 'zod';
import { atField } from '../document-run.ts';
import { fieldsWithNext, nameField } from './fields.ts';
import { defineStepType } from './step-type.ts';

/** Answers whoever asked with the signal that a wait took last. It does nothing if that wait has taken none. */
export const replyStep = defineStepType({
  schema: z.strictObject({
    type: z.literal('reply'),
    ...fieldsWithNext,
    to: nameField.describe('The id of the wait step that took the signal.'),
    result: z.unknown().optional().describe('What the sender gets.'),
  }),
  templateFields: ['result'],
  isInstant: () => true,
  run(step, run) {
    run.replies.get(step.to)?.(atField(step, 'result', () => run.evaluate(step.result)));
    return {};
  },
});
