import { figure, type Table } from '../report/format.ts';
import { median } from '../statistics.ts';
import type { Workload } from './workload.ts';

const backlog = 100_000;

export const fairness: Workload = async (bench) => {
  const rows: Table['rows'] = [];
  await bench.measure(
    'batonflow',
    { label: 'fairness', measurement: 'fairness', options: { backlog } },
    (times) => {
      const [middle, slowest] = [median(times), Math.max(...times)];
      console.log(
        `  a one-step run beside a backlog: median ${figure(middle)} ms, slowest ${figure(slowest)} ms`,
      );
      rows.push([backlog, middle, slowest]);
    },
  );
  const columns = ["Another tenant's backlog", 'Median ms', 'Slowest ms'];
  return { tables: [{ title: 'Fairness', columns, rows }], targets: [] };
};
