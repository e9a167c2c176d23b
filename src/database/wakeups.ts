import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { setImmediate } from 'node:timers';
import { setTimeout as delay } from 'node:timers/promises';
import { z } from 'zod';
import { groupBy } from '../core/collections.ts';
import { idSchema } from '../core/validation.ts';
import type { Database } from './database.ts';
import { type Sql, sql } from './sql.ts';

// News of work is sent at once. The other topics arise at every commit, and so wait to be sent together.
const urgentTopics = [
  'outbox-withdrawn',
  'runs-ready',
  'runs-replied',
  'outbox-ready',
  'schedules-due',
  'tasks-due',
  'reviews-due',
  'lines-changed',
  'limits-changed',
] as const;

export type Topic = (typeof urgentTopics)[number] | 'runs-settled' | `changed${string}`;

/** A run that a hint is about. */
export interface NamedRun {
  tenant: string;
  runId: string;
}

const channel = 'batonflow';
/** PostgreSQL takes 8,000 bytes in a notification. A hint about more runs than fit names none. */
const maxNamesBytes = 7500;
const maxNamedRuns = 200;
const urgentGapMs = 1;
/** After news of many runs, the next waits a millisecond for each, up to this. Its listeners then work in larger batches. */
const busyGapMs = 8;
const usualGapMs = 25;
const namesSchema = z.array(z.tuple([idSchema, z.array(z.guid())]));

/**
 * Hints that something has been committed. They only shorten a wait: every listener also polls.
 * They are sent apart from the transaction and coalesced, because PostgreSQL serializes the commits that notify. The
 * exception is `withCommit`.
 */
export class Wakeups {
  readonly #database: Database;
  readonly #listeners = new EventEmitter().setMaxListeners(0);
  readonly #sender = randomUUID();
  /** With the runs that each is about, or null if it may be about any. */
  readonly #unsent = new Map<Topic, NamedRun[] | null>();
  #isUrgent = false;
  #lastWithCommitAt = Number.NEGATIVE_INFINITY;
  #sending: Promise<void> | undefined;
  #endPause: (() => void) | undefined;
  #listening = false;
  #closed = false;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Returns the function that unsubscribes. A hint that names no `runs` may be about any. */
  subscribe(topic: Topic, listener: (runs?: readonly NamedRun[]) => void): () => void {
    if (!this.#listening) this.#database.adapter.listen(channel, (payload) => this.#receive(payload));
    this.#listening = true;
    this.#listeners.on(topic, listener);
    return () => this.#listeners.off(topic, listener);
  }

  /** Tells this process and the others. */
  announce(topic: Topic, runs?: readonly NamedRun[]): void {
    this.tellOwn(topic, runs);
    this.tellOthers(topic, runs);
  }

  tellOwn(topic: Topic, runs?: readonly NamedRun[]): void {
    this.#listeners.emit(topic, runs);
  }

  /**
   * An expression that tells the other processes as its statement commits, which saves a quiet system a round trip. It
   * is true if it has. Only one such commit is under way in the database at a time, so that they never queue up.
   */
  withCommit(topic: Topic, run: NamedRun): Sql | undefined {
    const now = performance.now();
    if (this.#database.adapter.embedded || now - this.#lastWithCommitAt < busyGapMs) return undefined;
    this.#lastWithCommitAt = now;
    return sql`case when pg_try_advisory_xact_lock(hashtextextended('batonflow.hint', 0))
                    then pg_notify(${channel}, ${this.#sender + toText(topic, [run])}) is not null end`;
  }

  tellOthers(
    topic: Topic,
    runs?: readonly NamedRun[],
    isUrgent: boolean = (urgentTopics as readonly Topic[]).includes(topic),
  ): void {
    if (this.#closed || this.#database.adapter.embedded) return;
    const named = this.#unsent.has(topic) ? this.#unsent.get(topic) : [];
    if (named && runs && named.length + runs.length <= maxNamedRuns) {
      for (const { tenant, runId } of runs) named.push({ tenant, runId });
      this.#unsent.set(topic, named);
    } else this.#unsent.set(topic, null);
    this.#isUrgent ||= isUrgent;
    this.#sending ??= this.#send();
    if (isUrgent) this.#endPause?.();
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#endPause?.();
    await this.#sending;
  }

  #receive(payload: string): void {
    if (payload.startsWith(this.#sender)) return;
    // An empty one says that listening has begun, or begun again. Whoever waits for a run may have missed its hint.
    const [topic, runs] = fromText(payload === '' ? 'runs-settled' : payload.slice(this.#sender.length));
    if (topic !== 'error') this.#listeners.emit(topic, runs);
  }

  async #send(): Promise<void> {
    await new Promise((resolve) => setImmediate(resolve));
    while (this.#unsent.size > 0) {
      const payloads = [...this.#unsent].map(([topic, runs]) => this.#sender + toText(topic, runs));
      const named = [...this.#unsent.values()].reduce((sum, runs) => sum + (runs?.length ?? 0), 0);
      this.#unsent.clear();
      this.#isUrgent = false;
      await this.#database
        .query(sql`select count(pg_notify(${channel}, payload)) from unnest(${payloads}::text[]) as payload`)
        // Polling covers for a lost hint, and logs the outage.
        .catch(() => this.#database.fallbacks.count('hint_lost'));
      await this.#pause(Math.min(Math.max(named, urgentGapMs), busyGapMs));
    }
    this.#sending = undefined;
  }

  async #pause(minMs: number): Promise<void> {
    await delay(minMs);
    if (this.#closed || this.#isUrgent) return;
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, usualGapMs);
      this.#endPause = () => resolve(clearTimeout(timer));
    });
  }
}

/** The topic, and after it as JSON the ids of each tenant's runs. */
function toText(topic: Topic, runs: NamedRun[] | null): string {
  if (!runs) return topic;
  const byTenant = groupBy(runs, ({ tenant }) => tenant);
  const names = JSON.stringify(
    Array.from(byTenant, ([tenant, own]) => [tenant, own.map(({ runId }) => runId)]),
  );
  return Buffer.byteLength(names) <= maxNamesBytes ? topic + names : topic;
}

/** Anyone who can connect to the database can notify, so names that cannot be read are left out. */
function fromText(text: string): [topic: string, runs?: NamedRun[]] {
  const [, topic, names] = /^(runs-[a-z]+)(\[.*)$/s.exec(text) ?? [];
  if (!topic || !names) return [text];
  try {
    const byTenant = namesSchema.parse(JSON.parse(names));
    return [topic, byTenant.flatMap(([tenant, runIds]) => runIds.map((runId) => ({ tenant, runId })))];
  } catch {
    return [topic];
  }
}
