import { DateTime } from 'luxon';
import { type Environment, evaluationError } from './environment.ts';
import { exactSum } from './exact-sum.ts';
import { strictEquals } from './operators.ts';
import {
  finite,
  isCalendarDay,
  isMissing,
  joinText,
  type Kind,
  kindOf,
  numberOf,
  propertyOf,
  requireTextLength,
  textOf,
  toDate,
} from './values.ts';

type Call = (given: unknown[], environment: Environment) => unknown;
type Method<Receiver> = (receiver: Receiver, given: unknown[], environment: Environment) => unknown;

/** Making a locale's formatter takes about as long as handling this many characters. */
const formatterWork = 10_000;

function math(name: 'abs' | 'ceil' | 'floor' | 'max' | 'min' | 'round'): [string, Call] {
  const operation = `Math.${name}`;
  const compute: (...numbers: number[]) => number = Math[name];
  const call: Call = (given) => {
    if (given.some(isMissing)) return undefined;
    return finite(compute(...given.map((each) => numberOf(each, operation))), operation);
  };
  return [operation, call];
}

/** Text that is not a number returns a missing value, as does the empty text that JavaScript reads as 0. */
function toNumber([value]: unknown[], { budget }: Environment): number | undefined {
  if (typeof value !== 'string') return isMissing(value) ? undefined : numberOf(value, 'Number');
  budget.spend(value.length);
  return value.trim() && Number.isFinite(Number(value)) ? Number(value) : undefined;
}

const dayMs = 24 * 60 * 60 * 1000;

function dayOf(value: unknown, operation: string, environment: Environment): Date {
  const date = toDate(value, environment);
  if (date && isCalendarDay(date)) return date;
  throw evaluationError(`${operation} takes a date without a time, such as 2030-12-31`);
}

/** The first and the last day both count. */
function countDays([first, last]: unknown[], environment: Environment): number | undefined {
  if (isMissing(first) || isMissing(last)) return undefined;
  environment.budget.spend(formatterWork / 10);
  const [from, to] = [dayOf(first, 'countDays', environment), dayOf(last, 'countDays', environment)];
  return Math.max(0, (to.getTime() - from.getTime()) / dayMs + 1);
}

/** In one spelling, since Luxon keeps each that it meets. Undefined if there is no such zone. */
export function zoneNamed(name: unknown): string | undefined {
  if (typeof name !== 'string' || name.length > 100) return undefined;
  try {
    return new Intl.DateTimeFormat('en-US', { timeZone: name }).resolvedOptions().timeZone;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return undefined;
  }
}

function startOfDay([day, name]: unknown[], environment: Environment): Date | undefined {
  environment.budget.spend(2 * formatterWork);
  const zone = zoneNamed(name);
  if (!zone) throw evaluationError("startOfDay takes a date and a time zone, such as 'Europe/Berlin'");
  if (isMissing(day)) return undefined;
  const text = dayOf(day, 'startOfDay', environment).toISOString().slice(0, 10);
  return DateTime.fromISO(text, { zone }).toJSDate();
}

export const functions: ReadonlyMap<string, Call> = new Map<string, Call>([
  ...(['abs', 'ceil', 'floor', 'max', 'min', 'round'] as const).map(math),
  ['Date.now', (_given, { now }) => now.getTime()],
  ['Number', toNumber],
  ['String', ([value]) => textOf(value)],
  ['countDays', countDays],
  ['startOfDay', startOfDay],
]);

function search(name: 'endsWith' | 'includes' | 'startsWith'): Method<string> {
  return (text, [sought], { budget }) => {
    if (typeof sought !== 'string')
      throw evaluationError(`${name} looks for text, and was given ${kindOf(sought)}`);
    // At worst, a search compares much of what it seeks at every position.
    if (name === 'includes') budget.spend(text.length * Math.floor(sought.length / 16));
    return text[name](sought);
  };
}

/** The environment's locale comes last, so that an unknown one never falls back to the host's. */
function formatting([locale, options = {}]: unknown[], environment: Environment): [string[], object] {
  const settings = kindOf(options) === 'an object' ? Object.entries(options as object) : undefined;
  if (!settings?.every(([, setting]) => isSetting(setting)) || !isSetting(locale)) {
    throw evaluationError('A formatter takes a locale, and an object of options');
  }
  environment.budget.spend(formatterWork * (1 + Math.floor(settings.length / 16)));
  const locales = isMissing(locale) ? [environment.locale] : [String(locale), environment.locale];
  return [locales, Object.fromEntries(settings.filter(([, setting]) => !isMissing(setting)))];
}

function isSetting(value: unknown): boolean {
  if (typeof value === 'string') return value.length <= 100;
  return ['a missing value', 'a number', 'a boolean'].includes(kindOf(value));
}

function dateFormatter(name: 'toLocaleDateString' | 'toLocaleString' | 'toLocaleTimeString'): Method<Date> {
  return (date, given, environment) => {
    const [locales, options] = formatting(given, environment);
    const fixed = isCalendarDay(date) && { timeZone: 'UTC' };
    return date[name](locales, { timeZone: environment.timeZone, ...options, ...fixed });
  };
}

/** A row that lacks the field is an error unless there is a fallback, so that a misspelt name cannot make a total 0. */
function pluck(rows: unknown[], [key, fallback]: unknown[]): unknown[] {
  if (typeof key !== 'string') throw evaluationError('pluck takes the name of a field');
  return rows.map((row, index) => {
    const value = propertyOf(row, key) ?? fallback;
    if (!isMissing(value)) return value;
    throw evaluationError(
      `Row ${index + 1} has no "${key.slice(0, 100)}". If it may be left out, give pluck a fallback as its second argument`,
    );
  });
}

function sum(list: unknown[], _given: unknown[], { budget }: Environment): number {
  budget.spend(48 * list.length);
  return finite(Number(exactSum(list.map((item) => finite(numberOf(item, 'sum'), 'sum')))), 'sum');
}

function max(list: unknown[]): number | undefined {
  const numbers = list.map((item) => numberOf(item, 'max'));
  return numbers.length > 0 ? numbers.reduce((most, each) => Math.max(most, each)) : undefined;
}

const methods: Partial<Record<Kind, Record<string, Method<never>>>> = {
  text: {
    endsWith: search('endsWith'),
    includes: search('includes'),
    slice: (text, given) => text.slice(...given.map((each) => numberOf(each, 'slice'))),
    startsWith: search('startsWith'),
    toLowerCase: (text) => text.toLowerCase(),
    toUpperCase: (text) => text.toUpperCase(),
    trim: (text) => text.trim(),
  } satisfies Record<string, Method<string>>,
  'a list': {
    includes: (list, [sought], environment) => list.some((item) => strictEquals(item, sought, environment)),
    join: (list, [separator = ','], environment) => joinText(list, textOf(separator), environment),
    max,
    pluck,
    sum,
  } satisfies Record<string, Method<unknown[]>>,
  'a number': {
    toFixed: (number, [digits = 0]) => numberOf(number, 'toFixed').toFixed(numberOf(digits, 'toFixed')),
    toLocaleString: (number: number, given: unknown[], environment: Environment) =>
      number.toLocaleString(...formatting(given, environment)),
  } satisfies Record<string, Method<number>>,
  'a date': {
    getTime: (date) => date.getTime(),
    toISOString: (date) => date.toISOString(),
    toLocaleDateString: dateFormatter('toLocaleDateString'),
    toLocaleString: dateFormatter('toLocaleString'),
    toLocaleTimeString: dateFormatter('toLocaleTimeString'),
  } satisfies Record<string, Method<Date>>,
};

export const methodNames: ReadonlySet<string> = new Set(Object.values(methods).flatMap(Object.keys));

/** `name` is one of `methodNames`. A missing receiver returns a missing value. */
export function callMethod(
  name: string,
  receiver: unknown,
  given: unknown[],
  environment: Environment,
): unknown {
  if (isMissing(receiver)) return undefined;
  const method = methods[kindOf(receiver)]?.[name];
  if (!method) throw evaluationError(`${name} cannot be called on ${kindOf(receiver)}`);
  if (typeof receiver === 'string') environment.budget.spend(receiver.length);
  if (Array.isArray(receiver)) environment.budget.spend(16 * receiver.length);
  try {
    const result = method(receiver as never, given, environment);
    if (typeof result === 'string') requireTextLength(result.length);
    return result;
  } catch (error) {
    // The platform refuses an unknown currency, zone or number of digits in these two ways.
    if (!(error instanceof RangeError || error instanceof TypeError)) throw error;
    throw evaluationError(`${name} refused its arguments: ${error.message.replace(/\.$/, '')}`);
  }
}
