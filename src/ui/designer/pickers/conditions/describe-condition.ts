import type { ValueChoice } from '../../../../documents/values.ts';
import { humanize } from '../../../i18n/formats.ts';
import type { Translator } from '../../../i18n/i18n.tsx';
import type { Localizer } from '../../../session/session.ts';
import { type Field, formatLiteral } from '../fields.ts';
import { type Condition, holdsWhenEmpty, isComplete, type Operator, type Rule } from './condition.ts';
import { conditionFieldsOf, requesterRoles } from './condition-fields.ts';
import { readCondition } from './read-condition.ts';

export function operatorNames(t: Translator, field: Field | undefined): Record<Operator, string> {
  const kind = field?.kind;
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
    ...(field?.formula && { has: t('is, in any row,'), lacks: t('is, in no row,') }),
    ...(field?.expression === requesterRoles && {
      has: t('has the role'),
      lacks: t('does not have the role'),
      filled: t('has any role'),
      empty: t('has no role'),
    }),
  };
}

/** A clause that can follow "when", such as "Amount is at least €5,000.00". Empty if there is no condition. */
export function describeCondition(
  localizer: Localizer,
  when: unknown,
  values: readonly ValueChoice[],
): string {
  const condition = readCondition(when, conditionFieldsOf(localizer.t, values));
  return describeRows(localizer, condition ?? { match: 'all', rows: [{}] });
}

function describeRows(localizer: Localizer, { match, rows }: Condition): string {
  const { t, format } = localizer;
  const clauses = rows.map(({ rule, group }) => {
    if (group) return t('({clauses})', { clauses: describeRows(localizer, group) });
    return rule ? describeRule(localizer, rule) : t('a custom condition holds');
  });
  return format.list([...new Set(clauses)], match === 'all' ? 'conjunction' : 'disjunction');
}

function describeRule(localizer: Localizer, rule: Rule): string {
  const { t, format } = localizer;
  const { field, operator, value, other, whenEmpty } = rule;
  if (!field || !isComplete(rule)) return t('an unfinished condition holds');
  const literals = [value ?? []]
    .flat()
    .map((each) =>
      field.expression === requesterRoles
        ? humanize(String(each))
        : formatLiteral(localizer, field.item ?? field, each),
    );
  const clause = t('{field} {operator} {value}', {
    field: field.expression === requesterRoles ? t('the requester') : field.label,
    operator: operatorNames(t, field)[operator],
    value: other?.label ?? format.list(literals, 'disjunction'),
  }).trim();
  if (whenEmpty === undefined || whenEmpty === holdsWhenEmpty(operator)) return clause;
  return whenEmpty ? t('{clause} (or is empty)', { clause }) : t('{clause} (and is filled in)', { clause });
}
