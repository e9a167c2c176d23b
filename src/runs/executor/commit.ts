import { EventEmitter } from 'node:events';
import { once } from '../../core/async.ts';
import { chunkBySize, groupBy } from '../../core/collections.ts';
import type { ErrorRecord } from '../../core/error-record.ts';
import { autocommit, faultPoint, isDisabled } from '../../core/fault-points.ts';
import { type Logger, runSafely } from '../../core/logger.ts';
import { writeCompound } from '../../database/batching/compound.ts';
import { announceRun } from '../../database/change-hints.ts';
import { decode } from '../../database/codec.ts';
import type { Database } from '../../database/database.ts';
import { nothing, type Queryable, rowsOf, type Sql, sql, type Transaction } from '../../database/sql.ts';
import type { Wakeups } from '../../database/wakeups.ts';
import { type EntryKey, entryIdOf } from '../../outbox/entry.ts';
import type { IdentityPropagator } from '../../outbox/identity.ts';
import { lockLeased } from '../../outbox/leases.ts';
import type { Slots } from '../../outbox/slots.ts';
import {
  asFirstAttempt,
  deleteEntries,
  insertEntries,
  reviveCalls,
  withdrawCalls,
  withdrawEntries,
} from '../../outbox/write-entries.ts';
import { type ReplyWaiters, repliesOf } from '../asks/replies.ts';
import type { PublishedDefinitions } from '../catalog.ts';
import type { Recorder } from '../recorder.ts';
import { isSettled, type ResultWaiters } from '../results.ts';
import { hasEnded, type NewRun } from '../run.ts';
import { saveReplies } from '../storage/asks.ts';
import { saveCancellations } from '../storage/cancellation.ts';
import { insertIfWanted } from '../storage/child-links.ts';
import { deleteCommands } from '../storage/commands.ts';
import { insertHistory } from '../storage/history.ts';
import { beginRounds } from '../storage/next-round.ts';
import { insertRunAttributes } from '../storage/run-attributes.ts';
import { writeDataPatches } from '../storage/run-data.ts';
import { insertRunTexts } from '../storage/run-texts.ts';
import { assignProgress, continueRuns, insertStartedRuns, progressFields } from '../storage/runs-table.ts';
import { insertSignalKeys } from '../storage/signal-keys.ts';
import { writeWaitRows } from '../storage/wait-index.ts';
import type { RunCache } from './run-cache.ts';
import type { Transition } from './transition.ts';

/** Adds its own rows to the commit of any transition. */
export interface TransitionStream {
  /** While false, transitions may be committed without it, and so without a transaction. */
  isListening(db: Queryable): Promise<boolean>;
  /** The transitions' runs are written, and locked by `tx`. It must call `writeEffects`, which writes the rest. */
  recordTransitions(
    tx: Transaction,
    transitions: readonly Transition[],
    writeEffects: () => Promise<void>,
  ): Promise<void>;
}

/** Tells the people who started runs how they have ended. */
export interface RequesterNotifier {
  /** Reads nothing, so that other transitions pay for no statement and no transaction. */
  isToldOf(transition: Transition): boolean;
  /** Everything else of the transitions is written, and `tx` holds their runs. */
  tell(tx: Transaction, transitions: readonly Transition[]): Promise<void>;
}

interface CommitterDependencies {
  database: Database;
  wakeups: Wakeups;
  logger: Logger;
  /** Takes a workflow's own lines, which are not redacted. */
  workflowLogger: Logger;
  published: PublishedDefinitions;
  recorders: ReadonlyMap<string, Recorder>;
  identityPropagator: IdentityPropagator;
  slots: Slots;
  stream: TransitionStream;
  requesters: RequesterNotifier;
  monitor: { moved(transition: Transition): void };
  results: ResultWaiters;
  replies: ReplyWaiters;
  runCache: RunCache;
  leaseMs: number;
}

const maxBytesPerStatement = 16 * 1024 * 1024;
const bytesPerWaitRow = 128;

/** Commits transitions, and only then delivers, logs and announces. It emits `due` when a run will need an executor. */
export class Committer extends EventEmitter<{ due: [inMs: number] }> {
  readonly #deps: CommitterDependencies;

  constructor(deps: CommitterDependencies) {
    super();
    this.#deps = deps;
  }

  /** Commits transitions that were computed without a lock, and returns those that were still valid. */
  commitUnlocked(transitions: readonly Transition[]): Promise<Transition[]> {
    const { database, stream, requesters } = this.#deps;
    return this.#commit(transitions, async () =>
      database.sharded ||
      transitions.some(needsTransaction) ||
      transitions.some(requesters.isToldOf) ||
      splitBySize(transitions).length > 1 ||
      (await stream.isListening(database))
        ? database.batchTransaction((tx) => this.#write(tx, transitions), 'brief')
        : autocommit(database, () => this.#writeRows(database, transitions)),
    );
  }

  /** Commits the transitions that `lock` returns, in the transaction in which it has locked their runs. */
  commitLocked(database: Database, lock: (tx: Transaction) => Promise<Transition[]>): Promise<Transition[]> {
    const transitions: Transition[] = [];
    return this.#commit(transitions, () =>
      database.batchTransaction(async (tx) => {
        transitions.push(...(await lock(tx)));
        return this.#write(tx, transitions);
      }),
    );
  }

  /** Writes a run's last transition in a transaction that someone else commits. That may roll back, so it only hints. */
  async commitWith(tx: Transaction, transition: Transition): Promise<void> {
    await this.#write(tx, [transition]);
    tx.afterCommit(once(() => this.#deps.monitor.moved(transition)));
    tx.afterCommit(() => this.#announce(transition, { isCertain: false }));
  }

  async #commit(
    transitions: readonly Transition[],
    write: () => Promise<Transition[]>,
  ): Promise<Transition[]> {
    let written: Transition[] = [];
    try {
      written = await write();
      return written;
    } finally {
      const committed = new Set(isDisabled('deliverOnlyAfterCommit') ? transitions : written);
      for (const transition of transitions) {
        if (committed.has(transition)) runSafely(() => this.#afterCommit(transition));
        else for (const entry of transition.entries) this.#deps.slots.cancel(entry);
      }
    }
  }

  async #write(tx: Transaction, transitions: readonly Transition[]): Promise<Transition[]> {
    const { stream, recorders, requesters } = this.#deps;
    const written: Transition[] = [];
    for (const group of splitBySize(transitions)) written.push(...(await this.#writeRows(tx, group)));
    await stream.recordTransitions(tx, written, () => writeEffects(tx, written, recorders));
    await requesters.tell(tx, written.filter(requesters.isToldOf));
    return written;
  }

  /**
   * Writes runs, history, outbox and commands in one statement, and returns the transitions that it wrote. It skips a
   * run that is locked or has changed, a result whose lease is lost, and a start that is a duplicate, overridden or unwanted.
   */
  async #writeRows(db: Queryable, transitions: readonly Transition[]): Promise<Transition[]> {
    const { published, leaseMs } = this.#deps;
    this.#signAndLease(transitions);
    const started = transitions.filter((each): each is Transition & { start: NewRun } => !!each.start);
    const moved = transitions.filter(({ start }) => !start);
    const starts = started.map(({ start }) => start);
    const chunks = transitions.map(({ chunk }) => chunk).filter((chunk) => chunk !== undefined);
    const entries = transitions.flatMap((transition) => transition.entries);
    const keys = transitions.map(({ signalKey }) => signalKey).filter((key) => key !== undefined);
    const replies = transitions.flatMap(repliesOf);
    const progresses = transitions.map(({ progress }) => progress);
    const written = sql`written`;
    await faultPoint(db, 'executor.beforeWrite');
    const rows = await writeCompound<{ run_id: string }>(db, {
      first: {
        moved: moved.length > 0 && updateRuns(db, moved),
        started:
          started.length > 0 &&
          insertIfWanted(db, starts, (andWhere) =>
            insertStartedRuns(db.vault, started, published.hasOwn(db, starts), andWhere),
          ),
      },
      columns: { run_id: ['uuid', (row) => row.run_id] },
      inserts: [
        chunks.length > 0 && insertHistory(db.vault, chunks, written),
        entries.length > 0 && insertEntries(db.vault, entries, leaseMs, written),
        insertRunTexts(starts, written),
        insertRunAttributes(started, written),
        keys.length > 0 && insertSignalKeys(keys, written),
        replies.length > 0 && saveReplies(db, replies, written),
        ...writeDataPatches(db, progresses, written),
        ...writeWaitRows(db, progresses, written),
      ],
    });
    const runIds = new Set(rows.map((row) => row.run_id));
    return transitions.filter(({ run }) => runIds.has(run.runId));
  }

  /** An entry for which this worker has a free slot is leased to it by the commit that writes it, which saves a claim. */
  #signAndLease(transitions: readonly Transition[]): void {
    const { slots, identityPropagator } = this.#deps;
    for (const { entries, withdraws, withdrawnCalls } of transitions) {
      for (const entry of entries) {
        entry.envelope.identity = identityPropagator.snapshot(entry, entry.writtenFor);
        const isDeliverable = !withdraws && !withdrawnCalls.has(entry.step ?? 0) && !entry.follows;
        if (isDeliverable) slots.lease(entry);
      }
    }
  }

  #afterCommit(transition: Transition): void {
    const { monitor, results, runCache, slots } = this.#deps;
    const { progress, entries, continuation, nextRound } = transition;
    runSafely(() => monitor.moved(transition));
    this.#deps.replies.moved(transition);
    if (isSettled(progress.status)) results.settle(progress);
    else if (!continuation && !nextRound) runCache.put(transition.applyToRun());
    const dueAt = progress.readyAt ?? progress.timerAt;
    if (dueAt !== undefined) this.emit('due', dueAt - progress.at);
    this.#announce(transition, { isCertain: true });
    this.#log(transition);
    for (const entry of entries) if (entry.leaseToken) slots.emit('leased', asFirstAttempt(entry));
  }

  /** Harmless after a rollback. Unless the commit `isCertain`, this process's waiters have yet to read the result too. */
  #announce(transition: Transition, { isCertain }: { isCertain: boolean }): void {
    const { wakeups } = this.#deps;
    const { progress, entries, withdraws, withdrawnCalls } = transition;
    if (!isCertain) wakeups.announce('runs-settled', [progress]);
    if (transition.run.place && hasEnded(progress.status)) wakeups.announce('lines-changed');
    announceRun(wakeups, progress.tenant, transition.run.startedBy.userId);
    if (changesEntries(transition) || entries.some(({ leaseToken }) => !leaseToken))
      wakeups.announce('outbox-ready');
    if (withdraws || withdrawnCalls.size > 0) wakeups.announce('outbox-withdrawn');
  }

  /** Logs the workflow's own lines, and why the run failed or stalled. */
  #log({ run, progress: { status, error }, logs }: Transition): void {
    const { logger, workflowLogger } = this.#deps;
    const facts = { tenant: run.tenant, runId: run.runId, workflow: run.workflowId };
    for (const { level, message, fields } of logs) workflowLogger[level]({ ...fields, ...facts }, message);
    if (!error) return;
    const { code, message: reason } = decode<ErrorRecord>(error);
    logger[status === 'stalled' ? 'error' : 'warn']({ ...facts, code, reason }, `A run ${status}`);
  }
}

/** Whether the transition takes more than the one statement, or may have to wait for a lock. */
function needsTransaction(transition: Transition): boolean {
  const { effects, abandoned, closes, continuation, nextRound, cancellation, start } = transition;
  const isKeyed = start?.idempotency !== undefined || start?.key !== undefined;
  return (
    effects.length + abandoned.length + closes.size > 0 ||
    changesEntries(transition) ||
    !!(continuation ?? nextRound ?? cancellation) ||
    isKeyed
  );
}

/** Whether it withdraws or revives entries that are already in the outbox. */
function changesEntries({ withdraws, withdrawnCalls, revivedCalls }: Transition): boolean {
  return withdraws || withdrawnCalls.size + revivedCalls.size > 0;
}

/** Splits transitions into groups that each fit one statement. */
function splitBySize(transitions: readonly Transition[]): Transition[][] {
  const sizeOf = ({ bytes, progress }: Transition): number =>
    bytes +
    ((progress.data ?? progress.dataPatch)?.length ?? 0) +
    (progress.waitRows?.length ?? 0) * bytesPerWaitRow;
  return chunkBySize(transitions, maxBytesPerStatement, sizeOf);
}

/**
 * Updates the runs, and removes the entries and commands that they have used.
 * Every guard is on a locked row, since only those are checked again against a concurrent commit.
 * The locking queries are wrapped, because Citus misreads their hidden columns when it passes their rows on.
 */
function updateRuns(db: Queryable, transitions: readonly Transition[]): Sql {
  const runs = transitions.map(({ run }) => run);
  const leases = transitions.flatMap((transition) => transition.leases);
  const applied = transitions.flatMap((transition) => transition.applied).filter(({ unstored }) => !unstored);
  const leasesHold = sql`
    left join (select tenant, run_id, count(*) as leases from leased group by tenant, run_id) held
      on held.tenant = t.tenant and held.run_id = t.run_id
    where coalesce(held.leases, 0) = t.leases`;
  return sql`
    ${leases.length > 0 ? sql`leased as materialized (select * from (${lockLeased(db, leases)}) locked),` : nothing}
    wanted as materialized (
      select t.* from ${rowsOf<Transition>('t', transitions, {
        ...progressFields(db.vault),
        input: ['encrypted', ({ progress }) => db.vault.encryptOptional(progress.input)],
        revision: ['int', ({ revision }) => revision],
        last_command: ['int', ({ run, signalSeq }) => signalSeq ?? run.lastCommand],
        leases: ['int', (transition) => transition.leases.length],
      })} ${leases.length > 0 ? leasesHold : nothing}),
    unchanged as materialized (
      select * from (
        select t.* from batonflow.runs r, wanted t
         where r.tenant = t.tenant and r.run_id = t.run_id and r.revision = t.revision ${db.onShard('r', runs)}
           for update of r skip locked) locked),
    moved as (
      update batonflow.runs r set ${assignProgress}
        from unchanged t
       where r.tenant = t.tenant and r.run_id = t.run_id ${db.onShard('r', runs)}
      returning r.run_id)
    ${leases.length > 0 ? sql`, settled as (${deleteEntries(db, runs, sql`leased`, sql`moved`)})` : nothing}
    ${applied.length > 0 ? sql`, applied as (${deleteCommands(db, applied, sql`moved`)})` : nothing}`;
}

/** Writes what the one statement left out, in the lock order: tasks, then outbox entries. */
async function writeEffects(
  tx: Transaction,
  transitions: readonly Transition[],
  recorders: ReadonlyMap<string, Recorder>,
): Promise<void> {
  const continuations = transitions.flatMap(({ continuation }) => continuation ?? []);
  if (continuations.length > 0) await continueRuns(tx, continuations);
  const rounds = transitions.flatMap(({ nextRound }) => nextRound ?? []);
  if (rounds.length > 0) await beginRounds(tx, rounds);
  const canceled = transitions.flatMap(({ run: { tenant, runId }, cancellation }) =>
    cancellation ? { tenant, runId, cancellation } : [],
  );
  if (canceled.length > 0) await saveCancellations(tx, canceled);
  const effects = groupBy(
    transitions.flatMap((transition) => transition.effects),
    ({ recorder }) => recorder,
  );
  for (const [name, recorder] of recorders) {
    const own = effects.get(name)?.map(({ effect }) => effect);
    if (own) await recorder.write(tx, own);
    const prefix = `${recorder.subject?.kind}:`;
    const abandoned = transitions.flatMap(({ run: { tenant, runId }, abandoned }) =>
      abandoned
        .filter((subject) => subject.startsWith(prefix))
        .map((subject) => ({ tenant, runId, id: subject.slice(prefix.length) })),
    );
    if (abandoned.length > 0) await recorder.subject?.abandon(tx, abandoned);
    const closing = transitions.flatMap(({ run: { tenant, runId }, closes, closure }) =>
      closes.has(name) ? { tenant, runId, closure } : [],
    );
    if (closing.length > 0) await recorder.closeRuns(tx, closing);
  }
  const withdrawing = transitions
    .filter(({ withdraws }) => withdraws)
    .map(({ progress, withdrawsUpToStep }) => ({ ...progress, upToStep: withdrawsUpToStep }));
  const callsOf = (which: 'revivedCalls' | 'withdrawnCalls'): EntryKey[] =>
    transitions.flatMap(({ run: { tenant, runId }, [which]: steps }) =>
      Array.from(steps, (step) => ({ tenant, entryId: entryIdOf(runId, step) })),
    );
  const [revived, withdrawn] = [callsOf('revivedCalls'), callsOf('withdrawnCalls')];
  if (revived.length > 0) await reviveCalls(tx, revived);
  if (withdrawn.length > 0) await withdrawCalls(tx, withdrawn);
  if (withdrawing.length > 0) await withdrawEntries(tx, withdrawing);
}
