import { sql } from '../sql.ts';
import { alter, index, type Step } from './steps.ts';

export const concurrencyChanges: Step[] = [
  alter(
    'runs',
    sql`
-- Null unless the run's workflow has had a concurrency limit, so that other runs enter none of these indexes.
alter table batonflow.runs add column place text;`,
  ),
  index(
    'runs_in_line',
    'runs',
    sql`(workflow_id, tenant, created_at nulls first, run_id)
        where place in ('new', 'queued') and ended_at is null`,
  ),
  index('runs_with_place', 'runs', sql`(workflow_id, tenant) where place = 'held' and ended_at is null`),
  index(
    'runs_changing_line',
    'runs',
    sql`(workflow_id, tenant) where place = 'new' or (place = 'held' and ended_at is not null)`,
  ),
];
