import { z } from 'zod';
import { idSchema, textSchema } from '../../core/validation.ts';
import { replyFields, sendBackFields } from '../../tasks/collaboration/send-back.ts';
import { rightsFor } from '../../tasks/rules/access.ts';
import { commentFields } from '../../tasks/schemas.ts';
import { emptyBody, longPageQuery } from '../inputs.ts';
import { engineFields, operation } from '../operation.ts';
import { duplicate, instant, jsonObject, namedObject, pageOf, text, texts } from '../schemas.ts';

const comment = namedObject('TaskComment', {
  historyId: z.int(),
  userId: text,
  text,
  mentions: texts,
  at: instant,
});

const postedComment = namedObject('PostedComment', {
  ...comment.shape,
  duplicate,
  unreached: z.array(z.object({ userId: text, reason: z.enum(['unknown', 'no_access']) })),
});

const place = z
  .array(z.union([text, z.object({ row: text })]))
  .describe('A path that names a row by its `$rowId`.');

const replaced = z
  .array(z.object({ id: text, place, value: z.unknown(), by: text, at: instant }))
  .describe('What you wrote, and a colleague has replaced or removed.');

const draftField = z.object({
  path: texts,
  userId: text,
  at: instant,
  cleared: z.boolean(),
  items: z.array(z.unknown()).optional().describe('Of a list: its items, with a `$rowId` in each row.'),
  authors: z.array(z.object({ place, userId: text })),
});

const draft = namedObject('Draft', {
  version: z.int(),
  shared: z.boolean(),
  data: jsonObject,
  fields: z.array(draftField),
  replaced,
  contributors: texts.describe('Who has filled in fields that you cannot see.'),
  present: texts,
});

export const collaborationOperations = {
  listComments: operation('GET /tasks/{taskId}/comments', "List a task's comments", {
    rights: rightsFor('view'),
    query: longPageQuery,
    output: pageOf(comment),
  }),
  comment: operation('POST /tasks/{taskId}/comments', 'Comment on a task', {
    description: 'A repeat answers 200.',
    rights: rightsFor('comment'),
    body: engineFields({ text: textSchema.min(1), ...commentFields, mentions: z.array(idSchema).optional() }),
    keyField: 'idempotencyKey',
    status: 201,
    output: postedComment,
  }),
  sendBack: operation('POST /tasks/{taskId}/send-back', 'Ask the requester for more', {
    rights: rightsFor('sendBack'),
    body: engineFields(sendBackFields),
    keyField: 'idempotencyKey',
  }),
  reply: operation('POST /tasks/{taskId}/reply', 'Reply to a send-back, as the requester', {
    rights: rightsFor('reply'),
    body: engineFields(replyFields),
    keyField: 'idempotencyKey',
  }),
  markViewed: operation('POST /tasks/{taskId}/viewed', 'Record that the caller has seen a task', {
    rights: rightsFor('view'),
    body: emptyBody,
  }),
  getDraft: operation('GET /tasks/{taskId}/draft', "Read a task's draft", {
    rights: rightsFor('complete'),
    output: draft,
  }),
  saveDraft: operation('POST /tasks/{taskId}/draft', "Save changes to a task's draft", {
    rights: rightsFor('complete'),
    body: engineFields({
      changes: jsonObject.optional(),
      base: jsonObject.optional().describe("The lists in `changes` as they were before the person's edits."),
      dismiss: texts.optional().describe('Ids of entries in `replaced`.'),
    }),
    output: namedObject('SavedDraft', { ...draft.shape, ignored: texts }),
  }),
  getUnsent: operation('GET /tasks/{taskId}/unsent', 'Read what you wrote in a draft, and no answer took', {
    rights: rightsFor('complete'),
    output: namedObject('Unsent', { data: jsonObject, replaced }),
  }),
};
