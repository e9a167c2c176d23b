import { sql } from '../sql.ts';
import { add, alter, alterInUse, atSwitch, backfill, index, type Step } from './steps.ts';

const trigramFunction: Step = add(sql`
-- The tenant after a space, and the three characters from each place in the text. Only ASCII is put in lower case,
-- since the rest would depend on the locale. The cost keeps the planner from computing it for a search.
create function batonflow.trigrams(tenant text, words text) returns tsvector language plpgsql immutable cost 500 as $$
declare
  folded text := lower(words collate "C");
  found text[] := array[' ' || tenant];
begin
  for place in 1 .. length(folded) loop
    if substr(folded, place, 1) <> ' ' then found := found || substr(folded, place, 3); end if;
  end loop;
  return array_to_tsvector(found);
end $$;`);

export const runListChanges: Step[] = [
  trigramFunction,
  // The status leads, so that the open runs of all tenants lie together for the gauges.
  index('runs_by_kind', 'runs', sql`(status, tenant, workflow_id, version, source, created_at, run_id)`),
  index(
    'runs_by_parent',
    'runs',
    sql`(tenant, parent_run_id, created_at, run_id) where parent_run_id is not null`,
  ),
  index(
    'runs_by_starter',
    'runs',
    sql`(tenant, started_by, created_at, run_id) where started_by is not null`,
  ),
  index(
    'runs_by_state',
    'runs',
    sql`(tenant, state collate "C", created_at, run_id) where state is not null`,
  ),
  index('runs_by_business_key_next', 'runs', sql`(tenant, key, created_at, run_id) where key is not null`),
  index('signal_keys_by_key', 'signal_keys', sql`(tenant, dedup_key, branch, run_id)`),

  add(sql`
-- The titles and keys that a search looks in. A run's row changes often, and each change would index them again.
create table batonflow.run_texts (
  tenant text collate "C" not null,
  run_id uuid not null,
  text text collate "C" not null,
  primary key (tenant, run_id)
);`),
  alter(
    'runs',
    sql`
-- False for a run that an older process starts during the migration, which writes no text.
alter table batonflow.runs add column text_indexed boolean not null default true;
alter table batonflow.runs alter column text_indexed set default false;`,
  ),
  // An older process that removes a run, or erases a tenant, would leave the title behind.
  alterInUse(
    ['run_texts', 'runs'],
    sql`
alter table batonflow.run_texts add constraint texts_go_with_runs
  foreign key (tenant, run_id) references batonflow.runs (tenant, run_id) on delete cascade;`,
  ),
  backfill(
    'run_texts',
    (inBatch) => sql`
insert into batonflow.run_texts
select tenant, run_id, concat_ws(' ', title collate "C", key) from batonflow.runs
 where ${inBatch} and text_indexed and (title is not null or key is not null);`,
  ),
  atSwitch(
    ['run_texts', 'runs'],
    sql`alter table batonflow.run_texts drop constraint if exists texts_go_with_runs;`,
  ),
  index(
    'run_texts_by_trigram',
    'run_texts',
    sql`using gin (batonflow.trigrams(tenant, text)) with (gin_pending_list_limit = 1024)`,
  ),
  index(
    'runs_without_text',
    'runs',
    sql`(tenant, text_indexed, created_at, run_id)
        where not text_indexed and (title is not null or key is not null)`,
  ),

  // By tenant first, so that tenants can take turns at the sweep.
  index('runs_by_end_next', 'runs', sql`(tenant, workflow_id, ended_at) where ended_at is not null`),
  index('removed_runs_by_end_next', 'removed_runs', sql`(cleared, tenant, ended_at, run_id)`),
  atSwitch(
    ['runs', 'removed_runs'],
    sql`
drop index batonflow.runs_by_business_key;
drop index batonflow.runs_by_end;
drop index batonflow.removed_runs_by_end;
alter index batonflow.runs_by_business_key_next rename to runs_by_business_key;
alter index batonflow.runs_by_end_next rename to runs_by_end;
alter index batonflow.removed_runs_by_end_next rename to removed_runs_by_end;`,
  ),

  index('outbox_dead_by_id', 'outbox', sql`(tenant, entry_id) where dead_at is not null and kind <> 'call'`),
  alter(
    'discarded_letters',
    sql`
create index discarded_letters_by_run on batonflow.discarded_letters (tenant, run_id, discard_id);`,
  ),

  // A task enters these once, when it closes. No statement that is meant for another index has their conditions.
  index(
    'tasks_closed_by_type',
    'workflow_tasks',
    sql`(tenant, task_type) where (status in ('pending', 'claimed')) is not true`,
  ),
  index(
    'tasks_closed_by_workflow',
    'workflow_tasks',
    sql`(tenant, workflow_id) where (status in ('pending', 'claimed')) is not true`,
  ),
  index('tasks_unanswered', 'workflow_tasks', sql`(tenant, status) where status in ('canceled', 'expired')`),
];
