import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import type { Right } from '../../core/identity.ts';
import { idSchema } from '../../core/validation.ts';
import { problem } from './answers/common.ts';
import { type JsonSchema, JsonSchemas } from './json-schemas.ts';
import type { Media, Operation } from './operation.ts';
import { groups } from './operations/groups.ts';

export type Content = Record<string, { schema?: JsonSchema }>;
type Answer = { description: string; content?: Content };

export interface Parameter {
  name: string;
  in: 'path' | 'query' | 'header';
  required: boolean;
  description?: string;
  schema: JsonSchema;
}

export interface DescribedOperation {
  operationId: string;
  tags: string[];
  summary: string;
  description?: string;
  'x-rights': readonly Right[];
  parameters: Parameter[];
  requestBody?: { required: true; content: Content };
  responses: Record<string, Answer>;
}

export interface OpenApiDocument {
  openapi: '3.1.0';
  info: { title: string; version: string; description: string };
  servers: { url: string }[];
  tags: { name: string }[];
  security: Record<string, never[]>[];
  paths: Record<string, Record<string, DescribedOperation>>;
  components: { schemas: Record<string, JsonSchema>; securitySchemes: typeof securitySchemes };
}

const securitySchemes = {
  bearerToken: {
    type: 'http',
    scheme: 'bearer',
    bearerFormat: 'JWT',
    description: 'A token of your identity provider, in `Authorization: Bearer`.',
  },
  apiKey: { type: 'http', scheme: 'bearer', description: "A service's API key, in `Authorization: Bearer`." },
  cookie: {
    type: 'apiKey',
    in: 'cookie',
    name: 'session',
    description: "A browser's session. The cookie's real name depends on how the host signs people in.",
  },
};

const conventions = [
  "Every request acts within its caller's tenant, and needs one of the rights that its operation lists.",
  'A refusal is `application/problem+json`. Match on its `code`; `issues` names the fields at fault.',
  'A list gives `items` and `nextCursor`. Pass that as `cursor` until it is null. Repeat a query parameter to give several values.',
  'Starts, signals, answers and comments take the header `Idempotency-Key`, so that a request whose answer was lost can be sent again.',
  'Every POST needs a `content-type`, even with an empty body. Times are ISO 8601 text in UTC.',
];

export function buildDocument(basePath: string): OpenApiDocument {
  const schemas = new JsonSchemas();
  const paths: OpenApiDocument['paths'] = {};
  for (const [tag, operations] of Object.entries(groups)) {
    for (const [route, operation] of Object.entries(operations)) {
      const [method, rest] = route.split(' ') as [string, string];
      const path = `/v1${rest}`;
      paths[path] = { ...paths[path], [method.toLowerCase()]: describe(schemas, tag, path, operation) };
    }
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Batonflow API', version: '1', description: conventions.join('\n\n') },
    servers: [{ url: basePath.replace(/\/$/, '') || '/' }],
    tags: Object.keys(groups).map((name) => ({ name })),
    security: Object.keys(securitySchemes).map((name) => ({ [name]: [] })),
    paths,
    components: { schemas: schemas.components, securitySchemes },
  };
}

function describe(schemas: JsonSchemas, tag: string, path: string, operation: Operation): DescribedOperation {
  const { id, summary, description, rights, body, answers } = operation;
  const needs = rights.length > 0 && `Needs ${rights.map((right) => `\`${right}\``).join(' or ')}.`;
  const responses = Object.entries(answers).map(([status, answer]) => [
    status,
    { description: STATUS_CODES[status], content: answer ? contentOf(schemas, answer) : undefined },
  ]);
  const refusal = { 'application/problem+json': { schema: schemas.of(problem) } };
  return {
    operationId: id,
    tags: [tag],
    summary,
    description: [needs, description].filter(Boolean).join(' ') || undefined,
    'x-rights': rights,
    parameters: parametersOf(schemas, path, operation),
    requestBody: body && { required: true, content: contentOf(schemas, body) },
    responses: {
      ...Object.fromEntries(responses),
      '4XX': { description: 'The request was refused.', content: refusal },
      '5XX': { description: 'The request failed. A write may or may not have happened.', content: refusal },
    },
  };
}

function contentOf(schemas: JsonSchemas, body: z.ZodType | Media): Content {
  const media = 'media' in body ? body.media : { 'application/json': body };
  return Object.fromEntries(
    Object.entries(media).map(([type, schema]) => [type, schema ? { schema: schemas.of(schema) } : {}]),
  );
}

function parametersOf(schemas: JsonSchemas, path: string, { query, keyField }: Operation): Parameter[] {
  const parameters = (path.match(/(?<={)\w+/g) ?? []).map(
    (name): Parameter => ({
      name,
      in: 'path',
      required: true,
      schema: { type: name === 'version' ? 'integer' : 'string' },
    }),
  );
  const { properties = {}, required = [] } = schemas.of(query ?? z.object({}));
  for (const [name, field] of Object.entries(properties as Record<string, JsonSchema>)) {
    // A query has no null, and reads a number as text unless it can be nothing else.
    const { description, ...schema } = field;
    const single =
      schema.anyOf?.[0] ?? (Array.isArray(schema.type) ? { ...schema, type: 'string' as const } : schema);
    parameters.push({ name, in: 'query', required: required.includes(name), description, schema: single });
  }
  if (keyField) {
    const description = `Quoted or bare. It stands in for \`${keyField}\`, and is refused if that differs.`;
    parameters.push({
      name: 'Idempotency-Key',
      in: 'header',
      required: false,
      description,
      schema: schemas.of(idSchema),
    });
  }
  return parameters;
}
