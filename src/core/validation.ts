import type { StandardSchemaV1 } from '@standard-schema/spec';
import { z } from 'zod';
import { type ErrorCode, fieldError, formatPath } from './errors.ts';
import { limits } from './limits.ts';

/** PostgreSQL refuses NUL in text, and the driver would replace half a surrogate pair. */
function storable(text: z.ZodString): z.ZodString {
  return text.refine(
    (value) => !value.includes('\0') && value.isWellFormed(),
    'must not hold a NUL character or half a surrogate pair',
  );
}

/** An id or key from the host: a tenant, a user, a role, an idempotency key. */
export const idSchema: z.ZodString = storable(z.string().min(1, 'must not be empty').max(limits.maxIdLength));

export const textSchema: z.ZodString = storable(z.string().max(limits.maxTextLength));

/** A name from a definition. Names go into target ids and headers, so they are plain. */
export const nameSchema: z.ZodString = z
  .string()
  .max(limits.maxIdLength)
  .regex(/^[\w][\w.-]*$/, 'must be made of letters, digits, "_", "-" and "."');

export function functionSchema<Fn>(): z.ZodType<Fn> {
  return z.custom<Fn>((value) => typeof value === 'function', 'must be a function');
}

export function isStandardSchema(value: unknown): value is StandardSchemaV1 {
  return typeof (value as StandardSchemaV1 | undefined)?.['~standard']?.validate === 'function';
}

export const standardSchema: z.ZodType<StandardSchemaV1> = z.custom<StandardSchemaV1>(
  isStandardSchema,
  'must be a Standard Schema, such as one from zod or valibot',
);

/** Checks one of Batonflow's own arguments or options. */
export function check<Output>(
  schema: z.ZodType<Output>,
  value: unknown,
  code: ErrorCode,
  subject: string,
): Output {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  throw schemaError(code, subject, parsed.error.issues);
}

export function schemaError(
  code: ErrorCode,
  subject: string,
  issues: readonly StandardSchemaV1.Issue[],
): Error {
  const fields = issues.map(({ path = [], message }) => ({
    path: formatPath(path.map((segment) => (typeof segment === 'object' ? segment.key : segment))),
    // Zod's words for a missing field that may hold anything.
    message: message.endsWith('expected nonoptional, received undefined') ? 'is required' : message,
  }));
  return fieldError(code, `${subject} is not valid`, fields);
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]';
}

export function isName(text: unknown): text is string {
  return nameSchema.safeParse(text).success;
}

export function isUuid(text: unknown): text is string {
  return typeof text === 'string' && /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text);
}
