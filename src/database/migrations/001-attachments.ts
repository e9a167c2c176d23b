import { type Sql, sql } from '../sql.ts';

export const attachmentsSchema: Sql = sql`
-- No foreign key to the task: a row outlives its task until the content has left the store.
create table batonflow.task_attachments (
  tenant text collate "C" not null,
  attachment_id uuid not null,
  task_id uuid not null,
  path text not null,
  name text not null,
  type text not null,
  size bigint,
  -- Encrypts the content, so that rotating the engine's keys rewrites no file.
  file_key text not null,
  outside boolean not null,
  status text not null,
  uploaded_by text not null,
  uploaded_at timestamptz not null,
  -- From when an unfinished upload or a discarded file is to be removed.
  sweep_at timestamptz,
  primary key (tenant, attachment_id),
  constraint attachments_known_status check (status in ('uploading', 'stored', 'kept', 'discarded')),
  constraint attachments_finished_have_size check (size is not null or status in ('uploading', 'discarded')),
  constraint attachments_finished_are_not_swept check ((sweep_at is null) = (status in ('stored', 'kept')))
);
create index attachments_by_task on batonflow.task_attachments (tenant, task_id);
create index attachments_to_sweep on batonflow.task_attachments (sweep_at) where sweep_at is not null;
create index attachments_not_kept on batonflow.task_attachments (tenant, task_id) where status = 'stored';

create table batonflow.task_attachment_chunks (
  tenant text collate "C" not null,
  attachment_id uuid not null,
  position int not null,
  bytes bytea not null,
  primary key (tenant, attachment_id, position),
  foreign key (tenant, attachment_id) references batonflow.task_attachments (tenant, attachment_id) on delete cascade
);
-- Ciphertext does not compress.
alter table batonflow.task_attachment_chunks alter column bytes set storage external;
`;
