import type { z } from 'zod';
import { type DataPath, type Problem, shorten } from './problems.ts';

/** The message for a field that the schema does not have. */
type WhyUnknown = (path: DataPath) => string;

const typeNames: Record<string, string> = {
  array: 'a list',
  int: 'a whole number',
  number: 'a number',
  object: 'an object',
  record: 'an object',
  string: 'text',
};

/** Checks what a person wrote against a schema, in words that do not assume they know the schema. */
export function shapeProblems(schema: z.ZodType, data: unknown, whyUnknown: WhyUnknown): Problem[] {
  const parsed = schema.safeParse(data, { reportInput: true, error: reword });
  return parsed.error?.issues.flatMap((issue) => toProblems(issue, [], whyUnknown)) ?? [];
}

function reword(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_type') return `must be ${typeNames[issue.expected] ?? issue.expected}`;
  if (issue.code === 'invalid_value') return `must be one of ${issue.values.join(', ')}`;
  if (issue.code === 'too_small' && issue.origin !== 'number' && issue.minimum === 1)
    return 'must not be empty';
  if (issue.code === 'too_big' && issue.origin === 'string')
    return `must have at most ${issue.maximum} characters`;
  if (issue.code !== 'invalid_union') return undefined;
  return Array.isArray(issue.options)
    ? `must be one of ${issue.options.join(', ')}`
    : 'must be a schema, or true';
}

function toProblems(issue: z.core.$ZodIssue, base: DataPath, whyUnknown: WhyUnknown): Problem[] {
  const path = [...base, ...(issue.path as DataPath)];
  if (issue.code === 'unrecognized_keys')
    return issue.keys.map((key) => ({ path: [...path, key], message: whyUnknown([...path, key]) }));
  if (issue.code === 'invalid_key')
    return issue.issues.flatMap((inner) => toProblems(inner, path, whyUnknown));
  if (issue.input === undefined) return [{ path, message: 'is required' }];
  // When the value is clearly meant as one alternative, that one's problems say more.
  const meant = issue.code === 'invalid_union' && issue.errors.find((issues) => issues.every(isInside));
  if (meant) return meant.flatMap((inner) => toProblems(inner, path, whyUnknown));
  return [{ path, message: shorten(issue.message) }];
}

function isInside(issue: z.core.$ZodIssue): boolean {
  return issue.path.length > 0 || issue.code === 'unrecognized_keys';
}
