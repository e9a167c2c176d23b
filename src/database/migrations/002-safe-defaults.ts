import { sql } from '../sql.ts';
import { add, alter, atSwitch, type Step } from './steps.ts';

export const safeDefaults: Step[] = [
  alter(
    'workflow_versions',
    sql`
-- access is JSON, with startableBy, showResult and overridable. It is null until a process with the code has started.
alter table batonflow.workflow_versions add column title text, add column access text;`,
  ),
  alter(
    'system_workflow_documents',
    sql`alter table batonflow.system_workflow_documents add column access text not null default '{}';`,
  ),
  alter(
    'workflow_documents',
    sql`
-- keeps_place: the document had replaced one of the host's workflows before that needed the host's consent.
alter table batonflow.workflow_documents
  add column access text not null default '{}', add column keeps_place boolean not null default false;`,
  ),
  atSwitch(
    [],
    sql`
update batonflow.workflow_documents set keeps_place = true
 where workflow_id in (select workflow_id from batonflow.workflow_versions
                        union
                       select workflow_id from batonflow.system_workflow_documents where retired_at is null);`,
  ),
  alter(
    'schedules',
    sql`
-- Set for a schedule that is held to its workflow's startableBy.
alter table batonflow.schedules add column creator_roles text[];`,
  ),
  alter(
    'task_drafts',
    sql`
-- What this person wrote in the shared draft, and a colleague then replaced or removed.
alter table batonflow.task_drafts add column replaced text;`,
  ),
  alter(
    'outbox',
    sql`
alter table batonflow.outbox
  -- The attempts that were answered with "try later" and did not count as failures, and the time of the first.
  add column deferrals int not null default 0,
  add column deferred_since timestamptz;`,
  ),
  alter(
    'notification_addresses',
    sql`
-- Set when the far end has said that the address is gone. The row stays, without its secret, to tell the person.
alter table batonflow.notification_addresses add column removed_at timestamptz;`,
  ),
  add(sql`
-- Who dropped each dead letter. It holds nothing of the message, and so may outlast the run.
create table batonflow.discarded_letters (
  tenant text collate "C" not null,
  -- Ordered by time.
  discard_id uuid not null,
  entry_id text collate "C" not null,
  run_id uuid,
  target text not null,
  discarded_by text not null,
  discarded_at timestamptz not null,
  primary key (tenant, discard_id)
);`),
  alter(
    'commands',
    sql`
-- A signal that its run did not take, and that has been sent on to the next run with the same key.
alter table batonflow.commands add column forwarded boolean not null default false;`,
  ),
  alter(
    'absences',
    sql`
-- No longer read, since an absent person's roles come from the directory alone.
alter table batonflow.absences alter column roles set default '{}';`,
  ),
  alter(
    'runs',
    sql`
-- The schema version under which a run began. One from before a new rule is not stalled by it.
alter table batonflow.runs add column format smallint not null default 1;`,
  ),
  atSwitch(['runs'], sql`alter table batonflow.runs alter column format set default 2;`),
  add(sql`
create table batonflow.sign_ins (
  tenant text collate "C" not null,
  sign_in_id uuid not null,
  user_id text collate "C" not null,
  content text not null,
  expires_at timestamptz not null,
  primary key (tenant, sign_in_id)
);
create index sign_ins_by_person on batonflow.sign_ins (tenant, user_id);
create index sign_ins_by_expiry on batonflow.sign_ins (expires_at);`),
];
