import fc from 'fast-check';
import { test as anyTest, expect, inject } from 'vitest';
import { BatonflowError } from '../core/errors.ts';
import { EvaluationBudget } from './environment.ts';
import { maxExpressionLength, parseTemplate } from './template.ts';

const test = anyTest.runIf(inject('backend') === 'embedded');

const wrap = (expression) => `\${${expression}}`;
const data = { n: 5, zero: 0, big: 7n, name: 'Ann', tags: ['a', 'b'], nil: null, typed: wrap('data.n') };
const environment = (changes = {}) => ({
  values: { data },
  now: new Date('2030-01-07T09:00:00Z'),
  locale: 'en-US',
  timeZone: 'UTC',
  budget: new EvaluationBudget(),
  ...changes,
});
const parse = (text) => parseTemplate(text, ['data']);
const evaluate = (expression, changes) => parse(wrap(expression)).value(environment(changes));
const refusal = (words) =>
  expect.objectContaining({ code: 'invalid_expression', message: expect.stringContaining(words) });

test.each([
  ['data.n', 5],
  ["data['tags'][1]", 'b'],
  ['data.tags.length + data.name.length', 5],
  ['data.no.such?.path', undefined],
  ['data.zero || 9', 9],
  ['data.zero ?? 9', 0],
  ['!data.nil && data.n >= 5', true],
  ['(data.n + 1) * 2 % 5 - -1', 3],
  ['data.no * 2', undefined],
  ["data.name + '!' + data.no", 'Ann!'],
  ["data.n > 9 ? 'high' : 'low'", 'low'],
  ['[data.no == null, data.nil === undefined, data.no == 0, data.n === "5"]', [true, false, false, false]],
  ['data.big == 7 && data.big + 1', 8],
  ["({ a: data.n, 'b c': [true] })", { a: 5, 'b c': [true] }],
  ["data.tags.includes('b') && data.tags.join(' and ').toUpperCase()", 'A AND B'],
  ['[0.1, 0.2].sum() == 0.3', true],
  ['[166.67, 166.67, 166.66].sum() == 500', true],
  ['Math.max(data.n, 1.5).toFixed(2)', '5.00'],
  ["[Number('12.5'), Number(''), Number('x')]", [12.5, undefined, undefined]],
  ["(1234.5).toLocaleString('de-DE')", '1.234,5'],
  ["new Date('2030-01-08') - new Date()", 15 * 3_600_000],
  ["new Date(Date.now()) < new Date('2030-01-07T10:30+01:00')", true],
  ['[data.constructor, data.__proto__, data.name.toString, data.tags.map]', Array(4).fill(undefined)],
])('%s', (expression, value) => {
  expect(evaluate(expression)).toEqual(value);
});

test('text takes a missing value as empty, expands no data, and can hold the opening marker', () => {
  const source = `$${wrap('data.n')} [${wrap('data.no')}${wrap('data.nil')}] ${wrap('data.typed')} ${wrap("'${'")}x}`;
  expect(parse(source).value(environment())).toBe(`$5 [] ${wrap('data.n')} ${wrap('x')}`);
  expect(parse(`${wrap('data.n')}\n`).value(environment())).toBe(5);
  expect(parse(wrap('data.n')).text(environment())).toBe('5');
});

test.each([
  ['process.env', 3, '"process" is not known'],
  ['data.name.constructor("x")', 13, 'this call is not allowed'],
  ["data.name['trim']()", 3, 'this call is not allowed'],
  ['data.n = 1', 3, 'assignment expressions are not allowed'],
  ['1 + (() => 1)', 8, 'arrow function expressions are not allowed'],
  ['this', 3, 'this expressions are not allowed'],
  ['new Function("x")', 3, '"new" is allowed only'],
  ['/a+/', 3, 'a literal must be'],
  ['2 ** 3', 3, 'the operator "**"'],
  ['typeof data', 3, 'the operator "typeof"'],
  ['[...data.tags]', 4, 'spread elements'],
  ['({ __proto__: data })', 6, 'a field must be'],
  ['({ get a() {} })', 11, 'function expressions'],
  ['data.n +', 11, 'unexpected token'],
  ['data.n data.n', 10, 'expected "}"'],
  ['', 3, 'unexpected token'],
])('%s is refused when it is parsed', (expression, position, words) => {
  expect(() => parse(wrap(expression))).toThrow(refusal(`At character ${position}: ${words}`));
});

test.each([
  ['data.no > 1000', 'cannot compare a missing value with a number'],
  ["data.n < '10'", 'cannot compare a number with text'],
  ["data.n == '5'", 'cannot compare a number with text'],
  ["new Date('2030-02-30') < new Date()", 'cannot compare a missing value with a date'],
  ['data.name * 2', 'takes numbers'],
  ['data.n / data.zero', 'no finite number'],
  ["'' + data.tags", 'cannot hold a list'],
  ['data.n.trim()', 'cannot be called on a number'],
  ["data.n.toLocaleString('en', { style: 'currency' })", 'refused its arguments'],
])('%s is an error, not a guess', (expression, words) => {
  expect(() => evaluate(expression)).toThrow(refusal(words));
});

test('a condition is true or false', () => {
  expect(parse(wrap('data.n > 1')).condition(environment())).toBe(true);
  expect(() => parse(wrap('data.aproved')).condition(environment())).toThrow(refusal('a missing value'));
});

test('no code in the data is run', () => {
  const trap = () => expect.fail('The data was called');
  const sly = { valueOf: trap, toString: trap, [Symbol.toPrimitive]: trap, trim: trap };
  const values = { data: Object.defineProperty({ sly }, 'getter', { get: trap }) };
  expect(evaluate('data.getter', { values })).toBeUndefined();
  for (const use of [
    '@ + 1',
    "@ + ''",
    '-@',
    '@ < 1',
    '@ == 1',
    'data[@]',
    '@.trim()',
    '[@].join()',
    'Number(@)',
    "(1).toLocaleString('en', { style: @ })",
  ]) {
    expect(() => evaluate(use.replace('@', 'data.sly'), { values })).toThrow(BatonflowError);
  }
});

test("dates follow the environment's locale and zone, and a day stays that day", () => {
  const west = { locale: 'en-GB', timeZone: 'America/Los_Angeles' };
  expect(evaluate("new Date('2030-03-01').toLocaleDateString()", west)).toBe('01/03/2030');
  expect(evaluate("new Date('2030-03-01T02:00Z').toLocaleDateString()", west)).toBe('28/02/2030');
  expect(evaluate("new Date('2030-03-01 02:00').toISOString()", west)).toBe('2030-03-01T10:00:00.000Z');
  expect(evaluate("new Date().toLocaleDateString('xx', { month: 'long' })", { locale: 'fr' })).toBe(
    'janvier',
  );
  expect(evaluate("String(new Date('2030-03-01'))", west)).toBe('2030-03-01');
  for (const given of ["'2030-02-30'", "'2030-01-01T25:00Z'", "'1/2/2030'", 'data.nil', 'data.no', '1e99']) {
    expect(parse(`[${wrap(`new Date(${given}).toLocaleDateString()`)}]`).text(environment())).toBe('[]');
  }
});

test('length, depth, text and work are bounded', () => {
  const quoted = (length) => `'${'x'.repeat(length - 2)}'`;
  expect(evaluate(quoted(maxExpressionLength))).toHaveLength(maxExpressionLength - 2);
  expect(() => evaluate(quoted(maxExpressionLength + 1))).toThrow(refusal('does not end within'));
  expect(evaluate(`${'!'.repeat(63)}0`)).toBe(true);
  expect(() => evaluate(`${'!'.repeat(64)}0`)).toThrow(refusal('64 levels'));
  expect(() => evaluate('('.repeat(1999))).toThrow(BatonflowError);

  const values = { data: 'x'.repeat(512 * 1024) };
  expect(evaluate('data + data', { values })).toHaveLength(1024 * 1024);
  expect(() => evaluate("data + data + '!'", { values })).toThrow(refusal('would be longer'));
  expect(() => evaluate(`[${'data.toUpperCase(),'.repeat(40)}]`, { values })).toThrow(
    refusal('too much work'),
  );
});

test('any text returns a value or a coded refusal', () => {
  const words =
    `data data.n data.name data.tags data.no data.big . , ( ) [ ] { } : ? ! - + / < == ?? && 1 'a' null
    new Date( .trim() .join( .toFixed( .toLocaleString( .includes( Math.min( String( \${`.split(/\s+/);
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...words), { maxLength: 7 }), (parts) => {
      try {
        evaluate(parts.join(' '));
      } catch (error) {
        expect(error).toEqual(refusal(''));
      }
    }),
    { seed: 1, numRuns: 20_000 },
  );
});
