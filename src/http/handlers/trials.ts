import { defineHandlers } from './define-handlers.ts';

export const trialHandlers = defineHandlers({
  tryDocument: ({ documents }, { body: { document, ...options } }) => documents.try(document, options),
});
