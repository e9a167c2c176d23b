import { getOwn } from '../../../forms/json.ts';
import type { Translator } from '../../i18n/i18n.tsx';
import type { Localizer } from '../../session/session.ts';
import { type Field, fieldAt } from './fields.ts';
import {
  argumentOf,
  asTemplate,
  literalOf,
  parseWhole,
  pathOf,
  unfinishedValue,
  writeLiteral,
} from './syntax.ts';

export const elapsedUnits = ['minutes', 'hours', 'days', 'weeks'] as const;
export const businessUnits = ['business hours', 'business days'] as const;
export type Unit = (typeof elapsedUnits | typeof businessUnits)[number] | 'seconds' | 'business minutes';

/** An amount of a unit, or a date in a field. With neither, it is not set yet. */
export interface Time {
  amount?: number;
  unit?: Unit;
  field?: Field;
  /** In which the field's day begins. Without one, that is UTC. */
  timeZone?: string;
}

const spellings: [Unit, RegExp][] = [
  ['seconds', /^(s|secs?|seconds?)$/i],
  // A capital M may be months.
  ['minutes', /^(m|[Mm]ins?|[Mm]inutes?)$/],
  ['hours', /^(h|hrs?|hours?)$/i],
  ['days', /^(d|days?)$/i],
  ['weeks', /^(w|wks?|weeks?)$/i],
];

/** Undefined for a time that the picker cannot show. */
export function readTime(written: unknown, fields: readonly Field[]): Time | undefined {
  if (written === undefined || written === unfinishedValue) return {};
  if (typeof written !== 'string') return undefined;
  const node = parseWhole(written)?.node;
  if (node?.type === 'CallExpression' && getOwn(node.callee, 'name') === 'startOfDay') {
    const [day, zone] = node.arguments;
    const [keys, timeZone] = [day && pathOf(day), zone && literalOf(zone)];
    if (!keys || typeof timeZone !== 'string') return undefined;
    return { field: fieldAt(fields, keys, { kind: 'date' }), timeZone };
  }
  const path = node && pathOf(argumentOf(node, 'Date') ?? node);
  const field = path && fieldAt(fields, path);
  if (field) return field.kind === 'date' || field.kind === 'instant' ? { field } : undefined;
  const [, amount, business, name = ''] =
    /^(-?(?:\d*\.)?\d+)\s*(?:(business|working)\s+)?([a-z]+)$/i.exec(written.trim()) ?? [];
  const [unit] = spellings.find(([, spelling]) => spelling.test(name)) ?? [];
  if (!unit || (business && (unit === 'seconds' || unit === 'weeks'))) return undefined;
  return { amount: Number(amount), unit: business ? (`business ${unit}` as Unit) : unit };
}

export function writeTime({ amount, unit, field, timeZone }: Time): string | undefined {
  // A date without a time is no instant until it is converted.
  if (field?.kind === 'date' && timeZone)
    return asTemplate(`startOfDay(${field.expression}, ${writeLiteral(timeZone)})`);
  if (field) return asTemplate(`new Date(${field.expression})`);
  if (amount === undefined || !unit) return undefined;
  return `${amount} ${amount === 1 ? unit.slice(0, -1) : unit}`;
}

export function unitNames(t: Translator): Record<Unit, string> {
  return {
    seconds: t('seconds'),
    minutes: t('minutes'),
    hours: t('hours'),
    days: t('days'),
    weeks: t('weeks'),
    'business minutes': t('business minutes'),
    'business hours': t('business hours'),
    'business days': t('business days'),
  };
}

/** As in "after 2 business days". */
export function describeTime({ t, format }: Localizer, written: unknown, fields: readonly Field[]): string {
  const { amount, unit, field } = readTime(written, fields) ?? {};
  if (field) return t('on “{field}”', { field: field.label });
  if (amount === undefined || !unit) return t('at a custom time');
  const business = {
    'business days': t.count(amount, '{count} business day', '{count} business days'),
    'business hours': t.count(amount, '{count} business hour', '{count} business hours'),
    'business minutes': t.count(amount, '{count} business minute', '{count} business minutes'),
  };
  const time =
    getOwn(business, unit) ??
    amount.toLocaleString(format.locale, { style: 'unit', unit: unit.slice(0, -1), unitDisplay: 'long' });
  return t('after {time}', { time: String(time) });
}
