import { groupBy } from '../../core/collections.ts';
import { BatonflowError } from '../../core/errors.ts';
import { Batcher, busy } from '../../database/batching/batcher.ts';
import type { Database } from '../../database/database.ts';
import { wasRejected } from '../../database/failures.ts';
import { sql, type Transaction, type Tx } from '../../database/sql.ts';
import type { Wakeups } from '../../database/wakeups.ts';
import type { Lease, LeasedEntry } from '../../outbox/entry.ts';
import { deleteLeased, type LeaseRelease, releaseLeases } from '../../outbox/leases.ts';
import type { VersionPin } from '../catalog.ts';
import { hasEnded, keyOf, type Receipt, type RunKey, runEnded, runNotFound } from '../run.ts';
import { type Ask, insertAsks } from './asks.ts';
import {
  appendCommands,
  bytesOf,
  type CommandBody,
  type LockedRun,
  lockRuns,
  type NewCommand,
} from './commands.ts';
import { appendPlainSignals } from './plain-signals.ts';
import { readRuns } from './runs-table.ts';
import { hasDedupKey, insertSignalKeys, readSeenSignalKeys, signalKeyId } from './signal-keys.ts';
import { readSignalLimit } from './waiting-signals.ts';

/** Whether a command is recorded, silently dropped or refused. */
export type Decision = 'record' | 'ignore' | BatonflowError;

export interface CommandRequest<Body = CommandBody> extends NewCommand<Body> {
  /** A request whose key the run has seen is a duplicate, whatever else is true of it. */
  dedupKey?: string;
  /** Set on a signal whose sender wants a reply. */
  asker?: { limited: boolean };
  /** Set on a signal that was validated without reading its run's version. Only `recordPlain` may take it. */
  guessedVersion?: VersionPin;
  /** Why it is invalid. That is thrown only if it is no duplicate, which takes the run's lock to tell. */
  refusal?: BatonflowError;
  /** A result counts only while its entry's lease holds. The entry is removed in the same commit. */
  lease?: LeasedEntry;
  /** If the run is still open, the entry is released in this way and not removed. */
  release?: LeaseRelease;
  /** Called under the run's lock. */
  decide(run: LockedRun): Decision;
}

type CommandOutcome = Decision | 'duplicate';

/** Records commands: in batches, or in the caller's transaction. A refusal writes nothing. */
export class CommandWriter {
  readonly #database: Database;
  readonly #wakeups: Wakeups;
  readonly #maxOpenSignals: number;
  /** Each item holds requests for one run, which stay together while that run is locked. */
  readonly #batcher: Batcher<{ tenant: string; requests: CommandRequest[] }, CommandOutcome[]>;
  readonly #queuesByRun: Batcher<CommandRequest, CommandOutcome>;
  /** Saves the round trips of a transaction. What it leaves out goes to `#batcher`. */
  readonly #plainSignals: Batcher<CommandRequest, boolean>;

  constructor(database: Database, wakeups: Wakeups, maxOpenSignals: number) {
    this.#database = database;
    this.#wakeups = wakeups;
    this.#maxOpenSignals = maxOpenSignals;
    this.#batcher = new Batcher({
      keyOf: (group) => database.batchKey(group),
      contention: database.contention,
      subjectOf: ({ requests }) => (requests[0] as RunKey).runId,
      bytesOf: ({ requests }) => requests.reduce((sum, { body }) => sum + bytesOf(body), 0),
      flush: (groups) => this.#flush(groups.map(({ requests }) => requests)),
    });
    this.#plainSignals = new Batcher({
      keyOf: () => '',
      contention: database.contention,
      subjectOf: ({ runId }) => runId,
      bytesOf: ({ body }) => bytesOf(body),
      flush: (signals) => this.#flushPlain(signals),
    });
    this.#queuesByRun = new Batcher<CommandRequest, CommandOutcome>({
      keyOf,
      bytesOf: ({ body }) => bytesOf(body),
      flush: (requests) => this.#batcher.submit({ tenant: (requests[0] as RunKey).tenant, requests }),
    });
  }

  async record(request: CommandRequest, tx?: Tx): Promise<Receipt> {
    if (!tx && isPlainSignal(request) && (await this.recordPlain(request)))
      return toReceipt(request, 'record');
    const [outcome] = tx
      ? await this.#database.join(tx, (joined) => this.#record(joined, [request], 'wait'))
      : await this.#batcher.submit({ tenant: request.tenant, requests: [request] });
    return toReceipt(request, outcome as CommandOutcome);
  }

  /** Records a signal if one statement can. False if nothing was written. */
  recordPlain(request: CommandRequest): Promise<boolean> | false {
    return !this.#database.sharded && this.#plainSignals.submit(request);
  }

  /** As `record`, but requests for one run keep their order even if they have to wait for its lock. */
  async recordInOrder(request: CommandRequest): Promise<Receipt> {
    return toReceipt(request, await this.#queuesByRun.submit(request));
  }

  async #flush(groups: CommandRequest[][]): Promise<(CommandOutcome[] | typeof busy)[]> {
    const all = groups.flat();
    const outcomes = await this.#database.batchTransaction((tx) => this.#record(tx, all, 'skip'));
    const byGroup = groups.map((requests) => outcomes.splice(0, requests.length));
    return byGroup.map((own) => (own.includes(busy) ? busy : (own as CommandOutcome[])));
  }

  /** For each signal, whether it was recorded. Of several for one run, only the first is tried. */
  async #flushPlain(signals: CommandRequest[]): Promise<boolean[]> {
    const firsts = Array.from(
      groupBy(signals, ({ runId }) => runId).values(),
      ([first]) => first as CommandRequest,
    );
    const [database, wakeups] = [this.#database, this.#wakeups];
    const hint = firsts.length === 1 ? wakeups.withCommit('runs-ready', firsts[0] as RunKey) : undefined;
    const rows = await appendPlainSignals(database, firsts, this.#maxOpenSignals, hint).catch((error) => {
      // The server may be refusing notifications, which must not cost the signal.
      if (hint && wasRejected(error)) return [];
      throw error;
    });
    const runIds = new Set(rows.map((row) => row.run_id));
    const recorded = new Set(firsts.filter(({ runId }) => runIds.has(runId)));
    if (rows[0]?.is_told) wakeups.tellOwn('runs-ready', [...recorded]);
    else if (recorded.size > 0) wakeups.announce('runs-ready', [...recorded]);
    return signals.map((signal) => recorded.has(signal));
  }

  async #record(
    tx: Transaction,
    requests: CommandRequest[],
    ifLocked: 'wait' | 'skip',
  ): Promise<(CommandOutcome | typeof busy)[]> {
    const addressed = [...new Map(requests.map((request) => [keyOf(request), request])).values()];
    const locked = new Map((await lockRuns(tx, addressed, ifLocked)).map((run) => [keyOf(run), run]));
    const runs = [...locked.values()];
    const mine = requests.filter((request) => locked.has(keyOf(request)));
    const skipped = requests.filter((request) => !locked.has(keyOf(request)));
    const lockedByOthers = skipped.length > 0 ? await readRuns(tx, skipped, sql`r.status`) : new Map();
    const seenKeys = await readSeenSignalKeys(tx, mine.filter(hasDedupKey));
    const gone = skipped.filter((request) => !lockedByOthers.has(keyOf(request)));
    const heldLeases = await this.#endLeases(tx, [...mine, ...gone], locked);
    const signals = mine.flatMap(({ tenant, runId, branch, body }) =>
      body.kind === 'signal' ? { tenant, runId, branch, name: body.name } : [],
    );
    const countSignal = await readSignalLimit(tx, runs, signals, this.#maxOpenSignals);

    const outcomes = requests.map((request): CommandOutcome | typeof busy => {
      const run = locked.get(keyOf(request));
      if (lockedByOthers.has(keyOf(request))) return busy;
      if (request.lease && !(run && heldLeases.has(request.release ?? request.lease))) return 'ignore';
      if (!run) return runNotFound(request.runId);
      if (hasDedupKey(request) && seenKeys.has(signalKeyId(request))) return 'duplicate';
      const decision = request.refusal ?? request.decide(run);
      if (decision !== 'record' || request.body.kind !== 'signal') return decision;
      const overLimit = countSignal({ ...request, name: request.body.name });
      if (!overLimit && hasDedupKey(request)) seenKeys.add(signalKeyId(request));
      return overLimit ?? decision;
    });

    const accepted = requests.filter((_, index) => outcomes[index] === 'record');
    if (accepted.length > 0) await appendCommands(tx, this.#wakeups, runs, accepted);
    if (accepted.some(hasDedupKey)) await tx.query(insertSignalKeys(accepted.filter(hasDedupKey)));
    if (accepted.some(({ asker }) => asker)) await insertAsks(tx, asksAmong(accepted, locked));
    return outcomes;
  }

  /** Returns the leases that still held. An entry whose run is gone is removed as well. */
  async #endLeases(
    tx: Transaction,
    requests: CommandRequest[],
    runs: Map<string, LockedRun>,
  ): Promise<Set<Lease>> {
    const isKept = (request: CommandRequest): boolean =>
      !!request.release && !hasEnded(runs.get(keyOf(request))?.status ?? 'terminated');
    const removals = requests.flatMap((request) => (!isKept(request) && request.lease) || []);
    const releases = requests.flatMap((request) => (isKept(request) && request.release) || []);
    return new Set([
      ...(removals.length > 0 ? await deleteLeased(tx, this.#wakeups, removals) : []),
      ...(releases.length > 0 ? await releaseLeases(tx, releases) : []),
    ]);
  }
}

/** Numbers them as `appendCommands` does. */
function asksAmong(accepted: readonly CommandRequest[], locked: ReadonlyMap<string, LockedRun>): Ask[] {
  return [...groupBy(accepted, keyOf)].flatMap(([key, requests]) =>
    requests.flatMap((request, index) => {
      const { asker, body } = request;
      if (!asker || body.kind !== 'signal' || !hasDedupKey(request)) return [];
      return {
        ...request,
        ...asker,
        name: body.name,
        seq: (locked.get(key) as LockedRun).lastCommand + index + 1,
      };
    }),
  );
}

function toReceipt({ runId }: RunKey, outcome: CommandOutcome): Receipt {
  if (outcome instanceof BatonflowError) throw outcome;
  return { runId, duplicate: outcome === 'duplicate' };
}

export function ignoreIfEnded({ status }: LockedRun): Decision {
  return hasEnded(status) ? 'ignore' : 'record';
}

export function refuseIfEnding(run: LockedRun): Decision {
  return hasEnded(run.status) || run.closing ? runEnded(run) : 'record';
}

function isPlainSignal({ body, decide, asker, refusal, lease }: CommandRequest): boolean {
  return body.kind === 'signal' && decide === refuseIfEnding && !(asker ?? refusal ?? lease);
}
