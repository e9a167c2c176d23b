import { NIL as lowestUuid } from 'uuid';
import { join, nothing, type Queryable, type Sql, sql } from '../../database/sql.ts';
import type { RunStatus } from '../run.ts';

// Parts of the indexes on runs, each read from its newest run on. They are written so that one index fits, whatever the
// statistics say: a plan that suits a common value would read every run for a rare one.

/** A place in the order of a list. */
export type Position = readonly [createdAt: string, runId: string];

export interface Scope {
  db: Queryable;
  tenant: string;
}

/** The runs `r` of a tenant that have one value in the column before `created_at` in some index. */
export interface Range {
  /** Left out for all the tenant's runs. */
  equal?: readonly [column: Sql, value: Sql];
  /** Fixes the index's earlier columns, or repeats its predicate. */
  where?: Sql;
}

export const ranges = {
  all: {},
  parentRunId: (runId: string): Range => ({ equal: [sql`r.parent_run_id`, sql`${runId}::uuid`] }),
  key: (key: string): Range => ({ equal: [sql`r.key`, sql`${key}::text`] }),
  startedBy: (userId: string): Range => ({ equal: [sql`r.started_by`, sql`${userId}::text`] }),
  state: (state: string): Range => ({ equal: [sql`r.state collate "C"`, sql`${state}::text`] }),
  outcome: (outcome: string): Range => ({ equal: [sql`r.outcome`, sql`${outcome}::text`] }),
  withoutText: {
    equal: [sql`r.text_indexed`, sql`false`],
    where: sql`not r.text_indexed and (r.title is not null or r.key is not null)`,
  },
  /** For a row `kind` of `kindsOf`. */
  ofKind: {
    equal: [sql`r.source`, sql`kind.source`],
    where: sql`r.status = kind.status and r.workflow_id = kind.workflow_id and r.version = kind.version`,
  },
} as const;

/** Hides the tenant from the planner, which estimates one row for a new tenant and then picks any index. */
export function runsOf({ db, tenant }: Scope): Sql {
  return sql`batonflow.runs r where r.tenant = (select ${tenant}::text) ${db.onShard('r', [{ tenant }])}`;
}

/** Selects `columns` from the range's newest runs, or from those that follow `after`. */
export function newestIn(
  scope: Scope,
  { equal, where }: Range,
  { columns, length, after }: { columns: Sql; length: Sql; after?: Position },
): Sql {
  const [column, value] = equal ?? [];
  const keys = [column, sql`r.created_at`, sql`r.run_id`];
  const upTo = [value, sql`${after?.[0] ?? 'infinity'}::timestamptz`, sql`${after?.[1] ?? lowestUuid}::uuid`];
  // Two bounds in place of an equality keep the column in the order, which only its own index then provides.
  const bounds = [
    where,
    column && sql`${column} >= ${value}`,
    sql`(${join(keys, ', ')}) < (${join(upTo, ', ')})`,
  ];
  // A limit that the planner cannot see makes it choose the plan that starts soonest.
  return sql`
    select ${columns} from ${runsOf(scope)} and ${join(bounds, ' and ')}
     order by ${join(keys, ' desc, ')} desc
     limit (select ${length}::bigint)`;
}

/**
 * A table with one run of each kind that the tenant has, found by skipping from kind to kind in their index. The runs
 * of a kind have the same status, workflow, version and source, and so require the same of a worker.
 */
export function kindsOf(scope: Scope, statuses: readonly RunStatus[], workflow?: string): Sql {
  const keys = (alias: Sql): Sql =>
    sql`${workflow === undefined ? sql`${alias}.workflow_id,` : nothing} ${alias}.version, ${alias}.source`;
  const first = (condition: Sql): Sql => sql`lateral (
    select r.status, r.workflow_id, r.version, r.source, r.requires, r.ended_at
      from ${runsOf(scope)} and r.status = before.status ${condition}
           ${workflow === undefined ? nothing : sql`and r.workflow_id = ${workflow}`}
     order by ${keys(sql`r`)}
     limit 1) next`;
  return sql`(
    with recursive kinds as (
      select next.* from unnest(${statuses}::text[]) as before(status), ${first(nothing)}
      union all
      select next.* from kinds before, ${first(sql`and (${keys(sql`r`)}) > (${keys(sql`before`)})`)})
    select * from kinds)`;
}
