import type { Reading } from '../harness/bench.ts';
import { figure, type Table } from '../report/format.ts';
import type { Target } from '../report/targets.ts';
import { type SystemName, systemNames, systemTitles } from '../setup.ts';
import type { Workload } from './workload.ts';

export const wake: Workload = async (bench) => {
  const rows: Table['rows'] = [];
  const targets: Target[] = [];
  for (const remote of [false, true]) {
    const from = remote ? 'another process' : 'the same process';
    const label = `wake from ${from}`;
    const readings: Partial<Record<SystemName, Reading<'wake'>>> = {};
    for (const system of systemNames) {
      readings[system] = await bench.measure(
        system,
        { label, measurement: 'wake', options: { remote } },
        ({ p50, p99 }) => {
          console.log(`  ${system}, ${label}: p50 ${figure(p50)} ms, p99 ${figure(p99)} ms`);
          rows.push([from, systemTitles[system], p50, p99]);
        },
      );
    }
    for (const at of ['p50', 'p99'] as const)
      targets.push({
        name: `${label}: ${at} to DBOS's`,
        of: [readings.batonflow?.[at], readings.dbos?.[at]],
        atMost: 1,
      });
  }
  return {
    tables: [{ title: 'Wake', columns: ['Signal from', 'System', 'p50 ms', 'p99 ms'], rows }],
    targets,
  };
};
