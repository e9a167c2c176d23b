import { setTimeout as delay } from 'node:timers/promises';
import { z } from 'zod';
import { BatonflowError } from '../core/errors.ts';
import { type Actor, type Caller, personBehind } from '../core/identity.ts';
import { idSchema, textSchema } from '../core/validation.ts';
import { announceRun } from '../database/change-hints.ts';
import { readClock } from '../database/clock.ts';
import { encodeContext } from '../database/codec.ts';
import type { Database } from '../database/database.ts';
import { type Queryable, sql, type Transaction, type Tx } from '../database/sql.ts';
import type { Wakeups } from '../database/wakeups.ts';
import { checkWrite, type WriteOptions, writeFields } from '../database/write-options.ts';
import type { Starter } from '../runs/inputs/starter.ts';
import type { Closure } from '../runs/recorder.ts';
import { type RunKey, runKeyOf, runNotFound } from '../runs/run.ts';
import { saveCancellations } from '../runs/storage/cancellation.ts';
import { appendCommands, type CommandBody, type LockedRun, lockRuns } from '../runs/storage/commands.ts';
import { readRun } from '../runs/storage/runs-table.ts';
import { digestOf, saveAmendedInput } from '../runs/storage/start-writer.ts';
import { holdDescendants } from '../runs/storage/stopping.ts';
import { readSubmission } from '../tasks/request-values.ts';
import { describeWorkflow } from '../workflow/define-workflow.ts';
import {
  NotYet,
  type RequestRun,
  type RoundDependencies,
  readRequestRun,
  requireAllowed,
  requireRepeatable,
  requireUndecided,
} from './allowed-changes.ts';
import { type AmendmentKey, addRound, findRoundByKey, type Round, readRounds } from './rounds.ts';

export interface WithdrawOptions extends WriteOptions {
  /** Shown to the approvers, and kept in the histories of the run and its tasks. */
  reason?: string;
}

export interface AmendOptions extends WithdrawOptions {
  /** Holds per run. A repeat returns the same round, and conflicts if the input differs. */
  idempotencyKey?: string;
}

export interface AmendedRun {
  round: number;
  duplicate: boolean;
}

/** What a requester can do while their request is undecided. Both writes close its tasks at once, or throw `request_closed`. */
export interface RequestChanges {
  /** Cancels the caller's own request, undoing the steps that have a compensation. A repeat does nothing. */
  withdraw(runId: string, options?: WithdrawOptions): Promise<void>;
  /** Undoes the caller's own request, and begins it again with this input. The workflow must be `amendable`. */
  amend(runId: string, input: unknown, options?: AmendOptions): Promise<AmendedRun>;
  /** The run's rounds, the oldest first, with what changed in each. It is empty until the run is amended. */
  rounds(runId: string): Promise<Round[]>;
}

interface Dependencies extends RoundDependencies {
  database: Database;
  wakeups: Wakeups;
  starter: Starter;
}

/** A blank one is none, as when a field was left empty. */
const reasonSchema = textSchema.transform((text) => text.trim() || undefined).optional();
const withdrawSchema = z.strictObject({ ...writeFields, reason: reasonSchema });
const amendSchema = withdrawSchema.extend({ idempotencyKey: idSchema.optional() });

/** A request that was just sent or amended usually reaches its first approver within these. */
const pausesMs = [20, 100, 500];

export function createRequestChanges(deps: Dependencies, caller: Caller): RequestChanges {
  const keyOf = (runId: unknown): RunKey => runKeyOf(caller.tenant, runId);
  return {
    async withdraw(runId, given) {
      const options = checkWrite(deps.database, 'runs.withdraw', withdrawSchema, given);
      return patiently(options.tx, () => withdraw(deps, caller, keyOf(runId), options));
    },
    async amend(runId, input, given) {
      const options = checkWrite(deps.database, 'runs.amend', amendSchema, given);
      return patiently(options.tx, () => amend(deps, caller, keyOf(runId), input, options));
    },
    async rounds(runId) {
      const db = deps.database.reader();
      const rounds = await readRounds(db, keyOf(runId));
      await readRun(db, keyOf(runId), sql`r.status`);
      for (const round of rounds) {
        const sent = await readSubmission(db, keyOf(runId), round.round);
        if (sent) round.entered = { data: sent.data, labels: sent.labels };
      }
      return rounds;
    },
  };
}

async function withdraw(
  deps: Dependencies,
  caller: Caller,
  key: RunKey,
  { reason, tx }: WithdrawOptions,
): Promise<void> {
  const db = deps.database.reader(tx);
  await requireAllowed(deps, db, await readOwn(db, caller, key), 'withdrawable');
  await underLock(deps, key, tx, async (own, locked, run) => {
    if (run.outcome === 'withdrawn') return;
    await requireUndecided(deps, own, run);
    const { actor } = caller;
    await own.query(
      sql`update batonflow.runs set outcome = 'withdrawn' where tenant = ${key.tenant} and run_id = ${key.runId}`,
    );
    const at = new Date(await readClock(own));
    await saveCancellations(own, [
      { ...key, cancellation: { kind: 'withdrawn', actor, reason: reason ?? null, at } },
    ]);
    const closure: Closure = { kind: 'withdrawn', actor, reason };
    await stopRound(deps, own, caller, locked, closure, { kind: 'cancel', reason, cause: 'withdrawn' });
  });
}

async function amend(
  deps: Dependencies,
  caller: Caller,
  key: RunKey,
  given: unknown,
  { reason, idempotencyKey, tx }: AmendOptions,
): Promise<AmendedRun> {
  const db = deps.database.reader(tx);
  const seen = await readOwn(db, caller, key);
  const idempotency =
    idempotencyKey === undefined ? undefined : { key: idempotencyKey, inputDigest: digestOf(given) };
  // First, since the request may have been decided since, and the files of that input have been taken.
  const repeated = await findRepeat(db, key, idempotency);
  if (repeated) return repeated;
  await requireAllowed(deps, db, seen, 'amendable');
  const prepared = await deps.starter.prepareInput(caller, seen, given, { runId: key.runId, tx });
  // A worker that refused the input could only fail the run, whose approvers would have been sent away for nothing.
  if (!prepared.inputChecked) {
    const workflow = describeWorkflow({ id: seen.workflowId, version: seen.version });
    throw new BatonflowError(
      'workflow_not_found',
      `${workflow} is not in this process, which cannot check the input. If a deploy is under way, try again ` +
        "in a moment. Otherwise add it to the process's workflows.",
    );
  }
  return underLock(deps, key, tx, async (own, locked, run) => {
    const repeated = await findRepeat(own, key, idempotency);
    if (repeated) return repeated;
    await requireUndecided(deps, own, run);
    await holdDescendants(own, key);
    await requireRepeatable(deps, own, run);
    const { actor } = caller;
    const { input } = prepared;
    const round = run.round + 1;
    await addRound(own, key, { round, input, reason, actor, idempotency });
    await saveAmendedInput(own, key, prepared);
    await stopRound(
      deps,
      own,
      caller,
      locked,
      { kind: 'amended', actor, reason },
      { kind: 'amend', round, input, reason },
    );
    return { round, duplicate: false };
  });
}

/** Someone else's request is not found. Nor is a child, which its parent has started. */
async function readOwn(db: Queryable, { actor }: Caller, key: RunKey): Promise<RequestRun> {
  const run = await readRequestRun(db, key);
  if (run.parentRunId !== null || !isRequester(actor, run.startedBy)) throw runNotFound(key.runId);
  return run;
}

function isRequester(actor: Actor, startedBy: Actor): boolean {
  // A person on whose behalf a service started the run has never seen its input.
  if (actor.kind === 'user') return actor.userId === startedBy.userId;
  if (actor.kind === 'service')
    return startedBy.kind === 'service' && actor.serviceId === startedBy.serviceId;
  // A handler acts for the person whose work it is doing.
  return actor.onBehalfOf !== undefined && actor.onBehalfOf === personBehind(startedBy);
}

async function findRepeat(
  db: Queryable,
  run: RunKey,
  idempotency?: AmendmentKey,
): Promise<AmendedRun | undefined> {
  const found = idempotency && (await findRoundByKey(db, run, idempotency.key));
  if (!found) return undefined;
  if (found.inputDigest === idempotency.inputDigest) return { round: found.round, duplicate: true };
  throw new BatonflowError(
    'idempotency_conflict',
    `The idempotency key ${JSON.stringify(idempotency.key)} has already amended this request with a different input. ` +
      'Repeat that input, or use a new key.',
  );
}

/** An answer takes the same lock, so one of the two comes first and the other sees it. */
function underLock<Result>(
  { database }: Dependencies,
  key: RunKey,
  tx: Tx | undefined,
  work: (own: Transaction, locked: LockedRun, run: RequestRun) => Promise<Result>,
): Promise<Result> {
  const write = (): Promise<Result> =>
    database.write(tx, async (own) => {
      const [locked] = await lockRuns(own, [key], 'wait');
      if (!locked) throw runNotFound(key.runId);
      return work(own, locked, await readRequestRun(own, key));
    });
  return tx ? database.underSavepoint(tx, write) : write();
}

/** Closes the round's tasks and approvals, stops its children, and leaves the undoing to a worker. */
async function stopRound(
  { recorders, wakeups }: Dependencies,
  tx: Transaction,
  caller: Caller,
  run: LockedRun,
  closure: Closure,
  body: CommandBody,
): Promise<void> {
  const { tenant, runId } = run;
  const context = caller.context && encodeContext(caller.context);
  for (const recorder of recorders.values())
    if (!recorder.isHosts) await recorder.closeRuns(tx, [{ tenant, runId, closure }]);
  await appendCommands(
    tx,
    wakeups,
    [run],
    [{ tenant, runId, actor: caller.actor, context, branch: null, body }],
  );
  tx.afterCommit(() => announceRun(wakeups, tenant, caller.actor.userId));
}

/** A caller's transaction holds the run, so no worker could move it during a pause. */
async function patiently<Result>(tx: Tx | undefined, attempt: () => Promise<Result>): Promise<Result> {
  for (const pauseMs of tx ? [] : pausesMs) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof NotYet)) throw error;
    }
    await delay(pauseMs);
  }
  return attempt();
}
