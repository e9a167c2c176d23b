import type { AnyNode } from 'acorn';
import type { ValueChoice } from '../../../../documents/values.ts';
import { memoize } from '../../../../forms/json.ts';
import type { Translator } from '../../../i18n/i18n.tsx';
import { type Field, fieldsOf } from '../fields.ts';
import { literalOf, methodCall, pathOf, unwrap, writeLiteral, writePath } from '../syntax.ts';

// What a condition can test: the fields, and what can be worked out from them.

/** Each two of them make an entry of a list that people read. */
const maxDatesPaired = 5;

/** Only a stage can read it. */
export const requesterRoles = 'requester.roles';

const fieldsFor = memoize((t: Translator) =>
  memoize((values: readonly ValueChoice[]): Field[] => {
    const fields = fieldsOf(t, values);
    const roles: Field = {
      kind: 'list',
      item: { kind: 'text' },
      path: requesterRoles.split('.'),
      expression: requesterRoles,
      label: t('The requester'),
      isOptional: false,
    };
    const days = fields.filter(({ kind }) => kind === 'date');
    return [...fields.flatMap((each) => [each, ...ofRows(t, each), ...daysUpTo(t, each, days)]), roles];
  }),
);

export function conditionFieldsOf(t: Translator, values: readonly ValueChoice[]): Field[] {
  return fieldsFor(t)(values);
}

function ofRows(t: Translator, list: Field): Field[] {
  return (list.columns ?? []).flatMap(({ key, label, isOptional, ...type }): Field[] => {
    const empty = { number: 0, boolean: false, choice: '', text: '', person: '' }[type.kind as string];
    // An empty row could not be told from an option that is a number.
    if (empty === undefined || type.isText || typeof type.options?.[0]?.value === 'number') return [];
    const plucked = `${list.expression}.pluck(${writeLiteral(key)}`;
    const fallback = isOptional ? `, ${writeLiteral(empty)}` : '';
    const names = { list: list.label, field: label };
    const derived = (call: string): Pick<Field, 'path' | 'expression' | 'formula' | 'isOptional'> => ({
      path: list.path,
      expression: `${plucked}${fallback})${call}`,
      formula: `${plucked})${call}`,
      isOptional: list.isOptional,
    });
    if (type.kind !== 'number')
      return [{ kind: 'list', item: type, ...derived(''), label: t('{field} in {list}', names) }];
    return [
      { ...type, ...derived('.sum()'), label: t('Total {field} in {list}', names) },
      // A list without rows has none.
      { ...type, ...derived('.max()'), label: t('Highest {field} in {list}', names), isOptional: true },
    ];
  });
}

function daysUpTo(t: Translator, last: Field, days: readonly Field[]): Field[] {
  if (last.kind !== 'date') return [];
  const peers = days.filter(({ origin }) => origin === last.origin).slice(0, maxDatesPaired);
  return peers.slice(0, Math.max(0, peers.indexOf(last))).map((first) => {
    const formula = `countDays(${first.expression}, ${last.expression})`;
    return {
      kind: 'number',
      isInteger: true,
      path: first.path,
      expression: formula,
      formula,
      label: t('Days from {first} to {last}', { first: first.label, last: last.label }),
      hint: t('Both days count, and so do weekends and holidays.'),
      isOptional: first.isOptional || last.isOptional,
    };
  });
}

/** What `fieldAt` finds a value by: its path, or the expression of the field that works it out. */
export function keysOf(node: AnyNode, fields: readonly Field[]): string[] | undefined {
  const formula = formulaOf(node);
  const derived = formula === undefined ? undefined : fields.find((each) => each.formula === formula);
  return derived ? [derived.expression] : pathOf(node);
}

function formulaOf(given: AnyNode): string | undefined {
  const node = unwrap(given);
  if (node.type !== 'CallExpression') return undefined;
  if (node.callee.type === 'Identifier') {
    const days = node.arguments.map((each) => writePath(pathOf(each) ?? []));
    return `${node.callee.name}(${days.join(', ')})`;
  }
  for (const name of ['sum', 'max']) {
    const [column] = methodCall(node, name) ?? [];
    if (column) return `${formulaOf(column)}.${name}()`;
  }
  const [list, key, fallback] = methodCall(node, 'pluck') ?? [];
  // Any fallback but an empty one says more than a row of the builder can.
  if (!list || !key || (fallback && (literalOf(fallback) ?? true))) return undefined;
  return `${writePath(pathOf(list) ?? [])}.pluck(${writeLiteral(literalOf(key) ?? '')})`;
}
