import { sql } from '../sql.ts';
import { add, alter, index, type Step } from './steps.ts';

export const approvalsSchema: Step[] = [
  add(sql`
-- A version never changes, and the highest is the one in use.
create table batonflow.system_approval_policies (
  name text collate "C" not null,
  version int not null,
  title text,
  overridable boolean not null,
  -- The policy as JSON, and the text that it was published as, if any.
  content text not null,
  text text,
  digest text not null,
  search_text text collate "C" not null,
  -- 'configuration' or 'api'.
  source text not null,
  published_by text not null,
  published_at timestamptz not null,
  primary key (name, version)
);

create table batonflow.approval_policies (
  tenant text collate "C" not null,
  like batonflow.system_approval_policies,
  primary key (tenant, name, version)
);

create table batonflow.approvals (
  tenant text collate "C" not null,
  run_id uuid not null,
  -- Ordered by time.
  approval_id uuid not null,
  round int not null default 1,
  -- Null when the workflow gave the stages itself.
  policy text collate "C",
  policy_scope text,
  policy_version int,
  title text not null,
  -- JSON: every stage, with whether it applies and whom it asks.
  stages text not null,
  -- How many stages have yet to approve.
  remaining int not null,
  -- Null while it is undecided. It is set in the commit that ends the task which decides it.
  outcome text,
  ended_by_task uuid,
  created_at timestamptz not null,
  ended_at timestamptz,
  primary key (tenant, run_id, approval_id),
  constraint approvals_end_has_time check ((outcome is null) = (ended_at is null)),
  constraint approvals_need_every_stage check (outcome is distinct from 'approved' or remaining = 0)
);`),
  alter(
    'workflow_tasks',
    sql`
alter table batonflow.workflow_tasks
  add column approval_id uuid,
  add column stage text,
  -- Set for a stage that runs beside others: 'distinct' if no one may decide two of them, and else 'overlapping'.
  add column parallel text,
  -- Null for a task from before this version, until a worker has looked at its form.
  add column is_deciding boolean;`,
  ),
  index('tasks_unclassified', 'workflow_tasks', sql`(tenant, execution_id) where is_deciding is null`),
  alter('runs', sql`alter table batonflow.runs add column outcome text collate "C";`),
  index('runs_by_outcome', 'runs', sql`(tenant, outcome, created_at, run_id) where outcome is not null`),
];
