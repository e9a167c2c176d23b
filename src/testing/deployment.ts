import { Fallbacks } from '../core/fallbacks.ts';
import type { Adapter } from '../database/adapter.ts';
import { Database } from '../database/database.ts';
import type { EmbeddedAdapter } from '../database/embedded/adapter.ts';
import { openInMemory } from '../database/embedded/in-memory.ts';
import { migrate } from '../database/migrate.ts';
import { sql } from '../database/sql.ts';
import { openEngine, type WiredEngine } from '../engine/create-engine.ts';
import { markReady } from '../runs/executor/claim.ts';
import type { RunKey } from '../runs/run.ts';
import { canServe } from '../runs/workers.ts';
import { idsOf } from '../services/operations.ts';
import type { Served } from './pending-work.ts';
import { stopClock } from './virtual-time.ts';

/** The test's database, and the engine that runs on it. A deploy replaces the whole engine, as it does a process. */
export class Deployment {
  readonly adapter: EmbeddedAdapter;
  current: WiredEngine;
  /** Undefined until the first deploy, since nothing can have lost its code before that. */
  served: Served | undefined;

  static async open(options: object, startMs: number): Promise<Deployment> {
    let adapter: EmbeddedAdapter | undefined;
    try {
      const wired = await openEngine(options, async (_settings, vault, logger) => {
        adapter = await openInMemory(logger);
        const database = await Database.over(borrow(adapter), vault);
        await migrate(database);
        await stopClock(database, startMs);
        return database;
      });
      return new Deployment(adapter as EmbeddedAdapter, wired);
    } catch (error) {
      await adapter?.close();
      throw error;
    }
  }

  private constructor(adapter: EmbeddedAdapter, current: WiredEngine) {
    this.adapter = adapter;
    this.current = current;
  }

  /** The new engine is left for the caller to start. If it refuses its options, the old one carries on. */
  async replace(options: object): Promise<void> {
    const old = this.current;
    const next = await openEngine(options, (_settings, vault) => Database.over(borrow(this.adapter), vault));
    const kept = new Set(targetsOf(next));
    const lostTargets = [...(this.served?.lostTargets ?? []), ...targetsOf(old)].filter(
      (id) => !kept.has(id),
    );
    const { capabilities } = next.catalog;
    this.current = next;
    this.served = { capabilities, lostTargets };
    await old.engine.close({ grace: 0 });
    // A real worker replays a run when it next moves. A test should not have to move each one to learn that it breaks.
    const open = await next.database.query<RunKey>(sql`
      select r.tenant, r.run_id as "runId" from batonflow.runs r
       where r.status = 'running' and r.position > 0 and r.ready_at is null and ${canServe(capabilities)}`);
    await markReady(next.database, open, 'running');
  }
}

function targetsOf({ operations }: WiredEngine): string[] {
  return operations.deliverable.flatMap(idsOf);
}

/** One engine's use of the database, which stays open when that engine closes. */
function borrow(adapter: EmbeddedAdapter): Adapter {
  return {
    embedded: true,
    maxConnections: adapter.maxConnections,
    fallbacks: new Fallbacks(),
    withConnection: (work) => adapter.withConnection(work),
    listen() {},
    async close() {},
  };
}
