import { figure } from '../report/format.ts';
import type { Workload } from './workload.ts';

const sizes = [100_000, 1_000_000];

export const inbox: Workload = async (bench) => {
  const readings = await bench.measure(
    'batonflow',
    { label: 'inbox', measurement: 'inbox', options: { sizes } },
    (taken) => {
      for (const { person, question, p95 } of taken)
        console.log(`  ${person}, ${question}: p95 ${p95.map(figure).join(' ms, then ')} ms`);
    },
  );
  if (!readings) return { tables: [], targets: [] };
  return {
    tables: [
      {
        title: 'Inbox',
        columns: ['Person', 'Request', ...sizes.map((size) => `p95 ms at ${figure(size)} tasks`)],
        rows: readings.map(({ person, question, p95 }) => [person, question, ...p95]),
      },
    ],
    targets: readings.map(({ person, question, p95: [small, large] }) => ({
      name: `inbox, ${person}, ${question}: growth of p95`,
      of: [large, small],
      atMost: question.startsWith('page') ? 2 : 3,
    })),
  };
};
