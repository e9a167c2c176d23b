import { figure, type Table } from '../report/format.ts';
import type { Workload } from './workload.ts';

/** Half of what it took when it was first measured. */
const maxBytes = 258_600;

export const firstLoad: Workload = async (bench) => {
  const rows: Table['rows'] = [];
  const reading = await bench.measure(
    'batonflow',
    { label: 'first load', measurement: 'first-load' },
    (taken) => {
      if (!taken) return console.log('  Skipped, since Chromium is not on the PATH.');
      for (const [until, { ms, bytes, requests }] of [
        ['The list is shown', taken.listed],
        ['A task can be answered', taken.answerable],
      ] as const) {
        console.log(`  ${until}: ${figure(ms)} ms, ${figure(bytes)} bytes in ${requests} requests`);
        rows.push([until, ms, bytes, requests]);
      }
    },
  );
  const columns = ['Until', 'ms', 'Compressed bytes', 'Requests'];
  return {
    tables: [{ title: "The inbox's first load on a slow phone", columns, rows }],
    targets: [
      {
        name: 'first load: compressed bytes to 258,600',
        of: [reading?.answerable.bytes, maxBytes],
        atMost: 1,
      },
    ],
  };
};
