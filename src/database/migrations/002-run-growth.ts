import { sql } from '../sql.ts';
import { add, type Step } from './steps.ts';

export const runGrowthChanges: Step[] = [
  add(sql`
-- What a transition changed in data that is too large to store whole each time. runs.data says which of them apply.
create table batonflow.data_patches (
  tenant text collate "C" not null,
  run_id uuid not null,
  position int not null,
  patch text not null,
  primary key (tenant, run_id, position)
);

-- The waits of a run that has too many to list in its row. They count only while runs.waiting_for says so.
create table batonflow.waits (
  tenant text collate "C" not null,
  run_id uuid not null,
  -- * for each wait for a signal, @ and an address for those in that branch, or else a subject such as a task.
  topic text collate "C" not null,
  -- 0 for a subject.
  step int not null,
  entry text not null,
  primary key (tenant, run_id, topic, step)
);`),
];
