import { losesDigits } from '../../../core/json.ts';
import { exactSum } from '../../../expressions/exact-sum.ts';
import { getOwn, isObject, type JsonObject } from '../../../forms/json.ts';
import { amountOf } from './money.ts';
import type { ValueSchema } from './value-schema.ts';

export interface Total {
  name: string;
  field: ValueSchema;
  amount: number;
}

/** The total of each money column that has several amounts. It adds only what it is given, which is what the viewer may see. */
export function totalsOf(items: readonly unknown[], list: ValueSchema): Total[] {
  if (!items.every(isObject) || list.isTuple) return [];
  const row = list.item(0);
  const names = row.ordered([...new Set(items.flatMap(Object.keys))]);
  const totals = names.flatMap((name) => {
    const field = row.field(name);
    if (field.widget !== 'money' || field.setting('total') === false) return [];
    const amounts = cellsOf(items, name).map(amountOf);
    if (amounts.length < 2 || !amounts.every((amount) => amount !== undefined)) return [];
    const sum = exactSum(amounts);
    return losesDigits(sum) ? [] : { name, field, amount: Number(sum) };
  });
  return totals.length > 0 && names.some((name) => mixesCurrencies(items, name)) ? [] : totals;
}

function cellsOf(rows: readonly JsonObject[], name: string): unknown[] {
  return rows.map((row) => getOwn(row, name) ?? '').filter((cell) => cell !== '');
}

/** A form cannot say that a column holds each row's currency, so its name or its codes must tell. */
function mixesCurrencies(rows: readonly JsonObject[], name: string): boolean {
  const cells = [...new Set(rows.map((row) => getOwn(row, name) ?? ''))];
  if (cells.length < 2) return false;
  return (
    /currenc/i.test(name) ||
    Intl.supportedValuesOf('currency').some(
      (code) => cells.includes(code) || cells.includes(code.toLowerCase()),
    )
  );
}
