import { Batcher, busy } from '../../database/batching/batcher.ts';
import type { Database } from '../../database/database.ts';
import { routeToShard, sameTenant } from '../../database/same-tenant.ts';
import { inRuns, nothing, type Queryable, rowsOf, type Sql, sql } from '../../database/sql.ts';
import { type NewRun, type RunKey, runKeyFields } from '../run.ts';

// A child is inserted in the commit that removes the outbox entry of its start, and so only once. That commit also
// locks its row of `children`, which goes when the parent ends. A stop is written as that row goes, so while the row is
// there, no entry waits behind the start in its lane.

export interface ChildKey extends RunKey {
  parentRunId: string;
}

export type ChildStart = RunKey & Pick<NewRun, 'parentRunId' | 'sent'>;

/**
 * Selects the entries of the starts that are still wanted, each with its child's `run_id`. With `lock` it leaves out those
 * that someone else holds, and the parent's end and the tenant's erasure then wait for this commit.
 */
export function wantedStarts(db: Queryable, starts: readonly ChildStart[], how: 'lock' | 'read'): Sql {
  const locks = how === 'lock';
  // A worker of 0.1.0 writes a receipt with the child, and removes the entry later.
  return sql`
    select o.tenant, o.entry_id, s.run_id
      from batonflow.outbox o, ${rowsOf<ChildStart>('s', starts, {
        ...runKeyFields,
        parent_run_id: ['uuid', (start) => start.parentRunId],
        entry_id: ['text', (start) => start.sent?.entryId],
        detached: ['boolean', (start) => start.sent?.detached],
      })}
     where ${sameTenant('o', 's')} and o.entry_id = s.entry_id ${routeToShard(db, 'o', starts)}
       and (s.detached or exists (
             select from batonflow.children c
              where c.tenant = s.tenant and c.parent_run_id = s.parent_run_id and c.run_id = s.run_id
                    ${routeToShard(db, 'c', starts)} ${locks ? sql`for key share skip locked` : sql`offset 0`}))
       and not exists (
             select from batonflow.receipts r
              where r.tenant = s.tenant and r.message_id = 'child:' || s.entry_id ${db.onShard('r', starts)} offset 0)
       ${locks ? sql`for update of o skip locked` : nothing}`;
}

/** For a `with` clause: the table `started`, which `insert` fills with the starts `n` that meet its condition. */
export function insertIfWanted(
  db: Queryable,
  starts: readonly NewRun[],
  insert: (andWhere: Sql) => Sql,
): Sql {
  const children = starts.filter(({ sent }) => sent);
  if (children.length === 0) return sql`started as (${insert(nothing)})`;
  return sql`
    sent as materialized (select * from (${wantedStarts(db, children, 'lock')}) locked),
    started as (${insert(sql`and (n.parent_run_id is null or ${inRuns('n', sql`sent`)})`)}),
    received as (
      delete from batonflow.outbox o using sent e
       where ${sameTenant('o', 'e')} and o.entry_id = e.entry_id ${routeToShard(db, 'o', children)}
         and ${inRuns('e', sql`started`)})`;
}

/** Once a child has reported its end, its parent's end no longer stops it. */
export function createUnlinker(database: Database): Batcher<ChildKey, void> {
  return new Batcher<ChildKey, void>({
    contention: database.contention,
    keyOf: (child) => database.batchKey(child),
    subjectOf: ({ runId }) => runId,
    async flush(children) {
      // The wrapped lock is for Citus, as in the executor's commit.
      const held = await database.query<{ run_id: string }>(sql`
        with linked as materialized (
          select c.* from ${rowsOf<ChildKey>('k', children, {
            ...runKeyFields,
            parent_run_id: ['uuid', (child) => child.parentRunId],
          })},
                 -- The offset keeps it an index probe.
                 lateral (select c.* from batonflow.children c where ${isLink(database, children)} offset 0) c),
        free as materialized (
          select * from (
            select c.* from batonflow.children c, linked k
             where ${isLink(database, children)} for update of c skip locked) locked),
        unlinked as (delete from batonflow.children c using free k where ${isLink(database, children)})
        select run_id from linked except select run_id from free`);
      const runIds = new Set(held.map((row) => row.run_id));
      return children.map(({ runId }) => (runIds.has(runId) ? busy : undefined));
    },
  });
}

function isLink(db: Queryable, children: readonly ChildKey[]): Sql {
  return sql`${sameTenant('c', 'k')} and c.parent_run_id = k.parent_run_id and c.run_id = k.run_id ${routeToShard(db, 'c', children)}`;
}
