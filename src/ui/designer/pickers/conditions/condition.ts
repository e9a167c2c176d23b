import { unfinished } from '../../../../expressions/interpreter.ts';
import type { Field, FieldKind } from '../fields.ts';
import { asTemplate, type Literal, writeLiteral } from '../syntax.ts';

export type Comparison = '==' | '!=' | '>=' | '>' | '<=' | '<';
export type Operator = Comparison | 'in' | 'notIn' | 'has' | 'lacks' | 'filled' | 'empty';

/** One row of a condition. It is half-filled while it lacks a field, or a value that its operator needs. */
export interface Rule {
  field?: Field;
  operator: Operator;
  value?: Literal | Literal[];
  /** In place of a value. */
  other?: Field;
  /** What it gives when a field is empty. Undefined where none may be, so that a missing value is still an error. */
  whenEmpty?: boolean;
}

export interface Row {
  /** Undefined for a group, and for a part that no rule can express. */
  rule?: Rule;
  /** Rows in brackets. They hold no group themselves. */
  group?: Condition;
  /** As it was read. A row that has this is written back unchanged. */
  text?: string;
}

export interface Condition {
  match: 'all' | 'any';
  rows: Row[];
}

const operatorsByKind: Record<FieldKind, Operator[]> = {
  number: ['>=', '>', '<=', '<', '==', '!='],
  date: ['>=', '>', '<=', '<', '==', '!='],
  instant: ['>', '<', '>=', '<='],
  boolean: ['==', '!='],
  choice: ['==', '!=', 'in', 'notIn'],
  person: ['==', '!='],
  text: ['==', '!=', 'has', 'lacks'],
  list: ['has', 'lacks'],
  other: [],
};

export function operatorsOf({ kind, item, formula }: Field): Operator[] {
  if (formula) return operatorsByKind[kind];
  const hasRows = item?.kind === 'other' || item?.kind === 'list';
  return [...(hasRows ? [] : operatorsByKind[kind]), 'filled', 'empty'];
}

export function isComparison(operator: string): operator is Comparison {
  return ['==', '!=', '>=', '>', '<=', '<'].includes(operator);
}

export function takesValue(operator: Operator): boolean {
  return operator !== 'filled' && operator !== 'empty';
}

export function takesList(operator: Operator): boolean {
  return operator === 'in' || operator === 'notIn';
}

export function isComplete({ field, operator, value, other }: Rule): boolean {
  return !!field && (!takesValue(operator) || !!other || [value ?? []].flat().length > 0);
}

/** An empty field "is not" anything, and meets no other test. */
export function holdsWhenEmpty(operator: Operator): boolean {
  return operator === '!=' || operator === 'notIn' || operator === 'lacks';
}

/** The rule after a change, with only what still fits. */
export function changeRule(rule: Rule, change: Partial<Rule>): Rule {
  if (change.field) {
    const [operator = 'filled'] = operatorsOf(change.field);
    const value = change.field.kind === 'boolean' ? true : undefined;
    return changeRule({ field: change.field, operator, value }, {});
  }
  const next = { ...rule, ...change };
  const { field, operator } = next;
  const values = [next.value ?? []].flat();
  const other = isComparison(operator) ? next.other : undefined;
  const keepsGuard = change.other === undefined && rule.other === other && next.whenEmpty !== undefined;
  const mayBeEmpty = takesValue(operator) && (field?.isOptional || other?.isOptional || keepsGuard);
  const isTurned = holdsWhenEmpty(operator) !== holdsWhenEmpty(rule.operator);
  const whenEmpty = (isTurned ? undefined : next.whenEmpty) ?? holdsWhenEmpty(operator);
  const value = takesList(operator) ? values : values[0];
  return { field, operator, other, value, whenEmpty: mayBeEmpty ? whenEmpty : undefined };
}

/** Undefined if it has no rows. */
export function writeCondition(condition: Condition): string | undefined {
  return condition.rows.length > 0 ? asTemplate(writeRows(condition)) : undefined;
}

/** Those in its groups too. */
export function rulesOf({ rows }: Condition): Rule[] {
  return rows.flatMap(({ rule, group }) => (group ? rulesOf(group) : (rule ?? [])));
}

function writeRows({ match, rows }: Condition): string {
  const written = ({ rule, group, text }: Row): string => {
    if (text !== undefined || !group) return text ?? writeRule(rule as Rule);
    return group.rows.length > 1 ? `(${writeRows(group)})` : writeRows(group);
  };
  return rows.map(written).join(match === 'all' ? ' && ' : ' || ');
}

function writeRule(rule: Rule): string {
  const { field, other, whenEmpty } = rule;
  if (!field) return unfinished;
  const test = writeTest(field, rule);
  if (whenEmpty === undefined) return test;
  const guards = [field, ...(other ? [other] : [])].map(
    ({ expression }) => `${expression} ${whenEmpty ? '==' : '!='} null`,
  );
  // The brackets tell a guard from a row of its own.
  return `(${[...guards, test].join(whenEmpty ? ' || ' : ' && ')})`;
}

function writeTest(field: Field, { operator, value, other }: Rule): string {
  const { expression, kind } = field;
  const values = [value ?? []].flat();
  const literals = values.length > 0 ? values.map(writeLiteral).join(', ') : unfinished;
  const not = operator === 'notIn' || operator === 'lacks' ? '!' : '';
  if (isComparison(operator)) {
    const literal = kind === 'instant' && values.length > 0 ? `new Date(${literals})` : literals;
    return `${operandOf(field)} ${operator} ${other ? operandOf(other) : literal}`;
  }
  if (takesList(operator)) return `${not}[${literals}].includes(${expression})`;
  if (takesValue(operator)) {
    if (kind === 'list') return `${not}${expression}.includes(${literals})`;
    const sought = literals === literals.toLowerCase() ? literals : `${literals}.toLowerCase()`;
    return `${not}${expression}.toLowerCase().includes(${sought})`;
  }
  const sign = operator === 'filled' ? '!=' : '==';
  if (kind === 'list') return `(${expression}.length ?? 0) ${sign} 0`;
  return kind === 'text' ? `(${expression} ?? '') ${sign} ''` : `${expression} ${sign} null`;
}

/** The field in a form that can be compared. */
export function operandOf({ expression, kind, isText }: Field): string {
  if (kind === 'instant') return `new Date(${expression})`;
  return isText ? `Number(${expression})` : expression;
}
