import { nowPlus } from '../../database/clock.ts';
import { Horizon } from '../../database/horizon.ts';
import { type Queryable, type Sql, sql } from '../../database/sql.ts';
import type { RunKey } from '../run.ts';
import { canServe } from '../workers.ts';
import { isUnclaimed } from './claim.ts';

interface FoundRun extends RunKey {
  queue: number;
  dueAt: number;
  now: number;
}

export interface Found {
  due: RunKey[];
  /** Until the next search is worth making, if that is known. */
  nextInMs?: number;
  /** Whether a backlog has kept it from seeing every due run. */
  hasMore: boolean;
}

const [commands, timers] = [0, 1];
/** Another tenant's run waits for the page in progress. */
const pageSize = 250;

/**
 * Finds the runs that have commands, and those with a timer due: a page of each, so that neither kind starves the
 * other. It locks nothing, so it may span shards.
 *
 * A queue is read by time, until a page is full. It is then read by tenant, moving on to the next one after each
 * page, so that none waits for another's backlog.
 */
export class RunSearch {
  readonly #db: Queryable;
  readonly #capabilities: readonly string[];
  /** For each queue that has a backlog, the tenant after which the next search continues. */
  #after: (string | undefined)[] = [undefined, undefined];
  readonly #horizon = new Horizon();

  constructor(db: Queryable, capabilities: readonly string[]) {
    this.#db = db;
    this.#capabilities = capabilities;
  }

  async next(lookAheadMs: number): Promise<Found> {
    let found: FoundRun[] = [];
    let due: FoundRun[] = [];
    let now = 0;
    await this.#horizon.search(async (from) => {
      const rows = await this.#db.search<FoundRun>(this.#statement(from, lookAheadMs));
      now = (rows[0] as FoundRun).now;
      found = rows.filter(({ runId }) => runId !== null);
      due = found.filter(({ dueAt, queue }) => queue === commands || dueAt <= now);
      // What it has found may have to be found again. A search by tenant has not seen the others.
      const isByTenant = this.#after.some((tenant) => tenant !== undefined);
      return isByTenant ? 0 : Math.min(now, ...due.map(({ dueAt }) => dueAt));
    });
    const wasPartial = this.#after.some(Boolean);
    this.#after = this.#after.map((after, queue) => {
      const last = due.filter((run) => run.queue === queue)[pageSize - 1];
      // After the last tenant it begins again with the first, until one page holds all that is due.
      return last?.tenant ?? (after ? '' : undefined);
    });
    const upcoming = found.find(({ dueAt, queue }) => queue === timers && dueAt > now);
    const waits = [upcoming ? upcoming.dueAt - now : [], this.#horizon.wholeInMs ?? []].flat();
    return {
      due,
      nextInMs: waits.length > 0 ? Math.min(...waits) : undefined,
      hasMore: wasPartial || this.#after.some((tenant) => tenant !== undefined),
    };
  }

  /** It returns one row even if it finds nothing, for the time. */
  #statement(since: number, lookAheadMs: number): Sql {
    const page = (queue: number, dueAt: Sql, condition: Sql): Sql => {
      const after = this.#after[queue];
      const inTurn =
        after === undefined
          ? sql`${dueAt} >= ${new Date(since).toISOString()}::timestamptz order by ${dueAt}`
          : sql`${dueAt} is not null and r.tenant > ${after} order by r.tenant, ${dueAt}`;
      return sql`(select r.tenant, r.run_id as "runId", ${queue}::int as queue, ${dueAt} as "dueAt"
                    from batonflow.runs r
                   where r.status <> 'stalled' and ${isUnclaimed} and ${condition} and ${inTurn}
                   limit ${pageSize})`;
    };
    const isServed = canServe(this.#capabilities);
    // Any worker may cancel a run if none that has its code does so soon.
    const isOverdue = sql`r.closing and r.ready_at <= batonflow.now_v2() - interval '2 seconds'`;
    const aheadMs = this.#after[timers] === undefined ? lookAheadMs : 0;
    const isSoon = sql`r.timer_at <= ${nowPlus(aheadMs)}`;
    return sql`
      select found.*, batonflow.now_v2() as now
        from (${page(commands, sql`r.ready_at`, sql`(${isServed} or (${isOverdue}))`)}
              union all
              ${page(timers, sql`r.timer_at`, sql`r.ready_at is null and ${isServed} and ${isSoon}`)}
              union all
              select null, null, null, null) found`;
  }
}
