import { z } from 'zod';
import type { Caller, Right } from '../../core/identity.ts';
import { check } from '../../core/validation.ts';
import { type DefinitionKind, definitionKinds } from '../../documents/definition-drafts.ts';
import type { JsonObject } from '../../forms/json.ts';
import { defineHandlers, requireRight } from './define-handlers.ts';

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

  listDefinitionDrafts: async ({ definitionDrafts }, { caller }) => ({
    items: (await definitionDrafts.list()).filter(({ kind }) => caller.rights.includes(rightFor(kind))),
  }),
  getDefinitionDraft: ({ definitionDrafts }, { caller, kind, name }) =>
    definitionDrafts.get(allowed(caller, kind), name),
  saveDefinitionDraft: ({ definitionDrafts }, { caller, kind, name, body }) =>
    definitionDrafts.save(allowed(caller, kind), name, body),
  discardDefinitionDraft: ({ definitionDrafts }, { caller, kind, name, body }) =>
    definitionDrafts.discard(allowed(caller, kind), name, body),
});

function rightFor(kind: DefinitionKind): Right {
  return kind === 'form' ? 'tasks:configure' : 'documents:publish';
}

function allowed(caller: Caller, given: string): DefinitionKind {
  const kind = check(z.enum(definitionKinds), given, 'invalid_argument', "The draft's kind");
  requireRight(caller, rightFor(kind));
  return kind;
}
