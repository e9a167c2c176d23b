import { writeFileSync } from 'node:fs';
import { readArguments } from './harness/arguments.ts';
import { Bench } from './harness/bench.ts';
import { buildMeasurer } from './harness/build.ts';
import { findLoopbackLauncher } from './harness/namespace.ts';
import { openServer } from './harness/server.ts';
import { barChart } from './report/chart.ts';
import { describeConditions } from './report/conditions.ts';
import { joinTables, markdown } from './report/format.ts';
import { targetsTable } from './report/targets.ts';
import { systemNames } from './setup.ts';
import { workloads } from './workloads/index.ts';
import { headlineBars, headlineWorkloads } from './workloads/throughput.ts';
import type { Findings, Workload } from './workloads/workload.ts';

const known = Object.keys(workloads);
const { workloads: chosen, systems: wanted, alone, scale, profile } = readArguments(known);

const loopbackLauncher = findLoopbackLauncher();
const systems = wanted.filter((system) => system !== 'restate' || loopbackLauncher);
if (systems.length < wanted.length)
  console.log(
    'Restate is skipped. Its server calls out when it starts, and `unshare --net` with `ip` cannot confine it here.',
  );

const stop = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => stop.abort());

const measurer = buildMeasurer();
const server = await openServer();
try {
  const bench = new Bench({
    server,
    measurer,
    systems,
    alone,
    scale,
    profileDirectory: profile,
    loopbackLauncher,
    signal: stop.signal,
  });
  console.log(await describeConditions(bench.conditions));

  const found: Findings[] = [];
  for (const name of chosen) {
    console.log(`\n${name}, at ${Math.round(process.uptime())} s`);
    found.push(await (workloads[name] as Workload)(bench));
  }

  const hasHeadline =
    headlineWorkloads.every((name) => chosen.includes(name)) &&
    systemNames.every((system) => wanted.includes(system));
  const tables = hasHeadline ? found.flatMap(({ tables }) => tables) : [];
  for (const table of joinTables([...tables, targetsTable(found.flatMap(({ targets }) => targets))]))
    console.log(markdown(table));
  if (hasHeadline && scale === 1 && server.isOwn && !profile && !process.exitCode) {
    writeFileSync(new URL('../docs/performance.svg', import.meta.url), barChart(await headlineBars(bench)));
    console.log('\nThe chart is in docs/performance.svg.');
  }
} catch (error) {
  if (!stop.signal.aborted) throw error;
  process.exitCode = 130;
} finally {
  server.close();
}
