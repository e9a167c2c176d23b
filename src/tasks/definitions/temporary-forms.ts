import { groupBy } from '../../core/collections.ts';
import { systemActor } from '../../core/identity.ts';
import { foldText } from '../../core/text.ts';
import type { Database } from '../../database/database.ts';
import { isTransient, wasContended } from '../../database/failures.ts';
import { type Columns, type Queryable, rowsOf, type Sql, sql } from '../../database/sql.ts';
import type { TemporaryForm } from './inline-forms.ts';
import { searchTextOf } from './store.ts';

/** When the clean-up next looks at a temporary form. */
const nextSweep: Sql = sql`batonflow.now_v2() + interval '24 hours'`;

const author = JSON.stringify(systemActor('workflow'));

const keyColumns: Columns<TemporaryForm> = {
  tenant: ['text', ({ tenant }) => tenant],
  name: ['text', ({ definition }) => definition.form],
};

type Key = { tenant: string; name: string };

/**
 * Runs just before the tasks are inserted.
 * Leaves each form either newly inserted or under a key-share lock until the tasks commit. Any number of workers can
 * hold that lock at once, and the clean-up skips it. Inserts go in one order, so that two workers cannot deadlock.
 */
export async function storeTemporaries(tx: Queryable, temporaries: readonly TemporaryForm[]): Promise<void> {
  let missing = distinct(temporaries);
  while (missing.length > 0) {
    missing = without(missing, await lockForms(tx, missing));
    // A form that another worker inserted first is locked in the next round.
    if (missing.length > 0) missing = without(missing, await insertForms(tx, missing));
  }
  const untyped = distinct(temporaries.filter(({ needsDefinition }) => needsDefinition));
  if (untyped.length > 0) await insertDefinitions(tx, untyped);
}

function distinct(temporaries: readonly TemporaryForm[]): TemporaryForm[] {
  const byId = new Map(temporaries.map((each) => [each.id, each]));
  return [...byId.values()].sort((a, b) => (a.id < b.id ? -1 : 1));
}

/** A generated name belongs to one tenant. */
function without(temporaries: readonly TemporaryForm[], done: readonly Key[]): TemporaryForm[] {
  const names = new Set(done.map(({ name }) => name));
  return temporaries.filter(({ definition }) => !names.has(definition.form));
}

function lockForms(tx: Queryable, wanted: readonly TemporaryForm[]): Promise<Key[]> {
  return tx.query<Key>(sql`
    select f.tenant, f.name
      from ${rowsOf('w', wanted, keyColumns)}
      join batonflow.workflow_form_definitions f on f.tenant = w.tenant and f.name = w.name ${tx.onShard('f', wanted)}
       for key share of f`);
}

async function insertForms(tx: Queryable, wanted: readonly TemporaryForm[]): Promise<Key[]> {
  const digest = ['text', ({ content }: TemporaryForm): string => content.digest] as const;
  const forms = rowsOf('w', wanted, {
    ...keyColumns,
    digest,
    title: ['text', ({ definition }) => definition.name],
    search_text: ['text', ({ definition }) => foldText(`${definition.form} ${definition.name}`)],
  });
  const inserted = await tx.query<Key>(sql`
    insert into batonflow.workflow_form_definitions
      (tenant, name, title, search_text, status, active_version, active_digest, latest_version, source,
       is_temporary, sweep_at, updated_by, created_at, updated_at)
    select tenant, name, title, search_text, 'active', 1, digest, 1, 'inline',
           true, ${nextSweep}, ${author}, batonflow.now_v2(), batonflow.now_v2()
      from ${forms}
    on conflict do nothing
    returning tenant, name`);
  const names = new Set(inserted.map(({ name }) => name));
  const added = wanted.filter(({ definition }) => names.has(definition.form));
  const versions = rowsOf('w', added, {
    ...keyColumns,
    digest,
    content: ['encrypted', ({ content }) => tx.vault.encrypt(content.encoded)],
  });
  await tx.query(sql`
    insert into batonflow.workflow_form_schemas
      (tenant, form_id, version, digest, content, was_active, created_by, created_at)
    select tenant, name, 1, digest, content, true, ${author}, batonflow.now_v2() from ${versions}
    on conflict do nothing`);
  return inserted;
}

/** They are removed only with their forms, whose locks therefore cover them. */
async function insertDefinitions(tx: Queryable, wanted: readonly TemporaryForm[]): Promise<void> {
  const definitions = rowsOf('w', wanted, {
    ...keyColumns,
    id: ['uuid', ({ id }) => id],
    shown: ['text', ({ definition }) => definition.name],
    priority: ['text', ({ definition }) => definition.defaultPriority],
    sla: ['text', ({ definition }) => JSON.stringify(definition.defaultSla)],
    assignment: ['text', ({ definition }) => JSON.stringify(definition.defaultAssignment)],
    search_text: ['text', ({ definition }) => searchTextOf(definition)],
  });
  await tx.query(sql`
    insert into batonflow.workflow_task_definitions
      (tenant, task_definition_id, task_type, name, form_id, form_type, default_priority, default_sla,
       default_assignment, search_text, source, is_temporary, removed, updated_by, created_at, updated_at)
    select tenant, id, name, shown, name, 'tenant', priority, sla,
           assignment, search_text, 'inline', true, false, ${author}, batonflow.now_v2(), batonflow.now_v2()
      from ${definitions}
    on conflict do nothing`);
}

const maxForms = 200;

/** Removes temporary forms and definitions that no task refers to. Returns true if it made progress and there may be more. */
export async function sweepTemporary({ database }: { database: Database }): Promise<boolean> {
  const due = await database.search<Key>(sql`
    select tenant, name from batonflow.workflow_form_definitions
     where sweep_at <= batonflow.now_v2() order by sweep_at limit ${maxForms}`);
  let handled = 0;
  for (const [tenant, own] of groupBy(due, (form) => form.tenant)) {
    const names = own.map(({ name }) => name);
    try {
      handled += await database.batchTransaction(
        async (tx) => (await removeUnused(tx, tenant, names)) + (await postpone(tx, tenant, names)),
      );
    } catch (err) {
      // The next sweep finds these again.
      if (wasContended(err)) database.fallbacks.count('due_work_skipped');
      else if (isTransient(err)) throw err;
      else
        database.fallbacks.warn(
          'sweep_failed',
          { job: 'temporary forms', tenant, err },
          'Housekeeping failed',
        );
    }
  }
  return handled > 0 && due.length === maxForms;
}

async function removeUnused(tx: Queryable, tenant: string, names: readonly string[]): Promise<number> {
  const isUnused = sql`not exists (
    select from batonflow.workflow_tasks t
     where t.tenant = ${tenant} and t.form_type = 'tenant' and t.form_id = f.name offset 0)`;
  // A transition that is creating a task holds the form, and one that comes later waits and inserts it again.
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
  await tx.query(sql`
    delete from batonflow.workflow_form_schemas where tenant = ${tenant} and form_id = ${gone}`);
  await tx.query(sql`
    delete from batonflow.workflow_task_definitions where tenant = ${tenant} and task_type = ${gone}`);
  return removed.length;
}

/** Its lock does not conflict with a transition's key-share lock. */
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
