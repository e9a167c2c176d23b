import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { mapValues } from '../../core/collections.ts';
import type { Caller } from '../../core/identity.ts';
import { check } from '../../core/validation.ts';
import { join, nothing, type Queryable, raw, type Sql, sql } from '../../database/sql.ts';
import type { Principal } from '../../people/people.ts';
import type { Catalog } from '../../runs/catalog.ts';
import type { FindRequesters } from '../../runs/views/search.ts';
import { codeTitle, documentTitle } from '../progress.ts';
import { isOpenTask } from '../rules/access-sql.ts';
import { withSharedMatches } from '../shared/search.ts';
import type { ReaderDependencies } from '../storage/read.ts';
import { doubtFew, fewTasks } from './few.ts';
import { areFew, candidatesOf, countUpTo } from './find.ts';
import { lookupKeysOf, termsOf } from './search.ts';
import {
  conditionFields,
  filterCondition,
  inView,
  isEmpty,
  isOverdue,
  namedOnTask,
  type ParsedConditions,
  selectionOf,
  type TaskConditions,
  type TaskSelection,
  type TaskView,
  taskViews,
} from './selection.ts';

const taskGroupings = [
  'status',
  'priority',
  'taskType',
  'workflow',
  'assignee',
  'role',
  'overdue',
  'view',
] as const;
export type TaskGrouping = (typeof taskGroupings)[number];

export interface CountOptions extends TaskConditions {
  /** The name of a filter. Each group's `key` is the value of that filter which lists it. */
  groupBy?: TaskGrouping;
  /**
   * Stops counting at this many tasks, which is quick however many there are. By `view`, each view is counted that
   * far. Other groups divide the tasks that were counted.
   */
  upTo?: number;
}

export interface TaskCounts {
  total: number;
  /** There are more than `total`, which is `upTo`. */
  capped?: true;
  /** The largest first, and 200 at most. A task may be in several by `assignee`, `role` or `view`, or in none. */
  groups: {
    key: string;
    count: number;
    /** There may be more than `count`. By `view`, there are. */
    capped?: true;
    /** By `taskType`: the type's name. By `workflow`: its title. */
    label?: string;
  }[];
}

type Reader = { db: Queryable; caller: Principal };
type Total = Omit<TaskCounts, 'groups'>;
type GroupRow = TaskCounts['groups'][number] & { runId?: string };

export const countOptionsSchema = z.strictObject({
  ...conditionFields,
  groupBy: z.enum(taskGroupings).optional(),
  upTo: z.int32().min(1).optional(),
});
const maxGroups = 200;
const minCachedCount = 1000;
const cacheTtlMs = 3000;
const maxCachedBytes = 4 * 1024 * 1024;
const withinAll = ['all', 'actionable', 'mine', 'available', 'covering', 'delegated'] as const;
const ofBothStages = ['requested', 'done'] as const;

/** What tasks are first grouped by, and the keys under which each such group counts. */
const groupings: Record<Exclude<TaskGrouping, 'view'>, { by: Sql; keys: Sql }> = {
  status: { by: sql`t.status`, keys: sql`array[m.value]` },
  priority: { by: sql`t.priority`, keys: sql`array[m.value]` },
  taskType: { by: sql`t.task_type`, keys: sql`array[m.value]` },
  workflow: { by: sql`t.workflow_id`, keys: sql`array[m.value]` },
  assignee: { by: namedOnTask, keys: sql`array(select distinct unnest(m.value))` },
  role: { by: sql`t.assigned_roles`, keys: sql`m.value` },
  overdue: { by: isOverdue, keys: sql`array[m.value::text]` },
};

/** Caches large counts for a few seconds, and drops a person's as soon as they change a task. */
export class CountCache {
  /** A person's counts are stored under their number, so that forgetting the number drops them all. */
  readonly #numbers = new LRUCache<string, number>({ max: 1000 });
  readonly #counts = new LRUCache<string, TaskCounts>({
    maxSize: maxCachedBytes,
    sizeCalculation: (counts, key) => key.length + JSON.stringify(counts).length,
    ttl: cacheTtlMs,
  });
  #lastNumber = 0;

  async getOrCount(caller: Principal, query: unknown, count: () => Promise<TaskCounts>): Promise<TaskCounts> {
    // Looked up before counting. If a write overtakes the count, the stale result goes under the forgotten number.
    const number = this.#numbers.get(keyOf(caller)) ?? ++this.#lastNumber;
    this.#numbers.set(keyOf(caller), number);
    const key = JSON.stringify([number, caller.roles, caller.rights, caller.covers, query]);
    const cached = this.#counts.get(key);
    if (cached) return structuredClone(cached);
    const counts = await count();
    if (Math.max(counts.total, counts.groups[0]?.count ?? 0) >= minCachedCount)
      this.#counts.set(key, structuredClone(counts));
    return counts;
  }

  forget(caller: Caller): void {
    this.#numbers.delete(keyOf(caller));
  }
}

function keyOf({ tenant, actor }: Caller): string {
  return JSON.stringify([tenant, actor.userId]);
}

interface CountDependencies extends ReaderDependencies {
  countCache: CountCache;
  catalog: Catalog;
  findRequesters: FindRequesters;
}

export async function countTasks(
  { database, people, countCache, catalog, findRequesters }: CountDependencies,
  asker: Caller,
  given: CountOptions,
): Promise<TaskCounts> {
  const options = check(countOptionsSchema, given, 'invalid_argument', 'The filter');
  const { groupBy, upTo, ...conditions } = options;
  return people.readAs(database.reader(), asker, (db, caller) =>
    countCache.getOrCount(caller, options, async () => {
      const reader = { db, caller };
      const namedBy = await findRequesters(caller.tenant, conditions.search);
      const filter = await withSharedMatches(db, caller.tenant, { ...conditions, namedBy });
      if (!groupBy) return { ...(await countAll(reader, filter, upTo)), groups: [] };
      if (groupBy === 'view') return countViews(reader, filter, upTo);
      const counts = await countGroups(reader, filter, groupBy, upTo);
      return groupBy === 'workflow'
        ? { ...counts, groups: await withTitles(reader, counts.groups, catalog) }
        : counts;
    }),
  );
}

async function countAll({ db, caller }: Reader, filter: ParsedConditions, upTo?: number): Promise<Total> {
  const selection = selectionOf(caller, filter);
  if (isEmpty(selection)) return { total: 0 };
  if (upTo !== undefined) {
    const { found } = await countUpTo(db, selection, upTo + 1);
    return found > upTo ? { total: upTo, capped: true } : { total: found };
  }
  const [total] = await db.query<Total>(
    sql`select count(*) as total from ${candidatesOf(db, selection)} t where ${selection.condition}`,
  );
  return total as Total;
}

async function countGroups(
  { db, caller }: Reader,
  filter: ParsedConditions,
  groupBy: keyof typeof groupings,
  upTo?: number,
): Promise<Total & { groups: GroupRow[] }> {
  const selection = selectionOf(caller, filter);
  if (isEmpty(selection)) return { total: 0, groups: [] };
  const counted = upTo === undefined ? undefined : await countUpTo(db, selection, upTo + 1);
  const isCapped = counted && counted.found > (upTo as number);
  const { by, keys } = groupings[groupBy];
  const label = groupBy === 'taskType' ? sql`max(t.type_name collate "C")` : sql`null::text`;
  const runId =
    groupBy === 'workflow'
      ? sql`max(t.execution_id::text) filter (where t.shared_key is null)`
      : sql`null::text`;
  const [counts] = await db.query<{ total: number; groups: GroupRow[] }>(sql`
    with matched as (
      select ${by} as value, count(*), ${label} as label, ${runId} as run_id
        from (select * from ${isCapped ? counted.source : candidatesOf(db, selection)} t
               where ${selection.condition} ${counted ? sql`limit ${upTo}` : nothing}) t
       group by 1)
    select (select coalesce(sum(count), 0)::bigint from matched) as total,
           (select coalesce(json_strip_nulls(json_agg(g)), '[]')
              from (select key, sum(m.count) as count, max(m.label) as label, max(m.run_id) as "runId"
                      from matched m, unnest(${keys}) as key
                     group by key order by 2 desc, key limit ${maxGroups}) g) as groups`);
  const { total = 0, groups = [] } = counts ?? {};
  if (!isCapped) return { total, groups };
  return { total, capped: true, groups: groups.map((group) => ({ ...group, capped: true })) };
}

/** A document's title may change between versions, so one run's title is used for the group. */
async function withTitles(
  { db, caller: { tenant } }: Reader,
  groups: GroupRow[],
  catalog: Catalog,
): Promise<TaskCounts['groups']> {
  const rows = await db.query<{ workflow: string; title: string | null }>(sql`
    select r.workflow_id as workflow, ${documentTitle(tenant)} as title from batonflow.runs r
     where r.tenant = ${tenant} and r.run_id = any(${groups.map(({ runId }) => runId)}::uuid[])`);
  const titles = new Map(rows.map(({ workflow, title }) => [workflow, title]));
  return groups.map(({ runId: _, ...group }) => {
    const label = titles.get(group.key) ?? codeTitle(catalog, group.key);
    return label ? { ...group, label } : group;
  });
}

async function countViews(reader: Reader, filter: ParsedConditions, upTo?: number): Promise<TaskCounts> {
  const totals = await countWithinAll(reader, filter, upTo);
  const groups: TaskCounts['groups'] = [];
  for (const view of taskViews) {
    totals[view] ??= await countAll(reader, { ...filter, view }, upTo);
    const { total, ...flag } = totals[view];
    groups.push({ key: view, count: total, ...flag });
  }
  return { ...(totals[filter.view] as Total), groups: groups.sort((a, b) => b.count - a.count) };
}

/**
 * Counts in one pass the views that are subsets of `all`, and if the person has few closed tasks, also those that
 * hold both stages. With `upTo`, only if that pass is short.
 */
async function countWithinAll(
  { db, caller }: Reader,
  filter: ParsedConditions,
  upTo: number | undefined,
): Promise<Partial<Record<TaskView, Total>>> {
  const all = selectionOf(caller, { ...filter, view: 'all' });
  if (isEmpty(all) || (upTo !== undefined && !(await areFew(db, all)))) return {};
  const { userId } = caller.actor;
  const ownKeys = lookupKeysOf(caller.tenant, [
    ...termsOf('requester', [userId]),
    ...termsOf('voter', [userId]),
  ]);
  const closed: TaskSelection = { ...all, stages: ['closed'], someKeys: ownKeys };
  const withClosed = !filter.status && !!all.someKeys && (await areFew(db, closed));
  const source = withClosed
    ? sql`(select * from ${candidatesOf(db, all)} t where ${isOpenTask}
           union all select * from ${candidatesOf(db, closed)} t where not ${isOpenTask})`
    : candidatesOf(db, all);
  // The conditions name the person many times, and would otherwise take a parameter for each.
  const person = { ...caller, columns: { userId: sql`k.user_id`, roles: sql`k.roles` } };
  const counts = [...withinAll, ...(withClosed ? ofBothStages : [])].map(
    (view) => sql`count(*) filter (where ${inView(person, view, filter.status)}) as ${raw(`"${view}"`)}`,
  );
  const [row = {}] = await db.query<Record<string, number>>(sql`
    select ${join(counts, ', ')}
      from (select ${userId}::text as user_id, ${caller.roles}::text[] as roles offset 0) k, ${source} t
     where ${withClosed ? filterCondition(caller.tenant, filter) : all.condition}`);
  if ((row.all ?? 0) >= fewTasks) doubtFew(db, all);
  if (Math.max(row.requested ?? 0, row.done ?? 0) >= fewTasks) doubtFew(db, closed);
  return mapValues(row, (total): Total => (upTo && total > upTo ? { total: upTo, capped: true } : { total }));
}
