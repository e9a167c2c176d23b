import type { Pace } from '../../core/async.ts';
import { nearest } from '../../forms/check/spelling.ts';
import { entriesOf } from '../../forms/json.ts';
import { mistakesOf } from '../../forms/registry/definition.ts';
import { type Problem, parsePath, shorten } from '../../yaml/problems.ts';
import { shapeProblems } from '../../yaml/shape.ts';
import { dataSchemaFormat } from '../data-schema.ts';
import { documentFormat } from '../format.ts';
import type { Fields } from '../steps/step-type.ts';

/** Checks the data against the format's schema. */
export function checkShape(data: unknown): Problem[] {
  return shapeProblems(documentFormat, data, (path, known) => {
    const isKeyword = path[0] === 'input' || path[0] === 'signals';
    const meant = nearest(shorten(String(path.at(-1))), known);
    const otherwise = isKeyword ? 'Remove it' : `Remove it, or write one of ${known.join(', ')}`;
    const problem = isKeyword ? 'is not a keyword that a document may use' : 'is not a known field';
    return `${problem}. ${meant ? `Did you mean ${meant}?` : otherwise}`;
  });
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
      problems.push({
        path,
        message: `must have at most ${maxSchemaLength} characters as JSON. Leave out some fields or choices`,
      });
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
