import type { z } from 'zod';
import type { Pace } from '../../core/async.ts';
import { entriesOf } from '../../forms/json.ts';
import { mistakesOf } from '../../forms/registry/definition.ts';
import { type DataPath, type Problem, parsePath, shorten } from '../../yaml/problems.ts';
import { dataSchemaFormat } from '../data-schema.ts';
import { documentFormat } from '../format.ts';
import type { Fields } from '../steps/step-type.ts';

const typeNames: Record<string, string> = {
  array: 'a list',
  int: 'a whole number',
  number: 'a number',
  object: 'an object',
  record: 'an object',
  string: 'text',
};

/** Checks the data against the format's schema. */
export function checkShape(data: unknown): Problem[] {
  const parsed = documentFormat.safeParse(data, { reportInput: true, error: reword });
  return parsed.error?.issues.flatMap((issue) => toProblems(issue, [])) ?? [];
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

function toProblems(issue: z.core.$ZodIssue, base: DataPath): Problem[] {
  const path = [...base, ...(issue.path as DataPath)];
  if (issue.code === 'unrecognized_keys') {
    const inSchema = path[0] === 'input' || path[0] === 'signals';
    const message = inSchema ? 'is not a keyword that a document may use' : 'is not a known field';
    return issue.keys.map((key) => ({ path: [...path, key], message }));
  }
  if (issue.code === 'invalid_key') return issue.issues.flatMap((inner) => toProblems(inner, path));
  if (issue.input === undefined) return [{ path, message: 'is required' }];
  // When the value is clearly meant as one alternative, that one's problems say more.
  const meant = issue.code === 'invalid_union' && issue.errors.find((issues) => issues.every(isInside));
  if (meant) return meant.flatMap((inner) => toProblems(inner, path));
  return [{ path, message: shorten(issue.message) }];
}

function isInside(issue: z.core.$ZodIssue): boolean {
  return issue.path.length > 0 || issue.code === 'unrecognized_keys';
}

const maxSchemaLength = 64 * 1024;

/** Checks the schemas of the input and the signals, beyond their shape: for size, and for keywords with no effect. */
export async function checkSchemas({ input, signals }: Fields, pace: Pace): Promise<Problem[]> {
  const declared = [
    { path: ['input'], schema: input },
    ...entriesOf(signals).map(([name, schema]) => ({ path: ['signals', name], schema })),
  ];
  const problems: Problem[] = [];
  for (const { path, schema } of declared) {
    if (JSON.stringify(schema ?? null).length > maxSchemaLength) {
      problems.push({ path, message: `must have at most ${maxSchemaLength} characters as JSON` });
      continue;
    }
    const jsonSchema = dataSchemaFormat.safeParse(schema).data;
    for (const mistake of jsonSchema
      ? await mistakesOf({ jsonSchema, uiSchema: {}, defaultValues: {} }, pace)
      : [])
      problems.push({ path: [...path, ...parsePath(mistake.path).slice(1)], message: mistake.message });
  }
  return problems;
}
