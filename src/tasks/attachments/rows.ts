import { type FieldIssue, fieldError, formatPath } from '../../core/errors.ts';
import { isUuid } from '../../core/validation.ts';
import { nothing, type Queryable, type Sql, sql, type Transaction, toDate } from '../../database/sql.ts';
import type { FileLabels } from '../../forms/file-types.ts';
import type { Path } from '../../forms/form.ts';
import { isLongClosed } from '../rules/access-sql.ts';
import type { AnswerFiles } from '../rules/change.ts';
import type { TaskKey } from '../task.ts';
import { type Attachment, type FileKey, isSameField, referenceTo } from './attachment.ts';

/** What is needed to read a file's content. `fileKey` is encrypted. */
export interface StoredFile extends FileKey {
  size: number;
  fileKey: string;
  /** Whether the content is in the host's store, and not in the database. */
  outside: boolean;
}

export interface FileRow extends StoredFile, Omit<Attachment, 'reference' | 'uploadedAt' | 'removedAt'> {
  /** A request's file has a workflow, and a run once it has been sent. */
  workflowId: string | null;
  runId: string | null;
  uploadedAt: number;
  removedAt: number | null;
}

/** Whether a file `a` that is not kept may still be sent, or be needed by someone whose answer came too late. */
export function isStillNeeded(onShard: Sql = nothing): Sql {
  return sql`((a.needed_until > batonflow.now_v2()) is true or exists (
  select from batonflow.workflow_tasks t
   where t.tenant = a.tenant and t.task_id = a.task_id ${onShard}
     and a.uploaded_by is distinct from t.completed_by and not ${isLongClosed}))`;
}

/** The finished files `a` that are not about to be swept, the oldest first. No one's access is checked. */
export function readFiles(db: Queryable, tenant: string, condition: Sql): Promise<FileRow[]> {
  return db.query<FileRow>(sql`
    select a.tenant, a.attachment_id as "attachmentId", a.task_id as "taskId", a.path::json, a.name, a.type, a.size,
           a.file_key as "fileKey", a.outside, a.status = 'kept' as kept, a.uploaded_by as "uploadedBy",
           a.uploaded_at as "uploadedAt", a.workflow_id as "workflowId", a.run_id as "runId", a.digest,
           a.removed_at as "removedAt"
      from batonflow.task_attachments a
     where a.tenant = ${tenant} and ${condition}
       and (a.status = 'kept' or (a.status = 'stored' and ${isStillNeeded(db.onShard('t', [{ tenant }]))}))
     order by a.uploaded_at, a.attachment_id`);
}

export function toAttachment(db: Queryable, row: FileRow): Attachment {
  const { attachmentId, type, size, taskId, path, uploadedBy, kept } = row;
  const name: string = JSON.parse(db.vault.decrypt(row.name));
  const [reference, uploadedAt] = [referenceTo(attachmentId), new Date(row.uploadedAt)];
  const [digest, removedAt] = [row.digest && db.vault.decrypt(row.digest), toDate(row.removedAt)];
  const place = { taskId, path, uploadedBy, uploadedAt };
  return { attachmentId, reference, name, type, size, digest, ...place, kept, removedAt };
}

export interface NewFile extends FileKey, FileLabels {
  /** It is for a task, or for a request of a workflow. */
  taskId: string | null;
  workflowId?: string;
  path: Path;
  key: Buffer;
  outside: boolean;
  uploadedBy: string;
}

/** An upload that has stored nothing for this long has lost its process. */
const abandonedAt: Sql = sql`batonflow.now_v2() + interval '1 hour'`;

export function matchesFile({ tenant, attachmentId }: FileKey): Sql {
  return sql`a.tenant = ${tenant} and a.attachment_id = ${attachmentId}`;
}

/** How long a request's file waits to be sent. A draft that names it keeps it for longer. */
const unsentUntil: Sql = sql`batonflow.now_v2() + interval '7 days'`;

/** The files `a` that someone has uploaded for a workflow, and has not sent. */
export function isUnsent(uploadedBy: string, workflowId: string): Sql {
  return sql`a.task_id is null and a.run_id is null and a.uploaded_by = ${uploadedBy} and a.workflow_id = ${workflowId}`;
}

/**
 * Returns false if the task or request has `maxFiles`. Where drafts are not shared, only the uploader's own count, since they could
 * remove no other. The row comes before any content, so that the sweep knows of all content.
 */
export async function beginUpload(
  tx: Transaction,
  file: NewFile,
  maxFiles: number,
  isShared: boolean,
): Promise<boolean> {
  const { tenant, taskId, workflowId, uploadedBy } = file;
  // The lock makes uploads that start together count each other.
  await tx.query(
    workflowId === undefined
      ? sql`select from batonflow.workflow_tasks where tenant = ${tenant} and task_id = ${taskId} for no key update`
      : sql`select from pg_advisory_xact_lock(hashtextextended(${`batonflow uploads ${workflowId} ${tenant} ${uploadedBy}`}, 0))`,
  );
  const counted =
    workflowId === undefined
      ? sql`a.task_id = ${taskId} and (${isShared} or a.uploaded_by = ${uploadedBy})`
      : sql`${isUnsent(uploadedBy, workflowId)} and a.needed_until > batonflow.now_v2()`;
  const others = await tx.query(
    sql`select from batonflow.task_attachments a where a.tenant = ${tenant} and a.status <> 'discarded' and ${counted}`,
  );
  if (others.length >= maxFiles) return false;
  await tx.query(sql`
    insert into batonflow.task_attachments
      (tenant, attachment_id, task_id, workflow_id, path, name, type, file_key, outside, status, uploaded_by, uploaded_at,
       sweep_at, needed_until)
    values (${tenant}, ${file.attachmentId}, ${taskId}, ${workflowId}, ${JSON.stringify(file.path)},
            ${tx.vault.encrypt(JSON.stringify(file.name))}, ${file.type}, ${tx.vault.encrypt(file.key.toString('base64'))},
            ${file.outside}, 'uploading', ${uploadedBy}, batonflow.now_v2(), ${abandonedAt},
            ${workflowId === undefined ? sql`null` : unsentUntil})`);
  return true;
}

/** Postpones the sweep. Returns false if the upload has been discarded. */
export async function extendUpload(db: Queryable, file: FileKey): Promise<boolean> {
  const extended = await db.query(sql`
    update batonflow.task_attachments a set sweep_at = ${abandonedAt}
     where ${matchesFile(file)} and a.status = 'uploading'
    returning 1`);
  return extended.length > 0;
}

/** Returns the time, or undefined if the upload has been discarded. */
export async function finishUpload(
  tx: Transaction,
  file: FileKey,
  { size, digest }: { size: number; digest: string },
): Promise<number | undefined> {
  const [finished] = await tx.query<{ at: number }>(sql`
    update batonflow.task_attachments a
       set status = 'stored', size = ${size}, digest = ${tx.vault.encrypt(digest)}, sweep_at = null,
           uploaded_at = batonflow.now_v2()
     where ${matchesFile(file)} and a.status = 'uploading'
    returning a.uploaded_at as at`);
  return finished?.at;
}

/** Marks the files `a` for the sweep, and returns their number. No answer can keep a discarded file. */
export async function discardFiles(db: Queryable, condition: Sql): Promise<number> {
  const discarded = await db.query(sql`
    update batonflow.task_attachments a set status = 'discarded', sweep_at = batonflow.now_v2()
     where ${condition}
    returning 1`);
  return discarded.length;
}

/**
 * Marks the files of an answer as part of the task's record. It throws, and writes nothing, if one is not the task's,
 * or is not yet in its record and came from someone other than `uploader`.
 */
export async function keepAttachments(
  tx: Transaction,
  { tenant, taskId }: TaskKey,
  { named: files, uploader }: AnswerFiles,
): Promise<void> {
  const ids = files.map(({ attachmentId }) => attachmentId).filter(isUuid);
  const named: Sql = sql`tenant = ${tenant} and task_id = ${taskId} and attachment_id = any(${ids}::uuid[])`;
  // Whoever removes a file discards it first, so under this lock it is either refused or safe.
  const found = await tx.query<{ id: string; path: Path; size: number }>(sql`
    select attachment_id as id, path::json, size from batonflow.task_attachments
     where ${named} and (status = 'kept' or (status = 'stored' and ${uploader === undefined ? sql`true` : sql`uploaded_by = ${uploader}`}))
     order by attachment_id
       for no key update`);
  const issues = fileIssues(files, found, 'is not a file that was uploaded for this field of this task');
  if (issues.length > 0) throw fieldError('invalid_form_data', 'The form data is not valid', issues);
  await tx.query(
    sql`update batonflow.task_attachments set status = 'kept' where ${named} and status = 'stored'`,
  );
}

/** What is wrong with the files that a form's fields name, given the ones that may be used. */
export function fileIssues(
  named: AnswerFiles['named'],
  usable: readonly { id: string; path: Path; size: number }[],
  ifUnusable: string,
): FieldIssue[] {
  const byId = new Map(usable.map((file) => [file.id, file]));
  return named.flatMap(({ path, attachmentId }) => {
    const file = byId.get(attachmentId.toLowerCase());
    if (!file || !isSameField(file.path, path)) return { path: formatPath(path), message: ifUnusable };
    return file.size === 0 ? { path: formatPath(path), message: 'must not be an empty file' } : [];
  });
}
