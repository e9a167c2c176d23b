import { type Sql, sql } from '../sql.ts';

export const retentionSchema: Sql = sql`
-- By workflow first, so that runs which are kept long are not read on the way to those that have expired.
create index runs_by_end on batonflow.runs (workflow_id, ended_at) where ended_at is not null;

-- Stands in for a run from its removal until the last of its rows, tasks included, has followed it.
create table batonflow.removed_runs (
  tenant text collate "C" not null,
  run_id uuid not null,
  ended_at timestamptz not null,
  -- Only its tasks are left.
  cleared boolean not null default false,
  primary key (tenant, run_id)
);
create index removed_runs_by_end on batonflow.removed_runs (cleared, ended_at);
`;
