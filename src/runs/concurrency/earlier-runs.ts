import { LRUCache } from 'lru-cache';
import { groupBy } from '../../core/collections.ts';
import type { Database } from '../../database/database.ts';
import { sql } from '../../database/sql.ts';
import type { RunKey } from '../run.ts';
import { updateUnlocked } from '../storage/update-unlocked.ts';
import { inPool, type Pool, putInLine } from './place.ts';

const pageSize = 500;
// No index has just these runs, so a search that is slow gets at most a hundredth of the time.
const minSlowMs = 10;
const restMsPerMsTaken = 100;

/** Brings under a limit the open runs that were started without it: before it was added, or by a process with older code. */
export class EarlierRuns {
  readonly #database: Database;
  readonly #resting = new LRUCache<string, true>({ max: 10_000 });

  constructor(database: Database) {
    this.#database = database;
  }

  /** A limit may have been away meanwhile. */
  forget(): void {
    this.#resting.clear();
  }

  /** True if all are counted. Otherwise it has dealt with some, and must be asked again. */
  async areCounted(pool: Pool): Promise<boolean> {
    const key = `${pool.workflowId} ${pool.tenant ?? ''}`;
    if (this.#resting.has(key)) return true;
    const database = this.#database;
    const began = performance.now();
    const found = await database.query<RunKey>(sql`
      select r.tenant, r.run_id as "runId" from batonflow.runs r
       where r.status in ('running', 'stalled', 'compensating') and ${inPool(pool)} and r.place is null
       order by r.status, r.tenant
       limit ${pageSize}`);
    const takenMs = performance.now() - began;
    if (found.length === 0 && takenMs >= minSlowMs)
      this.#resting.set(key, true, { ttl: Math.ceil(takenMs * restMsPerMsTaken) });
    // A claim shows that a worker may be beginning the function.
    const isUntouched = sql`r.status = 'running' and r.position = 0 and r.claimed_by is null`;
    for (const runs of groupBy(found, (run) => database.batchKey(run)).values()) {
      await putInLine(database, runs, isUntouched);
      await updateUnlocked(
        database,
        runs,
        sql`r.place is null and not (${isUntouched})`,
        sql`place = 'held'`,
      );
    }
    return found.length === 0;
  }
}
