import { sql } from '../sql.ts';
import { atSwitch, type Step } from './steps.ts';

/**
 * Stops the processes of 0.1.0, which would skip the rules that they do not know. They read the clock in order to claim a
 * run or an outbox entry, and to record a command or an answer. So the clock gets a new name, and the old one refuses.
 */
export const shutOut: Step[] = [
  atSwitch(
    ['runs', 'workflow_tasks', 'outbox'],
    sql`
alter function batonflow.now() rename to now_v2;
create or replace function batonflow.collect_at() returns timestamptz language plpgsql stable
  as $$ begin return (select batonflow.now_v2() from batonflow.notification_channels limit 1); end $$;

-- Being immutable, it fails while a statement is planned, even one that would find no rows. The code is that of a
-- standby, which a process takes for an outage: it fails no run, uses up no attempt, and responds with 503.
create function batonflow.now() returns timestamptz language plpgsql immutable as $$
begin
  raise read_only_sql_transaction using message =
    'it has been migrated to schema version 2, which Batonflow 0.1.0 may not use. Stop this process, and start it with '
    'Batonflow 0.2.0 or later. The new workers take over its work';
end $$;

-- Waits for the old transactions that are under way, in the order in which they take their locks.
lock table batonflow.runs, batonflow.workflow_tasks, batonflow.outbox;

-- An old worker starts runs by a reading of the clock that it has kept. Only its insert leaves out this column.
alter table batonflow.runs alter column text_indexed set default (batonflow.now() = 'epoch');`,
  ),
];
