import { type Columns, type Queryable, raw, type Sql, sql } from '../../database/sql.ts';
import { lookupKeysOfTask, toSearchText, wordsOfTask } from '../listing/search.ts';
import { nextAlarmAt, type TaskState } from '../rules/state.ts';

// How a `TaskState` maps to the table workflow_tasks. A new field needs an entry for reading and one for writing.

/** A time as epoch milliseconds, which is the same in a row and in JSON. */
const ms = (time: string): Sql =>
  raw(`(date_part('epoch', date_trunc('milliseconds', ${time})) * 1000)::bigint`);

/** Selects a `TaskState` from the table `t`. */
export const taskColumns: Sql = sql`t.tenant, t.task_id as "taskId", t.execution_id as "runId", t.workflow_id as workflow,
  t.task_type as "taskType", t.type_name as "typeName", t.title, t.description, t.round, t.edition, t.status, t.outcome, t.priority,
  ${ms('t.due_date')} as "dueDate", ${ms('t.expires_at')} as "expiresAt", t.escalation_level as "escalationLevel", t.alarms::json, t.sent_back::json as question,
  json_build_object('roles', t.assigned_roles, 'users', t.assigned_users) as assignment,
  to_json(array(select json_build_object('from', d.owner, 'to', d.delegate)
                  from unnest(t.delegators, t.delegates) as d(owner, delegate))) as delegations,
  to_json(t.excluded_users) as excluded, to_json(t.watchers) as watchers, to_json(t.voters) as voters,
  t.quorum, t.veto, t.delegable, t.approvals, t.rejections, t.decision::json, t.handovers::json,
  ${ms('t.created_at')} as "createdAt", t.created_by as "createdBy", t.run_text as "runText", ${ms('t.updated_at')} as "updatedAt",
  ${ms('t.claimed_at')} as "claimedAt", t.claimed_by as "claimedBy", t.claimed_for as "claimedFor",
  ${ms('t.completed_at')} as "completedAt", t.completed_by as "completedBy", t.completed_for as "completedFor",
  t.canceled_by as "canceledBy", t.closure,
  t.form_type as "formType", t.form_id as "formId", t.form_version as "formVersion",
  t.approval_id as "approvalId", t.stage, t.parallel, t.is_deciding is true as "isDeciding",
  coalesce(t.eligible_if, '[]')::json as "eligibleIf", to_json(t.ineligible_users) as ineligible,
  to_json(t.handed_on_by) as "handedOnBy", coalesce(t.routing, '{}')::json as routing, t.attention::json,
  t.shared_key as "sharedKey", t.shared_by as "sharedBy", t.waiters, t.asked_by::json as "askedBy",
  t.revision, ${ms('batonflow.now_v2()')} as now`;

/** Runs a select of `taskColumns`. Its rows come as JSON, since the driver is slow to build an object of many fields. */
export async function queryTasks<Row>(db: Queryable, select: Sql): Promise<Row[]> {
  const rows = await db.query<{ task: Row }>(sql`select to_json(selected) as task from (${select}) selected`);
  return rows.map(({ task }) => task);
}

/** About the size of those columns. */
export const taskBytes: Sql = sql`(octet_length(t.alarms) + octet_length(t.handovers) + octet_length(t.title)
  + coalesce(octet_length(t.description), 0) + coalesce(octet_length(t.eligible_if), 0) + coalesce(octet_length(t.routing), 0)
  + octet_length(array_to_string(t.assigned_roles || t.assigned_users || t.excluded_users || t.watchers || t.ineligible_users, ',')))`;

/** Written once. */
export const fixedColumns: Columns<TaskState> = {
  execution_id: ['uuid', (task) => task.runId],
  round: ['int', (task) => task.round],
  workflow_id: ['text', (task) => task.workflow],
  task_type: ['text', (task) => task.taskType],
  type_name: ['text', (task) => task.typeName],
  form_type: ['text', (task) => task.formType],
  form_id: ['text', (task) => task.formId],
  form_version: ['int', (task) => task.formVersion],
  approval_id: ['uuid', (task) => task.approvalId],
  stage: ['text', (task) => task.stage],
  parallel: ['text', (task) => task.parallel],
  is_deciding: ['boolean', (task) => task.isDeciding],
  shared_key: ['text', (task) => task.sharedKey],
  shared_by: ['text', (task) => task.sharedBy],
  // From then on, only joins and departures write it.
  waiters: ['int', (task) => task.waiters],
  watchers: ['text[]', (task) => task.watchers],
  delegable: ['boolean', (task) => task.delegable],
  quorum: ['int', (task) => task.quorum],
  veto: ['boolean', (task) => task.veto],
  eligible_if: ['text', ({ eligibleIf }) => (eligibleIf.length > 0 ? JSON.stringify(eligibleIf) : null)],
  created_at: ['timestamptz', (task) => task.createdAt],
  created_by: ['text', (task) => task.createdBy],
  asked_by: ['text', (task) => task.askedBy && JSON.stringify(task.askedBy)],
  run_text: ['text', (task) => task.runText],
};

/** What claims and votes change. */
export const answerColumns: Columns<TaskState> = {
  status: ['text', (task) => task.status],
  approvals: ['int', (task) => task.approvals],
  rejections: ['int', (task) => task.rejections],
  voters: ['text[]', (task) => task.voters],
  alarm_at: ['timestamptz', nextAlarmAt],
  updated_at: ['timestamptz', (task) => task.updatedAt],
  claimed_at: ['timestamptz', (task) => task.claimedAt],
  claimed_by: ['text', (task) => task.claimedBy],
  claimed_for: ['text', (task) => task.claimedFor],
  completed_at: ['timestamptz', (task) => task.completedAt],
  completed_by: ['text', (task) => task.completedBy],
  completed_for: ['text', (task) => task.completedFor],
  outcome: ['text', (task) => task.outcome],
  decision: ['text', (task) => task.decision && JSON.stringify(task.decision)],
};

/** The fields that no other column depends on, except `lookup_keys`. */
const answerFields: ReadonlySet<string> = new Set<keyof TaskState>([
  'status',
  'approvals',
  'rejections',
  'voters',
  'updatedAt',
  'claimedAt',
  'claimedBy',
  'claimedFor',
  'completedAt',
  'completedBy',
  'completedFor',
  'outcome',
  'decision',
]);

export const changingColumns: Columns<TaskState> = {
  ...answerColumns,
  lookup_keys: ['text[]', lookupKeysOfTask],
  title: ['text', (task) => task.title],
  description: ['text', (task) => task.description],
  search_text: ['text', (task) => toSearchText(wordsOfTask(task))],
  edition: ['int', (task) => task.edition],
  priority: ['text', (task) => task.priority],
  due_date: ['timestamptz', (task) => task.dueDate],
  expires_at: ['timestamptz', (task) => task.expiresAt],
  sent_back: ['text', (task) => task.question && JSON.stringify(task.question)],
  awaits_reply: ['boolean', (task) => task.question && !task.question.isAnswered],
  assigned_roles: ['text[]', (task) => task.assignment.roles],
  assigned_users: ['text[]', (task) => task.assignment.users],
  excluded_users: ['text[]', (task) => task.excluded],
  delegators: ['text[]', (task) => task.delegations.map(({ from }) => from)],
  delegates: ['text[]', (task) => task.delegations.map(({ to }) => to)],
  handovers: ['text', (task) => JSON.stringify(task.handovers)],
  ineligible_users: ['text[]', (task) => task.ineligible],
  handed_on_by: ['text[]', (task) => task.handedOnBy],
  routing: ['text', ({ routing }) => (Object.values(routing).some(Boolean) ? JSON.stringify(routing) : null)],
  attention: ['text', (task) => task.attention && JSON.stringify(task.attention)],
  alarms: ['text', (task) => JSON.stringify(task.alarms)],
  escalation_level: ['int', (task) => task.escalationLevel],
  canceled_by: ['text', (task) => task.canceledBy],
};

/** Whether the change from `stored` touches only `answerColumns`, and takes no lookup key away. */
export function isClaimOrVote(task: TaskState, stored: TaskState | undefined): boolean {
  if (!stored) return false;
  for (const key in task) {
    const field = key as keyof TaskState;
    if (task[field] !== stored[field] && !answerFields.has(field)) return false;
  }
  return (
    stored.claimedBy === null ||
    (task.claimedBy === stored.claimedBy && task.claimedFor === stored.claimedFor)
  );
}
