import { z } from 'zod';
import { toErrorRecord } from '../core/error-record.ts';
import { BatonflowError } from '../core/errors.ts';
import type { Caller } from '../core/identity.ts';
import { type Page, type PageOptions, pageFields, readCursor, toPage } from '../core/paging.ts';
import { revisionOf } from '../core/revision.ts';
import { check, idSchema } from '../core/validation.ts';
import { decode, type Encoded } from '../database/codec.ts';
import { orUndecryptable, type Vault } from '../database/encryption/vault.ts';
import { nothing, type Queryable, rowsOf, type Sql, sql, toDate } from '../database/sql.ts';
import { isNoneOf } from '../database/tenant-queue.ts';
import type { CheckedSchedule } from './definition.ts';
import { type Schedule, type ScheduleKey, scheduleNotFound, type Timing } from './schedule.ts';

export type StoredSchedule = Timing &
  Omit<CheckedSchedule, keyof Timing | 'input'> &
  Pick<Schedule, 'paused' | 'queued' | 'lastRunId' | 'counts' | 'createdBy'> & {
    tenant: string;
    /** Encrypted. */
    input: string;
    dueAt: number;
    minVersion: number;
    /** Null unless each start is checked against the workflow's `startableBy`. */
    creatorRoles: readonly string[] | null;
    lastFiredAt: number | null;
    /** An ErrorRecord as JSON, encrypted. */
    lastError: string | null;
    createdAt: number;
  };

export interface ScheduleFilter extends PageOptions {
  workflow?: string;
}

/** Its next times cost computation, so they are added once no lock is held. */
export type ScheduleFacts = Omit<Schedule, 'nextTimes'>;

/** A `StoredSchedule`, from the table `s`. */
const scheduleColumns: Sql = columnsWith(sql`s.input`);

function columnsWith(input: Sql): Sql {
  return sql`
  s.tenant, s.schedule_id as id, s.workflow_id as workflow, ${input} as input, s.time_field as "timeField", s.cron,
  s.time_zone as "timeZone", s.every_ms as "everyMs", s.overlap, s.missed, s.due_at as "dueAt", s.paused, s.queued,
  s.last_fired_at as "lastFiredAt", s.last_run_id as "lastRunId", s.last_error as "lastError",
  json_build_object('started', s.started_count, 'skipped', s.skipped_count, 'missed', s.missed_count,
    'refused', s.refused_count) as counts,
  s.min_version as "minVersion", to_json(s.creator_roles) as "creatorRoles",
  s.created_by::json as "createdBy", s.created_at as "createdAt"`;
}

export const filterSchema = z.strictObject({ ...pageFields, workflow: idSchema.optional() });

export function revisionOfSchedule(vault: Vault, stored: StoredSchedule): string {
  const { workflow, timeField, cron, timeZone, everyMs, overlap, missed } = stored;
  // The same input encrypts differently on each write, so the stored text cannot be compared.
  const input = orUndecryptable(() => vault.decrypt<Encoded>(stored.input));
  const content = [workflow, timeField, cron, timeZone, everyMs, overlap, missed];
  return revisionOf([...content, input instanceof BatonflowError ? stored.input : input]);
}

/** A schedule that cannot be decrypted reports that as its last error, so that it can still be listed, paused and replaced. */
function toSchedule(vault: Vault, row: StoredSchedule): ScheduleFacts {
  const { tenant, dueAt, minVersion, creatorRoles, ...stored } = row;
  const content = orUndecryptable(() => ({
    input: decode(vault.decrypt<Encoded>(stored.input)),
    lastError: JSON.parse(vault.decryptOptional(stored.lastError) ?? 'null'),
  }));
  return {
    ...stored,
    ...(content instanceof BatonflowError
      ? { input: undefined, lastError: toErrorRecord(content) }
      : content),
    revision: revisionOfSchedule(vault, row),
    nextAt: stored.paused || stored.queued ? null : new Date(dueAt),
    lastFiredAt: toDate(stored.lastFiredAt),
    createdAt: new Date(stored.createdAt),
  };
}

function selectOne({ tenant, id }: ScheduleKey): Sql {
  return sql`select ${scheduleColumns} from batonflow.schedules s where s.tenant = ${tenant} and s.schedule_id = ${id}`;
}

export async function getSchedule(db: Queryable, key: ScheduleKey): Promise<ScheduleFacts> {
  const stored = await readSchedule(db, key);
  if (!stored) throw scheduleNotFound(key.id);
  return toSchedule(db.vault, stored);
}

export async function readSchedule(db: Queryable, key: ScheduleKey): Promise<StoredSchedule | undefined> {
  return (await db.query<StoredSchedule>(selectOne(key)))[0];
}

export async function lockSchedule(tx: Queryable, key: ScheduleKey): Promise<StoredSchedule | undefined> {
  return (await tx.query<StoredSchedule>(sql`${selectOne(key)} for update`))[0];
}

export async function listSchedules(
  db: Queryable,
  tenant: string,
  filter: unknown,
): Promise<Page<ScheduleFacts>> {
  const { workflow, limit, cursor } = check(filterSchema, filter, 'invalid_argument', 'The filter');
  const after = readCursor(cursor, idSchema);
  const stored = await db.query<StoredSchedule>(sql`
    select ${scheduleColumns} from batonflow.schedules s
     where s.tenant = ${tenant}
           ${workflow === undefined ? nothing : sql`and s.workflow_id = ${workflow}`}
           ${after === undefined ? nothing : sql`and s.schedule_id > ${after}`}
     order by s.schedule_id
     limit ${limit + 1}`);
  const schedules = stored.map((each) => toSchedule(db.vault, each));
  return toPage(schedules, limit, ({ id }) => id);
}

/**
 * A replaced schedule keeps its pause, its last run and its counts. A queued time is planned again.
 * Returns false when the schedule exists and `replaces` is false.
 */
export async function upsertSchedule(
  tx: Queryable,
  { tenant, actor }: Caller,
  { id, workflow, input, timeField, cron, timeZone, everyMs, overlap, missed }: CheckedSchedule,
  { dueAt, minVersion, creatorRoles }: Pick<StoredSchedule, 'dueAt' | 'minVersion' | 'creatorRoles'>,
  replaces: boolean,
): Promise<boolean> {
  const written = await tx.query(sql`
    insert into batonflow.schedules (tenant, schedule_id, workflow_id, input, time_field, cron, time_zone,
      every_ms, overlap, missed, created_by, due_at, min_version, creator_roles, created_at)
    values (${tenant}, ${id}, ${workflow}, ${tx.vault.encrypt(input)}, ${timeField}, ${cron}, ${timeZone}, ${everyMs}, ${overlap},
      ${missed}, ${JSON.stringify(actor)}, ${new Date(dueAt).toISOString()}, ${minVersion},
      ${creatorRoles}::text[], batonflow.now_v2())
    on conflict (tenant, schedule_id) do update
      set workflow_id = excluded.workflow_id, input = excluded.input, time_field = excluded.time_field,
          cron = excluded.cron, time_zone = excluded.time_zone, every_ms = excluded.every_ms,
          overlap = excluded.overlap, missed = excluded.missed, created_by = excluded.created_by,
          due_at = excluded.due_at, min_version = excluded.min_version, creator_roles = excluded.creator_roles,
          queued = false
      where ${replaces ? sql`true` : sql`false`}
    returning 1`);
  return written.length > 0;
}

/** Stores the progress of schedules. They belong to one tenant, and `tx` has locked them. */
export async function saveProgress(tx: Queryable, schedules: readonly StoredSchedule[]): Promise<void> {
  await tx.query(sql`
    update batonflow.schedules s
       set due_at = p.due_at, paused = p.paused, queued = p.queued, last_fired_at = p.last_fired_at,
           last_run_id = p.last_run_id, last_error = p.last_error, started_count = p.started,
           skipped_count = p.skipped, missed_count = p.missed, refused_count = p.refused
      from ${rowsOf('p', schedules, {
        schedule_id: ['text', ({ id }) => id],
        due_at: ['timestamptz', ({ dueAt }) => dueAt],
        paused: ['boolean', ({ paused }) => paused],
        queued: ['boolean', ({ queued }) => queued],
        last_fired_at: ['timestamptz', ({ lastFiredAt }) => lastFiredAt],
        last_run_id: ['uuid', ({ lastRunId }) => lastRunId],
        last_error: ['text', ({ lastError }) => lastError],
        started: ['bigint', ({ counts }) => counts.started],
        skipped: ['bigint', ({ counts }) => counts.skipped],
        missed: ['bigint', ({ counts }) => counts.missed],
        refused: ['bigint', ({ counts }) => counts.refused],
      })}
     where s.tenant = ${schedules[0]?.tenant} and s.schedule_id = p.schedule_id`);
}

export async function deleteSchedule(tx: Queryable, { tenant, id }: ScheduleKey): Promise<void> {
  await tx.query(sql`delete from batonflow.schedules where tenant = ${tenant} and schedule_id = ${id}`);
}

// Finding locks nothing, and claiming stays within one tenant, as a sharded database requires.

function lastRunIsOpen(tenant: Sql): Sql {
  return sql`exists (
    select from batonflow.runs r where r.tenant = ${tenant} and r.run_id = s.last_run_id and r.ended_at is null)`;
}

function isDueIn(tenant: Sql): Sql {
  return sql`(s.next_at <= batonflow.now_v2() or (s.queued and not ${lastRunIsOpen(tenant)}))`;
}

/** Whether a worker has something to do for the schedule `s`. */
export const isDue: Sql = isDueIn(sql`s.tenant`);

/** The tenants that have waited longest come first. */
export async function findTenantsWithDueSchedules(db: Queryable): Promise<string[]> {
  const due = await db.search<{ tenant: string }>(sql`
    select s.tenant from batonflow.schedules s where ${isDue}
     group by s.tenant order by min(s.due_at)`);
  return due.map(({ tenant }) => tenant);
}

/** Null when no time lies ahead. */
export async function msUntilNextTime(db: Queryable): Promise<number | null> {
  const [next] = await db.search<{ at: number; now: number }>(sql`
    select next_at as at, batonflow.now_v2() as now from batonflow.schedules
     where next_at > batonflow.now_v2() order by next_at limit 1`);
  return next ? next.at - next.now : null;
}

export type DueSchedule = StoredSchedule & {
  /** Changes with every write to its row. */
  rowVersion: string;
  /** If this is above the limit of the read, `input` is empty. */
  inputBytes: number;
  lastRunIsOpen: boolean;
  now: number;
};

/** Reads due schedules with no lock, those that have waited longest first. */
export function readDue(
  db: Queryable,
  tenant: string,
  except: string[],
  { limit, maxInputBytes }: { limit: number; maxInputBytes: number },
): Promise<DueSchedule[]> {
  const input = sql`case when octet_length(s.input) <= ${maxInputBytes} then s.input else '' end`;
  return db.query<DueSchedule>(sql`
    select ${columnsWith(input)}, s.xmin::text as "rowVersion", octet_length(s.input) as "inputBytes",
           ${lastRunIsOpen(sql`${tenant}`)} as "lastRunIsOpen", batonflow.now_v2() as now
      from batonflow.schedules s
     where s.tenant = ${tenant} and not s.paused and s.due_at <= batonflow.now_v2() and (${isDueIn(sql`${tenant}`)}) is true
       and ${isNoneOf(sql`s.schedule_id`, except)}
     order by s.due_at limit ${limit}`);
}

/** Locks those of one tenant's schedules that are free and as they were read, and returns their ids. */
export async function lockUnchanged(tx: Queryable, due: readonly DueSchedule[]): Promise<Set<string>> {
  const locked = await tx.query<{ id: string; rowVersion: string }>(sql`
    select s.schedule_id as id, s.xmin::text as "rowVersion" from batonflow.schedules s
     where s.tenant = ${due[0]?.tenant} and s.schedule_id = any(${due.map(({ id }) => id)}::text[])
       for update skip locked`);
  const versions = new Map(due.map(({ id, rowVersion }) => [id, rowVersion]));
  return new Set(locked.filter(({ id, rowVersion }) => versions.get(id) === rowVersion).map(({ id }) => id));
}
