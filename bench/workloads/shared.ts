import type { Bench } from '../harness/bench.ts';
import type { SharedPoint } from '../measurements/shared.ts';
import { figure, markdown, type Table } from '../report/format.ts';
import type { Target } from '../report/targets.ts';
import { median } from '../statistics.ts';
import type { Findings, Workload } from './workload.ts';

const waiters = 10_000;
const maxCostGrowth = 15;

const costTitles = {
  cpuMs: 'CPU ms',
  statements: 'statements',
  walBytes: 'WAL bytes',
  heapBytes: 'heap bytes',
} as const;
const costKeys = Object.keys(costTitles) as (keyof typeof costTitles)[];

/** What joining, leaving and answering a shared task cost with `size` waiters, and with a tenth of them. */
export async function sharedCurves(bench: Bench, size: number): Promise<Findings> {
  const options = { sizes: [size / 10, size] };
  const request = { label: `${size} waiters`, measurement: 'shared', options, needsOwnServer: true } as const;
  const curves = (await bench.measure('batonflow', request)) ?? [];
  const rows: Table['rows'] = [];
  const targets: Target[] = [];
  for (const { name, points } of curves) {
    const [small, large] = points as [SharedPoint, SharedPoint];
    const fromTo = (key: Exclude<keyof SharedPoint, 'quietMs'>): string =>
      `${figure(small[key])} → ${figure(large[key])}`;
    rows.push([
      name,
      fromTo('size'),
      fromTo('ms'),
      ...costKeys.map((key) => `${fromTo(key)} (${figure(large[key] / small[key])})`),
    ]);
    for (const key of costKeys) {
      const title = `ten times the waiters, up to ${figure(large.size)}, ${name}: ${costTitles[key]}`;
      targets.push({ name: title, of: [large[key], small[key]], atMost: maxCostGrowth });
    }
  }
  const columns = ['Work', 'Waiters', 'ms', ...Object.values(costTitles)];
  return { tables: [{ title: 'Growth of a shared task', columns, rows }], targets };
}

export const shared: Workload = async (bench) => {
  const { tables, targets } = await sharedCurves(bench, waiters);
  const options = { sizes: [waiters], withQuiet: true };
  const request = {
    label: 'beside a shared task',
    measurement: 'shared',
    options,
    needsOwnServer: true,
  } as const;
  const rows = ((await bench.measure('batonflow', request)) ?? []).flatMap(({ name, points }) =>
    points.map(({ size, ms, quietMs }) => [name, size, ms, median(quietMs), Math.max(...quietMs)]),
  );
  const columns = ['Work', 'Waiters', 'ms', "Another tenant's median ms", 'Its slowest ms'];
  tables.push({ title: 'Beside a shared task', columns, rows });
  for (const table of tables) if (table.rows.length > 0) console.log(markdown(table));
  return { tables, targets };
};
