import { sql } from '../sql.ts';
import { alter, index, type Step } from './steps.ts';

export const executorChanges: Step[] = [
  alter(
    'runs',
    sql`
-- The worker that is moving the run. No index has these, so that a claim is a cheap update.
alter table batonflow.runs
  add column claimed_by uuid,
  add column claimed_until timestamptz,
  -- How often in a row a worker has stopped while it was moving the run.
  add column interruptions smallint not null default 0;`,
  ),
  index('runs_by_ready_time', 'runs', sql`(ready_at) where ready_at is not null and status <> 'stalled'`),
  alter(
    'runs',
    sql`
-- A batch inserts its runs side by side and then updates them all at once. A new version that finds no room on its page
-- is logged whole, and enters every index again.
alter table batonflow.runs set (fillfactor = 50);`,
  ),
];
