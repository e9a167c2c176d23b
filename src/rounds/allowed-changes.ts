import { BatonflowError, hasCode } from '../core/errors.ts';
import type { Actor } from '../core/identity.ts';
import { type Queryable, sql } from '../database/sql.ts';
import type { Catalog, VersionPin } from '../runs/catalog.ts';
import { queuedColumn } from '../runs/concurrency/place.ts';
import { isUndecided, type RunOutcome } from '../runs/outcome.ts';
import type { Recorder } from '../runs/recorder.ts';
import { hasEnded, type RunKey, type RunStatus, type StoredWait } from '../runs/run.ts';
import { readRun } from '../runs/storage/runs-table.ts';
import type { WorkflowAccess } from '../workflow/access.ts';
import { describeWorkflow } from '../workflow/define-workflow.ts';
import { hasMovedOn } from './moved-on.ts';
import { type RoundRange, readDecisions, whyUnrepeatable } from './repeats.ts';
import { maxRounds } from './rounds.ts';

// Whether a request can still be withdrawn or amended. Under the run's lock the answer is exact.

export interface RoundDependencies {
  catalog: Catalog;
  recorders: ReadonlyMap<string, Recorder>;
}

export interface RequestRun extends VersionPin, RoundRange {
  startedBy: Actor;
  parentRunId: string | null;
  status: RunStatus;
  outcome: RunOutcome | null;
  historyStart: number;
  closing: boolean;
  amending: boolean;
  isUndecided: boolean;
  isLate: boolean;
  queued: boolean;
  isRestart: boolean;
  /** Whether it has commands that no worker has looked at. */
  isBehind: boolean;
  /** Whether it has tasks from 0.1.0 of which it is not yet known if they decide. */
  hasUnclassified: boolean;
  waits: StoredWait[] | null;
  /** As stored by a process that has the code. */
  access: WorkflowAccess | null;
}

/** A refusal that may be gone once the run has moved. */
export class NotYet extends BatonflowError {
  constructor(cause: string) {
    super('request_closed', `${cause} Try again in a moment.`);
  }
}

export function readRequestRun(db: Queryable, run: RunKey): Promise<RequestRun> {
  return readRun<RequestRun>(
    db,
    run,
    sql`r.workflow_id as "workflowId", r.version, r.source, r.actor::json as "startedBy", r.parent_run_id as "parentRunId",
        r.status, r.outcome, r.closing, r.amending, r.round, r.round_start as "roundStart", r.position,
        r.history_start as "historyStart", r.history_bytes as "historyBytes",
        ${isUndecided(db, run.tenant)} as "isUndecided", r.waiting_for::json as waits,
        ${queuedColumn} as queued, r.restart_of is not null as "isRestart",
        (r.deadline_at <= batonflow.now_v2()) is true as "isLate", r.ready_at is not null as "isBehind",
        exists (select from batonflow.workflow_tasks t
                 where t.tenant = r.tenant and t.execution_id = r.run_id and t.is_deciding is null
                       ${db.onShard('t', [run])} offset 0) as "hasUnclassified",
        (select v.access::json from batonflow.workflow_versions v
          where v.workflow_id = r.workflow_id and v.version = r.version) as access`,
  );
}

/** What the requester could do now. It does not check who is asking. */
export async function readAllowedChanges(
  deps: RoundDependencies,
  db: Queryable,
  key: RunKey,
): Promise<{ canWithdraw: boolean; canAmend: boolean }> {
  const run = await readRequestRun(db, key);
  if (run.parentRunId !== null || !(await passes(requireUndecided(deps, db, run))))
    return { canWithdraw: false, canAmend: false };
  return {
    canWithdraw: await passes(requireAllowed(deps, db, run, 'withdrawable')),
    canAmend:
      (await passes(requireAllowed(deps, db, run, 'amendable'))) &&
      (await passes(requireRepeatable(deps, db, run))),
  };
}

function passes(check: Promise<void>): Promise<boolean> {
  return check.then(
    () => true,
    (error) => (hasCode(error, 'request_closed') ? false : Promise.reject(error)),
  );
}

/** Throws unless the run's version of its workflow has that setting on. */
export async function requireAllowed(
  { catalog }: RoundDependencies,
  db: Queryable,
  run: RequestRun,
  setting: 'withdrawable' | 'amendable',
): Promise<void> {
  const access = (await catalog.workflowOf(db, run)) ?? run.access;
  if (access?.[setting] ?? setting === 'withdrawable') return;
  const next =
    setting === 'amendable'
      ? 'Withdraw the request and send a new one.'
      : 'Ask an administrator to cancel the request.';
  throw closed(
    `${describeWorkflow({ id: run.workflowId, version: run.version })} is not ${setting}. ${next}`,
  );
}

export async function requireUndecided(
  { recorders }: RoundDependencies,
  db: Queryable,
  run: RequestRun,
): Promise<void> {
  const { status, outcome, waits } = run;
  if (outcome === 'withdrawn') throw closed('This request has been withdrawn. Send a new one.');
  if (hasEnded(status) || (run.closing && !run.amending)) {
    const how = status === 'completed' ? `has ended${outcome ? ` as ${outcome}` : ''}` : 'has been stopped';
    throw closed(`This request ${how}, so it can no longer be changed. Send a new one.`);
  }
  if (run.isLate) throw closed('This request has passed its deadline. Send a new one.');
  // One of those tasks may have released a payment, which an amendment would repeat.
  if (run.hasUnclassified)
    throw new NotYet('This request is from before an upgrade, and a worker has yet to look at it.');
  // No one can decide it between its amendment and its next round, or before it has begun.
  if (run.amending || run.queued) return;
  if (run.isUndecided && !(await hasMovedOn(db, run, recorders))) return requireNoRaceWon(db, run);
  if (outcome !== null) {
    const how =
      outcome === 'completed' ? 'been decided' : outcome === 'expired' ? outcome : `been ${outcome}`;
    throw closed(`This request has already ${how}, so it can no longer be changed.`);
  }
  const cause = 'This request can be changed only while someone is asked to decide it, and no one is.';
  const isMoving = status === 'running' && (run.isBehind || waits?.some(({ kind }) => kind === 'action'));
  throw isMoving ? new NotYet(cause) : closed(cause);
}

/** Where the first of several decisions counts, one that the run has yet to take up is the last, though others are open. */
async function requireNoRaceWon(db: Queryable, run: RequestRun): Promise<void> {
  const awaited = (run.waits ?? []).flatMap(({ names, racing, lost }) =>
    lost !== 'yes' && (racing || names.filter((name) => name.endsWith(':Complete')).length > 1) ? names : [],
  );
  if (!run.isBehind || awaited.length === 0) return;
  const decisions = await readDecisions(db, run);
  if (decisions.some(({ event }) => event !== null && awaited.includes(event)))
    throw new NotYet('Someone has just answered this request, which may have decided it.');
}

/** Throws unless the function can begin again without doing twice what must happen once. */
export async function requireRepeatable(
  { recorders }: RoundDependencies,
  db: Queryable,
  run: RequestRun,
): Promise<void> {
  // What the earlier run did may stand, and a new round would neither undo it nor know of it.
  if (run.isRestart)
    throw closed('A request that was restarted cannot be amended. Withdraw it and send a new one.');
  const cause =
    run.round >= maxRounds
      ? `it has had ${maxRounds} rounds, which is the limit`
      : !run.amending && (await whyUnrepeatable(db, run, recorders));
  if (cause)
    throw closed(`This request can no longer be amended, because ${cause}. Withdraw it and send a new one.`);
}

function closed(message: string): BatonflowError {
  return new BatonflowError('request_closed', message);
}
