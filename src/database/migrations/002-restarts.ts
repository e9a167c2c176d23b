import { sql } from '../sql.ts';
import { add, alter, type Step } from './steps.ts';

export const restartChanges: Step[] = [
  alter(
    'runs',
    sql`
alter table batonflow.runs
  -- The runs before and after it in a chain of restarts, the nearest first.
  add column restart_of uuid[],
  add column restarted_as uuid[];`,
  ),
  alter(
    'approvals',
    sql`
-- The stages' tasks that belong to an earlier run of the chain.
alter table batonflow.approvals add column kept_tasks uuid[];`,
  ),
  add(sql`
-- One row for each run that is a restart of another.
create table batonflow.run_restarts (
  tenant text collate "C" not null,
  run_id uuid not null,
  -- The steps of the ended run, and what is to be done about each.
  carried text not null,
  -- The earlier runs' tasks outside approvals whose endings it has taken over.
  kept_tasks uuid[] not null default '{}',
  primary key (tenant, run_id)
);`),
];
