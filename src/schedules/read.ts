import { z } from 'zod';
import type { ErrorRecord } from '../core/error-record.ts';
import type { Actor } from '../core/identity.ts';
import { type Page, type PageOptions, pageFields, readCursor, toPage } from '../core/paging.ts';
import { check, idSchema } from '../core/validation.ts';
import { decode } from '../database/codec.ts';
import { nothing, type Sql, sql, toDate } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';
import type { Definition } from './definition.ts';
import { type Schedule, type ScheduleCounts, type ScheduleKey, scheduleNotFound } from './schedule.ts';

export type StoredSchedule = Definition & {
  tenant: string;
  dueAt: number;
  minVersion: number;
  paused: boolean;
  queued: boolean;
  lastFiredAt: number | null;
  lastRunId: string | null;
  lastError: ErrorRecord | null;
  counts: ScheduleCounts;
  createdBy: Actor;
  createdAt: number;
};

export interface ScheduleFilter extends PageOptions {
  workflow?: string;
}

/** A `StoredSchedule`, from the table `s`. */
export const scheduleColumns: Sql = sql`
  s.tenant, s.schedule_id as id, s.workflow_id as workflow, s.input, s.time_field as "timeField", s.cron,
  s.time_zone as "timeZone", s.every_ms as "everyMs", s.overlap, s.missed, s.due_at as "dueAt", s.paused, s.queued,
  s.last_fired_at as "lastFiredAt", s.last_run_id as "lastRunId", s.last_error::json as "lastError",
  json_build_object('started', s.started_count, 'skipped', s.skipped_count, 'missed', s.missed_count,
    'refused', s.refused_count) as counts,
  s.min_version as "minVersion", s.created_by::json as "createdBy", s.created_at as "createdAt"`;

const filterSchema = z.strictObject({ ...pageFields, workflow: idSchema.optional() });

function toSchedule({ tenant, dueAt, minVersion, ...stored }: StoredSchedule): Schedule {
  return {
    ...stored,
    input: decode(stored.input),
    nextAt: stored.paused || stored.queued ? null : new Date(dueAt),
    lastFiredAt: toDate(stored.lastFiredAt),
    createdAt: new Date(stored.createdAt),
  };
}

function selectOne({ tenant, id }: ScheduleKey): Sql {
  return sql`select ${scheduleColumns} from batonflow.schedules s where s.tenant = ${tenant} and s.schedule_id = ${id}`;
}

export async function getSchedule(db: Queryable, key: ScheduleKey): Promise<Schedule> {
  const [stored] = await db.query<StoredSchedule>(selectOne(key));
  if (!stored) throw scheduleNotFound(key.id);
  return toSchedule(stored);
}

export async function lockSchedule(tx: Queryable, key: ScheduleKey): Promise<StoredSchedule | undefined> {
  return (await tx.query<StoredSchedule>(sql`${selectOne(key)} for update`))[0];
}

export async function listSchedules(db: Queryable, tenant: string, filter: unknown): Promise<Page<Schedule>> {
  const { workflow, limit, cursor } = check(filterSchema, filter, 'invalid_argument', 'The filter');
  const after = readCursor(cursor, idSchema);
  const stored = await db.query<StoredSchedule>(sql`
    select ${scheduleColumns} from batonflow.schedules s
     where s.tenant = ${tenant}
           ${workflow === undefined ? nothing : sql`and s.workflow_id = ${workflow}`}
           ${after === undefined ? nothing : sql`and s.schedule_id > ${after}`}
     order by s.schedule_id
     limit ${limit + 1}`);
  return toPage(stored.map(toSchedule), limit, ({ id }) => id);
}
