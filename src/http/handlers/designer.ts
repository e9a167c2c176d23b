import type { JsonObject } from '../../forms/json.ts';
import { defineHandlers } from './define-handlers.ts';

export const designerHandlers = defineHandlers({
  async getCatalog({ documents }, { caller }) {
    const { operations, policies, ...forForms } = await documents.catalog();
    const mayPublish = caller.rights.includes('documents:publish');
    return {
      ...forForms,
      operations: mayPublish ? operations : [],
      policies: (mayPublish ? policies : []).map((policy) => ({
        ...policy,
        stages: policy.stages.map((stage): JsonObject => ({ ...stage })),
      })),
    };
  },
  searchLookup: ({ documents }, { name, body }) => documents.lookup(name, body),
});
