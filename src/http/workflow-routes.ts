import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { Hono } from 'hono';
import type { Engine } from '../engine/engine.ts';
import { type Authenticated, reply, sessionWith } from './exchange.ts';

export function workflowRoutes(workflows: Engine['workflows']): Hono<Authenticated> {
  const items = workflows.map(({ id, version, title = id, input }) => ({
    id,
    version,
    title,
    inputSchema: toJsonSchema(input),
  }));
  return new Hono<Authenticated>().get('/', (exchange) => {
    sessionWith(exchange, 'runs:start', 'runs:operate');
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
