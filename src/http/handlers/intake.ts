import { contentOf } from './attachments.ts';
import { defineHandlers } from './define-handlers.ts';

const checked = { checkStartableBy: true };

export const intakeHandlers = defineHandlers({
  getRequestForm: ({ intake }, { workflow, query }) => intake.get(workflow, { ...query, ...checked }),
  uploadRequestFile: ({ intake }, { workflow, query: { runId, ...file }, context }) =>
    intake.upload(workflow, { ...file, ...contentOf(context) }, { runId, ...checked }),
  lookUpRequestChoices: ({ intake }, { workflow, body: { field, ...query } }) =>
    intake.lookup(workflow, field, { ...query, ...checked }),
  previewRequest: ({ intake }, { workflow, body: { input, runId } }) =>
    intake.preview(workflow, input, { runId, ...checked }),
  saveRequestDraft: ({ intake }, { workflow, body: { data, ...options } }) =>
    intake.saveDraft(workflow, data, { ...options, ...checked }),
  discardRequestDraft: ({ intake }, { workflow, body }) => intake.discardDraft(workflow, body),
  listRequestDrafts: ({ intake }, { query }) => intake.drafts(query),
});
