import { groupBy } from '../../core/collections.ts';
import type { Database } from '../../database/database.ts';
import { wasContended } from '../../database/failures.ts';
import { sql } from '../../database/sql.ts';
import type { Queryable } from '../../database/types.ts';
import { nextSweep } from './store-temporary.ts';

const maxForms = 200;

/** Removes temporary forms and definitions that no task refers to. True if it got anywhere, and there may be more. */
export async function sweepTemporary({ database }: { database: Database }): Promise<boolean> {
  const due = await database.query<{ tenant: string; name: string }>(sql`
    select tenant, name from batonflow.workflow_form_definitions
     where sweep_at <= batonflow.now() order by sweep_at limit ${maxForms}`);
  let settled = 0;
  for (const [tenant, own] of groupBy(due, (form) => form.tenant)) {
    const names = own.map(({ name }) => name);
    try {
      settled += await database.batchTransaction(
        async (tx) => (await removeUnused(tx, tenant, names)) + (await postpone(tx, tenant, names)),
      );
    } catch (error) {
      // The next sweep finds these again.
      if (!wasContended(error)) throw error;
    }
  }
  return settled > 0 && due.length === maxForms;
}

async function removeUnused(tx: Queryable, tenant: string, names: readonly string[]): Promise<number> {
  const isUnused = sql`not exists (
    select from batonflow.workflow_tasks t
     where t.tenant = ${tenant} and t.form_type = 'tenant' and t.form_id = f.name offset 0)`;
  // A transition that is creating a task holds the form, and one that comes later waits and inserts it anew.
  const locked = await tx.query<{ name: string }>(sql`
    select name from batonflow.workflow_form_definitions f
     where tenant = ${tenant} and name = any(${names}::text[]) and is_temporary and ${isUnused}
       for update of f skip locked`);
  if (locked.length === 0) return 0;
  // This later statement sees every task that was committed up to the moment of the lock.
  const removed = await tx.query<{ name: string }>(sql`
    delete from batonflow.workflow_form_definitions f
     where tenant = ${tenant} and name = any(${locked.map(({ name }) => name)}::text[]) and ${isUnused}
    returning name`);
  const gone = sql`any(${removed.map(({ name }) => name)}::text[])`;
  await tx.query(
    sql`delete from batonflow.workflow_form_schemas where tenant = ${tenant} and form_id = ${gone}`,
  );
  await tx.query(
    sql`delete from batonflow.workflow_task_definitions where tenant = ${tenant} and task_type = ${gone}`,
  );
  return removed.length;
}

/** Its lock does not stand in the way of a transition's. */
async function postpone(tx: Queryable, tenant: string, names: readonly string[]): Promise<number> {
  const postponed = await tx.query(sql`
    with free as materialized (
      select name from batonflow.workflow_form_definitions
       where tenant = ${tenant} and name = any(${names}::text[])
         for no key update skip locked)
    update batonflow.workflow_form_definitions f set sweep_at = ${nextSweep}
      from free where f.tenant = ${tenant} and f.name = free.name
    returning 1`);
  return postponed.length;
}
