import { sql } from '../sql.ts';
import { add, type Step } from './steps.ts';

export const askChanges: Step[] = [
  add(sql`
-- The signals whose senders want a reply. Each has its key in signal_keys too.
create table batonflow.asks (
  tenant text collate "C" not null,
  run_id uuid not null,
  -- The signal's number among the run's commands.
  seq int not null,
  branch text collate "C" not null,
  dedup_key text collate "C" not null,
  name text not null,
  actor text not null,
  -- Whether the sender is a service that is not the host's own code, such as the holder of an API key.
  limited boolean not null,
  -- How long the run's history was when the signal was recorded.
  position int not null,
  reply text,
  primary key (tenant, run_id, seq),
  constraint asks_one_per_key unique (tenant, run_id, branch, dedup_key)
);`),
];
