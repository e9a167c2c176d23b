import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import type { Caller } from '../../core/identity.ts';
import { check } from '../../core/validation.ts';
import { join, Sql, sql } from '../../database/sql.ts';
import type { Queryable } from '../../database/types.ts';
import type { Standing } from '../../people/people.ts';
import type { Catalog } from '../../runs/catalog.ts';
import {
  type Conditions,
  conditionFields,
  inView,
  isOverdue,
  namedOnTask,
  narrowing,
  type TaskConditions,
  taskViews,
} from './filter.ts';
import { codeTitle, documentTitle } from './workflow-title.ts';

export const taskGroupings = [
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
}

export interface TaskCounts {
  total: number;
  /** The largest first, and 200 at most. A task may be in several by `assignee`, `role` or `view`, or in none. */
  groups: {
    key: string;
    count: number /** By `taskType`: the type's name. By `workflow`: its title. */;
    label?: string;
  }[];
}

type GroupRow = TaskCounts['groups'][number] & { runId?: string };

export const optionsSchema = z.strictObject({
  ...conditionFields,
  groupBy: z.enum(taskGroupings).optional(),
});
const maxGroups = 200;
const costlyFrom = 1000;
const keptMs = 3000;

const keysOf: Record<Exclude<TaskGrouping, 'view'>, Sql> = {
  status: sql`array[t.status]`,
  priority: sql`array[t.priority]`,
  taskType: sql`array[t.task_type]`,
  workflow: sql`array[t.workflow_id]`,
  assignee: sql`array(select distinct unnest(${namedOnTask}))`,
  role: sql`t.assigned_roles`,
  overdue: sql`array[(${isOverdue})::text]`,
};

/** Keeps costly counts for a moment, and drops a person's as soon as they change a task. */
export class CountCache {
  readonly #byPerson = new LRUCache<string, LRUCache<string, TaskCounts>>({ max: 1000 });

  async through(caller: Standing, query: unknown, count: () => Promise<TaskCounts>): Promise<TaskCounts> {
    // Taken first, so that a count which a write overtakes goes into a cache that has been dropped.
    const own =
      this.#byPerson.get(keyOf(caller)) ?? new LRUCache<string, TaskCounts>({ max: 20, ttl: keptMs });
    this.#byPerson.set(keyOf(caller), own);
    const key = JSON.stringify([caller.roles, caller.rights, caller.covers, query]);
    const kept = own.get(key);
    if (kept) return structuredClone(kept);
    const counts = await count();
    if (Math.max(counts.total, counts.groups[0]?.count ?? 0) >= costlyFrom)
      own.set(key, structuredClone(counts));
    return counts;
  }

  forget(caller: Caller): void {
    this.#byPerson.delete(keyOf(caller));
  }
}

function keyOf({ tenant, actor }: Caller): string {
  return JSON.stringify([tenant, actor.userId]);
}

export function countTasks(
  db: Queryable,
  cache: CountCache,
  caller: Standing,
  given: CountOptions,
  catalog: Catalog,
): Promise<TaskCounts> {
  const options = check(optionsSchema, given, 'invalid_argument', 'The filter');
  const { groupBy, ...filter } = options;
  return cache.through(caller, options, () =>
    groupBy === 'view' ? countViews(db, caller, filter) : countGroups(db, caller, filter, groupBy, catalog),
  );
}

async function countGroups(
  db: Queryable,
  caller: Standing,
  filter: Conditions,
  groupBy: keyof typeof keysOf | undefined,
  catalog: Catalog | undefined,
): Promise<TaskCounts> {
  const label = groupBy === 'taskType' ? sql`max(m.type_name)` : sql`null`;
  const runId = groupBy === 'workflow' ? sql`max(m.execution_id::text)` : sql`null`;
  const [counts] = await db.query<{ total: number; groups: GroupRow[] }>(sql`
    with matched as (
      select ${groupBy ? keysOf[groupBy] : sql`'{}'::text[]`} as keys, t.type_name, t.execution_id
        from batonflow.workflow_tasks t
       where ${narrowing(caller.tenant, filter)} and ${inView(caller, filter.view, filter.status)})
    select (select count(*) from matched) as total,
           (select coalesce(json_strip_nulls(json_agg(g)), '[]')
              from (select key, count(*), ${label} as label, ${runId} as "runId" from matched m, unnest(m.keys) as key
                     group by key order by count(*) desc, key limit ${maxGroups}) g) as groups`);
  const { total = 0, groups = [] } = counts ?? {};
  return { total, groups: groupBy === 'workflow' ? await withTitles(db, caller, groups, catalog) : groups };
}

/** A document's title may change between versions, and that of one run stands for the group. */
async function withTitles(
  db: Queryable,
  { tenant }: Standing,
  groups: GroupRow[],
  catalog: Catalog | undefined,
): Promise<TaskCounts['groups']> {
  const rows = await db.query<{ workflow: string; title: string | null }>(sql`
    select r.workflow_id as workflow, ${documentTitle(tenant)} as title from batonflow.runs r
     where r.tenant = ${tenant} and r.run_id = any(${groups.map(({ runId }) => runId)}::uuid[])`);
  const titles = new Map(rows.map(({ workflow, title }) => [workflow, title]));
  return groups.map(({ key, count }) => {
    const label = titles.get(key) ?? (catalog && codeTitle(catalog, key));
    return label ? { key, count, label } : { key, count };
  });
}

async function countViews(db: Queryable, caller: Standing, filter: Conditions): Promise<TaskCounts> {
  const counts = taskViews.map(
    (view) => sql`(select count(*) from batonflow.workflow_tasks t
                    where ${narrowing(caller.tenant, filter)} and ${inView(caller, view, filter.status)}) as ${new Sql([`"${view}"`])}`,
  );
  const [row = {}] = await db.query<Record<string, number>>(sql`select ${join(counts, ', ')}`);
  const groups = taskViews.map((key) => ({ key, count: row[key] ?? 0 }));
  return { total: row[filter.view] ?? 0, groups: groups.sort((a, b) => b.count - a.count) };
}
