import type { Encoded } from '../database/codec.ts';
import { rowsOf, type Sql, sql } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';
import { hasEnded, type NewRun, type RunKey, type RunStatus, runKeyFields, type Waiting } from './run.ts';

/** Where a transition leaves a run. */
export interface Progress extends RunKey {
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
  /** Set when other code might get the run going again. */
  stalledBy?: string;
  // These keep their stored value when left out.
  waitingFor?: Waiting<number>[];
  state?: string;
  data?: Encoded;
  input?: Encoded;
}

type WithProgress = { progress: Progress };

export const progressFields = {
  tenant: ['text', ({ progress }: WithProgress) => progress.tenant],
  run_id: ['uuid', ({ progress }: WithProgress) => progress.runId],
  status: ['text', ({ progress }: WithProgress) => progress.status],
  closing: ['boolean', ({ progress }: WithProgress) => progress.closing],
  state: ['text', ({ progress }: WithProgress) => progress.state],
  data: ['text', ({ progress }: WithProgress) => progress.data],
  waiting_for: ['text', ({ progress }: WithProgress) => JSON.stringify(progress.waitingFor)],
  result: ['text', ({ progress }: WithProgress) => progress.result],
  error: ['text', ({ progress }: WithProgress) => progress.error],
  stalled_by: ['uuid', ({ progress }: WithProgress) => progress.stalledBy],
  history_position: ['int', ({ progress }: WithProgress) => progress.position],
  history_bytes: ['bigint', ({ progress }: WithProgress) => progress.historyBytes],
  ready_at: ['timestamptz', ({ progress }: WithProgress) => progress.readyAt],
  timer_at: ['timestamptz', ({ progress }: WithProgress) => progress.timerAt],
  updated_at: ['timestamptz', ({ progress }: WithProgress) => progress.at],
  ended_at: ['timestamptz', ({ progress }: WithProgress) => (hasEnded(progress.status) ? progress.at : null)],
} as const;

type WithStart = { start: NewRun };

const startFields = {
  workflow_id: ['text', ({ start }: WithStart) => start.workflowId],
  version: ['int', ({ start }: WithStart) => start.version],
  source: ['text', ({ start }: WithStart) => start.source],
  requires: ['text', ({ start }: WithStart) => start.requires.join(' ')],
  title: ['text', ({ start }: WithStart) => start.title],
  key: ['text', ({ start }: WithStart) => start.key],
  parent_run_id: ['uuid', ({ start }: WithStart) => start.parentRunId],
  deadline_at: ['timestamptz', ({ start }: WithStart) => start.deadlineAt],
  idempotency_key: ['text', ({ start }: WithStart) => start.idempotency?.key],
  input_digest: ['text', ({ start }: WithStart) => start.idempotency?.inputDigest],
  input: ['text', ({ start }: WithStart) => start.input],
  input_checked: ['boolean', ({ start }: WithStart) => start.inputChecked],
  actor: ['text', ({ start }: WithStart) => JSON.stringify(start.actor)],
  started_by: ['text', ({ start }: WithStart) => start.actor.userId],
} as const;

const startColumns = sql`workflow_id, version, source, requires, title, key, parent_run_id, deadline_at,
  idempotency_key, input_digest, input, input_checked, actor, started_by`;

// Both inserts go in key order, so that two batches with the same keys cannot deadlock.

/** Inserts runs that wait for an executor, and gives the keys of those that were no duplicates. */
export function insertReadyRuns(starts: readonly NewRun[]): Sql {
  const rows = starts.map((start) => ({ ...start, start }));
  return sql`
    insert into batonflow.runs (tenant, run_id, ${startColumns}, ready_at, updated_at, created_at)
    select n.*, batonflow.now(), batonflow.now(), batonflow.now()
      from ${rowsOf('n', rows, { ...runKeyFields, ...startFields })}
     order by n.tenant, n.workflow_id, n.idempotency_key, n.key
        on conflict do nothing
    returning tenant, run_id`;
}

/** The same, for runs whose first transition has been made. */
export function insertStartedRuns(runs: readonly (WithStart & WithProgress)[]): Sql {
  return sql`
    insert into batonflow.runs (
      tenant, run_id, status, closing, state, data, waiting_for, result, error, stalled_by, position,
      history_bytes, ready_at, timer_at, updated_at, ended_at, ${startColumns}, revision, created_at)
    select n.*, 1, n.updated_at
      from ${rowsOf('n', runs, { ...progressFields, ...startFields })}
     order by n.tenant, n.workflow_id, n.idempotency_key, n.key
        on conflict do nothing
    returning tenant, run_id`;
}

/** Sets a run `r` from a row `t` of `progressFields` and `input`. */
export const assignProgress: Sql = sql`
  revision = r.revision + 1, status = t.status, closing = r.closing or t.closing,
  state = coalesce(t.state, r.state), data = coalesce(t.data, r.data), input = coalesce(t.input, r.input),
  waiting_for = coalesce(t.waiting_for, r.waiting_for), result = t.result, error = t.error,
  stalled_by = t.stalled_by,
  position = t.history_position, history_bytes = t.history_bytes,
  ready_at = t.ready_at, timer_at = t.timer_at, updated_at = t.updated_at, ended_at = t.ended_at`;

export interface Restart extends RunKey {
  input: Encoded;
  version: number;
  requires: string;
  stepOffset: number;
}

/** Has runs begin again from the end of their history. The caller holds them. */
export async function restartRuns(tx: Queryable, restarts: readonly Restart[]): Promise<void> {
  await tx.query(sql`
    update batonflow.runs r
       set input = n.input, input_checked = false, version = n.version, requires = n.requires, state = null, data = null,
           history_start = r.position, history_bytes = 0, step_offset = n.step_offset
      from ${rowsOf('n', restarts, {
        ...runKeyFields,
        input: ['text', (restart) => restart.input],
        version: ['int', (restart) => restart.version],
        requires: ['text', (restart) => restart.requires],
        step_offset: ['int', (restart) => restart.stepOffset],
      })}
     where r.tenant = n.tenant and r.run_id = n.run_id ${tx.onShard('r', restarts)}`);
}
