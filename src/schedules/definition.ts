import { z } from 'zod';
import { revisionSchema } from '../core/revision.ts';
import { durationSchema, timeZoneSchema } from '../core/time.ts';
import { check, idSchema, isPlainObject, nameSchema } from '../core/validation.ts';
import { decode, type Encoded, encode } from '../database/codec.ts';
import { cronSchema } from './cron.ts';
import {
  missedPolicies,
  type OverlapPolicy,
  overlapPolicies,
  type Schedule,
  type Timing,
} from './schedule.ts';

/** A validated `ScheduleDefinition`, with its defaults filled in. */
export type CheckedSchedule = Timing &
  Pick<Schedule, 'id' | 'workflow' | 'timeField' | 'overlap' | 'missed'> & { input: Encoded };

const minIntervalMs = 1000;

const runsEveryTime = (overlap: OverlapPolicy): boolean => overlap === 'allow' || overlap === 'queue';

const timingFields = z.strictObject({
  cron: cronSchema.optional(),
  timeZone: timeZoneSchema.optional(),
  every: durationSchema
    .refine((ms) => ms >= minIntervalMs, 'must be at least a second (a number is milliseconds)')
    .optional(),
});

type GivenTiming = z.output<typeof timingFields>;

function requireOneTiming({ cron, timeZone, every }: GivenTiming, context: z.RefinementCtx): void {
  const refuse = (field: string, message: string): void =>
    context.addIssue({ code: 'custom', path: [field], message });
  if (cron === undefined && every === undefined) refuse('cron', 'give either cron or every');
  if (cron !== undefined && every !== undefined) refuse('every', 'give either cron or every, not both');
  if (cron === undefined && every !== undefined && timeZone !== undefined)
    refuse('timeZone', 'has no effect on an interval, which is elapsed time. For a time of day, give cron');
}

function toTiming({ cron, timeZone, every }: GivenTiming): Timing {
  return cron === undefined
    ? { cron: null, timeZone: null, everyMs: every as number }
    : { cron, timeZone: timeZone ?? 'UTC', everyMs: null };
}

export const timingSchema = timingFields.superRefine(requireOneTiming);

export function checkTiming(given: unknown): Timing {
  return toTiming(check(timingSchema, given, 'invalid_schedule', 'The schedule'));
}

export const definitionSchema = z
  .strictObject({
    id: idSchema,
    workflow: nameSchema,
    input: z.unknown().optional(),
    timeField: nameSchema.optional(),
    ...timingFields.shape,
    overlap: z.enum(overlapPolicies).default('queue'),
    missed: z.enum(missedPolicies).optional(),
    revision: revisionSchema.nullish(),
  })
  .superRefine(requireOneTiming)
  .superRefine(({ input, timeField, overlap, missed }, context) => {
    const refuse = (field: string, message: string): void =>
      context.addIssue({ code: 'custom', path: [field], message });
    if (missed === 'all' && !runsEveryTime(overlap))
      refuse('missed', '"all" needs the overlap "allow" or "queue", or its runs would displace each other');
    if (timeField && input !== undefined && !isPlainObject(input))
      refuse('timeField', 'needs an input that is an object, or none');
  });

export function checkSchedule(given: unknown): CheckedSchedule & { revision?: string | null } {
  const { input, timeField, cron, timeZone, every, missed, ...rest } = check(
    definitionSchema,
    given,
    'invalid_schedule',
    'The schedule',
  );
  // A run that receives its time does the work for that time, which no later run would do.
  const isEachTimeAJob = timeField !== undefined && runsEveryTime(rest.overlap);
  return {
    ...rest,
    ...toTiming({ cron, timeZone, every }),
    missed: missed ?? (isEachTimeAJob ? 'all' : 'latest'),
    timeField: timeField ?? null,
    input: encode(input, "The schedule's input"),
  };
}

/** The input of the run that is scheduled for `at`. */
export function inputFor({ input, timeField }: CheckedSchedule, at: number): unknown {
  if (timeField === null) return decode(input);
  return { ...decode<object | undefined>(input), [timeField]: new Date(at).toISOString() };
}
