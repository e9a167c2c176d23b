import { Field, optionsOf, uiOption } from '../field.ts';
import type { Form, JsonSchema, Path, Report } from '../form.ts';
import { entriesOf, getOwn, isObject, type JsonObject, listOf } from '../json.ts';
import { displayWidgets } from '../locks.ts';
import { checkedFormats } from '../schema/formats.ts';
import type { StepBudget } from '../schema/step-budget.ts';
import { pathTo, referenceIndexOf, referenceOf, schemasIn } from '../schema/traversal.ts';
import { guardedKeyLike, nearest } from './spelling.ts';

// JSON Schema ignores what it does not know, so a misspelt limit would be no limit.

const words = (text: string): string[] => text.split(/\s+/);

/** The keywords that apply only to values of one type. */
const byType: Record<string, string[]> = {
  string: words('minLength maxLength pattern'),
  number: words('minimum maximum exclusiveMinimum exclusiveMaximum multipleOf'),
  array: words(`minItems maxItems uniqueItems items prefixItems additionalItems unevaluatedItems contains
    minContains maxContains`),
  object: words(`minProperties maxProperties required properties patternProperties additionalProperties
    unevaluatedProperties propertyNames dependencies dependentRequired dependentSchemas`),
};

const keywords = [
  ...Object.values(byType).flat(),
  ...words(`type enum const format allOf anyOf oneOf not if then else title description default examples readOnly
    writeOnly deprecated contentEncoding contentMediaType contentSchema definitions $defs $schema $id $ref $anchor
    $comment $dynamicAnchor $dynamicRef $recursiveAnchor $recursiveRef $vocabulary`),
  // RJSF reads the first two, and zod writes the last.
  ...words('enumNames discriminator id'),
];

/** These choose a widget, or come from zod, and promise no check. */
const annotatingFormats = words('binary color jwt money password person textarea');

/** What other schema languages call a keyword or a format. */
const foreignKeywords: Record<string, string> = {
  label: '"title"',
  mandatory: '"required", on the section around the field',
  nullable: '"null" among the types',
  optional: '"required", on the section around the field',
  options: '"enum"',
  regex: '"pattern"',
  step: '"multipleOf"',
};
const foreignFormats: Record<string, string> = {
  'alt-date': 'date',
  'alt-datetime': 'date-time',
  'datetime-local': 'date-time',
  timestamp: 'date-time',
};

/** Finds the keywords and formats that look like a rule and are none. */
export function checkVocabulary(root: JsonSchema, report: Report): void {
  for (const [schema, path] of schemasIn(root)) {
    for (const [keyword, value] of Object.entries(schema)) {
      const mistake = value !== undefined && keywordMistake(keyword, schema);
      if (mistake) report([...path, keyword], mistake);
    }
  }
}

function keywordMistake(keyword: string, schema: JsonSchema): string | undefined {
  if (!keywords.includes(keyword)) {
    // A key of the uiSchema is reported by another check.
    if (/^x-/i.test(keyword) || guardedKeyLike(keyword)) return undefined;
    return `is not a JSON Schema keyword, so it would have no effect. ${adviceFor(keyword, schema)}`;
  }
  if (keyword === 'format') return formatMistake(schema);
  if ((keyword === 'then' || keyword === 'else') && !('if' in schema)) return 'has no effect without an "if"';
  const [type] = Object.entries(byType).find(([, only]) => only.includes(keyword)) ?? [];
  if (!type || takes(schema, type)) return undefined;
  const limit = /^m(?:in|ax)/.exec(keyword)?.[0];
  const meant = limit && limitFor(limit, schema);
  return `has no effect, since it is only for the type "${type}"${meant ? `. This type has "${meant}"` : ''}`;
}

function adviceFor(keyword: string, schema: JsonSchema): string {
  if (keyword.startsWith('ui:')) return 'Move it to the uiSchema';
  const foreign = getOwn(foreignKeywords, keyword.toLowerCase());
  if (foreign) return `Write ${foreign}`;
  const isLimit = /^m(?:in|ax)$/i.test(keyword);
  const meant = isLimit
    ? (limitFor(keyword.toLowerCase(), schema) ?? `${keyword}imum`)
    : nearest(keyword, keywords);
  if (meant) return `Write "${meant}"`;
  return isObject(schema[keyword]) && takes(schema, 'object')
    ? 'A field belongs under "properties", and a note of your own begins with "x-"'
    : 'A note of your own begins with "x-"';
}

function limitFor(minOrMax: string, schema: JsonSchema): string | undefined {
  const type =
    schema.type === undefined ? undefined : Object.keys(byType).find((each) => takes(schema, each));
  return type && byType[type]?.find((keyword) => keyword.startsWith(minOrMax));
}

function formatMistake(schema: JsonSchema): string | undefined {
  const { format } = schema;
  if (typeof format !== 'string' || annotatingFormats.includes(format)) return undefined;
  if (checkedFormats.includes(format))
    return takes(schema, 'string') ? undefined : 'has no effect, since it is only for the type "string"';
  // zod names a format of its own beside the pattern that checks it.
  if ([schema, ...listOf(schema.allOf)].some((part) => getOwn(part, 'pattern') !== undefined))
    return undefined;
  const meant = getOwn(foreignFormats, format) ?? nearest(format, checkedFormats);
  const advice = meant ? `Write "${meant}"` : 'Remove it, or add a "pattern" that checks it';
  return `is not a known format, so it would allow anything. ${advice}`;
}

function takes({ type }: JsonSchema, wanted: string): boolean {
  const types = [type].flat().map((each) => (each === 'integer' ? 'number' : each));
  // A type that is not known is reported by another check.
  const isKnownType = types.every(
    (each) => each === 'null' || each === 'boolean' || (typeof each === 'string' && getOwn(byType, each)),
  );
  return !isKnownType || types.includes(wanted);
}

const limitingOptions = ['enumDisabled', 'addable', 'removable', 'widget'];

/** An option that limits a person's choice must be spelt correctly, and be where the server sees it too. */
export function checkUiLimits(form: Form, budget: StepBudget, report: Report): void {
  /** `within` is the key above that only the browser follows. */
  function visit(ui: unknown, field: Field | undefined, path: Path, within?: string): void {
    if (!field || !isObject(ui)) return;
    checkSpelling(ui, field, path, report);
    if (within) checkBrowserOnlyLimits(ui, field, within, path, report);
    else checkDisabledOptions(field, path, report);
    for (const [key, value] of entriesOf(ui)) {
      for (const [index, part] of Array.isArray(value) ? value.entries() : [[undefined, value] as const]) {
        const at = pathTo(path, key, index);
        if (field.under(key, index)) visit(part, field.under(key, index), at, within);
        else if (key === 'oneOf' || key === 'anyOf') visit(part, field, at, key);
        else if (key === 'additionalProperties') visit(part, field.child(key), at, key);
      }
    }
  }

  const added = form.uiSchema['ui:context'];
  if (added !== undefined && !(isObject(added) && Object.values(added).every(isObject)))
    report(
      ['ui:context'],
      'must give a uiSchema for each key, such as { "total": { "ui:widget": "money" } }',
    );
  visit(form.uiSchema, Field.of(form, budget), []);
  const targets = new Map(
    [...referenceIndexOf(form.jsonSchema).references].map(([from, to]) => [referenceOf(from), to]),
  );
  for (const [reference, ui] of entriesOf(form.uiSchema['ui:definitions'])) {
    const target = targets.get(reference);
    if (isObject(target))
      visit(ui, Field.of(form, budget, target), ['ui:definitions', reference], 'ui:definitions');
  }
}

function checkSpelling(ui: JsonObject, field: Field, path: Path, report: Report): void {
  const keys = [
    ...Object.keys(ui).flatMap((key) => (key.startsWith('ui:') ? { name: key.slice(3), at: [key] } : [])),
    ...entriesOf(ui['ui:options']).map(([name]) => ({ name, at: ['ui:options', name] })),
  ];
  for (const key of Object.keys(ui))
    if (limitingOptions.includes(key) && !field.names.has(key))
      report([...path, key], `is not known. Write "ui:${key}"`);
  for (const { name, at } of keys) {
    // A host's widget may have options of any name, so only a near miss counts.
    const meant = nearest(name, limitingOptions, 1);
    if (meant && meant !== name) report([...path, ...at], `is not known. Write "ui:${meant}"`);
  }
}

function checkBrowserOnlyLimits(
  ui: JsonObject,
  field: Field,
  within: string,
  path: Path,
  report: Report,
): void {
  const isSettled = field.parts.some(
    (part) => 'const' in part || part.type === 'null' || part.readOnly === true,
  );
  const widget = uiOption(ui, 'widget') as string;
  const limits = {
    widget: !isSettled && (widget === 'hidden' || displayWidgets.includes(widget)),
    enumDisabled: uiOption(ui, 'enumDisabled') !== undefined,
    addable: uiOption(ui, 'addable') === false,
    removable: uiOption(ui, 'removable') === false,
  };
  for (const [name] of Object.entries(limits).filter(([, isSet]) => isSet)) {
    const message = `would hold only in the browser under "${within}". Put it on the field's own uiSchema`;
    report(placeOf(ui, name, path), message);
  }
}

function checkDisabledOptions(field: Field, path: Path, report: Report): void {
  const disabled = uiOption(field.ui, 'enumDisabled');
  if (disabled === undefined) return;
  const at = placeOf(field.ui, 'enumDisabled', path);
  const offering = field.isList ? field.child(0) : field;
  const options = optionsOf(offering);
  if (!Array.isArray(disabled)) report(at, 'must be a list of values');
  else if (options.length > 0 && !offering.ui['ui:optionsFrom']) {
    const known = new Set(options);
    for (const [index, value] of disabled.entries())
      if (!known.has(value))
        report([...at, index], "is not one of the field's options, so it would disable nothing");
  }
}

function placeOf(ui: JsonObject, name: string, path: Path): Path {
  return getOwn(ui, `ui:${name}`) === undefined ? [...path, 'ui:options', name] : [...path, `ui:${name}`];
}
