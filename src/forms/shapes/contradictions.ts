import type { AnyNode } from 'acorn';
import { groupBy } from '../../core/collections.ts';
import { expressionsIn, unwrapped } from './expression-shape.ts';
import type { Findings, Place } from './findings.ts';
import { cut } from './wording.ts';

// People mix up "all of these" and "any of these". The condition then always comes out the same.

/** A comparison of a field with a value that is written out. */
interface Test {
  field: string;
  operator: string;
  value: string | number | boolean;
}

const maxTests = 50;
const opposites: Record<string, string> = {
  '==': '!=',
  '!=': '==',
  '<': '>=',
  '>=': '<',
  '>': '<=',
  '<=': '>',
};

/** Refuses two comparisons that are joined so that they never hold, and warns of two that always do. */
export function checkContradictions(condition: string, path: Place, findings: Findings): void {
  if (!/&&|\|\|/.test(condition) || !findings.spend(condition.length)) return;
  const parsed = parse(condition);
  if (!parsed) return;
  const { root, testOf } = parsed;

  function visit(written: AnyNode): void {
    const node = unwrapped(written);
    if (node.type !== 'LogicalExpression' || node.operator === '??') return;
    const isAll = node.operator === '&&';
    const operands = operandsOf(node, node.operator);
    // One of them always holds if they cannot all fail.
    const tests = operands
      .flatMap((each) => testOf(each) ?? [])
      .slice(0, maxTests)
      .map((test) => (isAll ? test : { ...test, operator: opposites[test.operator] as string }));
    const clash = tests.find((one) => tests.some((other) => excludes(one, other)));
    if (clash && isAll)
      findings.refuse(
        path,
        `asks two things of ${cut(clash.field)} that cannot both be true. Change one, or let any of them be enough`,
      );
    else if (clash)
      findings.warn(
        path,
        `asks two things of ${cut(clash.field)} of which one is always true. Change one, or require all of them`,
      );
    for (const each of operands) visit(each);
  }
  visit(root);
}

/** Whether some field meets one of the conditions whatever its value, as with `< 100`, `>= 100 && < 500` and `>= 500`. */
export function coverEveryCase(conditions: readonly string[]): boolean {
  const all = conditions.flatMap((condition) => parse(condition) ?? []);
  // A condition holds if all the parts of one of its ways do.
  const ways = all
    .flatMap(({ root, testOf }) => operandsOf(root, '||').map((way) => operandsOf(way, '&&').map(testOf)))
    .filter((tests): tests is Test[] => !tests.includes(undefined));
  if (ways.flat().length > maxTests) return false;
  return [...groupBy(ways.flat(), ({ field }) => field)].some(([field, tests]) =>
    tests
      .flatMap(({ value }) => around(value))
      .every((given) => ways.some((way) => way.every((test) => test.field === field && meets(given, test)))),
  );
}

/** The value, and its nearest neighbours. */
function around(value: Test['value']): Test['value'][] {
  if (typeof value === 'boolean') return [true, false];
  return typeof value === 'number' ? [value - 1e-4, value, value + 1e-4] : ['', value, `${value}\0`];
}

function parse(condition: string): { root: AnyNode; testOf(node: AnyNode): Test | undefined } | undefined {
  const [part] = expressionsIn(condition)?.parts ?? [];
  if (!part) return undefined;
  const source = (node: AnyNode): string => condition.slice(part.offset + node.start, part.offset + node.end);
  return {
    root: part.node,
    testOf(node) {
      if (node.type !== 'BinaryExpression' || node.left.type !== 'MemberExpression') return undefined;
      const operator = node.operator.replace(/^([=!]=)=$/, '$1');
      const value = node.right.type === 'Literal' ? node.right.value : undefined;
      const isPlain = typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
      return isPlain && operator in opposites ? { field: source(node.left), operator, value } : undefined;
    },
  };
}

/** The parts that a chain of one operator joins, whatever its brackets. */
export function operandsOf(written: AnyNode, operator: string): AnyNode[] {
  const node = unwrapped(written);
  return node.type === 'LogicalExpression' && node.operator === operator
    ? [...operandsOf(node.left, operator), ...operandsOf(node.right, operator)]
    : [node];
}

function excludes(one: Test, other: Test): boolean {
  if (one.field !== other.field || typeof one.value !== typeof other.value) return false;
  if (one.operator === '==') return !meets(one.value, other);
  if (!one.operator.startsWith('>') || !other.operator.startsWith('<')) return false;
  return one.value === other.value
    ? !meets(one.value, one) || !meets(one.value, other)
    : one.value > other.value;
}

function meets(given: Test['value'], { operator, value }: Test): boolean {
  if (given === value) return operator !== '!=' && operator.endsWith('=');
  return operator === '!=' || operator.startsWith(given < value ? '<' : '>');
}
