import { defineHandlers } from './define-handlers.ts';

export const restartHandlers = defineHandlers({
  previewRestart: ({ runs }, { runId, query }) => runs.previewRestart(runId, query),
  restartRun: ({ runs }, { runId, body }) => runs.restart(runId, body),
  previewRestarts: ({ runs }, { body: { filter, ...options } }) => runs.previewRestartAll(filter, options),
  restartRuns: ({ runs }, { body: { filter, ...options } }) => runs.restartAll(filter, options),
});
