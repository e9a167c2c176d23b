import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { setImmediate } from 'node:timers';
import { setTimeout as delay } from 'node:timers/promises';
import type { Database } from './database.ts';
import { sql } from './sql.ts';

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

export type Topic = (typeof urgentTopics)[number] | 'runs-settled' | `changed:${string}`;

const channel = 'batonflow';
const urgentGapMs = 1;
const usualGapMs = 25;

/**
 * Hints that something has been committed. They only shorten a wait: every listener also polls.
 * They are sent apart from the transaction and coalesced, because PostgreSQL serializes the commits that notify.
 */
export class Wakeups {
  readonly #database: Database;
  readonly #listeners = new EventEmitter().setMaxListeners(0);
  readonly #sender = randomUUID();
  readonly #unsent = new Set<Topic>();
  #sending: Promise<void> | undefined;
  #endPause: (() => void) | undefined;
  #listening = false;
  #closed = false;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Returns the function that unsubscribes. */
  subscribe(topic: Topic, listener: () => void): () => void {
    if (!this.#listening) this.#database.adapter.listen(channel, (payload) => this.#receive(payload));
    this.#listening = true;
    this.#listeners.on(topic, listener);
    return () => this.#listeners.off(topic, listener);
  }

  /** Tells this process and the others. */
  announce(topic: Topic): void {
    this.#listeners.emit(topic);
    this.tellOthers(topic);
  }

  tellOthers(topic: Topic): void {
    if (this.#closed || this.#database.adapter.embedded) return;
    this.#unsent.add(topic);
    this.#sending ??= this.#send();
    if ((urgentTopics as readonly Topic[]).includes(topic)) this.#endPause?.();
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#endPause?.();
    await this.#sending;
  }

  #receive(payload: string): void {
    const [sender, topic] = [payload.slice(0, this.#sender.length), payload.slice(this.#sender.length)];
    if (sender !== this.#sender && topic !== 'error') this.#listeners.emit(topic);
  }

  async #send(): Promise<void> {
    await new Promise((resolve) => setImmediate(resolve));
    while (this.#unsent.size > 0) {
      const payloads = [...this.#unsent].map((topic) => this.#sender + topic);
      this.#unsent.clear();
      await this.#database
        .query(sql`select count(pg_notify(${channel}, payload)) from unnest(${payloads}::text[]) as payload`)
        // Polling covers for a lost hint, and logs the outage.
        .catch(() => this.#database.fallbacks.count('hint_lost'));
      await this.#pause();
    }
    this.#sending = undefined;
  }

  async #pause(): Promise<void> {
    await delay(urgentGapMs);
    if (this.#closed || urgentTopics.some((topic) => this.#unsent.has(topic))) return;
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, usualGapMs);
      this.#endPause = () => resolve(clearTimeout(timer));
    });
  }
}
