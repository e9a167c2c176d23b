import { type Expression, parseExpressionAt } from 'acorn';
import { hasCode } from '../core/errors.ts';
import { type Environment, evaluationError, parseError } from './environment.ts';
import { type Evaluate, interpret, type Reference } from './interpreter.ts';
import { joinText, kindOf } from './values.ts';

export const maxExpressionLength = 2000;

/** Text with `${...}` in it. What an expression returns is never expanded again. */
export interface Template {
  /** Whether the text is one expression and nothing else. */
  readonly whole: boolean;
  readonly references: readonly Reference[];
  /** A whole expression's value, or else the text. */
  value(environment: Environment): unknown;
  text(environment: Environment): string;
  /** Text for a person to read. It never fails: an expression that does is empty, and a list is joined. */
  display(environment: Environment): string;
  /** Refuses anything but true and false, so that a misspelt field is not taken for "no". */
  condition(environment: Environment): boolean;
}

export function hasExpression(text: string): boolean {
  return text.includes('${');
}

export function isTemplate(value: unknown): value is string {
  return typeof value === 'string' && hasExpression(value);
}

/**
 * Throws `invalid_expression`, with the position, for all that is not allowed. `roots` are the names that it may read.
 * A `strict` one fails on a missing value, other than through `??` or `== null`, and on values of different kinds.
 */
export function parseTemplate(source: string, roots: readonly string[], { strict = false } = {}): Template {
  const parts: (string | Evaluate)[] = [];
  const references: Reference[] = [];
  let at = 0;
  for (let open = source.indexOf('${'); open >= 0; open = source.indexOf('${', at)) {
    if (open > at) parts.push(source.slice(at, open));
    const { node, end } = readExpression(source, open + 2);
    const [evaluate, used] = interpret(node, roots, { source, offset: open + 2, strict });
    parts.push(evaluate);
    references.push(...used);
    at = end;
  }
  const [first] = parts;
  const tail = source.slice(at);
  // A block of YAML ends with a line break that its author does not see.
  const only = parts.length === 1 && typeof first === 'function' && ['', '\n'].includes(tail) && first;
  parts.push(tail);

  const text = (environment: Environment): string => {
    environment.budget.spend(source.length);
    const values = parts.map((part) => (typeof part === 'string' ? part : part(environment)));
    return joinText(values, '', environment);
  };
  const display = (environment: Environment): string =>
    parts.map((part) => (typeof part === 'string' ? part : displayed(part, environment))).join('');
  const value = (environment: Environment): unknown => {
    if (!only) return text(environment);
    environment.budget.spend(source.length);
    return only(environment);
  };
  const condition = (environment: Environment): boolean => {
    const answer = value(environment);
    if (typeof answer === 'boolean') return answer;
    throw evaluationError(`A condition must give true or false, and this gave ${kindOf(answer)}`);
  };
  return { whole: only !== false, references, value, text, display, condition };
}

/** A `parseTemplate` that parses each text only once. */
export function templateParser(
  roots: readonly string[],
  options?: { strict: boolean },
): (source: string) => Template {
  const parsed = new Map<string, Template>();
  return (source) => {
    const template = parsed.get(source) ?? parseTemplate(source, roots, options);
    parsed.set(source, template);
    return template;
  };
}

function displayed(evaluate: Evaluate, environment: Environment): string {
  try {
    return joinText([evaluate(environment)].flat(), ', ', environment);
  } catch (error) {
    if (!hasCode(error, 'invalid_expression')) throw error;
    return '';
  }
}

export function readExpression(source: string, start: number): { node: Expression; end: number } {
  // The parser sees no more than an expression may hold, which bounds its time and its stack.
  const window = source.slice(start, start + maxExpressionLength + 1);
  const refuse = (problem: string, offset: number): Error =>
    window.length > maxExpressionLength && !window.includes('}', offset)
      ? parseError(`the expression does not end within ${maxExpressionLength} characters`, start)
      : parseError(problem, start + offset);
  let node: Expression;
  try {
    node = parseExpressionAt(window, 0, { ecmaVersion: 2022, sourceType: 'module', preserveParens: true });
  } catch (error) {
    const { message, pos = 0 } = error as Error & { pos?: number };
    const problem = message.replace(/ \(\d+:\d+\)$/, '').replace(/^./, (first) => first.toLowerCase());
    throw refuse(problem, pos);
  }
  const close = window.length - window.slice(node.end).trimStart().length;
  if (window[close] !== '}') throw refuse('expected "}"', close);
  return { node, end: start + close + 1 };
}
