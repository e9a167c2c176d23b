import { type Sql, sql } from '../sql.ts';

export const definitionsSchema: Sql = sql`
-- A form's versions never change. The digest finds the version that has a given content.
create table batonflow.system_workflow_form_schemas (
  form_id text collate "C" not null,
  version int not null,
  digest text not null,
  content text not null,
  created_at timestamptz not null,
  primary key (form_id, version),
  unique (form_id, digest)
);

create table batonflow.system_workflow_task_definitions (
  task_type text collate "C" primary key,
  name text not null,
  description text,
  form_id text collate "C" not null,
  form_type text not null default 'system',
  default_priority text not null,
  default_sla_days int,
  default_assignment text not null,
  created_at timestamptz not null,
  updated_at timestamptz not null
);
`;
