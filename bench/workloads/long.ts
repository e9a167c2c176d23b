import { figure, type Table } from '../report/format.ts';
import type { Workload } from './workload.ts';

const lengths = [1000, 10_000];

export const long: Workload = async (bench) => {
  const rows: Table['rows'] = [];
  const times = await bench.measure(
    'batonflow',
    { label: 'long', measurement: 'long', options: { lengths } },
    (taken) => {
      for (const [index, ms] of taken.entries()) {
        console.log(`  one run of ${figure(lengths[index])} steps: ${figure(ms)} ms a step`);
        rows.push([lengths[index], ms]);
      }
    },
  );
  return {
    tables: [{ title: 'A long run', columns: ['Steps', 'ms per step'], rows }],
    targets: [{ name: 'long run: growth of the time per step', of: [times?.[1], times?.[0]], atMost: 1.5 }],
  };
};
