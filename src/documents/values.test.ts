// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the documents' own expressions
import fc from 'fast-check';
import { expect } from 'vitest';
import { pureTest as test } from '../../test/support/app.ts';
import { allAtOnce } from '../core/async.ts';
import { findMistakes } from './check/mistakes.ts';
import { contextValuesAt, policyValues, valuesAt } from './values.ts';

const kind = {
  oneOf: [
    { const: 'a', title: 'Air' },
    { const: 'r', title: 'Rail' },
  ],
};
const document = {
  inputForm: {
    jsonSchema: {
      type: 'object',
      required: ['cost', 'trip'],
      definitions: { kind },
      properties: {
        cost: { type: 'number', title: 'Total' },
        trip: { type: 'object', properties: { 'by way': { $ref: '#/definitions/kind' } } },
      },
    },
    uiSchema: { cost: { 'ui:widget': 'money', 'ui:options': { currency: 'EUR' } } },
  },
  steps: [
    { id: 'big', type: 'decision', cases: [{ when: '${input.cost < 5}', next: 'pay' }] },
    { id: 'first-look', label: 'Manager', type: 'task', taskType: 'look', onRejection: 'end' },
    { id: 'pay', type: 'call', target: 'bank.pay', onError: 'failed' },
    {
      id: 'sign',
      type: 'approval',
      contextData: { sum: '${input.cost}', receipt: '${steps.pay.receipt}' },
      next: 'end',
    },
    { id: 'failed', type: 'fail', message: 'No' },
    { id: 'end', type: 'complete' },
  ],
};
const known = {
  operations: [
    {
      id: 'bank.pay',
      result: { type: 'object', required: ['receipt'], properties: { receipt: { type: 'string' } } },
    },
  ],
  taskTypes: [{ taskType: 'look', form: { jsonSchema: { properties: { approved: { type: 'boolean' } } } } }],
};
const brief = (values) => values.map(({ expression, isOptional }) => expression + (isOptional ? '?' : ''));
const ofSteps = (given, path) => brief(valuesAt(given, path, known).filter(({ step }) => step));

test("the input's fields come with their titles, choices and formats", () => {
  expect(valuesAt(document, ['runTitle'])).toEqual([
    {
      expression: 'input.cost',
      label: 'Total',
      schema: { type: 'number', format: 'money', 'x-currency': 'EUR' },
      isOptional: false,
    },
    {
      expression: "input.trip['by way']",
      label: 'Trip › By way',
      schema: { type: 'string', enum: ['a', 'r'], enumNames: ['Air', 'Rail'] },
      isOptional: true,
    },
  ]);
});

test('a step reads what the ways that lead to it have left', () => {
  const look = ['outcome', 'payload.approved', 'actor.userId', 'at'].map(
    (key) => `steps['first-look'].${key}?`,
  );
  expect(ofSteps(document, ['steps', 1])).toEqual([]);
  expect(ofSteps(document, ['steps', 3, 'title'])).toEqual([...look, 'steps.pay.receipt']);
  expect(ofSteps(document, ['steps', 4])).toEqual([
    ...look,
    'steps.pay.error.message',
    'steps.pay.error.code',
  ]);
  const [requester, outcome] = valuesAt(document, ['steps', 2], known).slice(2);
  expect(requester.expression).toBe('run.requester');
  expect(outcome).toMatchObject({
    builtIn: 'outcome',
    step: { id: 'first-look', label: 'Manager' },
    schema: { enum: ['approved', 'rejected'] },
  });
});

test("a branch's steps have run after a fork that waits for all, and perhaps after one that takes the first", () => {
  const pay = (id) => ({ id, type: 'call', target: 'bank.pay' });
  const forked = (join) => ({
    steps: [{ id: 'f', type: 'fork', join, branches: { x: [pay('a')], y: [pay('b')] } }, pay('c')],
  });
  const receipts = (...at) => ofSteps(...at).filter((each) => each.includes('receipt'));
  expect(receipts(forked('all'), ['steps', 1])).toEqual(['steps.a.receipt', 'steps.b.receipt']);
  expect(receipts(forked('first_success'), ['steps', 1])).toEqual(['steps.a.receipt?', 'steps.b.receipt?']);
  expect(receipts(forked('all'), ['steps', 0, 'branches', 'x', 0])).toEqual(['steps.b.receipt?']);
});

test("stages read their step's contextData, or what their policy's sample has", () => {
  expect(contextValuesAt(document, ['steps', 3], known)).toMatchObject([
    { expression: 'contextData.sum', label: 'Total', schema: { format: 'money' } },
    { expression: 'contextData.receipt', schema: { type: 'string' } },
  ]);
  expect(policyValues({ sample: { costCentre: 'A', order: { total: 5 } } })).toMatchObject([
    { expression: 'contextData.costCentre', label: 'Cost centre', schema: { type: 'string' } },
    { expression: 'contextData.order.total', schema: { type: 'number' } },
  ]);
});

test('a document with any value in any place can be listed and checked', () => {
  const odd = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom('${', '${steps.sign}', { $ref: '#' }, { toString: 1 }),
  );
  fc.assert(
    fc.property(fc.nat(70), odd, (at, value) => {
      let count = 0;
      const broken = JSON.parse(JSON.stringify(document, (_key, field) => (count++ === at ? value : field)));
      expect(valuesAt(broken, ['steps', 5], known)).toBeInstanceOf(Array);
      expect(contextValuesAt(broken, ['steps', 3], known)).toBeInstanceOf(Array);
      expect(allAtOnce(findMistakes(Object(broken), known)).all).toBeInstanceOf(Array);
    }),
    { seed: 1, numRuns: 600 },
  );
});
