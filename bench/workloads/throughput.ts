import type { Bench, Request } from '../harness/bench.ts';
import type { Costs } from '../measurements/meter.ts';
import type { Throughput } from '../measurements/rounds.ts';
import type { Bars } from '../report/chart.ts';
import { figure } from '../report/format.ts';
import { type SystemName, systemNames, systemTitles } from '../setup.ts';
import type { Findings, Workload } from './workload.ts';

type Load = Request<'steps'> | Request<'approval'> | Request<'human'>;

/** Batonflow's rate under `load` is to be at least `times` that of `system` under `under`, or the same load. */
interface Comparison {
  load: Load;
  /** Left out, the two are only shown. */
  times?: number;
  system: SystemName;
  under?: Load;
}

const stepsWith = (label: string, more: Partial<Request<'steps'>>): Load => ({
  label: `steps, ${label}`,
  measurement: 'steps',
  ...more,
});

const steps: Load = { label: 'steps', measurement: 'steps' };
const approval: Load = { label: 'approval', measurement: 'approval' };
const human: Load = { label: 'human approval', measurement: 'human' };
const tenants = stepsWith('1,000 tenants', { options: { tenants: 1000 } });
const flush = stepsWith('1 ms flush', { storage: 'slow flush', needsOwnServer: true });
const single = stepsWith('one caller', { options: { callers: 1, workflows: 500 } });
const embedded = stepsWith('embedded', { storage: 'embedded' });
const snapshot = stepsWith('long-open snapshot', {
  options: { snapshot: true, finished: 20_000 },
  needsOwnServer: true,
});
const finished = stepsWith('after 300,000 runs', { options: { finished: 300_000 } });

const costTitles: Record<keyof Costs, string> = {
  statements: 'statements',
  commits: 'commits',
  walBytes: 'WAL bytes',
  storedBytes: 'stored bytes',
  nodeCpuMs: 'Node CPU ms',
  postgresCpuMs: 'PostgreSQL CPU ms',
};
const costKeys = Object.keys(costTitles) as (keyof Costs)[];

function rateOf(bench: Bench, system: SystemName, load: Load): Promise<Throughput | undefined> {
  return bench.measure<Load['measurement']>(system, load, ({ rate, rates, costs }) => {
    console.log(`  ${system}, ${load.label}: ${figure(rate)} workflows/s (${rates.map(figure).join('; ')})`);
    if (costs)
      console.log(
        `    each: ${costKeys.map((key) => `${figure(costs[key])} ${costTitles[key]}`).join(', ')}`,
      );
  });
}

async function compare(bench: Bench, { load, times, system, under = load }: Comparison): Promise<Findings> {
  const rows: Findings['tables'][number]['rows'] = [];
  const measure = async (which: SystemName, each: Load): Promise<number | undefined> => {
    const reading = await rateOf(bench, which, each);
    if (reading)
      rows.push([
        each.label,
        systemTitles[which],
        reading.rate,
        ...costKeys.map((key) => reading.costs?.[key]),
      ]);
    return reading?.rate;
  };
  const name = `${load.label}: rate to ${systemTitles[system]}'s${under === load ? '' : ` for ${under.label}`}`;
  const [ours, theirs] = [await measure('batonflow', load), await measure(system, under)];
  const columns = ['Workload', 'System', 'Workflows/s', ...Object.values(costTitles)];
  return {
    tables: [{ title: 'Throughput, and the cost of one workflow', columns, rows }],
    targets: times ? [{ name, of: [ours, theirs], atLeast: times }] : [],
  };
}

function comparing(...comparisons: Comparison[]): Workload {
  return async (bench) => {
    const found: Findings[] = [];
    for (const comparison of comparisons) found.push(await compare(bench, comparison));
    return {
      tables: found.flatMap(({ tables }) => tables),
      targets: found.flatMap(({ targets }) => targets),
    };
  };
}

export const throughputWorkloads = {
  steps: comparing({ load: steps, times: 10, system: 'dbos' }, { load: steps, times: 3, system: 'restate' }),
  tenants: comparing({ load: tenants, times: 0.75, system: 'batonflow', under: steps }),
  flush: comparing({ load: flush, times: 8, system: 'dbos' }),
  single: comparing({ load: single, times: 1, system: 'dbos' }),
  embedded: comparing({ load: embedded, times: 3, system: 'dbos', under: steps }),
  approval: comparing({ load: approval, times: 15, system: 'dbos' }, { load: approval, system: 'restate' }),
  human: comparing({ load: human, times: 3, system: 'dbos', under: approval }),
  aged: comparing(
    { load: snapshot, times: 0.75, system: 'batonflow', under: steps },
    { load: finished, times: 0.75, system: 'batonflow', under: steps },
  ),
} satisfies Record<string, Workload>;

/** The rates of steps and approval, for the chart. */
export async function headlineBars(bench: Bench): Promise<Bars[]> {
  const groups: Bars[] = [];
  for (const [title, load] of [
    ['Three steps', steps],
    ['Step, signal, step', approval],
  ] as const) {
    const rates: Bars['rates'] = [];
    for (const system of systemNames) {
      const reading = await rateOf(bench, system, load);
      if (reading) rates.push([system, reading.rate]);
    }
    groups.push({ title: `${title}: workflows per second`, rates });
  }
  return groups;
}
