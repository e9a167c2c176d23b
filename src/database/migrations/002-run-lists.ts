import { sql } from '../sql.ts';
import { atSwitch, backfill, index, prepare, prepareInUse, type Step } from './steps.ts';

const trigramFunction: Step = prepare(sql`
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
  index(sql`
create index runs_by_kind on batonflow.runs (status, tenant, workflow_id, version, source, created_at, run_id)`),
  index(sql`
create index runs_by_parent on batonflow.runs (tenant, parent_run_id, created_at, run_id) where parent_run_id is not null`),
  index(sql`
create index runs_by_starter on batonflow.runs (tenant, started_by, created_at, run_id) where started_by is not null`),
  index(sql`
create index runs_by_state on batonflow.runs (tenant, state collate "C", created_at, run_id) where state is not null`),
  index(sql`
create index runs_by_business_key_next on batonflow.runs (tenant, key, created_at, run_id) where key is not null`),
  index(sql`create index signal_keys_by_key on batonflow.signal_keys (tenant, dedup_key, branch, run_id)`),

  prepare(sql`
-- The titles and keys that a search looks in. A run's row changes often, and each change would index them again.
create table batonflow.run_texts (
  tenant text collate "C" not null,
  run_id uuid not null,
  text text collate "C" not null,
  primary key (tenant, run_id)
);`),
  prepare(sql`
-- False for a run that an older process starts during the migration, which writes no text.
alter table batonflow.runs add column text_indexed boolean not null default true;
alter table batonflow.runs alter column text_indexed set default false;`),
  // An older process that removes a run, or erases a tenant, would leave the title behind.
  prepareInUse(sql`
alter table batonflow.run_texts add constraint texts_go_with_runs
  foreign key (tenant, run_id) references batonflow.runs (tenant, run_id) on delete cascade;`),
  backfill(
    'run_texts',
    (inBatch) => sql`
insert into batonflow.run_texts
select tenant, run_id, concat_ws(' ', title collate "C", key) from batonflow.runs
 where ${inBatch} and text_indexed and (title is not null or key is not null);`,
  ),
  atSwitch(sql`alter table batonflow.run_texts drop constraint if exists texts_go_with_runs;`),
  index(sql`
create index run_texts_by_trigram on batonflow.run_texts using gin (batonflow.trigrams(tenant, text))
  with (gin_pending_list_limit = 1024)`),
  index(sql`
create index runs_without_text on batonflow.runs (tenant, text_indexed, created_at, run_id)
  where not text_indexed and (title is not null or key is not null)`),

  // By tenant first, so that tenants can take turns at the sweep.
  index(sql`
create index runs_by_end_next on batonflow.runs (tenant, workflow_id, ended_at) where ended_at is not null`),
  index(sql`
create index removed_runs_by_end_next on batonflow.removed_runs (cleared, tenant, ended_at, run_id)`),
  atSwitch(sql`
drop index batonflow.runs_by_business_key;
drop index batonflow.runs_by_end;
drop index batonflow.removed_runs_by_end;
alter index batonflow.runs_by_business_key_next rename to runs_by_business_key;
alter index batonflow.runs_by_end_next rename to runs_by_end;
alter index batonflow.removed_runs_by_end_next rename to removed_runs_by_end;`),

  index(sql`
create index outbox_dead_by_id on batonflow.outbox (tenant, entry_id) where dead_at is not null and kind <> 'call'`),
  prepare(sql`
create index discarded_letters_by_run on batonflow.discarded_letters (tenant, run_id, discard_id);`),

  // A task enters these once, when it closes. No statement that is meant for another index has their conditions.
  index(sql`
create index tasks_closed_by_type on batonflow.workflow_tasks (tenant, task_type)
  where (status in ('pending', 'claimed')) is not true`),
  index(sql`
create index tasks_closed_by_workflow on batonflow.workflow_tasks (tenant, workflow_id)
  where (status in ('pending', 'claimed')) is not true`),
  index(sql`
create index tasks_unanswered on batonflow.workflow_tasks (tenant, status) where status in ('canceled', 'expired')`),
];
