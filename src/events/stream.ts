import { momentsOf } from '../approvals/events.ts';
import type { ApprovalKey } from '../approvals/recorder.ts';
import { chunkBySize, groupBy } from '../core/collections.ts';
import { readClock } from '../database/clock.ts';
import { encodeOwn, stringify } from '../database/codec.ts';
import type { Database } from '../database/database.ts';
import { type Queryable, sql, type Transaction } from '../database/sql.ts';
import type { Wakeups } from '../database/wakeups.ts';
import type { Destination } from '../outbox/entry.ts';
import { insertEntries, type NewEntry } from '../outbox/write-entries.ts';
import type { TransitionStream } from '../runs/executor/commit.ts';
import type { Transition } from '../runs/executor/transition.ts';
import type { RunOutcome } from '../runs/outcome.ts';
import { keyOf, type RunKey, type RunStatus, runKeyRows } from '../runs/run.ts';
import type { RestartRequest } from '../runs/storage/carried-steps.ts';
import { saveEventPositions } from '../runs/storage/runs-table.ts';
import { endedIn } from '../tasks/decisions.ts';
import type { TaskStream, WrittenChange } from '../tasks/storage/write.ts';
import { sinkDestination } from './destination.ts';
import { type Occurrence, type RunFacts, toEvent } from './event.ts';
import { approvalOccurrence, runOccurrences, taskOccurrences } from './occurrences.ts';
import type { EventSettings } from './options.ts';
import { type Subscription, Subscriptions, sinkTarget, wants } from './subscriptions.ts';

interface EventStreamDependencies {
  database: Database;
  wakeups: Wakeups;
  pollMs: number;
}

/** How far a run's events have been numbered. */
interface StreamPosition extends RunFacts {
  tenant: string;
  lastEvent: number;
  stallPublished: boolean;
  outcome: RunOutcome | null;
}

/** By the key of the run. */
type Positions = Map<string, StreamPosition>;

const retryForEver = { maxAttempts: Number.MAX_SAFE_INTEGER, initialDelayMs: 1000, maxDelayMs: 60_000 };
const timeoutPerEventMs = 15_000;
const maxEventsPerEntry = 20;
const maxBytesPerEntry = 1024 * 1024;
const maxBytesPerStatement = 16 * 1024 * 1024;

/** Records events in the transactions that cause them, and provides the relay with the sinks of this process. */
export class EventStream implements TransitionStream, TaskStream {
  readonly destinations: ReadonlyMap<string, Destination>;
  readonly #wakeups: Wakeups;
  readonly #subscriptions: Subscriptions;
  /** While transitions are being written, their tasks' events wait here to be ordered among the runs' own. */
  readonly #gathering = new WeakMap<Transaction, Occurrence[]>();

  constructor(settings: EventSettings, { database, wakeups, pollMs }: EventStreamDependencies) {
    this.#wakeups = wakeups;
    this.#subscriptions = new Subscriptions(database, settings, pollMs);
    this.destinations = new Map(
      Object.entries(settings).map(([name, sink]) => [
        sinkTarget(name),
        sinkDestination(sink, () => this.#subscriptions.store(name), database.fallbacks),
      ]),
    );
  }

  async isListening(db: Queryable): Promise<boolean> {
    return (await this.#subscriptions.current(db)).length > 0;
  }

  async recordTransitions(
    tx: Transaction,
    transitions: readonly Transition[],
    writeEffects: () => Promise<void>,
  ): Promise<void> {
    if (transitions.length === 0 || !(await this.isListening(tx))) return writeEffects();
    const ofTasks: Occurrence[] = [];
    this.#gathering.set(tx, ofTasks);
    await writeEffects().finally(() => this.#gathering.delete(tx));
    const runs = transitions.map(({ run }) => run);
    const positions = await readPositions(tx, runs);
    const ofRuns = transitions.map((transition) =>
      runOccurrences(transition, positions.get(keyOf(transition.run)) as StreamPosition),
    );
    await this.#write(tx, positions, [
      ...ofRuns.flatMap(({ before }) => before),
      ...ofTasks,
      ...ofRuns.flatMap(({ after }) => after),
    ]);
  }

  async recordTasks(tx: Transaction, changes: readonly WrittenChange[]): Promise<void> {
    if (!(await this.isListening(tx))) return;
    const stages = endedIn(changes).filter(
      (task): task is typeof task & ApprovalKey => task.approvalId !== null,
    );
    const endings = await momentsOf(tx, stages, new Set(stages.map(({ taskId }) => taskId)));
    await this.#record(tx, [...changes.flatMap(taskOccurrences), ...endings.map(approvalOccurrence)]);
  }

  async recordApprovals(
    tx: Transaction,
    approvals: readonly ApprovalKey[],
    cause: 'begun' | 'canceled',
  ): Promise<void> {
    if (approvals.length === 0 || !(await this.isListening(tx))) return;
    await this.#record(tx, (await momentsOf(tx, approvals, cause)).map(approvalOccurrence));
  }

  /** `tx` holds the ended run. */
  async recordRestart(
    tx: Transaction,
    { tenant, runId, status }: RunKey & { status: RunStatus },
    restartedAs: string,
    { actor, reason }: RestartRequest,
  ): Promise<void> {
    if (!(await this.isListening(tx))) return;
    const [type, data] = ['batonflow.run.restarted', { status, actor, restartedAs }] as const;
    const at = await readClock(tx);
    await this.#record(tx, [{ tenant, runId, type, subject: runId, at, data, payload: () => ({ reason }) }]);
  }

  async #record(tx: Transaction, occurrences: Occurrence[]): Promise<void> {
    const gathered = this.#gathering.get(tx);
    if (gathered) for (const occurrence of occurrences) gathered.push(occurrence);
    else if (occurrences.length > 0) await this.#write(tx, await readPositions(tx, occurrences), occurrences);
  }

  /** Numbers the occurrences, and puts them in the outbox for each sink that wants them. */
  async #write(tx: Transaction, positions: Positions, occurrences: Occurrence[]): Promise<void> {
    if (occurrences.length === 0) return;
    const subscriptions = await this.#subscriptions.current(tx);
    const advanced: StreamPosition[] = [];
    const entries: NewEntry[] = [];
    for (const [key, own] of groupBy(occurrences, keyOf)) {
      const position = positions.get(key) as StreamPosition;
      const stallPublished = endsStalled(own) ?? position.stallPublished;
      advanced.push({ ...position, lastEvent: position.lastEvent + own.length, stallPublished });
      for (const subscription of subscriptions) entries.push(...entriesOf(subscription, position, own));
    }
    await saveEventPositions(tx, advanced);
    for (const chunk of chunkBySize(entries, maxBytesPerStatement, ({ payload }) => payload.length))
      await tx.query(insertEntries(tx.vault, chunk, 0));
    if (entries.length > 0) tx.afterCommit(() => this.#wakeups.announce('outbox-ready'));
  }
}

/** `tx` holds the runs' locks. Those make the sequence numbers follow the order of the commits. */
async function readPositions(tx: Queryable, runs: readonly RunKey[]): Promise<Positions> {
  const positions = await tx.query<StreamPosition>(sql`
    select r.tenant, r.run_id as "runId", r.workflow_id as workflow, r.version, r.key,
           r.parent_run_id as "parentRunId", r.last_event as "lastEvent", r.stall_published as "stallPublished", r.outcome
      from batonflow.runs r, ${runKeyRows(runs)}
     where r.tenant = k.tenant and r.run_id = k.run_id ${tx.onShard('r', runs)}`);
  return new Map(positions.map((position) => [keyOf(position), position]));
}

/** Undefined if all are task events, which continue while their run is stalled. */
function endsStalled(occurrences: readonly Occurrence[]): boolean | undefined {
  const last = occurrences.findLast(({ type }) => type.startsWith('batonflow.run.'));
  return last && last.type === 'batonflow.run.stalled';
}

function entriesOf(
  subscription: Subscription,
  { tenant, lastEvent, stallPublished: _, outcome: __, ...run }: StreamPosition,
  occurrences: readonly Occurrence[],
): NewEntry[] {
  const target = sinkTarget(subscription.name);
  const lane = `${target}:${run.runId}`;
  const events = occurrences.flatMap((occurrence, index) =>
    wants(subscription, occurrence.type)
      ? toEvent(occurrence, run, lastEvent + index + 1, subscription.payloads)
      : [],
  );
  const written = events.map((event) => ({ sequence: event.sequence, text: stringify(event) }));
  const chunks = chunkBySize(written, maxBytesPerEntry, ({ text }) => text.length).flatMap((chunk) =>
    chunkBySize(chunk, maxEventsPerEntry, () => 1),
  );
  return chunks.map((chunk) => {
    const step = Number(chunk[0]?.sequence);
    return {
      tenant,
      // It does not start with the run's id, so neither the end of the run nor its removal affects it.
      entryId: `${lane}:${step}`,
      runId: run.runId,
      step,
      lane,
      kind: 'event',
      target,
      payload: encodeOwn(chunk.map(({ text }) => JSON.parse(text))),
      envelope: { headers: {}, policy: { ...retryForEver, timeoutMs: timeoutPerEventMs * chunk.length } },
    };
  });
}
