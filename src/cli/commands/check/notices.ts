import { warningsOf as warningsOfPolicy } from '../../../approvals/warnings.ts';
import { allAtOnce, type Pace } from '../../../core/async.ts';
import { type FieldIssue, fieldError, formatPath } from '../../../core/errors.ts';
import type { Database } from '../../../database/database.ts';
import { readSchemaVersion } from '../../../database/migrate.ts';
import { sql } from '../../../database/sql.ts';
import { findMistakes } from '../../../documents/check/mistakes.ts';
import { checkOutcomes } from '../../../documents/check/rejections.ts';
import { checkSchemas } from '../../../documents/check/shape.ts';
import { allSteps, buildGraph } from '../../../documents/graph.ts';
import { findDocumentJson, type StoredDocument } from '../../../documents/store.ts';
import { decisionOf } from '../../../forms/decision.ts';
import type { Form, InlineForm } from '../../../forms/form.ts';
import { objectOf } from '../../../forms/json.ts';
import { mistakesOf } from '../../../forms/registry/definition.ts';
import { formsWithMistakes } from '../../../forms/registry/queries.ts';
import { ScopedStore } from '../../../scopes/scoped-store.ts';
import type { WorkflowAccess } from '../../../workflow/access.ts';
import type { Build } from './build.ts';
import { readOnly, readPages } from './database-source.ts';
import type { DocumentKey, Usage } from './usage.ts';

/** This process serves no one else. */
const pace: Pace = async (compute) => compute();

/** Something that does not fail the check, but that the developer should know. */
export interface CheckNotice {
  code:
    | 'not_startable'
    | 'replaces_workflow'
    | 'document_passed_over'
    | 'document_mistake'
    | 'policy_mistake'
    | 'rejection_ignored'
    | 'requester_may_decide'
    | 'schema_mistake'
    | 'widget_unknown';
  message: string;
  /** It names a workflow, a form or an approval policy. A configured form or policy has no version yet. */
  workflow?: string;
  form?: string;
  policy?: string;
  version?: number;
  /** Of a tenant's document or form. */
  tenant?: string;
  step?: string;
}

/** A notice without the workflow or form that it is about. */
type NoticeText = Pick<CheckNotice, 'code' | 'step' | 'message'>;

interface DocumentRow extends Required<DocumentKey> {
  /** Whether it is the highest version that is not retired. */
  isNewest: boolean;
  /** Whether it replaced a system workflow before `overridable` existed, and so still may. */
  keepsPlace: boolean;
}

const maxPageDocuments = 1000;

const notStartable: NoticeText = {
  code: 'not_startable',
  message:
    'It has no startableBy, so no one can start or schedule it over HTTP. That is right for an internal workflow.',
};

/** Looks at the code and, if there is a database, at the published documents and forms that are in use. */
export async function findNotices(
  build: Build,
  database: Database | undefined,
  usage: Usage,
): Promise<CheckNotice[]> {
  const notices: CheckNotice[] = [];
  const add = (subject: Omit<CheckNotice, keyof NoticeText>, { code, ...text }: NoticeText): void => {
    notices.push({ code, ...subject, ...text });
  };
  const newest = new Map(build.workflows.map((workflow) => [workflow.id, workflow]));
  for (const { id, version, startableBy } of newest.values())
    if (startableBy === undefined) add({ workflow: id, version }, notStartable);
  for (const [name, { policy }] of build.approvalPolicies.configured)
    for (const { path, message } of warningsOfPolicy(policy, [], Date.now()))
      add({ policy: name }, { code: 'policy_mistake', message: `${formatPath(path)} ${message}` });
  for (const { path, message, ...subject } of [...build.forms.warnings, ...build.inputForms.warnings])
    add(subject, { code: 'widget_unknown', message: `${path}: ${message}` });
  if (!database) return notices;

  const systemWorkflows = new Map<string, WorkflowAccess>(newest);
  for await (const row of readDocumentRows(database)) {
    if (!row.isNewest && !usage.hasOpenRuns(row)) continue;
    const key = { tenant: row.tenant || undefined, workflow: row.workflow, version: row.version };
    await readOnly(database, async (db) => {
      const text = await findDocumentJson(db, new ScopedStore(key.tenant), row.workflow, row.version);
      if (!text) return;
      const document: StoredDocument = JSON.parse(text);
      const system = systemWorkflows.get(row.workflow);
      if (row.isNewest && key.tenant && system && !system.overridable) add(key, overrideNotice(system, row));
      if (row.isNewest && !key.tenant && !system) {
        systemWorkflows.set(row.workflow, document);
        if (document.startableBy === undefined) add(key, notStartable);
      }
      if (row.isNewest) for (const notice of mistakeNotices(document)) add(key, notice);
      if (document.format !== undefined) return;
      const formOfType: FormOfType = (taskType) => build.taskDefinitions.formOf(db, key.tenant, taskType);
      for await (const notice of oldFormatNotices(document, formOfType)) add(key, notice);
    });
  }
  const faultyForms = formsWithMistakes((read) => readOnly(database, read));
  for await (const { tenant, name, version, mistakes } of faultyForms)
    add({ tenant: tenant ?? undefined, form: name, version }, schemaNotice(mistakes));
  return notices;
}

/** As far as the document alone shows them. */
function mistakeNotices(document: StoredDocument): NoticeText[] {
  const issues = allAtOnce(findMistakes(document, {}))
    .all.filter(({ isCertain }) => isCertain)
    .map(({ path, message }) => ({ path: formatPath(path), message }));
  if (issues.length === 0) return [];
  const summary = 'It runs as before, but a new version must fix this';
  return [{ code: 'document_mistake', message: fieldError('invalid_document', summary, issues).message }];
}

/** For a tenant's document that has the id of a system workflow which is not marked as overridable. */
function overrideNotice({ overridable }: WorkflowAccess, { keepsPlace }: DocumentRow): NoticeText {
  if (overridable === undefined && keepsPlace) {
    const message =
      'This document replaces your workflow of that id, and its approval rules. It goes on doing so, but no new version ' +
      'can be published. Set overridable to true to allow that, or to false to have new runs take your workflow.';
    return { code: 'replaces_workflow', message };
  }
  const message =
    'New runs take your workflow of that id in place of this document, since yours is not overridable.';
  return { code: 'document_passed_over', message };
}

type FormOfType = (taskType: string) => Promise<Form | undefined>;

/** What a document in the first format may do, but a new version may not. */
async function* oldFormatNotices(
  document: StoredDocument,
  formOfType: FormOfType,
): AsyncGenerator<NoticeText> {
  const outline = buildGraph(document.steps, ['steps']);
  const steps = allSteps(outline);
  const inlineForm = (form: unknown): Form =>
    ({ uiSchema: {}, defaultValues: {}, ...(form as InlineForm) }) as Form;

  for (const { path, message } of await checkOutcomes(outline, { formOfType, pace })) {
    const step = steps.find((each) => each.path === path)?.id;
    yield { code: 'rejection_ignored', step, message: `Step "${step}" ${message}, in a new version.` };
  }

  for (const { id: step, fields } of steps) {
    if (objectOf(fields.assignTo).users === undefined || fields.excludeRequester !== undefined) continue;
    const form = fields.form ? inlineForm(fields.form) : await formOfType(fields.taskType as string);
    const message = `Step "${step}" lets a requester decide if it names them. A new version would exclude them.`;
    if (form && decisionOf(form)) yield { code: 'requester_may_decide', step, message };
  }

  const issues = (await checkSchemas(document, pace)).map(({ path, message }) => ({
    path: formatPath(path),
    message,
  }));
  for (const { path, fields } of steps) {
    for (const issue of fields.form ? await mistakesOf(inlineForm(fields.form)) : [])
      issues.push({ ...issue, path: formatPath([...path, 'form', issue.path]) });
  }
  if (issues.length > 0) yield schemaNotice(issues);
}

function schemaNotice(issues: FieldIssue[]): NoticeText {
  const summary = 'It works as before, but a new version must fix this';
  return { code: 'schema_mistake', message: fieldError('invalid_form', summary, issues).message };
}

/** The system's documents come first, with an empty tenant. The schema may not be migrated yet. */
async function* readDocumentRows(database: Database): AsyncGenerator<DocumentRow> {
  const keepsPlace =
    (await readSchemaVersion(database)) > 1
      ? sql`d.keeps_place`
      : sql`(d.workflow_id in (select workflow_id from batonflow.workflow_versions)
             or d.workflow_id in (select workflow_id from batonflow.system_workflow_documents where retired_at is null))`;
  yield* await readOnly(database, (db) =>
    db.query<DocumentRow>(sql`
      select '' as tenant, workflow_id as workflow, version, false as "keepsPlace",
             (version = max(version) filter (where retired_at is null) over (partition by workflow_id)) is true as "isNewest"
        from batonflow.system_workflow_documents order by 2, 3`),
  );
  yield* readPages<DocumentRow>(database, (db, last) => {
    const { tenant = '', workflow = '', version = 0 } = last ?? {};
    return db.query<DocumentRow>(sql`
      select d.tenant, d.workflow_id as workflow, d.version, ${keepsPlace} as "keepsPlace",
             d.retired_at is null and not exists (
               select from batonflow.workflow_documents later
                where later.tenant = d.tenant and later.workflow_id = d.workflow_id and later.version > d.version
                  and later.retired_at is null) as "isNewest"
        from batonflow.workflow_documents d
       where (d.tenant, d.workflow_id, d.version) > (${tenant}, ${workflow}, ${version})
       order by d.tenant, d.workflow_id, d.version
       limit ${maxPageDocuments}`);
  });
}
