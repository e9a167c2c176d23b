import { expect, test } from 'vitest';
import { totalsOf } from './totals.ts';
import { ValueSchema } from './value-schema.ts';

const money = { 'ui:widget': 'money' };
const totals = (rows, items = { cost: money, price: { ...money, 'ui:total': false } }) =>
  totalsOf(rows, new ValueSchema({}, { items })).map(({ name, amount }) => [name, amount]);
const costing = (...costs) => costs.map((cost) => ({ cost, price: 2, count: 3 }));

test('a money column has an exact total, or none', () => {
  expect(totals(costing(0.1, 0.2))).toEqual([['cost', 0.3]]);
  expect(totals(costing('166.67', 166.67, null, '166.66'))).toEqual([['cost', 500]]);
  expect(totals(costing(1e15, 0.01, -1e15))).toEqual([['cost', 0.01]]);
  const inRows = (name, ...values) => values.map((value) => ({ cost: 1, [name]: value }));
  expect(totals(inRows('currency', 'EUR', 'EUR'))).toEqual([['cost', 2]]);
  for (const rows of [
    costing(5),
    costing(1, 2, 'many'),
    costing(1e15, 0.01),
    inRows('paidCurrency', 'Euro', 'Yen'),
    inRows('währung', 'EUR', 'CHF'),
  ])
    expect(totals(rows)).toEqual([]);
  expect(totals(costing(1, 2), [{ cost: money }, { cost: money }])).toEqual([]);
});
