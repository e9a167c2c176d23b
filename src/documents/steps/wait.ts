import { z } from 'zod';
import { hasCode } from '../../core/errors.ts';
import { isInstantText } from '../../core/time.ts';
import { idSchema } from '../../core/validation.ts';
import { hasExpression } from '../../expressions/template.ts';
import { checkTime, durationField, oneOrEach } from '../../tasks/workflow/written.ts';
import type { ReceivedSignal } from '../../workflow/context.ts';
import { shorten } from '../../yaml/problems.ts';
import { atField } from '../document-run.ts';
import { checkClockDeadline, checkTimeout, fieldsWithNext, isNoDelay, timeoutFields } from './fields.ts';
import { defineStepType } from './step-type.ts';

export const maxSignals = 100;

/** Waits for a signal. */
export const waitStep = defineStepType({
  schema: z.strictObject({
    type: z.literal('wait'),
    ...fieldsWithNext,
    ...timeoutFields,
    signal: z.union(
      [idSchema, z.array(idSchema).min(1).max(maxSignals)],
      'must be a name or a list of names',
    ),
  }),
  templateFields: ['timeout'],
  *check(fields, signals) {
    for (const [name, path] of oneOrEach(fields.signal, ['signal']))
      if (typeof name === 'string' && !Object.hasOwn(signals, name))
        yield {
          path,
          message: `"${shorten(name)}" is not a signal of this workflow. Add it, or choose another. In YAML, declare it under signals`,
        };
    yield* checkTimeout(fields);
  },
  isInstant: () => false,
  async run(step, run) {
    const timeout = run.timeoutOf(step);
    const waits = !timeout || timeout > run.context.now();
    try {
      const { reply, ...output }: ReceivedSignal = await run.context.events.waitFor(step.signal as never, {
        timeout,
      });
      run.replies.set(step.id, reply);
      run.markWaited();
      return { output };
    } catch (error) {
      if (!hasCode(error, 'wait_timeout')) throw error;
      run.replies.delete(step.id);
      return run.timedOut(step, waits);
    }
  },
});

/** Waits for a duration, or until an instant. */
export const timerStep = defineStepType({
  schema: z.strictObject({
    type: z.literal('timer'),
    ...fieldsWithNext,
    duration: durationField.optional(),
    until: z.string().optional().describe('An instant, in place of the duration.'),
  }),
  templateFields: ['duration', 'until'],
  *check({ duration, until }) {
    if ((duration === undefined) === (until === undefined))
      yield { path: [], message: 'must have either duration or until' };
    if (typeof until === 'string' && !hasExpression(until) && !isInstantText(until))
      yield { path: ['until'], message: 'must be an instant, such as 2030-01-31T17:00:00+01:00' };
    else yield* checkTime(until, ['until'], checkClockDeadline);
    yield* checkTime(duration, ['duration'], checkClockDeadline);
  },
  isInstant: ({ duration, until }) => isNoDelay(duration ?? until),
  async run(step, run) {
    const field = step.until === undefined ? 'duration' : 'until';
    const until = atField(step, field, () => run.deadline(step[field]));
    const waits = until > run.context.now();
    await run.context.sleep(until);
    if (waits) run.markWaited();
    return {};
  },
});
