import type { z } from 'zod';
import { type DataPath, maxIssues, type Problem, shorten } from './problems.ts';
import { wantedType } from './wanted-type.ts';

/** The message for a field that the schema does not have. `known` are those that it has there. */
type WhyUnknown = (path: DataPath, known: readonly string[]) => string;

/** The fields that a schema has, by the list of unknown ones in its issue. */
const knownBeside = new WeakMap<object, string[]>();

/** Checks what a person wrote against a schema, in words that do not assume they know the schema. */
export function shapeProblems(schema: z.ZodType, data: unknown, whyUnknown: WhyUnknown): Problem[] {
  const parsed = schema.safeParse(data, { reportInput: true, error: reword });
  let explained = 0;
  // Looking for what was meant is slow, and no more are listed.
  const explain: WhyUnknown = (path, known) => whyUnknown(path, explained++ < maxIssues ? known : []);
  return parsed.error?.issues.flatMap((issue) => toProblems(issue, [], explain)) ?? [];
}

function reword(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'invalid_type':
      return issue.input === null ? 'is empty. Give it a value, or remove it' : wantedType[issue.expected];
    case 'invalid_value':
      return `must be one of ${issue.values.join(', ')}`;
    case 'too_small':
      if (issue.origin === 'number')
        return `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}`;
      return issue.minimum === 1
        ? `must not be empty. ${issue.origin === 'array' ? 'Add an item' : 'Fill it in'}`
        : undefined;
    case 'too_big':
      if (issue.origin === 'string') return `must have at most ${issue.maximum} characters`;
      return issue.origin === 'array'
        ? `must have at most ${issue.maximum} items`
        : `must be at most ${issue.maximum}`;
    case 'invalid_union':
      return Array.isArray(issue.options)
        ? `must be one of ${issue.options.join(', ')}`
        : 'must describe the values that it takes, as in { type: string }, or be true for any';
    case 'unrecognized_keys':
      knownBeside.set(issue.keys, Object.keys((issue.inst as z.ZodObject | undefined)?.shape ?? {}));
  }
  return undefined;
}

function toProblems(issue: z.core.$ZodIssue, base: DataPath, whyUnknown: WhyUnknown): Problem[] {
  const path = [...base, ...(issue.path as DataPath)];
  if (issue.code === 'unrecognized_keys') {
    const known = knownBeside.get(issue.keys) ?? [];
    return issue.keys.map((key) => ({ path: [...path, key], message: whyUnknown([...path, key], known) }));
  }
  if (issue.code === 'invalid_key')
    return issue.issues.flatMap((inner) => toProblems(inner, path, whyUnknown));
  if (issue.input === undefined) return [{ path, message: 'This must be filled in' }];
  // When the value is clearly meant as one alternative, that one's problems say more.
  const meant = issue.code === 'invalid_union' && issue.errors.find((issues) => issues.every(isInside));
  if (meant) return meant.flatMap((inner) => toProblems(inner, path, whyUnknown));
  return [{ path, message: shorten(issue.message) }];
}

function isInside(issue: z.core.$ZodIssue): boolean {
  return issue.path.length > 0 || issue.code === 'unrecognized_keys';
}
