import fc from 'fast-check';
import { functions, methodNames } from '../../src/expressions/calls.ts';
import { awkwardNumber, awkwardText } from './awkward.ts';

const operators = '|| ?? && == != === !== < <= > >= + - * / % ** in ,'.split(' ');
const atoms = fc.oneof(
  fc.constantFrom('text', 'sum', 'list', 'at', 'big', 'odd', 'none').map((name) => `input.${name}`),
  fc.constantFrom(
    'input',
    'null',
    'undefined',
    'true',
    '1n',
    '/a/',
    '`a`',
    'this',
    '"de"',
    '{style:"currency"}',
    '{timeZone:"UTC"}',
  ),
  awkwardNumber.map(String),
  awkwardText.map((text) => JSON.stringify(text.slice(0, 40))),
);

/** Mostly what the grammar allows, with operands of any kind. */
export const expressions = fc.letrec((tie) => {
  const [any, list] = [tie('any'), fc.array(tie('any'), { maxLength: 2 })];
  const shape = (write, ...parts) => fc.tuple(...parts).map((given) => write(...given));
  return {
    any: fc.oneof(
      { maxDepth: 3 },
      { weight: 6, arbitrary: atoms },
      shape(
        (left, operator, right) => `(${left} ${operator} ${right})`,
        any,
        fc.constantFrom(...operators),
        any,
      ),
      shape((operator, operand) => `(${operator} ${operand})`, fc.constantFrom('!', '-', '+'), any),
      shape((test, yes, no) => `(${test} ? ${yes} : ${no})`, any, any, any),
      shape((holder, key) => `(${holder})[${key}]`, any, any),
      shape((items) => `[${items}]`, list),
      shape(
        (key, value) => `({${key}: ${value}})`,
        fc.constantFrom('a', '__proto__', 'toString', 'timeZone'),
        any,
      ),
      shape((name, given) => `${name}(${given})`, fc.constantFrom(...functions.keys(), 'new Date'), list),
      {
        weight: 3,
        arbitrary: shape(
          (receiver, name, given) => `(${receiver}).${name}(${given})`,
          any,
          fc.constantFrom(...methodNames),
          list,
        ),
      },
    ),
  };
}).any;
