import { defineHandlers } from './define-handlers.ts';

export const requestHandlers = defineHandlers({
  listRequests: ({ requests }, { query }) => requests.list(query),
  getRequest: ({ requests }, { runId, query }) => requests.get(runId, query),
  markRequestViewed: ({ requests }, { runId }) => requests.markViewed(runId),
});
