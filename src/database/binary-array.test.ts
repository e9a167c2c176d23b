import { expect, inject } from 'vitest';
import { serverTest } from '../../test/support/app.ts';
import { queryOnce } from '../../test/support/query.ts';
import { encodeArray } from './binary-array.ts';

serverTest('arrays that share memory reach the database as they were given', async () => {
  const texts = [0, 1, 24, 25, 5000, 11_000, 30_000].flatMap((length) =>
    ['a', 'é', '€', '😀'].map((letter) => [letter.repeat(length), null, `${'a'.repeat(length)}${letter}`]),
  );
  const times = [
    0,
    -1,
    Date.UTC(1999, 11, 31, 23, 59, 59, 999),
    Date.UTC(2030, 0, 7),
    Date.UTC(9999, 0, 1) + 1,
    null,
  ];
  const columns = [
    ...texts.map((values) => ['text', values]),
    ['text', []],
    ['timestamptz', times],
    ['bigint', [0, -1, 2 ** 32, -(2 ** 32) - 1, Number.MAX_SAFE_INTEGER, Number.MIN_SAFE_INTEGER, null]],
    ['int', [0, -(2 ** 31), 2 ** 31 - 1, null]],
    ['boolean', [true, false, null]],
    ['uuid', ['0199abcd-ef01-7234-8567-89abcdef0123', null]],
  ];
  const list = columns.map(([type], index) => `to_json($${index + 1}::${type}[])`).join(', ');
  const arrays = columns.map(([type, values]) => encodeArray(type, values));

  const [{ read }] = await queryOnce(inject('serverUrl'), `select json_build_array(${list}) as read`, arrays);

  const asGiven = (type, value) => (type === 'timestamptz' && value ? Date.parse(value) : value);
  expect(columns.map(([type], index) => [type, read[index].map((value) => asGiven(type, value))])).toEqual(
    columns,
  );
  expect(() => encodeArray('int', [2 ** 31])).toThrow(RangeError);
  expect(() => encodeArray('timestamptz', [0.5])).toThrow(RangeError);
});
