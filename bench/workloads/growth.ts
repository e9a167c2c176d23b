import type { Bench } from '../harness/bench.ts';
import type { Point } from '../measurements/growth.ts';
import type { Reads } from '../measurements/lists.ts';
import { figure, markdown, type Table } from '../report/format.ts';
import type { Target } from '../report/targets.ts';
import { scaled } from '../setup.ts';
import { sharedCurves } from './shared.ts';
import type { Findings, Workload } from './workload.ts';

const maxCostGrowth = 15;
// A deeper index adds a little. Reading every run would make it ten.
const maxReadGrowth = 3;
const listSizes = [4000, 40_000];
const snapshotSizes = [1000, 10_000];

const costTitles = { cpuMs: 'CPU ms', statements: 'statements', walBytes: 'WAL bytes' } as const;
const costKeys = Object.keys(costTitles) as (keyof typeof costTitles)[];

const fromTo = (small?: number, large?: number): string => `${figure(small)} → ${figure(large)}`;

async function costCurves(bench: Bench): Promise<Findings> {
  const request = { label: 'growth', measurement: 'growth', needsOwnServer: true } as const;
  const curves = (await bench.measure('batonflow', request)) ?? [];
  const cellsOf = (small: Point, large: Point): string[] => [
    fromTo(small.size, large.size),
    ...costKeys.map((key) => `${fromTo(small[key], large[key])} (${figure(large[key] / small[key])})`),
    fromTo(small.replays, large.replays),
  ];
  const table: Table = {
    title: 'Growth of one run',
    columns: ['Run', 'Size', ...Object.values(costTitles), 'Replays'],
    rows: curves.map(({ name, points }) => [name, ...cellsOf(...points)]),
  };
  const targets = curves.flatMap(({ name, points: [small, large] }) =>
    costKeys.map(
      (key): Target => ({
        name: `ten times the size, ${name}: ${costTitles[key]}`,
        of: [large[key], small[key]],
        atMost: maxCostGrowth,
      }),
    ),
  );
  const during = curves.find(({ name }) => name === 'signals during steps')?.points[1];
  targets.push({
    name: 'replays for each signal during a step',
    of: [during?.replays, during?.size],
    atMost: 0,
  });
  return { tables: [table], targets };
}

const waiterCurves = (bench: Bench): Promise<Findings> => sharedCurves(bench, 2000);

function readCurves(bench: Bench, title: string, sizes: number[], readings: Reads[]): Findings {
  const columns = sizes.map((size) => `Buffers at ${figure(scaled(bench.conditions, size))} runs`);
  return {
    tables: [
      {
        title,
        columns: ['Request', ...columns],
        rows: readings.map(({ name, buffers }) => [name, ...buffers]),
      },
    ],
    targets: readings.map(({ name, buffers: [small, large] }) => ({
      name: `ten times the runs, ${name}: buffers`,
      // A request may read nothing at all.
      of: [large, small || 1],
      atMost: maxReadGrowth,
    })),
  };
}

async function listCurves(bench: Bench): Promise<Findings> {
  const options = { sizes: listSizes };
  const readings = await bench.measure('batonflow', {
    label: 'lists',
    measurement: 'lists',
    options,
    needsOwnServer: true,
  });
  return readCurves(bench, 'Growth of lists, searches and live streams', listSizes, readings ?? []);
}

async function snapshotCurve(bench: Bench): Promise<Findings> {
  const options = { sizes: snapshotSizes };
  const buffers = await bench.measure('batonflow', {
    label: 'lone run',
    measurement: 'snapshot',
    options,
    needsOwnServer: true,
  });
  const readings = buffers ? [{ name: 'a lone run beside an old snapshot', buffers }] : [];
  return readCurves(bench, 'Growth beside an old snapshot', snapshotSizes, readings);
}

export const growth: Workload = async (bench) => {
  const found: Findings[] = [];
  for (const part of [costCurves, waiterCurves, listCurves, snapshotCurve]) {
    const findings = await part(bench);
    for (const table of findings.tables) if (table.rows.length > 0) console.log(markdown(table));
    found.push(findings);
  }
  return { tables: found.flatMap(({ tables }) => tables), targets: found.flatMap(({ targets }) => targets) };
};
