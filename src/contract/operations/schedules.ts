import { z } from 'zod';
import { previewOptionsSchema } from '../../schedules/api.ts';
import { definitionSchema, timingSchema } from '../../schedules/definition.ts';
import { missedPolicies, overlapPolicies } from '../../schedules/schedule.ts';
import { filterSchema } from '../../schedules/store.ts';
import { emptyBody } from '../inputs.ts';
import { engineFields, engineInput, operation } from '../operation.ts';
import { actor, errorRecord, instant, namedObject, pageOf, text } from '../schemas.ts';

const schedule = namedObject('Schedule', {
  id: text,
  workflow: text,
  input: z.unknown(),
  timeField: text.nullable(),
  cron: text.nullable(),
  timeZone: text.nullable(),
  everyMs: z.number().nullable(),
  overlap: z.enum(overlapPolicies),
  missed: z.enum(missedPolicies),
  revision: text,
  paused: z.boolean(),
  queued: z.boolean(),
  nextAt: instant.nullable(),
  nextTimes: z.array(instant),
  lastFiredAt: instant.nullable(),
  lastRunId: z.guid().nullable(),
  lastError: errorRecord.nullable(),
  counts: z.object({ started: z.int(), skipped: z.int(), missed: z.int(), refused: z.int() }),
  createdBy: actor,
  createdAt: instant,
});

const duration = z.union([text, z.number()]).describe('A duration such as `3 days`, or milliseconds.');
const rights = ['runs:operate'] as const;
const pauseOrResume = { rights, body: emptyBody, output: schedule };

export const scheduleOperations = {
  listSchedules: operation('GET /schedules', 'List schedules', {
    rights,
    query: engineInput(filterSchema),
    output: pageOf(schedule),
  }),
  createSchedule: operation('POST /schedules', 'Create a schedule', {
    description: 'Give either `cron` or `every`.',
    rights,
    body: engineInput(z.strictObject({ ...definitionSchema.shape, every: duration.optional() })),
    output: schedule,
  }),
  previewSchedule: operation('POST /schedules/preview', 'List the times at which a schedule would fire', {
    description: 'Give either `cron` or `every`. Nothing is stored.',
    rights,
    body: engineFields({
      ...timingSchema.shape,
      every: duration.optional(),
      count: previewOptionsSchema.shape.count.optional(),
    }),
    output: namedObject('SchedulePreview', { timeZone: text.nullable(), nextTimes: z.array(instant) }),
  }),
  getSchedule: operation('GET /schedules/{id}', 'Read a schedule', { rights, output: schedule }),
  deleteSchedule: operation('DELETE /schedules/{id}', 'Delete a schedule', { rights }),
  pauseSchedule: operation('POST /schedules/{id}/pause', 'Pause a schedule', pauseOrResume),
  resumeSchedule: operation('POST /schedules/{id}/resume', 'Resume a schedule', pauseOrResume),
};
