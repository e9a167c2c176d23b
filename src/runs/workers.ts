import { v7 as timeOrderedUuid } from 'uuid';
import type { Logger } from '../core/logger.ts';
import { Loop } from '../core/loop.ts';
import type { Database } from '../database/database.ts';
import { join, type Queryable, type Sql, sql } from '../database/sql.ts';

const pollsPerHeartbeat = 20;
const minAliveMs = 30_000;

/** Whether a worker with these capabilities can execute the run `r`. */
export function canServe(capabilities: readonly string[]): Sql {
  return sql`string_to_array(r.requires, ' ') <@ ${capabilities}::text[]`;
}

/** A live worker that encrypts with another key than this process does, or with none. */
export async function findWorkerWithOtherKey(db: Queryable): Promise<{ keyId: string | null } | undefined> {
  const [worker] = await db.query<{ keyId: string | null }>(sql`
    select key_id as "keyId" from batonflow.workers
     where alive_until > batonflow.now_v2() and key_id is distinct from ${db.vault.keyId}::text
     limit 1`);
  return worker;
}

/** Publishes what this worker can execute. No work is assigned by that: it only reveals the runs that no worker can serve. */
export class WorkerRegistry {
  /** An engine that is created later gets a higher id. */
  readonly ownId: string = timeOrderedUuid();
  readonly #database: Database;
  readonly #capabilities: readonly string[];
  readonly #aliveMs: number;
  readonly #heartbeats: Loop;
  #isRegistered = false;

  constructor(database: Database, capabilities: readonly string[], pollMs: number, logger: Logger) {
    const heartbeatMs = pollMs * pollsPerHeartbeat;
    this.#database = database;
    this.#capabilities = capabilities;
    this.#aliveMs = Math.max(minAliveMs, 3 * heartbeatMs);
    this.#heartbeats = new Loop(
      () => this.#heartbeat(),
      heartbeatMs,
      (err) => logger.warn({ err }, 'The worker could not write its heartbeat'),
      database.watchdog.watch('heartbeat'),
    );
  }

  async start(): Promise<void> {
    this.#isRegistered = true;
    // The embedded database has no other process to tell.
    if (this.#database.adapter.embedded) return;
    await this.#database.query(sql`delete from batonflow.workers where alive_until < batonflow.now_v2()`);
    await this.#heartbeat();
    this.#heartbeats.start();
  }

  async stop(): Promise<void> {
    if (!this.#isRegistered) return;
    this.#isRegistered = false;
    await this.#heartbeats.stop();
    // If this fails, the row expires by itself.
    await this.#database
      .query(sql`delete from batonflow.workers where worker_id = ${this.ownId}`)
      .catch(() => this.#database.fallbacks.count('worker_left_registered'));
  }

  /** Whether the run `r` has ended or has a live worker. */
  async served(db: Queryable): Promise<Sql> {
    const others = await db.query<{ capabilities: string[] }>(sql`
      select to_json(capabilities) as capabilities
        from (select distinct capabilities from batonflow.workers where alive_until > batonflow.now_v2()) alive`);
    const own = this.#isRegistered && canServe(this.#capabilities);
    return sql`(${join([sql`r.ended_at is not null`, own, ...others.map(({ capabilities }) => canServe(capabilities))], ' or ')})`;
  }

  async #heartbeat(): Promise<void> {
    await this.#database.query(sql`
      insert into batonflow.workers (worker_id, capabilities, key_id, alive_until)
      values (${this.ownId}, ${this.#capabilities}::text[], ${this.#database.vault.keyId},
              batonflow.now_v2() + ${this.#aliveMs}::bigint * interval '1 ms')
          on conflict (worker_id) do update set alive_until = excluded.alive_until`);
  }
}
