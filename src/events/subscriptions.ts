import type { Database } from '../database/database.ts';
import { findsRow, type Queryable, sql } from '../database/sql.ts';
import type { EventSettings, SinkSettings } from './options.ts';

/** What is recorded for one sink. Its address and its secret are never stored. */
export interface Subscription extends Pick<SinkSettings, 'types' | 'payloads'> {
  name: string;
}

const pollsBetweenReads = 10;

/** The sinks are kept in the database, so that a process records their events whatever its own configuration. */
export class Subscriptions {
  readonly #database: Database;
  readonly #own: EventSettings;
  readonly #maxAgeMs: number;
  #known: { subscriptions: Subscription[]; readAt: number } | undefined;

  constructor(database: Database, own: EventSettings, pollMs: number) {
    this.#database = database;
    this.#own = own;
    // The embedded database has no other process that could change them.
    this.#maxAgeMs = database.adapter.embedded ? Number.POSITIVE_INFINITY : pollMs * pollsBetweenReads;
  }

  async current(db: Queryable): Promise<Subscription[]> {
    const readAt = performance.now();
    if (this.#known && readAt - this.#known.readAt < this.#maxAgeMs) return this.#known.subscriptions;
    const stored = await db.query<Subscription>(
      sql`select name, to_json(types) as types, payloads from batonflow.event_sinks`,
    );
    const unstored = Object.entries(this.#own).flatMap(([name, sink]) =>
      sink && !stored.some((each) => each.name === name)
        ? { name, types: sink.types, payloads: sink.payloads }
        : [],
    );
    this.#known = { subscriptions: [...stored, ...unstored], readAt };
    return this.#known.subscriptions;
  }

  /** Stores this worker's settings for the sink, or deletes a retired sink. */
  async store(name: string): Promise<void> {
    const sink = this.#own[name];
    const stored = sink
      ? sql`select from batonflow.event_sinks where (name, types, payloads) = (${name}, ${sink.types}::text[], ${sink.payloads})`
      : sql`select from batonflow.event_sinks where name = ${name} having count(*) = 0`;
    if (await findsRow(this.#database, stored)) return;
    await this.#database.query(
      sink
        ? sql`insert into batonflow.event_sinks (name, types, payloads)
              values (${name}, ${sink.types}::text[], ${sink.payloads})
                  on conflict (name) do update set types = excluded.types, payloads = excluded.payloads`
        : sql`delete from batonflow.event_sinks where name = ${name}`,
    );
    this.#known = undefined;
  }
}

export function wants({ types }: Subscription, type: string): boolean {
  return types.some((each) => (each.endsWith('*') ? type.startsWith(each.slice(0, -1)) : each === type));
}

/** No operation's id has a colon. */
export function sinkTarget(sinkName: string): string {
  return `events:${sinkName}`;
}
