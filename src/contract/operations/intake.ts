import { z } from 'zod';
import { localeFields } from '../../forms/present/viewer.ts';
import { lookupQueryFields } from '../../lookups/lookup.ts';
import { lookupFieldSchema } from '../../tasks/lookups.ts';
import { pageQuery } from '../inputs.ts';
import { engineFields, operation } from '../operation.ts';
import { instant, namedObject, pageOf, text, texts } from '../schemas.ts';
import { attachment, bytes, uploadQuery } from './attachments.ts';
import { lookupPage } from './lookups.ts';
import { form } from './tasks.ts';

const rights = ['runs:start'] as const;
const runId = text.describe("The caller's own request, which they are amending.").optional();
const saved = z.object({ revision: z.int(), savedAt: instant });

const requestForm = namedObject('RequestForm', {
  workflow: text,
  version: z.int(),
  title: text,
  form: form.nullable(),
  hasInputForm: z.boolean().describe('Drafts, files and look-ups need one.'),
  hasPreview: z.boolean(),
  sent: z.object({ data: z.unknown(), labels: z.record(text, text) }).nullable(),
  draft: saved.extend({ data: z.unknown() }).nullable(),
  files: z.array(attachment),
});

const expectedStage = z.object({
  name: text,
  parallel: z.boolean(),
  quorum: z.int(),
  roles: texts,
  people: z.array(z.object({ userId: text, name: text.nullable() })),
  needsAttention: z.boolean(),
});

const preview = namedObject('RequestPreview', {
  stages: z.array(expectedStage).nullable().describe('Null if they cannot be told from this input.'),
  provisional: z.boolean().describe('The input is not valid yet.'),
});

const draftSummary = namedObject('RequestDraftSummary', {
  workflow: text,
  workflowTitle: text,
  runId: z.guid().nullable(),
  runTitle: text.nullable(),
  ...saved.shape,
});

export const intakeOperations = {
  getRequestForm: operation(
    'GET /intake/{workflow}',
    "Read a request's form, with the caller's draft and files",
    {
      rights,
      query: z.strictObject({ runId, ...localeFields }),
      output: requestForm,
    },
  ),
  uploadRequestFile: operation(
    'PUT /intake/{workflow}/attachments',
    "Upload a file for a field of a request's form",
    {
      description: "The body is the file's own bytes, and `content-type` its type.",
      rights,
      query: uploadQuery.extend({ runId }),
      body: bytes,
      status: 201,
      output: attachment,
    },
  ),
  lookUpRequestChoices: operation(
    'POST /intake/{workflow}/lookup',
    "Search the choices for a field of a request's form",
    {
      description: 'It changes nothing.',
      rights,
      body: engineFields({ field: lookupFieldSchema, runId, ...lookupQueryFields }),
      output: lookupPage,
    },
  ),
  previewRequest: operation('POST /intake/{workflow}/preview', 'See who would be asked about a request', {
    description: 'It changes nothing, and the input may be incomplete.',
    rights,
    body: z.strictObject({ input: z.unknown().optional(), runId }),
    output: preview,
  }),
  saveRequestDraft: operation('POST /intake/{workflow}/draft', "Save the caller's draft of a request", {
    rights,
    body: z.strictObject({
      data: z.unknown(),
      runId,
      revision: z.int().describe('The one that was read, or 0 if there was no draft.').optional(),
    }),
    output: saved,
  }),
  discardRequestDraft: operation(
    'POST /intake/{workflow}/draft/discard',
    "Discard the caller's draft of a request",
    {
      rights,
      body: z.strictObject({ runId }),
    },
  ),
  listRequestDrafts: operation('GET /request-drafts', "List the caller's drafts of requests", {
    rights,
    query: pageQuery,
    output: pageOf(draftSummary),
  }),
};
