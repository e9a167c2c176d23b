import type { JsonSchema, Path } from '../form.ts';
import { isObject } from '../json.ts';
import { indexOf, referenceKeywords } from '../schema/references.ts';
import { inPlace, schemasIn, subschemasOf } from '../schema/subschemas.ts';
import type { Report } from './report.ts';

const maxSchemas = 20_000;
const maxDepth = 100;

export function checkReferences(root: JsonSchema, report: Report): void {
  const { references, misnamed } = indexOf(root);
  const schemas = schemasIn(root);
  const isBundle = schemas.some(
    ([{ $id }, path]) => path.length > 0 && typeof $id === 'string' && !$id.startsWith('#'),
  );
  for (const [schema, path] of schemas) {
    if (misnamed.has(schema))
      report(path, 'has an $id or anchor that is not valid, or is used twice in this form');
    const [keyword, second] = referenceKeywords.filter((each) => schema[each] !== undefined);
    if (!keyword) continue;
    if (second || (keyword !== '$ref' && isBundle)) {
      report([...path, second ?? keyword], 'cannot be used beside $ref, or in a form with an inner $id');
    } else if (references.get(schema) === undefined) {
      report(
        [...path, keyword],
        'must refer to a schema in this form, such as "#/definitions/address". Nothing is fetched',
      );
    }
  }
  checkExpansion(root, new Map(schemas), report);
}

/** Follows the references as drawing the form would, up to where a schema comes to hold itself. */
function checkExpansion(root: JsonSchema, paths: Map<JsonSchema, Path>, report: Report): void {
  const { references } = indexOf(root);
  const inner = new Map([...paths.keys()].map((schema) => [schema, subschemasOf(schema)]));
  /** The schemas on the way here, each with how many values deep it stood. */
  const open = new Map<JsonSchema, number>();
  let count = 0;

  function visit(schema: JsonSchema, level: number): [Path, string] | undefined {
    const path = paths.get(schema) ?? [];
    if (++count > maxSchemas)
      return [[], `holds more than ${maxSchemas} schemas once its references are followed`];
    if (open.get(schema) === level) return [path, 'refers to itself without a field or an item in between'];
    if (open.has(schema)) return undefined;
    if (open.size >= maxDepth)
      return [path, `is nested more than ${maxDepth} schemas deep once references are followed`];
    open.set(schema, level);
    const target = references.get(schema);
    let fault = isObject(target) ? visit(target, level) : undefined;
    for (const { schema: part, keyword } of inner.get(schema) ?? []) {
      if (keyword !== 'definitions' && keyword !== '$defs')
        fault ??= visit(part, level + Number(!inPlace.has(keyword)));
    }
    open.delete(schema);
    return fault;
  }

  const fault = visit(root, 0);
  if (fault) report(...fault);
}
