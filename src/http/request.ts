import type { Context, MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { z } from 'zod';
import { BatonflowError, fieldError } from '../core/errors.ts';
import type { Caller } from '../core/identity.ts';
import { parseJson } from '../core/json.ts';
import { limits } from '../core/limits.ts';
import { check } from '../core/validation.ts';
import type { Session } from '../engine/engine.ts';

// Reading a request: its body, its query and its idempotency key.

/** What authentication adds to a request. */
export interface Authenticated {
  Variables: { caller: Caller; session: Session };
}

export type RequestContext = Context<Authenticated>;

// Leaves room for a payload at its limit that is written with spaces or escapes.
export const maxBodyBytes: number = 4 * limits.maxPayloadBytes;

export function limitBodyTo(maxBytes: number): MiddlewareHandler {
  return bodyLimit({
    maxSize: maxBytes,
    onError() {
      throw new BatonflowError('payload_too_large', `The body is larger than ${maxBytes} bytes.`);
    },
  });
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Refuses other encodings, whose accented letters would be stored as replacement characters. */
export async function readText(context: Context): Promise<string> {
  const bytes = await context.req.arrayBuffer();
  try {
    return utf8.decode(bytes);
  } catch {
    throw new BatonflowError('invalid_argument', 'The body is not UTF-8 text. Save or send it as UTF-8.');
  }
}

/** Parses and validates a JSON body. An empty body counts as `{}`. */
export async function readBody<Body>(context: Context, schema: z.ZodType<Body>): Promise<Body> {
  const text = await readText(context);
  let body: ReturnType<typeof parseJson>;
  try {
    body = parseJson(text.trim() === '' ? '{}' : text);
  } catch (error) {
    throw new BatonflowError('invalid_argument', `The body is not JSON: ${(error as Error).message}.`);
  }
  if (body.issue) throw fieldError('invalid_argument', 'The body is not valid', [body.issue]);
  return check(schema, body.value, 'invalid_argument', 'The body');
}

/** Converts the parameters that the schema declares as numbers or booleans. It validates nothing. */
export function readQuery(context: Context, { shape }: z.ZodObject): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(context.req.queries()).map(([name, values]) => [
      name,
      values.length > 1 ? values : fromText(values[0] ?? '', shape[name]),
    ]),
  );
}

function fromText(text: string, field: unknown): unknown {
  if (field instanceof z.ZodOptional || field instanceof z.ZodDefault) return fromText(text, field.unwrap());
  if (field instanceof z.ZodNumber) return Number(text);
  return field instanceof z.ZodBoolean && /^(true|false)$/.test(text) ? text === 'true' : text;
}

/** Copies the `Idempotency-Key` header, if there is one, into the body's `keyField`. The engine validates the key. */
export function withIdempotencyKey(
  context: Context,
  body: Record<string, unknown>,
  keyField: string,
): object {
  const header = context.req.header('idempotency-key');
  if (header === undefined) return body;
  const [name = '', itemField] = keyField.split('[].');
  if (!itemField) return { ...body, [name]: agreedKey(header, body[name], name) };
  const items = body[name];
  // The engine refuses what is not a list.
  if (!Array.isArray(items)) return body;
  const keyed = items.map((item, index) => ({
    ...item,
    [itemField]: agreedKey(header, item?.[itemField], `${name}[${index}].${itemField}`),
  }));
  return { ...body, [name]: keyed };
}

function agreedKey(header: string, inBody: unknown, path: string): string {
  const key = unquote(header);
  if (key === '') throw new BatonflowError('invalid_argument', 'The header Idempotency-Key is empty.');
  if (inBody === undefined || inBody === key) return key;
  throw new BatonflowError(
    'invalid_argument',
    `The header Idempotency-Key and the body's ${path} differ. Send one of them, or the same key in both.`,
    { issues: [{ path, message: 'differs from the header Idempotency-Key' }] },
  );
}

/** The header's specification writes the key as an RFC 8941 string, but most clients send it bare. */
function unquote(header: string): string {
  if (!header.startsWith('"')) return header;
  const quoted = /^"((?:[^"\\]|\\["\\])*)"$/.exec(header)?.[1];
  if (quoted !== undefined) return quoted.replace(/\\(.)/g, '$1');
  throw new BatonflowError('invalid_argument', 'The header Idempotency-Key must be one key, quoted or bare.');
}
