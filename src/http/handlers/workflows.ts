import { z } from 'zod';
import { jsonSchemaOf } from '../../core/json-schema.ts';
import { readCursor, readPageOptions, toPage } from '../../core/paging.ts';
import type { KnownWorkflow, WorkflowVersion } from '../../documents/workflow-list.ts';
import type { Engine } from '../../engine/engine.ts';
import { mayStart } from '../../workflow/access.ts';
import { defineHandlers, type Handlers } from './define-handlers.ts';

/** The lists that combine stored workflows with those in this process's code. */
export function workflowHandlers(
  inCode: Engine['workflows'],
): Pick<Handlers, 'listStartable' | 'listWorkflows' | 'listWorkflowVersions'> {
  const localById = new Map(inCode.map((workflow) => [workflow.id, workflow]));
  const describe = (stored: WorkflowVersion): KnownWorkflow => {
    const local = stored.source === 'code' ? localById.get(stored.id) : undefined;
    const isLocal = local?.version === stored.version;
    const inputSchema = isLocal ? jsonSchemaOf(local.input, 'input') : null;
    return { ...stored, title: local?.title ?? stored.title, isLocal, inputSchema };
  };
  // After a rollback, the newest version that was ever stored is not the one that a start uses.
  const withStartedVersion = (stored: WorkflowVersion): WorkflowVersion =>
    stored.source === 'code'
      ? { ...stored, version: localById.get(stored.id)?.version ?? stored.version }
      : stored;

  return defineHandlers({
    async listStartable({ documents }, { caller, query }) {
      const published = await documents.startable();
      const { limit, cursor } = readPageOptions(query);
      const after = readCursor(cursor, z.string()) ?? '';
      // As for a start, code overrides the system's document, and the tenant's document overrides both.
      const ranked = [...published, ...inCode, ...published.filter(({ scope }) => scope !== 'system')];
      const byId = new Map(ranked.map((workflow) => [workflow.id, workflow]));
      const startable = [...byId.values()]
        .filter((workflow) => workflow.id > after && mayStart(caller, workflow))
        .sort((a, b) => (a.id < b.id ? -1 : 1));
      const page = toPage(startable, limit, ({ id }) => id);
      const items = page.items.map(({ id, version, title = id, input }) => ({
        id,
        version,
        title,
        inputSchema: jsonSchemaOf(input, 'input'),
      }));
      return { ...page, items };
    },
    async listWorkflows({ documents }, { query }) {
      const page = await documents.workflows(query);
      return { ...page, items: page.items.map(withStartedVersion).map(describe) };
    },
    async listWorkflowVersions({ documents }, { id, query }) {
      const page = await documents.versions(id, query);
      return { ...page, items: page.items.map(describe) };
    },
  });
}
