import type { z } from 'zod';
import { type Deadline, isInstantText, parseDuration, resolveDeadline } from '../../core/time.ts';
import { idSchema, nameSchema } from '../../core/validation.ts';
import { hasExpression, isTemplate } from '../../expressions/template.ts';
import { attempt } from '../../forms/json.ts';
import { asDuration, checkTime, durationField } from '../../tasks/workflow/written.ts';
import type { Problem } from '../../yaml/problems.ts';
import type { Fields } from './step-type.ts';

// The fields that several types of step have, and the checks for them.

export const nameField = nameSchema.refine((text) => text !== '__proto__', 'is reserved');

/** The schemas that `jumpField` made. The graph of steps has an edge for every field that has one of them. */
export const jumpSchemas = new Map<unknown, { deadlineField?: string }>();

/** Names the step to go to by default. */
export function nextField(when: string): z.ZodOptional<z.ZodString> {
  return nameField.optional().describe(`The id of a step in the same list, to go to ${when}.`);
}

/** Names the step to go to in a special case. `deadlineField` holds the time at which that happens, if there is one. */
export function jumpField(when: string, deadlineField?: string): z.ZodOptional<z.ZodString> {
  const schema = nextField(when);
  jumpSchemas.set(schema, { deadlineField });
  return schema;
}

export const baseFields = {
  id: nameField.describe('Unique in the document.'),
  label: idSchema.optional().describe('What people see in place of the id. It has no effect on a run.'),
  state: idSchema.optional().describe("Becomes the run's state when the step begins."),
};

/** For a step after which the run goes on. */
export const fieldsWithNext = { ...baseFields, next: nextField('afterwards, in place of the following one') };

export const timeoutFields = {
  timeout: durationField
    .optional()
    .describe('A duration or an instant. Without onTimeout, passing it is a failure.'),
  onTimeout: jumpField('when the timeout passes', 'timeout'),
};

export function* checkTimeout({ timeout, onTimeout }: Fields): Generator<Problem> {
  yield* checkTime(timeout, ['timeout'], checkClockDeadline);
  if (onTimeout !== undefined && timeout === undefined)
    yield { path: ['onTimeout'], message: 'needs a timeout. Say how long to wait, or remove this' };
}

/** Unlike `checkDeadline`, this refuses business time. */
export function checkClockDeadline(deadline: Deadline, subject: string): void {
  resolveDeadline(deadline, 0, subject);
}

/** Whether a deadline makes no run wait. A fixed instant has passed by a loop's second round. */
export function isNoDelay(written: unknown): boolean {
  const deadline = asDuration(written);
  if (deadline === undefined || hasExpression(String(deadline))) return false;
  return isInstantText(String(deadline)) || attempt(() => parseDuration(deadline, 'It')) === 0;
}

export function* checkNoExpression(fields: Fields, ...names: string[]): Generator<Problem> {
  for (const name of names)
    if (isTemplate(fields[name]))
      yield { path: [name], message: 'must be written out, and cannot be an expression' };
}
