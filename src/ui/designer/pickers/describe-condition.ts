import type { ValueChoice } from '../../../documents/values.ts';
import type { Translator } from '../../i18n/i18n.tsx';
import type { Localizer } from '../../session/session.ts';
import { holdsWhenEmpty, isComplete, type Operator, type Rule } from './condition.ts';
import { type FieldKind, fieldsOf, formatLiteral } from './fields.ts';
import { readCondition } from './read-condition.ts';

export function operatorNames(t: Translator, kind: FieldKind): Record<Operator, string> {
  const isTime = kind === 'date' || kind === 'instant';
  return {
    '==': t('is'),
    '!=': t('is not'),
    '>=': isTime ? t('is on or after') : t('is at least'),
    '>': isTime ? t('is after') : t('is more than'),
    '<=': isTime ? t('is on or before') : t('is at most'),
    '<': isTime ? t('is before') : t('is less than'),
    in: t('is one of'),
    notIn: t('is none of'),
    has: kind === 'list' ? t('includes') : t('contains'),
    lacks: kind === 'list' ? t('does not include') : t('does not contain'),
    filled: t('is filled in'),
    empty: t('is empty'),
  };
}

/** A clause that can follow "when", such as "Amount is at least €5,000.00". Empty if there is no condition. */
export function describeCondition(
  localizer: Localizer,
  when: unknown,
  values: readonly ValueChoice[],
): string {
  const { t, format } = localizer;
  const { match, rows } = readCondition(when, fieldsOf(t, values)) ?? { match: 'all', rows: [{}] };
  const clauses = rows.map(({ rule }) =>
    rule ? describeRule(localizer, rule) : t('a custom condition holds'),
  );
  return format.list([...new Set(clauses)], match === 'all' ? 'conjunction' : 'disjunction');
}

function describeRule(localizer: Localizer, rule: Rule): string {
  const { t, format } = localizer;
  const { field, operator, value, other, whenEmpty } = rule;
  if (!field || !isComplete(rule)) return t('an unfinished condition holds');
  const literals = [value ?? []].flat().map((each) => formatLiteral(localizer, field.item ?? field, each));
  const clause = t('{field} {operator} {value}', {
    field: field.label,
    operator: operatorNames(t, field.kind)[operator],
    value: other?.label ?? format.list(literals, 'disjunction'),
  }).trim();
  if (whenEmpty === undefined || whenEmpty === holdsWhenEmpty(operator)) return clause;
  return whenEmpty ? t('{clause} (or is empty)', { clause }) : t('{clause} (and is filled in)', { clause });
}
