import { sql } from '../sql.ts';
import { add, alter, type Step } from './steps.ts';

export const roundChanges: Step[] = [
  alter(
    'runs',
    sql`
alter table batonflow.runs
  -- Raised by each amendment, and the position in history at which that round has begun.
  add column round int not null default 1,
  add column round_start int not null default 0,
  -- The run is closing only in order to begin its next round.
  add column amending boolean not null default false,
  -- Who has canceled, terminated or withdrawn it, and why.
  add column cancellation text;`,
  ),
  alter(
    'workflow_tasks',
    sql`
alter table batonflow.workflow_tasks add column round int not null default 1;
-- Set if a withdrawal or an amendment has canceled it.
alter table batonflow.workflow_tasks add column closure text;`,
  ),
  alter(
    'commands',
    sql`
alter table batonflow.commands drop constraint commands_known_kind;
alter table batonflow.commands
  add constraint commands_known_kind check (kind in ('signal', 'event', 'result', 'halt', 'cancel', 'retry', 'amend'))
  not valid;`,
  ),
  add(sql`
-- A run has rows here from its first amendment on, which also writes the row of its first round.
create table batonflow.run_rounds (
  tenant text collate "C" not null,
  run_id uuid not null,
  round int not null,
  input text not null,
  reason text,
  actor text not null,
  idempotency_key text collate "C",
  input_digest text,
  created_at timestamptz not null,
  primary key (tenant, run_id, round)
);`),
];
