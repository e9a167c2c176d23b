import { type Sql, sql } from '../sql.ts';

const formColumns = sql`
  name text collate "C" not null,
  -- From the schema of the active version, or of the newest draft.
  title text,
  description text,
  search_text text collate "C" not null,
  status text not null,
  active_version int,
  active_digest text,
  latest_version int not null,
  -- Who chose the active version: 'configuration', 'api', or 'inline' for a workflow's own form.
  source text not null,
  updated_by text not null,
  created_at timestamptz not null,
  updated_at timestamptz not null`;

const formStates = sql`check (
  (status = 'active' and active_version is not null and active_digest is not null) or
  (status in ('draft', 'archived') and active_version is null and active_digest is null))`;

const versionColumns = sql`
  form_id text collate "C" not null,
  version int not null,
  digest text not null,
  content text not null,
  -- False for a draft.
  was_active boolean not null,
  created_by text not null,
  created_at timestamptz not null`;

const definitionColumns = sql`
  task_type text collate "C" not null,
  name text not null,
  description text,
  form_id text collate "C" not null,
  form_type text not null,
  default_priority text not null,
  default_sla_days int,
  -- A duration, as JSON.
  default_sla text,
  default_assignment text not null,
  search_text text collate "C" not null,
  source text not null,
  -- The row of a removed definition stays, for the tasks that refer to it.
  removed boolean not null,
  updated_by text not null,
  created_at timestamptz not null,
  updated_at timestamptz not null`;

export const definitionsSchema: Sql = sql`
create table batonflow.system_workflow_form_definitions (
  ${formColumns},
  primary key (name),
  constraint system_forms_known_state ${formStates}
);

create table batonflow.workflow_form_definitions (
  tenant text collate "C" not null,
  ${formColumns},
  is_temporary boolean not null default false,
  -- When to look whether a task still refers to a temporary form.
  sweep_at timestamptz,
  primary key (tenant, name),
  constraint forms_known_state ${formStates},
  constraint forms_only_temporary_are_swept check (is_temporary = (sweep_at is not null))
);
create index forms_by_sweep on batonflow.workflow_form_definitions (sweep_at) where sweep_at is not null;
create index forms_lasting on batonflow.workflow_form_definitions (tenant, name) where source <> 'inline';

-- A version's content never changes. The digest finds the version that has a given content.
create table batonflow.system_workflow_form_schemas (
  ${versionColumns},
  primary key (form_id, version),
  unique (form_id, digest)
);

create table batonflow.workflow_form_schemas (
  tenant text collate "C" not null,
  ${versionColumns},
  primary key (tenant, form_id, version),
  unique (tenant, form_id, digest)
);

create table batonflow.system_workflow_task_definitions (
  ${definitionColumns},
  primary key (task_type),
  constraint system_definitions_known_form_type check (form_type in ('system', 'tenant')),
  constraint system_definitions_one_sla check (default_sla_days is null or default_sla is null)
);

create table batonflow.workflow_task_definitions (
  tenant text collate "C" not null,
  task_definition_id uuid not null default gen_random_uuid(),
  ${definitionColumns},
  is_temporary boolean not null default false,
  primary key (tenant, task_type),
  constraint definitions_known_form_type check (form_type in ('system', 'tenant')),
  constraint definitions_one_sla check (default_sla_days is null or default_sla is null)
);
create index definitions_lasting on batonflow.workflow_task_definitions (tenant, task_type) where source <> 'inline';
`;
