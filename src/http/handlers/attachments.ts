import { BatonflowError } from '../../core/errors.ts';
import type { Caller } from '../../core/identity.ts';
import type { Session } from '../../engine/engine.ts';
import type { FileOptions } from '../../tasks/attachments/api.ts';
import type { Upload } from '../../tasks/attachments/upload.ts';
import { hasRightFor, rightsFor } from '../../tasks/rules/access.ts';
import type { RequestContext } from '../request.ts';
import { defineHandlers, requireRight } from './define-handlers.ts';

export const attachmentHandlers = defineHandlers({
  uploadAttachment({ attachments }, { taskId, query, context, caller }) {
    requireRight(caller, ...rightsFor(query.field === undefined ? 'reply' : 'view'));
    return attachments.upload(taskId, { ...query, ...contentOf(context) });
  },
  listAttachments: async ({ attachments }, { taskId }) => ({ items: await attachments.list(taskId) }),
  async getAttachment({ attachments }, { id, query, caller }) {
    await requireRightToFile(attachments, caller, id, query);
    return attachments.get(id, query);
  },
  async downloadAttachment({ attachments }, { id, query, context, caller }) {
    await requireRightToFile(attachments, caller, id, query);
    const { name, type, size, body } = await attachments.download(id, query);
    return context.body(body, 200, {
      'content-type': type,
      'content-length': String(size),
      'content-disposition': contentDisposition(name),
      'content-security-policy': "default-src 'none'; sandbox",
      'cross-origin-resource-policy': 'same-origin',
    });
  },
  async removeAttachment({ attachments }, { id, caller }) {
    await requireRightToFile(attachments, caller, id);
    return attachments.remove(id);
  },
});

/** Whoever has no right to tasks reaches only the files of requests and replies, and those not through a task. */
async function requireRightToFile(
  attachments: Session['attachments'],
  caller: Caller,
  id: string,
  { taskId }: FileOptions = {},
): Promise<void> {
  if (hasRightFor(caller, 'view')) return;
  const file = taskId === undefined ? await attachments.get(id) : undefined;
  if (!file || (file.taskId !== null && file.path.length > 0)) requireRight(caller, ...rightsFor('view'));
}

/** The file in the body of an upload. */
export function contentOf({ req }: RequestContext): Pick<Upload, 'type' | 'size' | 'body'> {
  const { 'content-type': type, 'content-length': length, 'content-encoding': encoding } = req.header();
  if (/^multipart\/form-data/i.test(type ?? '') || (encoding ?? 'identity') !== 'identity')
    throw new BatonflowError(
      'invalid_argument',
      "The body must be the file's own bytes, not form data or compressed.",
    );
  return { type, size: length === undefined ? undefined : Number(length), body: chunksOf(req.raw) };
}

/** Never cancels the body, as that would close the connection before the sender has received a refusal. */
async function* chunksOf({ body }: Request): AsyncGenerator<Uint8Array> {
  if (body) yield* body.values({ preventCancel: true });
}

/** Has the name twice: in plain ASCII for old clients, and in full as RFC 8187 encodes it. */
function contentDisposition(name: string): string {
  const plain = name.replace(/[^\w .()+-]/gu, '_');
  const encoded = encodeURIComponent(name).replace(
    /['()*]/g,
    (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`,
  );
  return `attachment; filename="${plain}"; filename*=UTF-8''${encoded}`;
}
