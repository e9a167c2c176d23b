import type { AnyNode } from 'acorn';
import { BatonflowError } from '../core/errors.ts';
import { evaluationError } from './environment.ts';
import { isMissing, kindOf } from './values.ts';

// In a strict expression, a value that is missing or of an unexpected kind is an error, and never counts as "no".

/** A strict expression read a value that is not there. */
export class MissingValue extends BatonflowError {
  /** The root name and the keys after it. Empty if the value was computed. */
  readonly path: readonly string[];

  constructor(written: string, path: readonly string[]) {
    super('invalid_expression', `${written} has no value.`);
    this.path = path;
  }
}

const equalities = ['==', '!=', '===', '!=='];

export function isNullLiteral(node: AnyNode): boolean {
  return node.type === 'Literal'
    ? node.raw === 'null'
    : node.type === 'Identifier' && node.name === 'undefined';
}

/** Whether it is a comparison with null, which is how an expression asks if a value is there. */
export function asksForNull({ operator, left, right }: AnyNode & { type: 'BinaryExpression' }): boolean {
  return equalities.includes(operator) && (isNullLiteral(left) || isNullLiteral(right));
}

/** Refuses a comparison that would be false for a reason its author did not think of. */
export function requireComparable(operator: string, left: unknown, right: unknown): void {
  if (equalities.includes(operator)) requireSameKind(`"${operator}"`, left, right);
  else if (
    /^[<>]/.test(operator) &&
    [left, right].every((each) => typeof each === 'string') &&
    [left, right].some(looksNumeric)
  )
    throw evaluationError(
      `"${operator}" would compare numbers as text, in which "900" comes after "1000". Write the number without quotes, and put Number() around a value that is text`,
    );
}

export function requireSameKind(operation: string, left: unknown, right: unknown): void {
  if (isMissing(left) || isMissing(right) || kindOf(left) === kindOf(right)) return;
  throw evaluationError(`${operation} cannot compare ${kindOf(left)} with ${kindOf(right)}`);
}

/** The text "false" is truthy, so `!` would turn it into a no. */
export function requireBoolean(operator: string, value: unknown): unknown {
  if (typeof value === 'boolean') return value;
  throw evaluationError(`"${operator}" takes true or false, and was given ${kindOf(value)}`);
}

function looksNumeric(value: unknown): boolean {
  return typeof value === 'string' && value.length < 50 && /^\s*[-+]?\d[\d.,' ]*$/.test(value);
}
