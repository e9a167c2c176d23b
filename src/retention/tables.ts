import { join, nothing, raw, type Sql, sql, type Transaction } from '../database/sql.ts';
import { discardFiles } from '../tasks/attachments/rows.ts';

/** A table that has a `tenant` column. */
export interface TenantTable {
  name: string;
  /** The primary key, after the tenant. If it starts with `task_id`, the rows are part of a task and are deleted with it. */
  key: readonly string[];
  /** For rows that are part of a run and are deleted with it, the column that names the run. */
  runColumn?: string;
  /** Columns that hold encoded values. */
  encoded?: readonly string[];
  /** Columns of JSON text whose keys are the engine's own, and which may have encoded values within. */
  structured?: readonly string[];
  /** Columns of JSON text whose keys users may have chosen, so that an export must read no meaning into them. */
  plainJson?: readonly string[];
  /** Other columns that may be large. */
  verbatim?: readonly string[];
  /** Text columns that are written with `vault.encrypt`. Reencryption knows of no others, so each must be listed. */
  encrypted?: readonly string[];
  /** Columns that are never exported. */
  notExported?: readonly string[];
}

/** Every such table, by the kind of record that it holds, in the order of an export: what others refer to comes first. */
export const tables = {
  document: {
    name: 'workflow_documents',
    key: ['workflow_id', 'version'],
    structured: ['published_by'],
    plainJson: ['access'],
    verbatim: ['text', 'document'],
    notExported: ['document'],
  },
  tenantForm: {
    name: 'workflow_form_definitions',
    key: ['name'],
    structured: ['updated_by'],
    notExported: ['search_text'],
  },
  tenantFormVersion: {
    name: 'workflow_form_schemas',
    key: ['form_id', 'version'],
    encoded: ['content'],
    structured: ['created_by', 'text'],
    encrypted: ['content', 'text'],
  },
  definitionDraft: {
    name: 'definition_drafts',
    key: ['user_id', 'kind', 'name'],
    structured: ['text', 'summary'],
    encrypted: ['text', 'summary'],
  },
  taskDefinition: {
    name: 'workflow_task_definitions',
    key: ['task_type'],
    structured: ['default_sla', 'default_assignment', 'default_rules', 'updated_by'],
    notExported: ['search_text'],
  },
  approvalPolicy: {
    name: 'approval_policies',
    key: ['name', 'version'],
    structured: ['published_by'],
    plainJson: ['content'],
    verbatim: ['text'],
    notExported: ['search_text'],
  },
  calendar: { name: 'business_calendars', key: [], structured: ['calendar', 'set_by'] },
  schedule: {
    name: 'schedules',
    key: ['schedule_id'],
    encoded: ['input'],
    structured: ['created_by', 'last_error'],
    encrypted: ['input', 'last_error'],
  },
  run: {
    name: 'runs',
    key: ['run_id'],
    encoded: ['input', 'data', 'result', 'error', 'cancellation'],
    structured: ['actor', 'waiting_for'],
    plainJson: ['attributes'],
    encrypted: ['input', 'input_digest', 'data', 'result', 'error', 'cancellation'],
    notExported: ['attribute_text', 'text_indexed', 'place'],
  },
  round: {
    name: 'run_rounds',
    key: ['run_id', 'round'],
    runColumn: 'run_id',
    encoded: ['input', 'reason'],
    structured: ['actor'],
    encrypted: ['input', 'reason', 'input_digest'],
  },
  restart: {
    name: 'run_restarts',
    key: ['run_id'],
    runColumn: 'run_id',
    structured: ['carried'],
    encrypted: ['carried'],
  },
  runText: { name: 'run_texts', key: ['run_id'], runColumn: 'run_id' },
  runAttribute: { name: 'run_attributes', key: ['run_id', 'name'], runColumn: 'run_id' },
  requestSubmission: {
    name: 'request_submissions',
    key: ['run_id', 'position'],
    runColumn: 'run_id',
    encoded: ['content'],
    encrypted: ['content'],
  },
  requestDraft: {
    name: 'request_drafts',
    key: ['user_id', 'workflow_id', 'run_id'],
    encoded: ['data'],
    encrypted: ['data'],
  },
  history: {
    name: 'history',
    key: ['run_id', 'first_position'],
    runColumn: 'run_id',
    structured: ['events'],
    encrypted: ['events'],
    verbatim: ['signals'],
    notExported: ['signals'],
  },
  command: {
    name: 'commands',
    key: ['run_id', 'seq'],
    runColumn: 'run_id',
    encoded: ['context'],
    structured: ['body', 'actor'],
    encrypted: ['body', 'context'],
  },
  dataPatch: {
    name: 'data_patches',
    key: ['run_id', 'position'],
    runColumn: 'run_id',
    encoded: ['patch'],
    encrypted: ['patch'],
  },
  wait: { name: 'waits', key: ['run_id', 'topic', 'step'], runColumn: 'run_id', verbatim: ['entry'] },
  signalKey: { name: 'signal_keys', key: ['run_id', 'branch', 'dedup_key'], runColumn: 'run_id' },
  ask: {
    name: 'asks',
    key: ['run_id', 'seq'],
    runColumn: 'run_id',
    encoded: ['reply'],
    structured: ['actor'],
    encrypted: ['reply'],
  },
  child: { name: 'children', key: ['parent_run_id', 'run_id'], runColumn: 'parent_run_id' },
  approval: {
    name: 'approvals',
    key: ['run_id', 'approval_id'],
    runColumn: 'run_id',
    structured: ['stages'],
  },
  removedRun: { name: 'removed_runs', key: ['run_id'] },
  taskWaiter: {
    name: 'task_waiters',
    key: ['run_id', 'waiter_id'],
    runColumn: 'run_id',
    notExported: ['search_text', 'lookup_keys'],
  },
  task: {
    name: 'workflow_tasks',
    key: ['task_id'],
    encoded: ['context_data', 'response_data'],
    structured: ['alarms', 'eligible_if', 'routing', 'attention', 'request_limits', 'asked_by', 'sent_back'],
    verbatim: [
      'title',
      'description',
      'search_text',
      'run_text',
      'lookup_keys',
      'handovers',
      'assigned_roles',
      'assigned_users',
      'excluded_users',
      'watchers',
      'delegators',
      'delegates',
      'voters',
      'ineligible_users',
      'handed_on_by',
    ],
    encrypted: ['context_data', 'response_data'],
    notExported: ['run_text', 'search_text', 'lookup_keys'],
  },
  taskHistory: {
    name: 'workflow_task_history',
    key: ['task_id', 'history_id'],
    encoded: ['details'],
    structured: ['actor'],
    encrypted: ['details'],
  },
  taskNotification: {
    name: 'task_notifications',
    key: ['task_id', 'notification_id'],
    verbatim: ['users', 'roles', 'except_users'],
  },
  notificationRead: { name: 'notification_reads', key: ['task_id', 'notification_id', 'user_id'] },
  requestNotification: {
    name: 'request_notifications',
    key: ['run_id', 'notification_id'],
    runColumn: 'run_id',
    encoded: ['reason'],
    encrypted: ['reason'],
  },
  notificationPreference: { name: 'notification_preferences', key: ['user_id', 'kind', 'channel'] },
  notificationBatch: { name: 'notification_batches', key: ['user_id', 'part_id'] },
  notificationAddress: {
    name: 'notification_addresses',
    key: ['address_id'],
    encrypted: ['address'],
    notExported: ['address'],
  },
  taskDraft: {
    name: 'task_drafts',
    key: ['task_id', 'user_id'],
    encoded: ['fields', 'replaced'],
    encrypted: ['fields', 'replaced'],
  },
  attachment: {
    name: 'task_attachments',
    key: ['attachment_id'],
    structured: ['path', 'name'],
    encrypted: ['name', 'file_key', 'digest'],
    notExported: ['file_key'],
  },
  // Encrypted with the key in the attachment's row, and exported and erased along with that.
  attachmentChunk: { name: 'task_attachment_chunks', key: ['attachment_id', 'position'] },
  taskReview: { name: 'task_reviews', key: ['task_id', 'review_id'] },
  taskSweep: { name: 'task_sweeps', key: [] },
  administratorNotice: { name: 'administrator_notices', key: [] },
  absence: { name: 'absences', key: ['user_id', 'absence_id'], structured: ['set_by'] },
  absenceChange: { name: 'absence_changes', key: ['user_id', 'change_id'] },
  outboxEntry: {
    name: 'outbox',
    key: ['entry_id'],
    encoded: ['payload', 'last_error'],
    structured: ['envelope'],
    encrypted: ['payload', 'envelope', 'last_error'],
    notExported: ['lease_token', 'lost_worker'],
  },
  ratePermit: { name: 'rate_permits', key: ['permit_id'] },
  discardedLetter: { name: 'discarded_letters', key: ['discard_id'], structured: ['discarded_by'] },
  apiKey: { name: 'api_keys', key: ['key_id'], notExported: ['secret_hash'] },
  signIn: { name: 'sign_ins', key: ['sign_in_id'], notExported: ['content'] },
  receipt: { name: 'receipts', key: ['message_id'] },
} as const satisfies Record<string, TenantTable>;

export type StoredRow = Record<string, unknown>;

export type RecordKind = keyof typeof tables;

export const kinds = Object.keys(tables) as RecordKind[];

export const runParts = Object.values<TenantTable>(tables).filter(
  (table): table is TenantTable & { runColumn: string } => table.runColumn !== undefined,
);

export const taskParts: RecordKind[] = kinds.filter(
  (kind) => kind !== 'task' && tables[kind].key[0] === 'task_id',
);

export function nameOf(table: TenantTable): Sql {
  return raw(`batonflow.${table.name}`);
}

export function column(name: string): Sql {
  return raw(`"${name}"`);
}

/** The columns that tell one tenant's rows apart. Never empty, so that a statement can always list them. */
export function keyOf({ key }: TenantTable): readonly string[] {
  return key.length > 0 ? key : ['tenant'];
}

export function keyColumns(table: TenantTable, alias: string): Sql {
  const names = keyOf(table).map((name) => `${alias}."${name}"`);
  return raw(names.join(', '));
}

/** Whether the run of a row `t` exists. The offset keeps it an index probe, where a join might read every run. */
export function hasRun(tenant: string, runColumn: string): Sql {
  return sql`exists (
    select from batonflow.runs r where r.tenant = ${tenant} and r.run_id = t.${column(runColumn)} offset 0)`;
}

/** Adds up a measure, such as `octet_length`, over the columns of a row `t` that may be large. */
export function sizeOf(table: TenantTable, measure: (value: Sql) => Sql): Sql {
  const { encoded = [], structured = [], plainJson = [], verbatim = [] } = table;
  const sizes = [...encoded, ...structured, ...plainJson, ...verbatim].map(
    (name) => sql`coalesce(${measure(sql`t.${column(name)}`)}, 0)`,
  );
  return join([sql`0::bigint`, ...sizes], ' + ');
}

export const maxRows = 1000;
const maxDeletedBytes = 32 * 1024 * 1024;
const maxTasks = 200;

/** How many rows were deleted, by kind. */
type Deleted = Partial<Record<RecordKind, number>>;

/** Deletes the tenant's rows `t` that meet `condition`, up to a number of rows and of stored bytes. */
export async function deleteRows(
  tx: Transaction,
  table: TenantTable,
  tenant: string,
  condition: Sql,
  onLocked: 'wait' | 'skip',
): Promise<{ count: number; hasMore: boolean }> {
  const deleted = await tx.query<{ bytes: number }>(sql`
    with locked as materialized (
      select ${keyColumns(table, 't')}, ${sizeOf(table, (value) => sql`pg_column_size(${value})`)} as bytes
        from ${nameOf(table)} t
       where t.tenant = ${tenant} and ${condition}
       limit ${maxRows}
         for update of t ${onLocked === 'skip' ? sql`skip locked` : nothing}),
    chosen as materialized (
      select * from (select *, sum(bytes) over (rows unbounded preceding) - bytes as bytes_before from locked) l
       where bytes_before < ${maxDeletedBytes})
    delete from ${nameOf(table)} t using chosen
     where t.tenant = ${tenant} and (${keyColumns(table, 't')}) = (${keyColumns(table, 'chosen')})
    returning chosen.bytes`);
  const bytes = deleted.reduce((sum, row) => sum + row.bytes, 0);
  return { count: deleted.length, hasMore: deleted.length === maxRows || bytes >= maxDeletedBytes };
}

/** Deletes some of the tenant's tasks `t` that meet `condition` and are not locked, each with all of its parts. */
export async function deleteTasks(tx: Transaction, tenant: string, condition: Sql): Promise<Deleted> {
  const locked = await tx.query<{ task_id: string }>(sql`
    select t.task_id from batonflow.workflow_tasks t
     where t.tenant = ${tenant} and ${condition}
     limit ${maxTasks}
       for update skip locked`);
  if (locked.length === 0) return {};
  // Later statements see the parts that were written up to the moment of the lock.
  const ofTasks = sql`tenant = ${tenant} and task_id = any(${locked.map((row) => row.task_id)}::uuid[])`;
  // Their content may be in another store, which no transaction should wait for.
  await discardFiles(tx, ofTasks);
  const deleted: Deleted = {};
  for (const kind of [...taskParts.toReversed(), 'task' as const]) {
    const [gone] = await tx.query<{ count: number }>(sql`
      with gone as (delete from ${nameOf(tables[kind])} where ${ofTasks} returning 1) select count(*) from gone`);
    deleted[kind] = gone?.count;
  }
  return deleted;
}
