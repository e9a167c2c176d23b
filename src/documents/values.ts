import type { JsonSchema } from '../forms/form.ts';
import { getOwn, memoize, objectOf } from '../forms/json.ts';
import { memberOf, plain, type Shape, shapeOfSample } from '../forms/shapes/shape.ts';
import type { DataPath } from '../yaml/problems.ts';
import { DocumentScope, type KnownDefinitions } from './document-scope.ts';
import type { LinkedStep } from './step-links.ts';
import { type BuiltInValue, runShape } from './step-results.ts';

// The values that expressions can read, as lists to choose from. It runs in a browser, on documents of any shape.

export interface ValueChoice {
  /** Without `${}`, such as `input.amount` or `steps['check-stock'].count`. */
  expression: string;
  /** The field's title, after those of its sections. */
  label: string;
  /** The step that it comes from. */
  step?: { id: string; label: string };
  /** Has `type`, `format`, `x-currency`, `enum`, `enumNames` and `items`, where they are known. */
  schema: JsonSchema;
  /** Whether it may be missing. */
  isOptional: boolean;
  /** Set for a value that Batonflow supplies. Its `label` is in English, and a screen translates it by this key. */
  builtIn?: BuiltInValue;
  /** Of a list of rows: the fields of a row, which `pluck` reads. */
  columns?: Column[];
}

interface Column extends Pick<ValueChoice, 'label' | 'schema' | 'isOptional'> {
  key: string;
}

const maxDepth = 4;
const maxValuesOfOne = 300;
const maxValues = 5000;
const maxColumns = 30;
const nothingKnown: KnownDefinitions = {};

/** The fields of a step's result that only a programmer has a use for. */
const unlisted =
  /^steps(\.\w+|\[.*?\])\.(taskId|approvalId|votes|error\.name|actor\.(kind|serviceId|onBehalfOf|reason))$/;

const scopesOf = memoize((known: KnownDefinitions) =>
  memoize((document: object) => new DocumentScope(document, known)),
);

function scopeOf(document: unknown, known: KnownDefinitions): DocumentScope {
  return scopesOf(known)(objectOf(document));
}

/** The innermost step that holds this place. */
function stepAt({ order }: DocumentScope, place: DataPath): LinkedStep | undefined {
  return order.steps.findLast(({ path }) => path.every((key, at) => place[at] === key));
}

/**
 * What the step at or around `stepPath`, such as `['steps', 2]`, can read: the input, the results of the steps that can
 * have run before it, and the run. Outside any step, only the input. Its work is kept for as long as `document` lives.
 */
export function valuesAt(document: unknown, stepPath: DataPath, known = nothingKnown): ValueChoice[] {
  const scope = scopeOf(document, known);
  const step = stepAt(scope, stepPath);
  const values = choicesIn(scope.input, 'input');
  if (!step) return values;
  // The requester is wanted often, and must not be hidden below the results of many steps.
  const [requester, ...ofRun] = choicesIn(runShape, 'run');
  if (requester) values.push(requester);
  for (const earlier of scope.order.steps) {
    const { id, label } = earlier.fields;
    if (typeof id !== 'string' || scope.stepNamed(id) !== earlier || values.length >= maxValues) continue;
    const result = scope.resultAt(step, earlier);
    const from = { id, label: typeof label === 'string' && label ? label : wordsOf(id) };
    const isCall = earlier.fields.type === 'call';
    for (const value of result ? choicesIn(result, `steps${accessorOf(id)}`) : [])
      if (!unlisted.test(value.expression) || (isCall && !value.expression.endsWith('.error.name')))
        values.push({ ...value, step: from });
  }
  return [...values, ...ofRun];
}

/** What the stages of the approval step at `stepPath` can read, or the form and `eligibleIf` of a task: its `contextData`. */
export function contextValuesAt(document: unknown, stepPath: DataPath, known = nothingKnown): ValueChoice[] {
  const scope = scopeOf(document, known);
  const step = stepAt(scope, stepPath);
  return step ? choicesIn(scope.contextAt(step), 'contextData') : [];
}

/** What the stages of a policy can read, as far as its `sample` shows. */
export function policyValues(policy: unknown): ValueChoice[] {
  return choicesIn(shapeOfSample(getOwn(policy, 'sample')), 'contextData');
}

function choicesIn(root: Shape, rootExpression: string): ValueChoice[] {
  const choices: ValueChoice[] = [];
  let visited = 0;
  const visit = (shape: Shape, expression: string, labels: string[], depth: number): void => {
    if (++visited > maxValuesOfOne) return;
    const builtIn = shape.builtIn as BuiltInValue | undefined;
    if (shape.names.length === 0 && (depth > 0 || builtIn)) {
      const label = builtIn ? String(shape.label) : labels.filter(Boolean).join(' › ');
      const choice = { expression, label, schema: schemaOf(shape), isOptional: shape.missing !== undefined };
      const columns = columnsOf(shape);
      if (label)
        choices.push({ ...choice, ...(builtIn && { builtIn }), ...(columns.length > 0 && { columns }) });
    }
    for (const name of depth < maxDepth ? shape.names.slice(0, maxValuesOfOne) : []) {
      const field = memberOf(shape, name) ?? plain('object');
      visit(field, expression + accessorOf(name), [...labels, labelOf(field, name)], depth + 1);
    }
  };
  visit(root, rootExpression, [], 0);
  return choices;
}

function columnsOf(list: Shape): Column[] {
  const row = String(list.types) === 'array' ? list.item?.() : undefined;
  return (row?.names ?? []).slice(0, maxColumns).map((key) => {
    const field = row?.field?.(key) ?? plain('object');
    return { key, label: labelOf(field, key), schema: schemaOf(field), isOptional: !!field.missing };
  });
}

/** A title that is a template would show as its source. */
function labelOf({ label }: Shape, name: string): string {
  return label === undefined || label.includes('${') ? wordsOf(name) : label;
}

function schemaOf(
  { types, format, currency, choices, isWritten, choiceLabels, schemas, item }: Shape,
  depth = 0,
): JsonSchema {
  const [type, ...others] = types;
  if (type === undefined || others.length > 0) return {};
  if (type === 'date') return { type: 'string', format: 'date-time' };
  return {
    type: schemas?.some((part) => part.type === 'integer') ? 'integer' : type,
    ...(format !== undefined && { format }),
    ...(currency !== undefined && { 'x-currency': currency }),
    // A value that is written out is its only choice, which no one wants to be held to.
    ...(choices && !isWritten && { enum: choices }),
    ...(choiceLabels && { enumNames: choiceLabels }),
    ...(type === 'array' && item && depth === 0 && { items: schemaOf(item(), 1) }),
  };
}

function accessorOf(key: string): string {
  if (/^[A-Za-z_]\w*$/.test(key)) return `.${key}`;
  return /^[\w .-]*$/.test(key) ? `['${key}']` : `[${JSON.stringify(key)}]`;
}

/** `costCentre` and `cost-centre` become "Cost centre". */
function wordsOf(name: string): string {
  const words = name.replace(
    /([a-z\d])([A-Z])(?![A-Z])/g,
    (_, end, start) => `${end} ${start.toLowerCase()}`,
  );
  return words.replace(/[-_]+/g, ' ').replace(/^./, (first) => first.toUpperCase());
}
