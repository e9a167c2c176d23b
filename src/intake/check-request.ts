import { BatonflowError, type FieldIssue, fieldError, formatPath } from '../core/errors.ts';
import type { Caller } from '../core/identity.ts';
import { paced } from '../core/pacer.ts';
import { readClock } from '../database/clock.ts';
import { toJson } from '../database/codec.ts';
import { nothing, type Queryable, type Sql, sql } from '../database/sql.ts';
import { validateSubmission } from '../forms/answer/submission.ts';
import { attachmentsIn } from '../forms/files.ts';
import type { Path } from '../forms/form.ts';
import { limitsOfRequestForm } from '../forms/present/request-limits.ts';
import type { FormRegistry } from '../forms/registry/registry.ts';
import type { CheckAgainstForm, Sending } from '../runs/inputs/starter.ts';
import { uploaderOf } from '../tasks/attachments/attachment.ts';
import type { AttachmentSettings } from '../tasks/attachments/options.ts';
import { fileIssues, isUnsent } from '../tasks/attachments/rows.ts';
import { addSubmission } from '../tasks/request-values.ts';
import { viewerRolesOf } from '../tasks/rules/redaction.ts';
import { deleteDraft } from './drafts.ts';
import type { InputForms } from './input-forms.ts';

// Checks an input against its workflow's form, its look-ups and its files, by whatever route it comes.

export interface RequestCheckDependencies {
  inputForms: InputForms;
  forms: FormRegistry;
  attachments: AttachmentSettings;
}

type NamedFiles = ReturnType<typeof attachmentsIn>;

export function requestChecker(deps: RequestCheckDependencies): CheckAgainstForm {
  return async (sending, given) => {
    const { db, caller, pin, workflow, route } = sending;
    const { tenant, workflowId } = pin;
    const form = await deps.inputForms.find(db, pin, workflow);
    if (!form) return undefined;
    const subject = `The input of workflow "${workflowId}"`;
    const refuseFor = (issues: FieldIssue[]): void => {
      if (issues.length > 0) throw fieldError('invalid_input', `${subject} is not valid`, issues);
    };

    // A schedule starts its runs as the system, with the roles of the person who made it.
    const roles = route.applicant?.roles ?? viewerRolesOf(caller);
    const viewer = { roles, now: new Date(await readClock(db)) };
    const { data, issues, shown } = await paced(db.fallbacks, tenant, () =>
      validateSubmission(form, {}, viewer, toJson(given ?? {}, subject), deps.attachments.accept),
    );
    refuseFor(issues.map(({ path, message }) => ({ path: formatPath(path), message })));

    // A child only passes references on. Whether its people may read a file depends on the run that keeps it.
    const files = route.parentRunId ? [] : attachmentsIn(shown.form, data);
    refuseFor(issuesOfNumber(sending, files, deps.attachments.maxPerTask));
    refuseFor(await issuesOfFiles(db, sending, files, nothing));
    const use = { caller, form: shown.form, byTenant: pin.source === 'tenant' };
    const { labels, issues: unknownChoices } = await deps.forms.lookups.check(db, use, data);
    refuseFor(unknownChoices);

    const { jsonSchema, uiSchema } = shown.form;
    return {
      data,
      async keep(tx, runId) {
        // Whoever removes a file discards it first, so under this lock it is either refused or safe.
        refuseFor(await issuesOfFiles(tx, sending, files, sql`for no key update`));
        if (files.length > 0)
          await tx.query(sql`
            update batonflow.task_attachments a set status = 'kept', run_id = ${runId}, needed_until = null
             where ${isAmong(caller, files)} and a.status = 'stored'`);
        const limits = limitsOfRequestForm(form);
        await addSubmission(
          tx,
          { tenant, runId },
          { form: { jsonSchema, uiSchema }, data, labels, ...(limits && { limits }) },
        );
        const { userId } = caller.actor;
        if (userId !== undefined) await deleteDraft(tx, { tenant, userId, workflowId, runId: route.runId });
      },
    };
  };
}

/** Throws unless the workflow has a form, which `what` needs. */
export function requireForm<Form>(form: Form | undefined, workflowId: string, what: string): Form {
  if (form) return form;
  throw new BatonflowError(
    'invalid_argument',
    `Workflow "${workflowId}" has no inputForm, and so no ${what}. Give it one, even if that is only {}.`,
  );
}

function issuesOfNumber({ route }: Sending, files: NamedFiles, maxFiles: number): FieldIssue[] {
  if (route.isScheduled)
    return files.map(({ path }) => ({
      path: formatPath(path),
      message: 'is a file, which belongs to one run and so cannot be in a schedule',
    }));
  return files.length > maxFiles ? [{ path: '', message: `has more than ${maxFiles} files` }] : [];
}

function isAmong({ tenant }: Caller, files: NamedFiles): Sql {
  const ids = files.map(({ attachmentId }) => attachmentId);
  return sql`a.tenant = ${tenant} and a.attachment_id = any(${ids}::uuid[])`;
}

/** A file must be the sender's own and unsent, or else be kept with the run that they amend. */
async function issuesOfFiles(
  db: Queryable,
  { caller, pin, route }: Sending,
  files: NamedFiles,
  locking: Sql,
): Promise<FieldIssue[]> {
  if (files.length === 0) return [];
  const usable = await db.query<{ id: string; path: Path; size: number }>(sql`
    select a.attachment_id as id, a.path::json, a.size from batonflow.task_attachments a
     where ${isAmong(caller, files)}
       and ((a.status = 'stored' and a.needed_until > batonflow.now_v2() and ${isUnsent(uploaderOf(caller.actor), pin.workflowId)})
            or (a.status = 'kept' and a.run_id = ${route.runId}::uuid)) is true
     order by a.attachment_id ${locking}`);
  return fileIssues(files, usable, 'is not a file that you have uploaded for this field. Upload it again');
}
