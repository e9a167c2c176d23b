import { readText } from '../request.ts';
import { defineHandlers } from './define-handlers.ts';
import { previewForm } from './form-preview.ts';

export const definitionHandlers = defineHandlers({
  listDocuments: ({ documents }, { query }) => documents.list(query),
  publishDocument: async ({ documents }, { query, context }) =>
    documents.publish(await readText(context), { revision: readRevision(query.revision) }),
  checkDocument: async ({ documents }, { context }) => documents.check(await readText(context)),
  getDocument: ({ documents }, { id, query }) => documents.get(id, undefined, query),
  getDocumentVersion: ({ documents }, { id, version, query }) => documents.get(id, Number(version), query),
  retireDocument: ({ documents }, { id, body }) => documents.retire(id, body.version),

  listForms: ({ forms }, { query }) => forms.list(query),
  publishForm: async ({ forms }, { query, context }) =>
    forms.publish(await readText(context), { ...query, revision: readRevision(query.revision) }),
  checkForm: async ({ forms }, { context }) => forms.check(await readText(context)),
  previewForm: ({ forms }, { body, caller }) => previewForm(forms, caller.tenant, body),
  getForm: ({ forms }, { name, query }) => forms.get(name, query),
  listFormVersions: ({ forms }, { name, query }) => forms.versions(name, query),
  activateForm: ({ forms }, { name, body }) =>
    forms.activate(name, body.version, { revision: body.revision }),
  archiveForm: ({ forms }, { name }) => forms.archive(name),

  listTaskDefinitions: ({ taskDefinitions }, { query }) => taskDefinitions.list(query),
  putTaskDefinition: ({ taskDefinitions }, { body }) => taskDefinitions.put(body),
  getTaskDefinition: ({ taskDefinitions }, { taskType, query }) => taskDefinitions.get(taskType, query),
  removeTaskDefinition: ({ taskDefinitions }, { taskType }) => taskDefinitions.remove(taskType),

  getCalendar: ({ calendar }) => calendar.get(),
  setCalendar: ({ calendar }, { body }) => calendar.set(body),
  readHolidays: ({ calendar }, { body: { text, ...choices } }) => calendar.readHolidays(text, choices),
  importHolidays: ({ calendar }, { body: { text, ...options } }) => calendar.importHolidays(text, options),
  resetCalendar: ({ calendar }) => calendar.reset(),
  resolveDeadline: async ({ calendar }, { query: { deadline, from } }) => ({
    at: await calendar.resolve(deadline, { from }),
  }),
});

/** A query cannot hold null. */
function readRevision(given: string | undefined): string | null | undefined {
  return given === 'none' ? null : given;
}
