import { figure } from '../report/format.ts';
import type { Workload } from './workload.ts';

const steps = 200;

export const designer: Workload = async (bench) => {
  const readings = await bench.measure(
    'batonflow',
    { label: 'designer', measurement: 'designer', options: { steps } },
    (taken) => {
      if (!taken) console.log('  Skipped, since Chromium is not on the PATH.');
      for (const { action, medianMs, slowestMs } of taken ?? [])
        console.log(`  ${action}: median ${figure(medianMs)} ms, slowest ${figure(slowestMs)} ms`);
    },
  );
  const rows = (readings ?? []).map(({ action, medianMs, slowestMs }) => [action, medianMs, slowestMs]);
  const columns = ['Action', 'Median ms to the painted frame', 'Slowest ms'];
  return { tables: [{ title: `The designer with ${steps} steps`, columns, rows }], targets: [] };
};
