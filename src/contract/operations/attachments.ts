import { z } from 'zod';
import { rightsFor } from '../../tasks/rules/access.ts';
import { ignoredBody } from '../inputs.ts';
import { engineInput, type Media, operation } from '../operation.ts';
import { fieldPath, instant, namedObject, text, texts } from '../schemas.ts';

export const attachment = namedObject('Attachment', {
  attachmentId: text,
  reference: text.describe("The value for the form's field."),
  name: text,
  type: text,
  size: z.int(),
  digest: text.nullable().describe('SHA-256 of the content, in hex.'),
  taskId: z.guid().nullable().describe("Null for a request's file."),
  path: fieldPath,
  uploadedBy: text,
  uploadedAt: instant,
  kept: z.boolean(),
  removedAt: instant.nullable().describe('When retention removed its content.'),
});

export const bytes: Media = { media: { '*/*': null } };
const viaTask = text.describe(
  'For a file that a request or an earlier answer passed on: the task whose context names it.',
);
const fileQuery = engineInput(z.object({ taskId: viaTask.optional() }));
const rights = rightsFor('view');
/** Requesters and operators reach the files of requests. */
const fileRights = [...rights, 'runs:start', 'runs:operate'] as const;

export const uploadQuery = z.strictObject({
  field: z
    .union([texts, text], 'is required')
    .describe('As in `lines[2].receipt`, or once for each key of that path.'),
  name: text,
});

export const attachmentOperations = {
  // An upload is a PUT, which another site cannot send without the server's consent.
  uploadAttachment: operation(
    'PUT /tasks/{taskId}/attachments',
    "Upload a file for a field of a task's form",
    {
      description:
        "The body is the file's own bytes, and `content-type` its type. A file for the requester's reply has no `field`.",
      rights: [...rights, ...rightsFor('reply')],
      query: uploadQuery.partial({ field: true }),
      body: bytes,
      status: 201,
      output: attachment,
    },
  ),
  listAttachments: operation('GET /tasks/{taskId}/attachments', "List a task's files", {
    rights,
    output: z.object({ items: z.array(attachment) }),
  }),
  getAttachment: operation('GET /attachments/{id}', "Read a file's details", {
    rights: fileRights,
    query: fileQuery,
    output: attachment,
  }),
  downloadAttachment: operation('GET /attachments/{id}/content', 'Download a file', {
    rights: fileRights,
    query: fileQuery,
    output: bytes,
  }),
  removeAttachment: operation('POST /attachments/{id}/remove', 'Remove a file', {
    rights: fileRights,
    body: ignoredBody,
  }),
};
