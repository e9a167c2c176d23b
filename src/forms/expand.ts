import { DateTime } from 'luxon';
import { limits } from '../core/limits.ts';
import { dateText, toDate } from '../expressions/dates.ts';
import { Budget, cannot, type Environment } from '../expressions/environment.ts';
import { isMissing, textOf } from '../expressions/values.ts';
import { choicesOf } from './decision.ts';
import type { Field } from './field.ts';
import type { Form } from './form.ts';
import { isObject, mapEntries } from './json.ts';
import { hasType, typeOf } from './schema/value-faults.ts';
import { Work } from './schema/work.ts';
import { mapTemplates, templateOf } from './templates.ts';
import { isLocale, isTimeZone, type Viewer } from './viewer.ts';

export function environmentOf(
  contextData: unknown,
  { locale, timeZone, now }: Omit<Viewer, 'roles'>,
): Environment {
  return {
    values: { contextData },
    now: now ?? new Date(),
    locale: locale && isLocale(locale) ? locale : 'en-US',
    timeZone: timeZone && isTimeZone(timeZone) ? timeZone : 'UTC',
    budget: new Budget(),
  };
}

/** Expands every template but the sources. An expression that fails counts as a missing value. */
export function expandTemplates(form: Form, environment: Environment): Form {
  // Registration has bounded this walk, which does not depend on the context.
  return mapTemplates(form, new Work(Number.POSITIVE_INFINITY), (found, slot) => {
    if (slot.kind === 'source') return found;
    const template = typeof found === 'string' ? templateOf(form, found) : undefined;
    const value = (): unknown =>
      template?.whole
        ? attempt(() => template.value(environment))
        : (template?.display(environment) ?? found);
    if (slot.kind !== 'value') return template?.display(environment);
    return attempt(() => inWantedType(value(), slot.field, environment));
  });
}

/** What a source gives, as JSON. */
export function sourceValue(form: Form, source: string, environment: Environment): unknown {
  return attempt(() => asJson(templateOf(form, source).value(environment), environment, 0));
}

export function attempt<Value>(compute: () => Value): Value | undefined {
  try {
    return compute();
  } catch {
    return undefined;
  }
}

/** The value in the type that the field wants. Undefined when it has no such form. */
function inWantedType(value: unknown, field: Field, environment: Environment): unknown {
  environment.budget.spend(16 * field.parts.length);
  const declared = field.parts.flatMap(({ type }) => type ?? []);
  const types = declared.length > 0 ? declared : choicesOf(field).map(typeOf);
  environment.budget.spend(4 * types.length);
  if (field.parts.some(({ format }) => format === 'date') && value instanceof Date)
    return dayOf(value, environment);
  if (isMissing(value)) return types.length === 0 || types.includes('string') ? '' : undefined;
  const json = asJson(value, environment, 0);
  if (types.length === 0 || hasType(json, types)) return json;
  if (types.includes('string'))
    return typeof json === 'object'
      ? (attempt(() => [json].flat().map(textOf).join(', ')) ?? '')
      : String(json);
  // A bigint too large to be exact has become text, and must not come back rounded.
  const read = typeof value === 'string' ? attempt(() => JSON.parse(value.toLowerCase())) : undefined;
  return typeof read !== 'object' && hasType(read, types) ? read : undefined;
}

/** Midnight UTC is how a day without a time is usually kept. */
function dayOf(date: Date, { timeZone }: Environment): string {
  const zone = date.getTime() % 86_400_000 === 0 ? 'utc' : timeZone;
  return DateTime.fromJSDate(date, { zone }).toISODate() ?? '';
}

function asJson(value: unknown, environment: Environment, depth: number): unknown {
  if (depth > limits.maxPayloadDepth / 2) throw cannot('The value is nested too deeply');
  environment.budget.spend(16 + (typeof value === 'string' ? value.length : 0));
  const inner = (part: unknown, key: string | number): unknown => {
    environment.budget.spend(String(key).length);
    return asJson(part, environment, depth + 1);
  };
  if (Array.isArray(value)) return value.map((item, index) => inner(item, index) ?? null);
  if (isObject(value)) return mapEntries(value, inner);
  if (value instanceof Date) return toDate(value, environment) && dateText(value);
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  return typeof value === 'number' && !Number.isFinite(value) ? undefined : value;
}
