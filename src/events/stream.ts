import type { Database } from '../database/database.ts';
import type { Queryable, Transaction } from '../database/types.ts';
import type { Wakeups } from '../database/wakeups.ts';
import type { Destination } from '../outbox/entry.ts';
import type { TransitionStream } from '../runs/executor/stream.ts';
import type { Transition } from '../runs/executor/transition.ts';
import { keyOf } from '../runs/run.ts';
import type { TaskStream, WrittenChange } from '../tasks/stream.ts';
import { sinkDestination } from './destination.ts';
import type { Occurrence } from './event.ts';
import type { EventSettings } from './options.ts';
import { runOccurrences } from './run-occurrences.ts';
import { Subscriptions, targetOf } from './subscriptions.ts';
import { taskOccurrences } from './task-occurrences.ts';
import { type Head, readHeads, writeEvents } from './write.ts';

interface Parts {
  database: Database;
  wakeups: Wakeups;
  pollMs: number;
}

/** Records events in the transactions that cause them, and gives the relay the sinks that this process has. */
export class EventStream implements TransitionStream, TaskStream {
  readonly destinations: ReadonlyMap<string, Destination>;
  readonly #wakeups: Wakeups;
  readonly #subscriptions: Subscriptions;
  /** While transitions are being written, what they do to tasks waits here for its place among their events. */
  readonly #gathering = new WeakMap<Transaction, Occurrence[]>();

  constructor(settings: EventSettings, { database, wakeups, pollMs }: Parts) {
    this.#wakeups = wakeups;
    this.#subscriptions = new Subscriptions(database, settings, pollMs);
    this.destinations = new Map(
      Object.entries(settings).map(([name, sink]) => [
        targetOf(name),
        sinkDestination(sink, () => this.#subscriptions.store(name)),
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
    const heads = await readHeads(
      tx,
      transitions.map(({ run }) => run),
    );
    const ofRuns = transitions.map((transition) =>
      runOccurrences(transition, (heads.get(keyOf(transition.run)) as Head).stallPublished),
    );
    await this.#write(tx, heads, [
      ...ofRuns.flatMap(({ before }) => before),
      ...ofTasks,
      ...ofRuns.flatMap(({ after }) => after),
    ]);
  }

  async recordTasks(tx: Transaction, changes: readonly WrittenChange[]): Promise<void> {
    if (!(await this.isListening(tx))) return;
    const occurrences = changes.flatMap(taskOccurrences);
    const gathered = this.#gathering.get(tx);
    if (gathered) for (const occurrence of occurrences) gathered.push(occurrence);
    else if (occurrences.length > 0) await this.#write(tx, await readHeads(tx, occurrences), occurrences);
  }

  async #write(tx: Transaction, heads: Map<string, Head>, occurrences: Occurrence[]): Promise<void> {
    if (occurrences.length === 0) return;
    if (await writeEvents(tx, await this.#subscriptions.current(tx), heads, occurrences))
      tx.afterCommit(() => this.#wakeups.announce('outbox-ready'));
  }
}
