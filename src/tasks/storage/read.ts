import type { Caller } from '../../core/identity.ts';
import { isUuid } from '../../core/validation.ts';
import { decode, type Encoded } from '../../database/codec.ts';
import type { Database } from '../../database/database.ts';
import { type Queryable, rowsOf, type Sql, sql, type Tx } from '../../database/sql.ts';
import type { Form } from '../../forms/form.ts';
import { type RequestLimits, withRequestLimits } from '../../forms/present/request-limits.ts';
import type { FormVersion } from '../../forms/registry/definition.ts';
import type { FormRegistry } from '../../forms/registry/registry.ts';
import { isCovering } from '../../people/absences.ts';
import type { People, Principal } from '../../people/people.ts';
import { requireAllowed, type TaskAccess } from '../rules/access.ts';
import type { TaskState } from '../rules/state.ts';
import type { TaskKey } from '../task.ts';
import { queryTasks, taskBytes, taskColumns } from './columns.ts';

export interface ReaderDependencies {
  database: Database;
  people: People;
  forms: FormRegistry;
}

/** A caller, with what is needed to read tasks on their behalf. */
export interface TaskReader {
  db: Queryable;
  forms: FormRegistry;
  caller: Principal;
}

interface StoredContext {
  storedContext: string;
  requestLimits: RequestLimits[] | null;
}

type TaskWithContext = TaskState & StoredContext;

/** A task's form and context, not redacted. A person may see only what `presentForm` or `redactContext` leaves. */
export interface TaskContent {
  form: Form;
  context: Record<string, unknown>;
}

/** It may ask the directory, so call it before opening a transaction. */
export async function readerFor(deps: ReaderDependencies, caller: Caller, tx?: Tx): Promise<TaskReader> {
  const db = deps.database.reader(tx);
  return { db, forms: deps.forms, caller: await deps.people.principalOf(db, caller) };
}

/** Throws unless the caller may take `action` on the task. */
export async function readTaskFor(
  { db, caller }: Omit<TaskReader, 'forms'>,
  taskId: string,
  action: TaskAccess,
): Promise<TaskState> {
  const [task] = isUuid(taskId) ? await readTasks(db, caller.tenant, sql`t.task_id = ${taskId}`) : [];
  return requireAllowed(caller, task, taskId, action);
}

/** As `readTaskFor`, with the task's form and context. */
export async function readTaskWithContent(
  { db, forms, caller }: TaskReader,
  taskId: string,
  action: TaskAccess,
): Promise<TaskState & TaskContent> {
  const task = requireAllowed(caller, await readTask(db, caller.tenant, taskId), taskId, action);
  return Object.assign(task, await loadContent(db, forms, task));
}

// The functions below check no one's access.

export async function loadContent(
  db: Queryable,
  forms: FormRegistry,
  task: FormVersion & StoredContext & { tenant: string },
): Promise<TaskContent> {
  const form = await forms.load(db, task);
  const context = decode<TaskContent['context']>(db.vault.decrypt<Encoded>(task.storedContext));
  return { form: task.requestLimits ? withRequestLimits(form, context, task.requestLimits) : form, context };
}

export async function readTask(
  db: Queryable,
  tenant: string,
  taskId: string,
): Promise<TaskWithContext | undefined> {
  if (!isUuid(taskId)) return undefined;
  const [task] = await queryTasks<TaskWithContext>(
    db,
    sql`
    select ${taskColumns}, t.context_data as "storedContext", t.request_limits::json as "requestLimits"
      from batonflow.workflow_tasks t
     where t.tenant = ${tenant} and t.task_id = ${taskId}`,
  );
  return task;
}

export function readTasks(db: Queryable, tenant: string, condition: Sql): Promise<TaskState[]> {
  return queryTasks<TaskState>(
    db,
    sql`
    select ${taskColumns} from batonflow.workflow_tasks t where t.tenant = ${tenant} and ${condition}`,
  );
}

/** `bytes` is of the task and, if its context was wanted, of all that an answer may read: that, the shared draft and the votes. */
export type SizedTask = TaskWithContext & {
  bytes: number;
  /** Whether the workers have a hook for its type. Only read with the context. */
  hasHook: boolean;
  /** Whether the person for whom it was read covers for anyone. */
  isCovering: boolean;
};

export type WantedTask = TaskKey & { withContext: boolean; userId?: string };

/** Reads tasks of any tenants in one statement, in the order of the keys. It leaves out those above `maxBytes`. */
export async function readTasksByKey(
  db: Queryable,
  wanted: readonly WantedTask[],
  maxBytes: number = Number.MAX_SAFE_INTEGER,
): Promise<(SizedTask | undefined)[]> {
  const keys = wanted.flatMap((key, place) => (isUuid(key.taskId) ? { place, key, tenant: key.tenant } : []));
  const rows = await queryTasks<SizedTask & { place: number }>(
    db,
    sql`
    select * from (
    select k.place, ${taskColumns}, case when k.with_context then t.context_data end as "storedContext",
           case when k.with_context then t.request_limits::json end as "requestLimits",
           k.with_context and exists (select from batonflow.task_hooks x where x.task_type = t.task_type) as "hasHook",
           ${isCovering(db, keys)} as "isCovering",
           ${taskBytes} + case when k.with_context then octet_length(t.context_data)
             + coalesce((select octet_length(d.fields) from batonflow.task_drafts d
                          where d.tenant = t.tenant and d.task_id = t.task_id and d.user_id = '' ${db.onShard('d', keys)}), 0)
             + case when cardinality(t.voters) = 0 then 0 else
                 (select coalesce(sum(octet_length(h.details)), 0) from batonflow.workflow_task_history h
                   where h.tenant = t.tenant and h.task_id = t.task_id and h.action = 'voted' ${db.onShard('h', keys)}) end
           else 0 end as bytes
      from batonflow.workflow_tasks t, ${rowsOf('k', keys, {
        place: ['int', ({ place }) => place],
        tenant: ['text', ({ tenant }) => tenant],
        task_id: ['uuid', ({ key }) => key.taskId],
        user_id: ['text', ({ key }) => key.userId],
        with_context: ['boolean', ({ key }) => key.withContext],
      })}
     where t.tenant = k.tenant and t.task_id = k.task_id ${db.onShard('t', keys)}
    offset 0) sized
    where bytes <= ${maxBytes}::bigint`,
  );
  const tasks = new Array<SizedTask | undefined>(wanted.length).fill(undefined);
  for (const row of rows) tasks[row.place] = row;
  return tasks;
}
