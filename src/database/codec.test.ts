import { defineWorkflow, PermanentError } from 'batonflow';
import fc from 'fast-check';
import { expect } from 'vitest';
import { failureOf, startApp, test } from '../../test/support/app.ts';

const echo = defineWorkflow({
  id: 'echo',
  version: 1,
  actions: { echo: async (value) => value },
  run: ({ actions, input }) => actions.echo(input),
});

const nested = (depth) => Array.from({ length: depth }).reduce((inner) => [inner], 0);

test('a value comes back exactly, through input, payload and results', async () => {
  const app = await startApp({ workflows: [echo] });
  const awkward = JSON.parse(
    '{"z": 1, "a": 2, "__proto__": {"x": 1}, "json": 3, "types": [], "": "\\u0000\\ud800"}',
  );
  Object.assign(Object.getOwnPropertyDescriptor(awkward, '__proto__').value, { at: new Date(0) });
  const samples = fc.sample(
    fc.anything({
      withBigInt: true,
      withDate: false,
      stringUnit: 'binary',
      values: [
        fc.double({ noNaN: true, noDefaultInfinity: true }),
        fc.date({ noInvalidDate: true }),
        fc.constantFrom(undefined, null, -0, true),
        fc.string({ unit: 'binary' }),
      ],
    }),
    { seed: 7, numRuns: 200 },
  );
  for (const value of [awkward, samples, undefined, new Date(1), -0, 10n ** 30n, { toJSON: 1 }]) {
    expect(await app.resultOf('echo', value)).toStrictEqual(value);
  }
  expect(Object.keys(await app.resultOf('echo', awkward))).toEqual(Object.keys(awkward));
  expect({}).not.toHaveProperty('at');
});

test('a value that cannot come back exactly is refused with its path', async () => {
  const app = await startApp({ workflows: [echo] });
  const circle = {};
  circle.self = circle;
  const refused = [
    [Number.POSITIVE_INFINITY, 'is Infinity'],
    [Symbol('s'), 'is a symbol'],
    [new Set(), 'is an instance of Set'],
    [Buffer.from('a'), 'is an instance of Buffer'],
    [new (class Money {})(), 'is an instance of Money'],
    [new Date('never'), 'is an invalid Date'],
    [{ [Symbol('s')]: 1 }, 'has a symbol as a key'],
    [Object.assign([], { total: 1 }), 'is an array with the extra property "total"'],
  ];
  for (const [value, message] of refused) {
    const error = await failureOf(app.runs.start('echo', { lines: [value] }));
    expect(error).toMatchObject({ code: 'unstorable_value', issues: [{ path: 'lines[0]', message }] });
  }
  expect((await failureOf(app.runs.start('echo', circle))).issues[0].path).toBe('self');
  expect(await app.count('runs')).toBe(0);
});

test('a value at the limits is accepted, and one past them is refused', async () => {
  const app = await startApp({ workflows: [echo] });
  const largest = 'é'.repeat(2 ** 19 - 1);
  expect(await app.resultOf('echo', largest)).toBe(largest);
  expect(await app.resultOf('echo', nested(64))).toEqual(nested(64));

  const codeOf = async (input) => (await failureOf(app.runs.start('echo', input))).code;
  expect(await codeOf(`${largest}x`)).toBe('payload_too_large');
  expect(await codeOf(nested(65))).toBe('unstorable_value');
  expect(await codeOf(nested(100_000))).toBe('unstorable_value');
  // Small in memory, but with 2^60 leaves as JSON.
  expect(await codeOf(Array.from({ length: 60 }).reduce((inner) => [inner, inner], 0))).toBe(
    'payload_too_large',
  );
});

test('a run that is never replayed gets the stored result and error too, and not the live ones', async () => {
  class Declined extends PermanentError {}
  const live = { at: new Date(0) };
  const first = defineWorkflow({
    id: 'first',
    version: 1,
    actions: { give: async () => live, refuse: () => Promise.reject(new Declined('No')) },
    async run({ actions }) {
      const [value, error] = [await actions.give(), await actions.refuse().catch((thrown) => thrown)];
      return [
        value,
        value === live,
        value.at === live.at,
        error instanceof Declined || error.cause instanceof Declined,
      ];
    },
  });
  const app = await startApp({ workflows: [first] });
  expect(await app.resultOf('first')).toEqual([live, false, false, false]);
});
