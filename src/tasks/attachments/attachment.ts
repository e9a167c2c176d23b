import { BatonflowError } from '../../core/errors.ts';
import { type Actor, personBehind } from '../../core/identity.ts';
import { isUuid } from '../../core/validation.ts';
import { stringify } from '../../database/codec.ts';
import type { Form, Path } from '../../forms/form.ts';

export interface Attachment {
  attachmentId: string;
  /** `attachment:<id>`, which is the value of the form's field. */
  reference: string;
  name: string;
  type: string;
  /** In bytes. */
  size: number;
  /** Of the content: SHA-256, in hex. Null for a file that version 0.1.0 stored. */
  digest: string | null;
  /** Null for a request's file. */
  taskId: string | null;
  /** The form field that it was uploaded for. */
  path: Path;
  uploadedBy: string;
  uploadedAt: Date;
  /** Whether an answer or a request that was sent names it. Other files are deleted in time. */
  kept: boolean;
  /** When `retention.attachments` removed its content. */
  removedAt: Date | null;
}

export interface Download extends Attachment {
  /** Nothing is fetched until it is read. */
  body: ReadableStream<Uint8Array>;
}

export interface FileKey {
  tenant: string;
  /** A UUID that no other file has, in any tenant. */
  attachmentId: string;
}

const scheme = 'attachment:';

export function referenceTo(attachmentId: string): string {
  return scheme + attachmentId;
}

/** Takes a reference or a bare id. */
export function attachmentIdOf(reference: unknown): string {
  const text = typeof reference === 'string' ? reference.trim().toLowerCase() : '';
  const id = text.startsWith(scheme) ? text.slice(scheme.length) : text;
  if (isUuid(id)) return id;
  throw attachmentNotFound();
}

/** Whose files these are: the person's for whom the actor works, or else the service's or the system's. */
export function uploaderOf(actor: Actor): string {
  return personBehind(actor) ?? `${actor.kind}:${actor.kind === 'service' ? actor.serviceId : ''}`;
}

export function attachmentNotFound(): BatonflowError {
  return new BatonflowError('attachment_not_found', 'There is no such file.');
}

export function attachmentRefused(message: string, cause?: unknown): BatonflowError {
  return new BatonflowError('attachment_refused', message, cause === undefined ? {} : { cause });
}

/** Parses a path such as `lines[2].receipt`, unless the form has a field with exactly that name. */
export function fieldPathOf(form: Form, field: string | Path): Path {
  if (typeof field !== 'string') return field;
  if (Object.hasOwn(Object(form.jsonSchema.properties), field)) return [field];
  return [...field.matchAll(/\[(\d{1,9})\]|[^.[\]]+/g)].map(([name, index]) =>
    index ? Number(index) : name,
  );
}

/** Positions in lists do not count, since rows may be moved after a file is uploaded. */
export function isSameField(uploadedFor: Path, inAnswer: Path): boolean {
  const namesWholeList = typeof inAnswer.at(-1) === 'number' && uploadedFor.length === inAnswer.length - 1;
  return (
    (namesWholeList || uploadedFor.length === inAnswer.length) &&
    uploadedFor.every((key, index) =>
      typeof inAnswer[index] === 'number' ? /^\d+$/.test(String(key)) : String(key) === inAnswer[index],
    )
  );
}

/** Whether the workflow has put the file's reference into this context, as a value of its own. */
export function isReferencedIn(
  context: Record<string, unknown>,
  { attachmentId }: { attachmentId: string },
): boolean {
  return stringify(context).includes(`"${referenceTo(attachmentId)}"`);
}
