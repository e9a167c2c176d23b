import { expect, test } from 'vitest';
import { changesBetween } from './changes.ts';
import { ValueSchema } from './value-schema.ts';

test("an amendment's changes are its differing fields, with the form's titles and in its order", () => {
  const properties = { sum: { title: 'Total' }, to: { title: 'Delivery' }, lines: {} };
  const before = {
    lines: [{ a: 1, b: 2 }],
    to: { city: 'Oslo', zip: '1' },
    sum: 5,
    note: '',
    isUrgent: false,
  };
  const after = { lines: [{ b: 2, a: 1 }], to: { city: 'Bonn', zip: '1' }, sum: 0, tags: ['new'] };
  const changes = changesBetween(before, after, new ValueSchema({ properties }, {}), []);
  expect(changes.map((change) => [change.titles, change.before, change.after])).toEqual([
    [['Total'], 5, 0],
    [['Delivery', 'City'], 'Oslo', 'Bonn'],
    [['Is urgent'], false, undefined],
    [['Tags'], undefined, ['new']],
  ]);
});
