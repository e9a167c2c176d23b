import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { Hono } from 'hono';
import type { Engine } from '../engine/engine.ts';
import { type Authenticated, reply, sessionWith } from './exchange.ts';

/** What the caller's tenant can start. */
export function workflowRoutes(inCode: Engine['workflows']): Hono<Authenticated> {
  return new Hono<Authenticated>().get('/', async (exchange) => {
    const documents = await sessionWith(exchange, 'runs:start', 'runs:operate').documents.startable();
    // A later one takes the place of an earlier one, as it does for a start.
    const ranked = [...documents, ...inCode, ...documents.filter(({ scope }) => scope !== 'system')];
    const chosen = new Map(ranked.map((workflow) => [workflow.id, workflow]));
    const items = Array.from(chosen.values(), ({ id, version, title = id, input }) => ({
      id,
      version,
      title,
      inputSchema: toJsonSchema(input),
    }));
    return reply(exchange, { items, nextCursor: null });
  });
}

/** Null when there is no schema, or JSON Schema cannot express it. */
function toJsonSchema(schema: StandardSchemaV1 | undefined): object | null {
  try {
    return (
      (schema as StandardJSONSchemaV1 | undefined)?.['~standard'].jsonSchema?.input({ target: 'draft-07' }) ??
      null
    );
  } catch {
    return null;
  }
}
