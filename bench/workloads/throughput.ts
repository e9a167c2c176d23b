import type { Bench, Request } from '../harness/bench.ts';
import type { Costs } from '../measurements/meter.ts';
import type { Throughput } from '../measurements/rounds.ts';
import type { Bars } from '../report/chart.ts';
import { figure } from '../report/format.ts';
import type { Target } from '../report/targets.ts';
import { type SystemName, systemTitles } from '../setup.ts';
import type { Findings, Workload } from './workload.ts';

type Load =
  Request<'steps'> | Request<'approval'> | Request<'human'> | Request<'policy'> | Request<'children'>;

/** Batonflow's rate under `load` is to be at least `times` that of `system` under `under`, or the same load. */
interface Comparison {
  load: Load;
  /** Left out, the two are only shown. */
  times?: number;
  system: SystemName;
  under?: Load;
  /** Further targets, from the same two readings. */
  more?(ours?: Throughput, theirs?: Throughput): Target[];
}

const stepsWith = (label: string, more: Partial<Request<'steps'>>): Load => ({
  label: `steps, ${label}`,
  measurement: 'steps',
  ...more,
});

const steps: Load = { label: 'steps', measurement: 'steps', options: { vacuum: true } };
const split = stepsWith('split', { options: { split: true } });
const approval: Load = { label: 'approval', measurement: 'approval' };
const human: Load = { label: 'human approval', measurement: 'human' };
const splitHuman: Load = { label: 'human approval, split', measurement: 'human', options: { split: true } };
const policy: Load = { label: 'policy of two stages', measurement: 'policy' };
const children: Load = { label: 'children', measurement: 'children' };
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
  return bench.measure<Load['measurement']>(system, load, ({ rate, rates, costs, vacuumedBytes }) => {
    console.log(`  ${system}, ${load.label}: ${figure(rate)} workflows/s (${rates.map(figure).join('; ')})`);
    if (costs)
      console.log(
        `    each: ${costKeys.map((key) => `${figure(costs[key])} ${costTitles[key]}`).join(', ')}`,
      );
    if (vacuumedBytes) console.log(`    after a vacuum: ${figure(vacuumedBytes)} bytes each`);
  });
}

async function compare(
  bench: Bench,
  { load, times, system, under = load, more }: Comparison,
): Promise<Findings> {
  const rows: Findings['tables'][number]['rows'] = [];
  const measure = async (which: SystemName, each: Load): Promise<Throughput | undefined> => {
    const reading = await rateOf(bench, which, each);
    if (reading)
      rows.push([
        each.label,
        systemTitles[which],
        reading.rate,
        ...costKeys.map((key) => reading.costs?.[key]),
        reading.vacuumedBytes,
      ]);
    return reading;
  };
  const name = `${load.label}: rate to ${systemTitles[system]}'s${under === load ? '' : ` for ${under.label}`}`;
  const ours = await measure('batonflow', load);
  const theirs = bench.conditions.alone ? undefined : await measure(system, under);
  const ofRate: Target[] = times ? [{ name, of: [ours?.rate, theirs?.rate], atLeast: times }] : [];
  const columns = ['Workload', 'System', 'Workflows/s', ...Object.values(costTitles), 'bytes after a vacuum'];
  return {
    tables: [{ title: 'Throughput, and the cost of one workflow', columns, rows }],
    targets: [...ofRate, ...(more?.(ours, theirs) ?? [])],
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

function storageTargets(ours?: Throughput, theirs?: Throughput): Target[] {
  return [
    { name: "steps: WAL bytes to DBOS's", of: [ours?.costs?.walBytes, theirs?.costs?.walBytes], atMost: 1 },
    {
      name: "steps: bytes after a vacuum to DBOS's",
      of: [ours?.vacuumedBytes, theirs?.vacuumedBytes],
      atMost: 1,
    },
  ];
}

function humanWalTargets(ours?: Throughput): Target[] {
  return [{ name: 'human approval: WAL bytes to 7,350', of: [ours?.costs?.walBytes, 7350], atMost: 1 }];
}

export const throughputWorkloads = {
  steps: comparing(
    { load: steps, times: 12, system: 'dbos', more: storageTargets },
    { load: steps, times: 4, system: 'restate' },
  ),
  split: comparing(
    { load: split, times: 8, system: 'dbos', under: steps },
    { load: split, times: 2.5, system: 'restate', under: steps },
  ),
  tenants: comparing({ load: tenants, times: 0.75, system: 'batonflow', under: steps }),
  flush: comparing({ load: flush, times: 8, system: 'dbos' }),
  single: comparing({ load: single, times: 1, system: 'dbos' }),
  embedded: comparing({ load: embedded, times: 3, system: 'dbos', under: steps }),
  approval: comparing({ load: approval, times: 15, system: 'dbos' }, { load: approval, system: 'restate' }),
  human: comparing({ load: human, times: 3, system: 'dbos', under: approval, more: humanWalTargets }),
  'split-human': comparing({ load: splitHuman, times: 3, system: 'dbos', under: approval }),
  policy: comparing({ load: policy, times: 0.4, system: 'batonflow', under: human }),
  children: comparing({ load: children, times: 5, system: 'dbos' }),
  aged: comparing(
    { load: snapshot, times: 0.75, system: 'batonflow', under: steps },
    { load: finished, times: 0.75, system: 'batonflow', under: steps },
  ),
} satisfies Record<string, Workload>;

/** A run that has these has every rate of the chart. */
export const headlineWorkloads: (keyof typeof throughputWorkloads)[] = [
  'steps',
  'split',
  'approval',
  'human',
  'split-human',
];

type Bar = [label: string, system: SystemName, load: Load];

const [together, apart] = ['Batonflow, one process', 'Batonflow, worker apart'];
const headline: Record<string, Bar[]> = {
  'Three steps': [
    [together, 'batonflow', steps],
    [apart, 'batonflow', split],
    ['DBOS, one process', 'dbos', steps],
    ['Restate', 'restate', steps],
  ],
  'Step, signal, step': [
    [together, 'batonflow', approval],
    ['DBOS, one process', 'dbos', approval],
    ['Restate', 'restate', approval],
  ],
  'A task that a person claims and answers': [
    [together, 'batonflow', human],
    [apart, 'batonflow', splitHuman],
    ['DBOS, step, signal, step', 'dbos', approval],
  ],
};

export async function headlineBars(bench: Bench): Promise<Bars[]> {
  const groups: Bars[] = [];
  for (const [title, bars] of Object.entries(headline)) {
    const rates: Bars['rates'] = [];
    for (const [label, system, load] of bars) {
      const reading = await rateOf(bench, system, load);
      if (reading) rates.push({ label, system, rate: reading.rate });
    }
    groups.push({ title: `${title}: workflows per second`, rates });
  }
  return groups;
}
