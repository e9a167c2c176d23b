import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { wantedType } from '../../yaml/wanted-type.ts';
import type { JsonSchema, Path, Report } from '../form.ts';
import { canonicalJson, entriesOf, isObject, mapEntries, memoize } from '../json.ts';
import { compilePattern, compilingCost } from '../schema/patterns.ts';
import {
  inPlaceKeywords,
  keysOfPointer,
  keywordSet,
  mapSubschemas,
  referenceIndexOf,
  referenceKeywords,
  schemasIn,
  subschemasOf,
} from '../schema/traversal.ts';
import { lostRuleKey } from '../standard-schema.ts';
import { guardedKeyLike } from './spelling.ts';

const maxPatternLength = 500;
const maxPatternSize = 5000;
const maxTotalPatternSize = 50_000;
const maxPatterns = 100;

const drafts = {
  '7': { Checker: Ajv, id: 'http://json-schema.org/draft-07/schema' },
  '2019-09': { Checker: Ajv2019, id: 'https://json-schema.org/draft/2019-09/schema' },
  '2020-12': { Checker: Ajv2020, id: 'https://json-schema.org/draft/2020-12/schema' },
};
type Draft = keyof typeof drafts;

const knownDraft = /^https?:\/\/json-schema\.org\/(draft-0[67]|draft\/(2019-09|2020-12))\/schema#?$/;

/** The evaluator applies these under an older draft too, so they must be valid there. */
const laterKeywords =
  keywordSet(`$anchor $defs $dynamicAnchor $dynamicRef $recursiveRef dependentRequired dependentSchemas maxContains
    minContains prefixItems unevaluatedItems unevaluatedProperties`);

/** Ajv compiles only the drafts' own schemas. A tenant's is just data to it. */
const metaSchemaOf = memoize(({ Checker, id }: (typeof drafts)[Draft]) => {
  const checker = new Checker({ strict: false, logger: false, validateFormats: false, allErrors: true });
  // Ajv's own `uniqueItems` compares every item with every other.
  checker.removeKeyword('uniqueItems').addKeyword({
    keyword: 'uniqueItems',
    type: 'array',
    validate: (unique: boolean, items: unknown[]) =>
      !unique || new Set(items.map(canonicalJson)).size === items.length,
    errors: false,
    error: { message: 'must not hold the same item twice' },
  });
  return checker.getSchema(id) as ValidateFunction;
});

function metaSchemaErrors(draft: Draft, schema: JsonSchema): ErrorObject[] {
  const validate = metaSchemaOf(drafts[draft]);
  return validate(schema) ? [] : (validate.errors ?? []);
}

/** Checks each schema by itself: its draft's rules, its patterns, and keys that belong in the uiSchema. */
export function checkKeywords(root: JsonSchema, report: Report): void {
  if (typeof root.$schema === 'string' && !knownDraft.test(root.$schema)) {
    report(['$schema'], 'must name draft-07, 2019-09 or 2020-12');
  }
  const checkPattern = patternChecker(report);
  for (const [schema, path] of schemasIn(root)) {
    if (lostRuleKey in schema) report(path, String(schema[lostRuleKey]));
    const alone = mapSubschemas(schema, () => true);
    const later = mapEntries(alone, (value, keyword) => (laterKeywords.has(keyword) ? value : undefined));
    const reported = new Set<unknown>();
    const errors = [...metaSchemaErrors(draftOf(root), alone), ...metaSchemaErrors('2020-12', later)];
    for (const error of errors) {
      const keys = keysOfPointer(error.instancePath);
      // A keyword with several allowed shapes fails once for each.
      if (reported.has(keys[0])) continue;
      reported.add(keys[0]);
      report([...path, ...keys], inPlainWords(error, keys.at(-1)));
    }
    if (typeof schema.pattern === 'string') checkPattern(schema.pattern, [...path, 'pattern']);
    for (const [pattern] of entriesOf(schema.patternProperties)) {
      checkPattern(pattern, [...path, 'patternProperties', pattern]);
    }
    for (const key of Object.keys(schema)) {
      const meant = key !== 'readOnly' && guardedKeyLike(key);
      if (meant) report([...path, key], `has no effect here. Write "ui:${meant}" in the uiSchema`);
    }
  }
}

function inPlainWords({ keyword, message, params }: ErrorObject, key: string | undefined): string {
  if (params.allowedValues) return `must be one of ${params.allowedValues.join(', ')}`;
  if (keyword === 'minItems' && /^(enum|oneOf|anyOf)$/.test(key ?? ''))
    return 'has no options, so no one could choose. Add at least one';
  if (keyword === 'uniqueItems') return `${message}. Remove one of the two`;
  if (params.comparison)
    return `must be ${params.comparison === '>' ? 'more than' : 'at least'} ${params.limit}`;
  if (keyword !== 'type') return `${message}`;
  if (key === 'required')
    return 'must be a list of the required fields, such as [amount], beside the "properties" that holds them';
  const [type] = String(params.type).split(',');
  return wantedType[type === 'integer' ? 'int' : String(type)] ?? `${message}`;
}

function patternChecker(report: Report): (source: string, path: Path) => void {
  const seen = new Set<string>();
  let total = 0;
  const isOver = (): boolean => seen.size > maxPatterns || total > maxTotalPatternSize;
  return (source, path) => {
    if (seen.has(source) || isOver()) return;
    seen.add(source);
    const pattern = source.length > maxPatternLength ? undefined : compilePattern(source);
    if (!pattern) report(path, `must have at most ${maxPatternLength} characters`);
    else if (pattern instanceof Error) {
      report(
        path,
        `must be a valid pattern without lookarounds, backreferences or flags (${pattern.message})`,
      );
    } else {
      total += compilingCost(pattern);
      if (pattern.programSize() > maxPatternSize)
        return report(path, 'repeats too much. Use maxLength to limit a length');
    }
    if (isOver())
      report(path, `is one pattern too many: a form may have ${maxPatterns}, or fewer that repeat much`);
  };
}

const maxSchemas = 20_000;
const maxDepth = 100;

export function checkReferences(root: JsonSchema, report: Report): void {
  const { references, misnamed } = referenceIndexOf(root);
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
      const message =
        'must refer to a schema in this form, such as "#/definitions/address". Nothing is fetched';
      report([...path, keyword], message);
    }
  }
  checkExpansion(root, new Map(schemas), report);
}

/** Follows the references as rendering the form would, and stops where a schema contains itself. */
function checkExpansion(root: JsonSchema, paths: Map<JsonSchema, Path>, report: Report): void {
  const { references } = referenceIndexOf(root);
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
    let issue = isObject(target) ? visit(target, level) : undefined;
    for (const { schema: part, keyword } of inner.get(schema) ?? []) {
      if (keyword !== 'definitions' && keyword !== '$defs')
        issue ??= visit(part, level + Number(!inPlaceKeywords.has(keyword)));
    }
    open.delete(schema);
    return issue;
  }

  const issue = visit(root, 0);
  if (issue) report(...issue);
}

function draftOf({ $schema }: JsonSchema): Draft {
  if (typeof $schema !== 'string') return '7';
  return (/2019-09|2020-12/.exec($schema)?.[0] as Draft | undefined) ?? '7';
}
