import type { BuiltInValue } from '../../../documents/step-results.ts';
import type { ValueChoice } from '../../../documents/values.ts';
import { getOwn, listOf, memoize } from '../../../forms/json.ts';
import { moneyOf } from '../../common/values/money.ts';
import { ValueSchema } from '../../common/values/value-schema.ts';
import { humanize } from '../../i18n/formats.ts';
import type { Translator } from '../../i18n/i18n.tsx';
import type { Localizer } from '../../session/session.ts';
import { asTemplate, isLiteral, type Literal, referenceOf, writePath } from './syntax.ts';

export type FieldKind =
  'text' | 'number' | 'date' | 'instant' | 'boolean' | 'choice' | 'person' | 'list' | 'other';

/** How a value is entered, compared and shown. */
export interface FieldType {
  kind: FieldKind;
  options?: { value: Literal; label: string }[];
  /** Of a list. */
  item?: FieldType;
  /** Of an amount of money. Empty if the currency is not known. */
  currency?: string;
  isInteger?: boolean;
  /** A number that is stored as text. */
  isText?: boolean;
}

/** A value that a picker can offer. */
export interface Field extends FieldType {
  path: string[];
  /** In one spelling, so it tells fields apart. */
  expression: string;
  /** Unique among the fields, and so with its step's name if it has one. */
  label: string;
  isOptional: boolean;
  /** The id of the step that it comes from. */
  origin?: string;
  /** Of a list of rows. */
  columns?: (FieldType & { key: string; label: string; isOptional: boolean })[];
  /** Of a value that is worked out from others: its expression without fallbacks. Its `path` is that of the first. */
  formula?: string;
  /** Says how it is worked out. */
  hint?: string;
}

export function fieldTypeOf(schema: unknown): FieldType {
  const type = [getOwn(schema, 'type')].flat().find((each) => each !== 'null');
  const format = getOwn(schema, 'format');
  const alternatives = listOf(getOwn(schema, 'oneOf') ?? getOwn(schema, 'anyOf'));
  const listed = listOf(getOwn(schema, 'enum') ?? alternatives.map((each) => getOwn(each, 'const')));
  const names = new ValueSchema(schema, undefined);
  const options = listed
    .filter(isLiteral)
    .map((value) => ({ value, label: names.labelOf(value) ?? humanize(String(value)) }));
  if (type === 'boolean') return { kind: 'boolean' };
  if (options.length > 0) return { kind: 'choice', options };
  if (type === 'array') return { kind: 'list', item: fieldTypeOf(getOwn(schema, 'items')) };
  if (format === 'money')
    return {
      kind: 'number',
      currency: String(getOwn(schema, 'x-currency') ?? ''),
      isText: type === 'string',
    };
  if (type === 'number' || type === 'integer') return { kind: 'number', isInteger: type === 'integer' };
  if (type !== 'string') return { kind: 'other' };
  if (format === 'date' || format === 'person') return { kind: format };
  return { kind: format === 'date-time' ? 'instant' : 'text' };
}

export function typeOfLiteral(value: unknown): FieldType {
  if (typeof value === 'number') return { kind: 'number' };
  if (typeof value === 'boolean') return { kind: 'boolean' };
  if (typeof value !== 'string') return { kind: 'other' };
  return { kind: /^\d{4}-\d\d-\d\d$/.test(value) ? 'date' : 'text' };
}

function builtInNames(t: Translator): Record<BuiltInValue, string> {
  return {
    outcome: t('Outcome'),
    decidedBy: t('Who answered'),
    answeredAt: t('When it was answered'),
    signalName: t('Which signal came'),
    sentBy: t('Who sent it'),
    sentAt: t('When it came'),
    timedOut: t('Time ran out'),
    errorMessage: t('Error message'),
    errorCode: t('Error code'),
    result: t('Result'),
    firstBranch: t('Branch that finished first'),
    requester: t('The requester'),
    runId: t('Id of the request'),
    tenant: t('Id of the organization'),
  };
}

const fieldsFor = memoize((t: Translator) =>
  memoize((values: readonly ValueChoice[]): Field[] => {
    const names = builtInNames(t);
    const uses = new Map<string, number>();
    return values.flatMap(({ expression, label: given, builtIn, step, schema, isOptional, columns }) => {
      const path = referenceOf(asTemplate(expression));
      if (!path) return [];
      const own = builtIn ? names[builtIn] : given;
      const named = step ? `${step.label}: ${own}` : own;
      const count = (uses.get(named) ?? 0) + 1;
      uses.set(named, count);
      const label = count > 1 ? `${named} (${count})` : named;
      const field = { ...fieldTypeOf(schema), path, expression: writePath(path), label, isOptional };
      const typed = columns?.map(({ schema: own, ...column }) => ({ ...fieldTypeOf(own), ...column }));
      return { ...field, ...(step && { origin: step.id }), ...(typed && { columns: typed }) };
    });
  }),
);

export function fieldsOf(t: Translator, values: readonly ValueChoice[]): Field[] {
  return fieldsFor(t)(values);
}

/** The field at a path. One that is not on offer, or whose kind is not known, gets the type that its use suggests. */
export function fieldAt(
  fields: readonly Field[],
  path: string[],
  guess: FieldType = { kind: 'other' },
): Field {
  const expression = writePath(path);
  const known = fields.find((field) => field.expression === expression);
  if (known) return known.kind === 'other' ? { ...known, ...guess } : known;
  const label = humanize((path.length > 1 ? path.slice(1) : path).join(' '));
  return { ...guess, path, expression, label, isOptional: false };
}

/** As the forms show it. */
export function formatLiteral({ t, format, nameOf }: Localizer, type: FieldType, value: Literal): string {
  const option = type.options?.find((each) => each.value === value);
  if (option) return option.label;
  if (typeof value === 'boolean') return value ? t('Yes') : t('No');
  if (typeof value === 'number')
    return type.currency === undefined
      ? format.number(value)
      : moneyOf(type.currency, format.locale).format(value);
  if (type.kind === 'person') return nameOf(value);
  const isDate = !Number.isNaN(Date.parse(value));
  if (type.kind === 'date' && isDate) return format.date(value);
  return type.kind === 'instant' && isDate ? format.instant(value) : t('“{text}”', { text: value });
}
