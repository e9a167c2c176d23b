import fc from 'fast-check';
import { expect } from 'vitest';
import { pureTest } from '../../test/support/app.ts';
import { parseJson, parseJsonWithBigints } from './json.ts';

const placeIn = (text) => parseJson(text).issue?.path;

pureTest('a number that would be stored as another is named, however it is written', () => {
  for (const number of [
    '1234567890123456789',
    '-9007199254740993',
    '1234567890123456768',
    '1234567890123456789.0',
    '1.234567890123456789e18',
    '99999999999999.99',
    '1.000000000000000001',
    '1e400',
    '1E-400',
  ])
    expect(placeIn(`{"a\\"":"\\\\","b":[1,{"c":${number}}]}`), number).toBe('b[1].c');
  expect(placeIn('1234567890123456789')).toBe('');
  expect(placeIn(`["${'\\n'.repeat(2_000_000)}",1${'0'.repeat(300)}1]`)).toBe('[1]');
});

pureTest('text, and what a program prints for a number that it holds, pass', () => {
  for (const text of [
    '"1234567890123456789"',
    '{"1234567890123456789":"a \\" 1234567890123456789"}',
    '[9007199254740991,0.10000000000000001,19.990000000000000000,0.0000000000000000,0e999,1e308]',
  ])
    expect(parseJson(text)).toEqual({ value: JSON.parse(text) });
  fc.assert(
    fc.property(fc.double({ noNaN: true, noDefaultInfinity: true }), (number) => {
      expect(placeIn(JSON.stringify(number))).toBeUndefined();
    }),
    { numRuns: 2000, seed: Number(process.env.TEST_SEED ?? 1) },
  );
});

pureTest('a reply keeps a large integer as a bigint', () => {
  expect(
    parseJsonWithBigints('{"ids":[7,-1234567890123456789],"text":"1234567890123456789","rate":0.5}'),
  ).toEqual({
    ids: [7, -1234567890123456789n],
    text: '1234567890123456789',
    rate: 0.5,
  });
  expect(parseJsonWithBigints('1234567890123456789')).toBe(1234567890123456789n);
});
