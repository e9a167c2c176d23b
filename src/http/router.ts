import { Hono } from 'hono';
import { z } from 'zod';
import { operations } from '../contract/contract.ts';
import { type Operation, schemaOf, splitRoute, statusOf } from '../contract/operation.ts';
import { check } from '../core/validation.ts';
import { stringify } from '../database/codec.ts';
import type { Session } from '../engine/engine.ts';
import { replyWithJson } from './compression.ts';
import { type Handlers, requireRight } from './handlers/define-handlers.ts';
import {
  type Authenticated,
  type RequestContext,
  readBody,
  readQuery,
  withIdempotencyKey,
} from './request.ts';

/** A route for each operation of the contract. It checks the rights, reads the input, and calls the handler. */
export function apiRoutes(handlers: Handlers): Hono<Authenticated> {
  const routes = new Hono<Authenticated>();
  // The first match wins, so `/tasks/counts` must come before `/tasks/{taskId}`.
  const parameterCount = ({ route }: Operation): number => route.split('{').length;
  const inOrder = operations.toSorted(([, a], [, b]) => parameterCount(a) - parameterCount(b));
  for (const [id, operation] of inOrder) {
    const [method, path] = splitRoute(operation);
    const handler = handlers[id] as (session: Session, request: object) => unknown;
    routes.on(method, path.replace(/{(\w+)}/g, ':$1'), async (context) => {
      const { caller, session } = context.var;
      if (operation.queryBeforeRights) queryOf(context, operation);
      requireRight(caller, ...operation.rights);
      const query = queryOf(context, operation);
      const body = await bodyOf(context, operation);
      const result = await handler(session, { ...context.req.param(), query, body, caller, context });
      return respond(context, operation, result);
    });
  }
  return routes;
}

function queryOf(context: RequestContext, { query }: Operation): unknown {
  if (!query) return undefined;
  const parameters = readQuery(context, schemaOf(query));
  return query instanceof z.ZodType ? check(query, parameters, 'invalid_argument', 'The query') : parameters;
}

const anyJson = z.unknown();

async function bodyOf(context: RequestContext, { body, keyField }: Operation): Promise<unknown> {
  if (!body || 'media' in body) return undefined;
  const value = await readBody(context, body instanceof z.ZodType ? body : (body.fieldNames ?? anyJson));
  return keyField ? withIdempotencyKey(context, value as Record<string, unknown>, keyField) : value;
}

function respond(context: RequestContext, operation: Operation, result: unknown): Response {
  const { output } = operation;
  const status = statusOf(operation);
  if (!output || status === 204) return context.body(null, status);
  if ('media' in output) return result as Response;
  const isRepeat = status === 201 && (result as { duplicate?: boolean }).duplicate;
  return replyWithJson(context, stringify(result), isRepeat ? 200 : status);
}
