import { sql } from '../sql.ts';
import { add, alter, type Step } from './steps.ts';

export const definitionDraftChanges: Step[] = [
  alter(
    'system_workflow_form_schemas',
    sql`
-- As its author wrote it, if it came as text.
alter table batonflow.system_workflow_form_schemas add column text text;`,
  ),
  alter('workflow_form_schemas', sql`alter table batonflow.workflow_form_schemas add column text text;`),
  add(sql`
create table batonflow.definition_drafts (
  tenant text collate "C" not null,
  user_id text collate "C" not null,
  kind text collate "C" not null,
  name text collate "C" not null,
  text text not null,
  -- Its title and what it is based on, apart from the text so that a list reads little.
  summary text not null,
  revision int not null,
  saved_at timestamptz not null,
  primary key (tenant, user_id, kind, name),
  constraint definition_drafts_known_kind check (kind in ('workflow', 'form', 'policy'))
);`),
];
