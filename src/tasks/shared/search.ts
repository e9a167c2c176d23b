import { routeToShard } from '../../database/same-tenant.ts';
import { type Queryable, type Sql, sql } from '../../database/sql.ts';
import {
  lookupKeysOf,
  patternOf,
  phrasesOf,
  stemsOf,
  termsOf,
  toSearchText,
  wordsOf,
} from '../listing/search.ts';

// A shared task is found through its waiters: by a run's id, and by the words of a run's business key.

const maxWaitersRead = 20_000;
const maxTasksFound = 200;

/** The shared tasks that meet a filter's conditions through a waiter. */
export interface SharedMatches {
  search?: string[];
  runId?: string[];
}

/** A key with only short words has no stems, and is indexed whole. */
export function searchColumnsOf(
  tenant: string,
  runKey: string | null,
): { searchText: string | null; lookupKeys: string[] } {
  if (runKey === null) return { searchText: null, lookupKeys: [] };
  const words = wordsOf(runKey);
  const searchText = toSearchText(words);
  return {
    searchText,
    lookupKeys: lookupKeysOf(tenant, termsOf('stem', [...words.flatMap(stemsOf), searchText])),
  };
}

export async function withSharedMatches<Filter extends { search?: string; runId?: string }>(
  db: Queryable,
  tenant: string,
  filter: Filter,
): Promise<Filter & { shared: SharedMatches }> {
  const find = async (condition: Sql): Promise<string[]> => {
    const rows = await db.query<{ task_id: string }>(sql`
      select distinct task_id
        from (select w.task_id
                from (select * from batonflow.task_waiters w where ${condition} ${routeToShard(db, 'w', [{ tenant }])} offset 0) w
               where w.tenant = ${tenant} and w.task_id is not null
               limit ${maxWaitersRead}) w
       order by task_id desc
       limit ${maxTasksFound}`);
    return rows.map((row) => row.task_id);
  };
  const shared: SharedMatches = {};
  if (filter.runId !== undefined)
    shared.runId = await find(sql`w.tenant = ${tenant} and w.run_id = ${filter.runId}`);
  const phrases = phrasesOf(filter.search);
  if (phrases.length > 0) {
    const words = phrases.flat();
    const stems = words.flatMap((word) => stemsOf(word).at(-1) ?? []);
    const keys = lookupKeysOf(tenant, termsOf('stem', stems.length > 0 ? stems : [toSearchText(words)]));
    // The subquery hides the keys from the planner, which would assume that a rare key is common.
    shared.search = await find(sql`w.lookup_keys @> (select ${keys}::text[])
      and w.search_text like all(${phrases.map(patternOf)}::text[])`);
  }
  return { ...filter, shared };
}

/** The ids of the shared tasks that a run has joined and not left, as an array for a statement. */
export function tasksAwaitedBy({ tenant, runId }: { tenant: string; runId: string }): Sql {
  return sql`array(
    select w.task_id from batonflow.task_waiters w where w.tenant = ${tenant} and w.run_id = ${runId} and not w.has_left)`;
}
