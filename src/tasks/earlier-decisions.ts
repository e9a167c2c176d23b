import { groupBy } from '../core/collections.ts';
import type { Database } from '../database/database.ts';
import { nothing, type Queryable, rowsOf, type Sql, sql } from '../database/sql.ts';
import { decisionOf } from '../forms/decision.ts';
import type { FormVersion } from '../forms/registry/definition.ts';
import type { FormRegistry } from '../forms/registry/registry.ts';
import type { RunOutcome } from '../runs/outcome.ts';
import { type RunKey, runKeyFields } from '../runs/run.ts';
import { lockRuns, touchRuns } from '../runs/storage/commands.ts';
import { lookupKeysOfTask, toSearchText, wordsOfTask } from './listing/search.ts';
import { readTasks } from './storage/read.ts';
import { isOpen } from './task.ts';

// Version 0.1.0 did not record which tasks are deciding. The migration cannot tell, since a form may be encrypted, so
// workers look at those tasks afterwards and give their runs an outcome. They also add the keys that it did not index.

const pageSize = 200;

type EarlierTask = RunKey & FormVersion & { taskId: string };

interface Decision extends RunKey {
  /** Null while it is open, or if its workflow went on without it. */
  outcome: RunOutcome | null;
  createdAt: number;
  endedAt: number;
}

/**
 * Each call does one page, and returns true if more may be left. Open runs come first, since their requesters cannot
 * withdraw them until then, and years of closed tasks may take long.
 */
export function earlierTaskClassifier(database: Database, forms: FormRegistry): () => Promise<boolean> {
  let isAtOpenRuns = true;
  let last: RunKey | undefined;
  return async () => {
    if (isAtOpenRuns) {
      const from = last
        ? sql`and (t.tenant, t.execution_id) >= (${last.tenant}, ${last.runId}::uuid)`
        : nothing;
      const page = await readPage(
        database,
        sql`${from} and exists (select from batonflow.runs r
                                 where r.tenant = t.tenant and r.run_id = t.execution_id and r.ended_at is null)`,
      );
      await classify(database, forms, page);
      last = page.at(-1);
      isAtOpenRuns = page.length === pageSize;
      if (isAtOpenRuns) return true;
    }
    const page = await readPage(database, nothing);
    await classify(database, forms, page);
    return page.length === pageSize;
  };
}

function readPage(database: Database, condition: Sql): Promise<EarlierTask[]> {
  return database.search<EarlierTask>(sql`
    select tenant, execution_id as "runId", task_id as "taskId", form_type as "formType", form_id as "formId",
           form_version as "formVersion"
      from batonflow.workflow_tasks t where is_deciding is null ${condition}
     order by tenant, execution_id limit ${pageSize}`);
}

async function classify(
  database: Database,
  forms: FormRegistry,
  page: readonly EarlierTask[],
): Promise<void> {
  for (const [tenant, tasks] of groupBy(page, (task) => task.tenant)) {
    const db = database.forTenant(tenant);
    const deciding: string[] = [];
    for (const task of tasks) if (decisionOf(await forms.load(db, task))) deciding.push(task.taskId);
    const runs = [...new Set(tasks.map(({ runId }) => runId))].map((runId) => ({ tenant, runId }));
    await db.batchTransaction(async (tx) => {
      await lockRuns(tx, runs, 'wait');
      // The new revisions have an answer or a transition that is under way planned again.
      await tx.query(sql`
        update batonflow.workflow_tasks set is_deciding = task_id = any(${deciding}::uuid[]), revision = revision + 1
         where tenant = ${tenant} and task_id = any(${tasks.map(({ taskId }) => taskId)}::uuid[])
           and (is_deciding is null) is true`);
      await reindex(tx, tenant, tasks);
      await touchRuns(tx, runs);
      await setOutcomes(tx, tenant, runs);
    });
  }
}

/** Lets the tasks that people may still look for be found by who delegated them, and by their amounts. */
async function reindex(tx: Queryable, tenant: string, earlier: readonly EarlierTask[]): Promise<void> {
  const read = await readTasks(
    tx,
    tenant,
    sql`t.task_id = any(${earlier.map(({ taskId }) => taskId)}::uuid[])`,
  );
  const tasks = read.filter((task) => isOpen(task) || task.delegations.length > 0);
  if (tasks.length === 0) return;
  // The migration has missed a tenant whose only open tasks were created just before it ended.
  await tx.query(sql`
    insert into batonflow.task_sweeps (tenant, due_at) values (${tenant}, batonflow.now_v2()) on conflict do nothing`);
  const rows = rowsOf('n', tasks, {
    task_id: ['uuid', ({ taskId }) => taskId],
    search_text: ['text', (task) => toSearchText(wordsOfTask(task))],
    lookup_keys: ['text[]', lookupKeysOfTask],
  });
  // Citus allows no cast to an array among the assignments, so the offset keeps the cast in the subquery.
  await tx.query(sql`
    update batonflow.workflow_tasks t set search_text = n.search_text, lookup_keys = n.lookup_keys
      from (select task_id, search_text, lookup_keys::text[] from ${rows} offset 0) n
     where t.tenant = ${tenant} and t.task_id = n.task_id`);
}

/** Leaves alone the runs that have tasks still to be looked at, and those that have asked for a decision since. */
async function setOutcomes(tx: Queryable, tenant: string, runs: readonly RunKey[]): Promise<void> {
  const runIds = runs.map(({ runId }) => runId);
  const decisions = await tx.query<Decision>(sql`
    select t.tenant, t.execution_id as "runId", t.created_at as "createdAt", t.updated_at as "endedAt",
           coalesce(t.outcome, case when t.status = 'expired' or t.canceled_by is not null then t.status end) as outcome
      from batonflow.workflow_tasks t
     where t.tenant = ${tenant} and t.execution_id = any(${runIds}::uuid[]) and t.is_deciding
       and not exists (select from batonflow.workflow_tasks u
                        where u.tenant = ${tenant} and u.execution_id = t.execution_id and u.is_deciding is null offset 0)
       and not exists (select from batonflow.approvals a where a.tenant = ${tenant} and a.run_id = t.execution_id offset 0)
     order by t.created_at, t.task_id`);
  const outcomes = [...groupBy(decisions, ({ runId }) => runId).values()].flatMap(
    (own) => decisiveOf(own) ?? [],
  );
  if (outcomes.length === 0) return;
  await tx.query(sql`
    update batonflow.runs r set outcome = n.outcome
      from ${rowsOf<Decision>('n', outcomes, { ...runKeyFields, outcome: ['text', ({ outcome }) => outcome] })}
     where r.tenant = n.tenant and r.run_id = n.run_id and r.outcome is null ${tx.onShard('r', runs)}`);
}

/** Of the tasks that were open together with the last, a yes does not hide a no. */
function decisiveOf(decisions: readonly Decision[]): Decision | undefined {
  const last = decisions.at(-1) as Decision;
  const together = decisions.filter(
    (each) => each.outcome !== null && (each === last || each.endedAt > last.createdAt),
  );
  return together.find(({ outcome }) => outcome !== 'approved') ?? together[0];
}
