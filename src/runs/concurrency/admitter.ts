import { groupBy } from '../../core/collections.ts';
import type { Logger } from '../../core/logger.ts';
import { Loop } from '../../core/loop.ts';
import { tryLock } from '../../database/advisory-lock.ts';
import type { Database } from '../../database/database.ts';
import { type Queryable, type Sql, sql } from '../../database/sql.ts';
import type { Wakeups } from '../../database/wakeups.ts';
import type { Catalog } from '../catalog.ts';
import type { RunKey } from '../run.ts';
import { updateUnlocked } from '../storage/update-unlocked.ts';
import { type Admission, admit } from './admission.ts';
import { EarlierRuns } from './earlier-runs.ts';
import { type HostLimits, readHostLimits, readTenantLimit } from './limits.ts';
import { changesLine, flagLine, isQueued, type Line, type Place, type Pool } from './place.ts';

interface AdmitterDependencies {
  database: Database;
  wakeups: Wakeups;
  catalog: Catalog;
  logger: Logger;
  pollMs: number;
}

/** A run that has joined its line, or freed its place. */
interface Change extends RunKey, Line {
  place: Place;
}

const pageSize = 500;
const lockedPauseMs = 25;
const beforeAllLines: Line = { workflowId: '', tenant: '' };

/**
 * Gives queued runs their places. It looks only at the lines that have changed, which the runs' own rows say in the
 * commit that starts or ends them. So no crash loses a place, and a poll reads no waiting row.
 */
export class Admitter {
  readonly #deps: AdmitterDependencies;
  readonly #earlierRuns: EarlierRuns;
  readonly #loop: Loop;
  readonly #rechecking: Loop;
  /** Where the next page of changes begins. It moves on to another line each time, so that none waits for a backlog. */
  #after = beforeAllLines;
  /** For each shared limit, whom this worker served last. It stands in where no run that has ended says so. */
  readonly #lastTenants = new Map<string, string>();
  #isStopped = false;

  /** Every `recheckMs` it looks at all lines, for a limit that has changed unannounced or a deadlock that came later. */
  constructor(deps: AdmitterDependencies, recheckMs: number) {
    const { database, logger, pollMs } = deps;
    const onError = (err: unknown): void =>
      logger.error({ err }, 'Queued runs could not be given their places');
    this.#deps = deps;
    this.#earlierRuns = new EarlierRuns(database);
    this.#loop = new Loop(() => this.#pass(), pollMs, onError, database.watchdog.watch('queued runs'));
    this.#rechecking = new Loop(
      () => this.#recheck(),
      recheckMs,
      onError,
      database.watchdog.watch('limits of runs'),
    );
  }

  start(): void {
    const { wakeups } = this.#deps;
    wakeups.subscribe('lines-changed', () => this.#loop.wake());
    wakeups.subscribe('limits-changed', () => {
      this.#earlierRuns.forget();
      this.#rechecking.wake();
    });
    this.#loop.start();
    this.#rechecking.start();
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    await Promise.all([this.#loop.stop(), this.#rechecking.stop()]);
  }

  async #recheck(): Promise<void> {
    const { database } = this.#deps;
    for (let after = beforeAllLines; !this.#isStopped; ) {
      const [line] = await readAfter(database, isQueued, after, 1);
      if (!line) return;
      await flagLine(database, line);
      this.#loop.wake();
      this.#rechecking.progressed();
      after = line;
    }
  }

  async #pass(): Promise<void> {
    const { database, catalog } = this.#deps;
    const changes = await readAfter(database, changesLine, this.#after, pageSize);
    const last = changes[pageSize - 1];
    if (last || this.#after !== beforeAllLines) this.#loop.wake(last ? lockedPauseMs : 0);
    this.#after = last ?? beforeAllLines;
    for (const [workflowId, own] of groupBy(changes, (change) => change.workflowId)) {
      const host = await readHostLimits(database, catalog, workflowId);
      const isShared = Number.isFinite(host.shared);
      // Places that all tenants share cannot be counted without every node.
      if (isShared && database.outages.isOngoing) continue;
      for (const [tenant, pooled] of groupBy(own, (change) => (isShared ? undefined : change.tenant))) {
        if (this.#isStopped) return;
        if (!(await this.#serve({ workflowId, tenant }, host, pooled))) this.#loop.wake(lockedPauseMs);
        this.#loop.progressed();
      }
    }
  }

  /** False if some of the changes are left for another pass. */
  async #serve(pool: Pool, host: HostLimits, changes: Change[]): Promise<boolean> {
    const { database, catalog, wakeups } = this.#deps;
    const limit =
      pool.tenant === undefined ? host.shared : await readTenantLimit(database, pool as Line, host);
    if (Number.isFinite(limit) && !(await this.#earlierRuns.areCounted(pool))) return false;
    const freed = changes.findLast(({ place }) => place === 'held');
    const admission: Admission = {
      pool,
      host,
      lastTenant: freed?.tenant ?? this.#lastTenants.get(pool.workflowId) ?? '',
      joined: new Set(changes.flatMap(({ place, tenant }) => (place === 'new' ? tenant : []))),
    };
    return database.batchTransaction(async (tx) => {
      if (!(await tryLock(tx, `batonflow.places ${pool.workflowId}`))) return false;
      const { hasMoved, unfinished, lastTenant } = await admit(tx, catalog, admission);
      if (lastTenant && pool.tenant === undefined) this.#lastTenants.set(pool.workflowId, lastTenant);
      if (hasMoved) tx.afterCommit(() => wakeups.announce('runs-ready'));
      for (const line of unfinished) await flagLine(tx, line);
      if (unfinished.length === 0) await markSeen(tx, changes);
      return unfinished.length === 0;
    });
  }
}

/** The runs that meet an index's condition, in the lines after this one. */
function readAfter(db: Queryable, condition: Sql, after: Line, count: number): Promise<Change[]> {
  return db.search<Change>(sql`
    select r.workflow_id as "workflowId", r.tenant, r.run_id as "runId", r.place from batonflow.runs r
     where ${condition} and (r.workflow_id, r.tenant) > (${after.workflowId}, ${after.tenant})
     order by r.workflow_id, r.tenant
     limit ${count}`);
}

/** A run that has changed again since it was read keeps its mark, as does one that is locked. */
async function markSeen(tx: Queryable, changes: Change[]): Promise<void> {
  for (const own of groupBy(changes, ({ tenant, place }) => `${place} ${tenant}`).values()) {
    const { place } = own[0] as Change;
    await updateUnlocked(
      tx,
      own,
      sql`r.place = ${place}`,
      sql`place = ${place === 'new' ? 'queued' : null}::text`,
    );
  }
}
