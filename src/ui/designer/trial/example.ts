import { entriesOf, getOwn, isObject, listOf } from '../../../forms/json.ts';

const maxDepth = 6;

/** A value that is likely to meet the schema, as a start for editing. `now` is ISO text. */
export function exampleFor(schema: unknown, now: string, depth = 0): unknown {
  if (!isObject(schema) || depth > maxDepth) return undefined;
  const given = [schema.const, schema.default, listOf(schema.examples)[0], listOf(schema.enum)[0]];
  const known = given.find((value) => value !== undefined);
  if (known !== undefined) return known;
  const [alternative] = listOf(schema.anyOf ?? schema.oneOf);
  if (alternative) return exampleFor(alternative, now, depth + 1);
  const [type] = [schema.type].flat();
  if (type === 'boolean') return true;
  if (type === 'number' || type === 'integer') return numberFor(schema);
  if (type === 'string') return textFor(schema, now);
  if (type === 'array') {
    const item = exampleFor(schema.items, now, depth + 1);
    return item === undefined ? [] : [item];
  }
  if (type !== 'object') return undefined;
  const fields = entriesOf(schema.properties).map(([key, field]) => [key, exampleFor(field, now, depth + 1)]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}

function numberFor({
  minimum,
  exclusiveMinimum,
  maximum,
  exclusiveMaximum,
}: Record<string, unknown>): number {
  const least = Number(minimum ?? Number(exclusiveMinimum ?? 0) + 1);
  const most = Number(maximum ?? Number(exclusiveMaximum ?? Number.POSITIVE_INFINITY) - 1);
  return Math.min(Math.max(1, least), most);
}

function textFor({ format, minLength = 0, maxLength }: Record<string, unknown>, now: string): string {
  const byFormat = {
    date: now.slice(0, 10),
    'date-time': now,
    time: now.slice(11),
    email: 'someone@example.com',
    uri: 'https://example.com/',
    uuid: '00000000-0000-4000-8000-000000000001',
  };
  const text = 'example'
    .padEnd(Math.min(Number(minLength), 1000), '0')
    .slice(0, maxLength as number | undefined);
  return (getOwn(byFormat, String(format)) as string | undefined) ?? text;
}
