import { z } from 'zod';
import { BatonflowError } from '../core/errors.ts';
import type { Caller } from '../core/identity.ts';
import { paced } from '../core/pacer.ts';
import type { Page, PageOptions } from '../core/paging.ts';
import { check, isName, isUuid, nameSchema } from '../core/validation.ts';
import { readClock } from '../database/clock.ts';
import { decode, type Encoded, encode, toJson } from '../database/codec.ts';
import type { Database } from '../database/database.ts';
import { sql } from '../database/sql.ts';
import type { Form, Path } from '../forms/form.ts';
import { presentForm } from '../forms/present/present.ts';
import { localeFields } from '../forms/present/viewer.ts';
import type { Labels, LookupPage, LookupQuery } from '../lookups/lookup.ts';
import type { Catalog, VersionPin } from '../runs/catalog.ts';
import { hasEnded, type RunStatus, runNotFound } from '../runs/run.ts';
import { withEarlierRuns } from '../runs/storage/carried-steps.ts';
import { readRun } from '../runs/storage/runs-table.ts';
import { type Attachment, fieldPathOf, uploaderOf } from '../tasks/attachments/attachment.ts';
import { discardFiles, isUnsent, readFiles, toAttachment } from '../tasks/attachments/rows.ts';
import {
  fieldSchema,
  requireFileField,
  storeUpload,
  type Upload,
  uploadSchema,
} from '../tasks/attachments/upload.ts';
import { lookupFieldSchema } from '../tasks/lookups.ts';
import { readSubmission } from '../tasks/request-values.ts';
import { viewerRolesOf } from '../tasks/rules/redaction.ts';
import type { LocaleOptions } from '../tasks/task.ts';
import { externalCallerOf, type StartAccessOptions, startAccessFields } from '../workflow/access.ts';
import type { Workflow } from '../workflow/define-workflow.ts';
import { type RequestCheckDependencies, requireForm } from './check-request.ts';
import {
  type DraftKey,
  deleteDraft,
  listDrafts,
  type RequestDraft,
  type RequestDraftSummary,
  readDraft,
  writeDraft,
} from './drafts.ts';
import { formOfInput } from './input-forms.ts';
import { previewRequest, type RequestPreview, type RequestPreviewDependencies } from './preview.ts';

export interface IntakeOptions extends StartAccessOptions {
  /** The caller's own request, which they are amending. Left out, the request is a new one. */
  runId?: string;
}

/** What a requester needs in order to fill in a request. */
export interface RequestForm {
  workflow: string;
  version: number;
  title: string;
  /** As the caller sees it. Null if the workflow has neither a form nor a schema that can be shown as one. */
  form: Form | null;
  /** Whether the workflow has an `inputForm`, which drafts, files and look-ups need. */
  hasInputForm: boolean;
  /** Whether `preview` may say who will be asked. */
  hasPreview: boolean;
  /** With `runId`: the values that were last sent, and the labels of those from look-ups. */
  sent: { data: unknown; labels: Labels } | null;
  draft: RequestDraft | null;
  /** The caller's unsent files for this workflow, and with `runId` those that the request has. */
  files: Attachment[];
}

/** A request before it is sent. `runs.start` and `runs.amend` send it. */
export interface Intake {
  get(workflow: string, options?: IntakeOptions & LocaleOptions): Promise<RequestForm>;
  /** Put the `reference` into the input. The file is the caller's alone until it is sent. */
  upload(
    workflow: string,
    file: Upload & Required<Pick<Upload, 'field'>>,
    options?: IntakeOptions,
  ): Promise<Attachment>;
  /** The choices for a field with `ui:lookup`. */
  lookup(workflow: string, field: string | Path, query?: LookupQuery & IntakeOptions): Promise<LookupPage>;
  /** Who would be asked about this input, which may be incomplete. It needs the workflow's `approvalPolicy`. */
  preview(workflow: string, input: unknown, options?: IntakeOptions): Promise<RequestPreview>;
  /**
   * Replaces the caller's draft with data that need not be valid. With `revision`, which is 0 where there was no
   * draft, it throws `version_conflict` if the draft has been saved, sent or discarded since.
   */
  saveDraft(
    workflow: string,
    data: unknown,
    options?: IntakeOptions & { revision?: number },
  ): Promise<Omit<RequestDraft, 'data'>>;
  /** Removes the draft, if there is one, and the unsent files that it names. */
  discardDraft(workflow: string, options?: Pick<IntakeOptions, 'runId'>): Promise<void>;
  /** The caller's drafts, the last saved first. */
  drafts(page?: PageOptions): Promise<Page<RequestDraftSummary>>;
}

interface IntakeDependencies extends RequestCheckDependencies, RequestPreviewDependencies {
  database: Database;
  catalog: Catalog;
}

/** The version of a workflow that a request is for. */
interface Target {
  pin: VersionPin;
  workflow: Workflow | undefined;
  form: Form | undefined;
  run?: { runId: string; status: RunStatus; input: string };
}

const targetSchema = z.strictObject({ ...startAccessFields, runId: z.string().optional() });
const getSchema = targetSchema.extend(localeFields);
const saveSchema = targetSchema.extend({ revision: z.int32().min(0).optional() });
const requestUploadSchema = uploadSchema.extend({ field: fieldSchema });
const discardSchema = z.strictObject({ runId: z.guid().optional() });

function optionsOf<Options>(method: string, schema: z.ZodType<Options>, given: unknown = {}): Options {
  return check(schema, given, 'invalid_argument', `The options object of intake.${method}`);
}

export function createIntake(deps: IntakeDependencies, caller: Caller): Intake {
  const { database, catalog, forms } = deps;
  const { tenant, actor } = caller;

  function personOf(): Pick<DraftKey, 'tenant' | 'userId'> {
    if (actor.userId !== undefined) return { tenant, userId: actor.userId };
    throw new BatonflowError('forbidden', 'Only a person has drafts. Act through engine.as().');
  }

  async function present(form: Form, locale: LocaleOptions = {}): Promise<Form> {
    const now = new Date(await readClock(database.reader()));
    const viewer = { ...locale, roles: viewerRolesOf(caller), now };
    return paced(database.fallbacks, tenant, () => presentForm(form, {}, viewer).form);
  }

  return {
    async get(workflowId, options) {
      const { locale, timeZone, ...wanted } = optionsOf('get', getSchema, options);
      const { pin, workflow, form, run } = await findTarget(deps, caller, workflowId, wanted);
      const db = database.reader();
      const runId = run?.runId;
      const shown = form ?? (workflow && formOfInput(workflow));
      const sent =
        run &&
        ((await readSubmission(db, { tenant, runId: run.runId })) ?? {
          data: toJson(decode(db.vault.decrypt<Encoded>(run.input)), 'The input'),
          labels: {},
        });
      const isOwn = sql`(${isUnsent(uploaderOf(actor), workflowId)} or a.run_id = any(${withEarlierRuns({ tenant, runId })}))`;
      const hasDrafts = form && actor.userId !== undefined;
      return {
        workflow: workflowId,
        version: pin.version,
        title: await titleOf(deps, pin),
        // Copied, because the workflow's form is shared between callers. A bare schema has no templates to fill in.
        form: structuredClone(form ? await present(form, { locale, timeZone }) : (shown ?? null)),
        hasInputForm: form !== undefined,
        hasPreview: workflow?.approvalPolicy !== undefined,
        sent: sent ? { data: sent.data, labels: sent.labels } : null,
        draft: hasDrafts ? await readDraft(db, { ...personOf(), workflowId, runId }) : null,
        files: form ? (await readFiles(db, tenant, isOwn)).map((file) => toAttachment(db, file)) : [],
      };
    },
    async upload(workflowId, given, options) {
      database.refuseReentry('intake.upload');
      const upload = check(requestUploadSchema, given, 'invalid_argument', 'The upload');
      const target = await findTarget(deps, caller, workflowId, optionsOf('upload', targetSchema, options));
      requireOpen(target);
      const form = requireForm(target.form, workflowId, 'files');
      const field = requireFileField(caller, { form, context: {} }, upload.field);
      return storeUpload(deps, caller, upload, { taskId: null, workflowId, ...field });
    },
    async lookup(workflowId, field, { runId, checkStartableBy, ...query } = {}) {
      database.refuseReentry('intake.lookup');
      check(lookupFieldSchema, field, 'invalid_argument', 'The field');
      const wanted = optionsOf('lookup', targetSchema, { runId, checkStartableBy });
      const target = await findTarget(deps, caller, workflowId, wanted);
      requireOpen(target);
      const form = await present(requireForm(target.form, workflowId, 'look-ups'));
      const use = { caller, form, byTenant: target.pin.source === 'tenant' };
      return forms.lookups.search(database, use, fieldPathOf(form, field), query);
    },
    async preview(workflowId, input, options) {
      database.refuseReentry('intake.preview');
      const target = await findTarget(deps, caller, workflowId, optionsOf('preview', targetSchema, options));
      requireOpen(target);
      return previewRequest(deps, { db: database, caller, ...target }, input);
    },
    async saveDraft(workflowId, given, options) {
      database.refuseReentry('intake.saveDraft');
      const { revision, ...wanted } = optionsOf('saveDraft', saveSchema, options);
      const person = personOf();
      const target = await findTarget(deps, caller, workflowId, wanted);
      requireOpen(target);
      requireForm(target.form, workflowId, 'drafts');
      const data = encode(toJson(given ?? {}, 'The draft'), 'The draft');
      const key = { ...person, workflowId, runId: target.run?.runId };
      return database.write(undefined, (tx) =>
        writeDraft(tx, key, { data, fileIds: fileIdsIn(data), revision }),
      );
    },
    async discardDraft(workflowId, options) {
      database.refuseReentry('intake.discardDraft');
      check(nameSchema, workflowId, 'invalid_argument', "The workflow's id");
      const key = { ...personOf(), workflowId, ...optionsOf('discardDraft', discardSchema, options) };
      await database.write(undefined, async (tx) => {
        const ids = fileIdsIn(JSON.stringify(await readDraft(tx, key)));
        const isNamed = sql`a.tenant = ${tenant} and a.attachment_id = any(${ids}::uuid[])`;
        await discardFiles(
          tx,
          sql`${isNamed} and ${isUnsent(key.userId, workflowId)} and a.status = 'stored'`,
        );
        await deleteDraft(tx, key);
      });
    },
    async drafts(page = {}) {
      const db = database.reader();
      const { items, nextCursor } = await listDrafts(db, personOf(), page);
      const wanted = items.map(({ workflow }) => ({ tenant, workflowId: workflow }));
      const candidates = wanted.length > 0 ? await catalog.published.newest(db, wanted) : [];
      const titled: RequestDraftSummary[] = [];
      for (const [index, draft] of items.entries()) {
        const pin = catalog.choose(tenant, draft.workflow, candidates[index] ?? {});
        titled.push({ ...draft, workflowTitle: pin ? await titleOf(deps, pin) : draft.workflow });
      }
      return { items: titled, nextCursor };
    },
  };
}

/** A new request takes the version that a start would take, and an amendment keeps its run's. */
async function findTarget(
  { database, catalog, inputForms }: IntakeDependencies,
  caller: Caller,
  workflowId: string,
  { runId, ...access }: IntakeOptions,
): Promise<Target> {
  const { tenant } = caller;
  const db = database.reader();
  const targetOf = async (pin: VersionPin, run?: Target['run']): Promise<Target> => {
    const workflow = await catalog.workflowOf(db, pin);
    return { pin, workflow, form: await inputForms.find(db, pin, workflow), run };
  };
  if (runId === undefined) {
    const wanted = { tenant, workflowId };
    const [candidates = {}] = isName(workflowId) ? await catalog.published.newest(db, [wanted]) : [];
    const applicant = externalCallerOf(caller, access);
    return targetOf(await catalog.chooseForStart(db, wanted, candidates, { applicant }));
  }
  if (!isUuid(runId)) throw runNotFound(runId);
  const run = await readRun<VersionPin & NonNullable<Target['run']> & { startedBy: string | null }>(
    db,
    { tenant, runId: runId.toLowerCase() },
    sql`r.workflow_id as "workflowId", r.version, r.source, r.status, r.input, r.started_by as "startedBy"`,
  );
  if (run.startedBy !== caller.actor.userId || run.workflowId !== workflowId) throw runNotFound(runId);
  return targetOf({ tenant, workflowId, version: run.version, source: run.source }, run);
}

/** `runs.amend` has the last word. This keeps drafts and files from a request that can never take them. */
function requireOpen({ run, workflow }: Target): void {
  if (!run || (!hasEnded(run.status) && (!workflow || workflow.amendable))) return;
  throw new BatonflowError('request_closed', 'This request cannot be amended. Send a new one.');
}

async function titleOf({ database, catalog }: IntakeDependencies, pin: VersionPin): Promise<string> {
  const db = database.reader();
  const workflow = await catalog.workflowOf(db, pin);
  if (workflow) return workflow.title ?? pin.workflowId;
  const [stored] = await db.query<{ title: string | null }>(sql`
    select title from batonflow.workflow_versions where workflow_id = ${pin.workflowId} and version = ${pin.version}`);
  return stored?.title ?? pin.workflowId;
}

/** A draft need not fit its form, so every reference in its JSON counts. */
function fileIdsIn(json: string): string[] {
  const ids = Array.from(json.matchAll(/"attachment:([\da-f-]{36})"/gi), ([, id]) => id);
  return [...new Set(ids.filter(isUuid))];
}
