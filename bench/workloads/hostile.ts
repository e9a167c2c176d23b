import { markdown, type Table } from '../report/format.ts';
import { median, percentile } from '../statistics.ts';
import type { Workload } from './workload.ts';

/** With fewer, the p99 is only the slowest. */
const minSamplesForP99 = 200;

function rowOf(name: string, times: number[]): Table['rows'][number] {
  const p99 = times.length >= minSamplesForP99 ? percentile(times, 99) : undefined;
  return [name, times.length, median(times), p99, percentile(times, 100)];
}

export const hostile: Workload = async (bench) => {
  const reading = await bench.measure('batonflow', { label: 'hostile', measurement: 'hostile' });
  if (!reading) return { tables: [], targets: [] };
  const table: Table = {
    title: 'A quiet tenant beside a hostile one',
    columns: ['Hostile tenant', 'Runs', 'p50 ms', 'p99 ms', 'Slowest ms'],
    rows: [
      rowOf('absent', reading.alone),
      rowOf('present', Object.values(reading.beside).flat()),
      ...Object.entries(reading.beside).map(([wave, times]) => rowOf(`present: ${wave}`, times)),
    ],
  };
  console.log(markdown(table));
  return { tables: [table], targets: [] };
};
