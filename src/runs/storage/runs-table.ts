import { NIL as lowestUuid } from 'uuid';
import type { Encoded } from '../../database/codec.ts';
import type { Vault } from '../../database/encryption/vault.ts';
import { type Columns, nothing, type Queryable, rowsOf, type Sql, sql } from '../../database/sql.ts';
import {
  hasEnded,
  keyOf,
  type NewRun,
  type RunKey,
  type RunStatus,
  runKeyFields,
  runKeyRows,
  runNotFound,
  type StoredWait,
} from '../run.ts';
import { attributeTextOf } from './run-attributes.ts';

/** The given columns of `r`, by `keyOf`, for those of the runs that exist and meet `andWhere`. */
export async function readRuns<Row>(
  db: Queryable,
  runs: readonly RunKey[],
  columns: Sql,
  andWhere: Sql = nothing,
): Promise<Map<string, Row & RunKey>> {
  const rows = await db.query<Row & RunKey>(sql`
    select r.tenant, r.run_id as "runId", ${columns}
      from batonflow.runs r, ${runKeyRows(runs)}
     where r.tenant = k.tenant and r.run_id = k.run_id ${db.onShard('r', runs)} ${andWhere}`);
  return new Map(rows.map((row) => [keyOf(row), row]));
}

export async function readRun<Row>(db: Queryable, run: RunKey, columns: Sql): Promise<Row & RunKey> {
  const row = (await readRuns<Row>(db, [run], columns)).get(keyOf(run));
  if (!row) throw runNotFound(run.runId);
  return row;
}

/** Whether the run or an ancestor began in history format 1. A child that is not stored yet needs its `parentRunId`. */
export async function beganInFormatOne(
  db: Queryable,
  key: RunKey & { parentRunId?: string },
): Promise<boolean> {
  const columns = sql`r.format, r.parent_run_id as "parentRunId"`;
  const [run] = (await readRuns<{ format: number; parentRunId: string | null }>(db, [key], columns)).values();
  if (run?.format === 1) return true;
  const parentRunId = run?.parentRunId ?? key.parentRunId;
  return parentRunId !== undefined && beganInFormatOne(db, { tenant: key.tenant, runId: parentRunId });
}

/** A run's row after a transition. */
export interface RunProgress extends RunKey {
  at: number;
  status: RunStatus;
  closing: boolean;
  position: number;
  historyBytes: number;
  timerAt?: number;
  /** Set when the transition stopped at its size limit, with more to do. */
  readyAt?: number;
  result?: Encoded;
  error?: Encoded;
  /** The worker that stalled it. Set when other code might resume the run. */
  stalledBy?: string;
  // These keep their stored value when left out.
  waitingFor?: StoredWait[];
  state?: string;
  data?: Encoded;
  input?: Encoded;
  // These go to tables of their own.
  dataPatch?: Encoded;
  dropsDataPatches?: boolean;
  waitRows?: WaitRow[];
}

/** A row of a run's index of waits. With no `entry` it is to be removed. */
export interface WaitRow extends RunKey {
  topic: string;
  step: number;
  entry?: string;
}

type WithProgress = { progress: RunProgress };

export const progressFields = (vault: Vault): Columns<WithProgress> => ({
  tenant: ['text', ({ progress }) => progress.tenant],
  run_id: ['uuid', ({ progress }) => progress.runId],
  status: ['text', ({ progress }) => progress.status],
  closing: ['boolean', ({ progress }) => progress.closing],
  state: ['text', ({ progress }) => progress.state],
  data: ['encrypted', ({ progress }) => vault.encryptOptional(progress.data)],
  waiting_for: ['text', ({ progress }) => JSON.stringify(progress.waitingFor)],
  result: ['encrypted', ({ progress }) => vault.encryptOptional(progress.result)],
  error: ['encrypted', ({ progress }) => vault.encryptOptional(progress.error)],
  stalled_by: ['uuid', ({ progress }) => progress.stalledBy],
  history_position: ['int', ({ progress }) => progress.position],
  history_bytes: ['bigint', ({ progress }) => progress.historyBytes],
  ready_at: ['timestamptz', ({ progress }) => (hasEnded(progress.status) ? null : progress.readyAt)],
  timer_at: ['timestamptz', ({ progress }) => progress.timerAt],
  updated_at: ['timestamptz', ({ progress }) => progress.at],
  ended_at: ['timestamptz', ({ progress }) => (hasEnded(progress.status) ? progress.at : null)],
});

type WithStart = { start: NewRun };

const startFields = (vault: Vault): Columns<WithStart> => ({
  workflow_id: ['text', ({ start }) => start.workflowId],
  version: ['int', ({ start }) => start.version],
  source: ['text', ({ start }) => start.source],
  requires: ['text', ({ start }) => start.requires.join(' ')],
  title: ['text', ({ start }) => start.title],
  key: ['text', ({ start }) => start.key],
  attributes: ['text', ({ start }) => JSON.stringify(start.attributes)],
  attribute_text: ['text', ({ start }) => attributeTextOf(start.attributes)],
  parent_run_id: ['uuid', ({ start }) => start.parentRunId],
  deadline_at: ['timestamptz', ({ start }) => start.deadlineAt],
  trace: ['text', ({ start }) => start.trace],
  idempotency_key: ['text', ({ start }) => start.idempotency?.key],
  // Encrypted, since a digest reveals an input that can be guessed.
  input_digest: ['encrypted', ({ start }) => vault.encryptOptional(start.idempotency?.inputDigest)],
  input: ['encrypted', ({ start }) => vault.encrypt(start.input)],
  input_checked: ['boolean', ({ start }) => start.inputChecked],
  actor: ['text', ({ start }) => JSON.stringify(start.actor)],
  started_by: ['text', ({ start }) => start.actor.userId],
});

const startColumns = sql`workflow_id, version, source, requires, title, key, attributes, attribute_text,
  parent_run_id, deadline_at, trace, idempotency_key, input_digest, input, input_checked, actor, started_by`;

// Both inserts go in key order, so that two batches with the same keys cannot deadlock.

/** Inserts runs that wait for an executor, and returns the keys of those that were not duplicates. `isWanted` is a condition on a start `n`. */
export function insertReadyRuns(vault: Vault, starts: readonly NewRun[], isWanted: Sql = sql`true`): Sql {
  const rows = starts.map((start) => ({ ...start, start }));
  return sql`
    insert into batonflow.runs (tenant, run_id, ${startColumns}, ready_at, updated_at, created_at, text_indexed)
    select n.*, batonflow.now_v2(), batonflow.now_v2(), batonflow.now_v2(), true
      from ${rowsOf<RunKey & WithStart>('n', rows, { ...runKeyFields, ...startFields(vault) })}
     where ${isWanted}
     order by n.tenant, n.workflow_id, n.idempotency_key, n.key
        on conflict do nothing
    returning tenant, run_id`;
}

/** The same, for runs whose first transition has been computed. `hasDocument` is a condition on a start `n`. */
export function insertStartedRuns(
  vault: Vault,
  runs: readonly (WithStart & WithProgress)[],
  hasDocument: Sql,
  andWhere: Sql,
): Sql {
  const settled = runs.filter(({ start }) => !start.yieldsToDocument).map(({ start }) => start.runId);
  // Any other start has a new id. Allowing for a conflict takes a search of each unique index, and a second WAL record.
  const mayConflict = runs.some(
    ({ start }) => (start.idempotency ?? start.key ?? start.parentRunId) !== undefined,
  );
  return sql`
    insert into batonflow.runs (
      tenant, run_id, status, closing, state, data, waiting_for, result, error, stalled_by, position,
      history_bytes, ready_at, timer_at, updated_at, ended_at, ${startColumns}, revision, created_at, text_indexed)
    select n.*, 1, n.updated_at, true
      from ${rowsOf<WithStart & WithProgress>('n', runs, { ...progressFields(vault), ...startFields(vault) })}
     where (n.run_id = any(${settled}::uuid[]) or not ${hasDocument}) ${andWhere}
     ${mayConflict ? sql`order by n.tenant, n.workflow_id, n.idempotency_key, n.key on conflict do nothing` : nothing}
    returning run_id`;
}

/** Sets a run `r` from a row `t` of `progressFields`, `input` and `last_command`. */
export const assignProgress: Sql = sql`
  revision = r.revision + 1, status = t.status, closing = r.closing or t.closing,
  state = coalesce(t.state, r.state), data = coalesce(t.data, r.data), input = coalesce(t.input, r.input),
  waiting_for = coalesce(t.waiting_for, r.waiting_for), result = t.result, error = t.error,
  stalled_by = t.stalled_by, last_command = t.last_command, claimed_by = null, claimed_until = null,
  interruptions = r.interruptions * (t.status = 'stalled')::int,
  position = t.history_position, history_bytes = t.history_bytes,
  ready_at = t.ready_at, timer_at = t.timer_at, updated_at = t.updated_at, ended_at = t.ended_at`;

export interface Continuation extends RunKey {
  input: Encoded;
  version: number;
  requires: string;
  stepOffset: number;
}

/** Has runs begin anew from the end of their history. `tx` has locked them. */
export async function continueRuns(tx: Queryable, runs: readonly Continuation[]): Promise<void> {
  await tx.query(sql`
    update batonflow.runs r
       set input = n.input, input_checked = false, version = n.version, requires = n.requires, state = null, data = null,
           history_start = r.position, history_bytes = 0, step_offset = n.step_offset
      from ${rowsOf('n', runs, {
        ...runKeyFields,
        input: ['encrypted', (run) => tx.vault.encrypt(run.input)],
        version: ['int', (run) => run.version],
        requires: ['text', (run) => run.requires],
        step_offset: ['int', (run) => run.stepOffset],
      })}
     where r.tenant = n.tenant and r.run_id = n.run_id ${tx.onShard('r', runs)}`);
}

/** Stores how far each run's published events have got. `tx` has locked the runs. */
export async function saveEventPositions(
  tx: Queryable,
  runs: readonly (RunKey & { lastEvent: number; stallPublished: boolean })[],
): Promise<void> {
  await tx.query(sql`
    update batonflow.runs r set last_event = n.last_event, stall_published = n.stall_published
      from ${rowsOf('n', runs, {
        ...runKeyFields,
        last_event: ['int', (run) => run.lastEvent],
        stall_published: ['boolean', (run) => run.stallPublished],
      })}
     where r.tenant = n.tenant and r.run_id = n.run_id ${tx.onShard('r', runs)}`);
}

/**
 * For erasure: terminates up to `limit` unlocked open runs whose ids follow `after`, writing no history, and returns
 * the last id. The new revision rejects any transition that was computed from a worker's cache.
 */
export async function terminateOpenRuns(
  tx: Queryable,
  tenant: string,
  after: string | undefined,
  limit: number,
): Promise<string | undefined> {
  const terminated = await tx.query<{ run_id: string }>(sql`
    with free as materialized (
      select run_id from batonflow.runs
       where tenant = ${tenant} and run_id > ${after ?? lowestUuid} and ended_at is null
       order by run_id
       limit ${limit}
         for update skip locked)
    update batonflow.runs r
       set status = 'terminated', closing = true, revision = r.revision + 1, error = null, waiting_for = '[]',
           ready_at = null, timer_at = null, updated_at = batonflow.now_v2(), ended_at = batonflow.now_v2()
      from free
     where r.tenant = ${tenant} and r.run_id = free.run_id
    returning r.run_id`);
  const runIds = terminated.map((row) => row.run_id);
  return runIds.sort().at(-1);
}

/** For a `with` clause: deletes the runs that have ended and are not locked, and lists them as the table `removed`. */
export function deleteEndedRuns(tenant: string, runIds: readonly string[]): Sql {
  return sql`
    free as materialized (
      select run_id from batonflow.runs
       where tenant = ${tenant} and run_id = any(${runIds}::uuid[]) and (ended_at is not null) is true
         for update skip locked),
    removed as (
      delete from batonflow.runs r using free
       where r.tenant = ${tenant} and r.run_id = free.run_id
      returning r.tenant, r.run_id, r.ended_at)`;
}
