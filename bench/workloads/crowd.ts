import type { Bench } from '../harness/bench.ts';
import type { Phase, Seen } from '../processes/crowd.ts';
import { figure, type Table } from '../report/format.ts';
import type { Workload } from './workload.ts';

const people = 1000;
const oneConnected: Phase = { connected: 1, answering: people, perSecond: 50 };
// At 50 answers a second, one person would pass their limit of requests.
const onePerson: Phase = { connected: 1, answering: 1, perSecond: 10 };
const everyone: Phase = { connected: people, answering: people, perSecond: 50 };

const title = 'The inbox with a crowd';
const columns = [
  'Who',
  'Page p95 ms',
  'Answer p95 ms',
  'Requests/s',
  'Refused',
  "The generator's share of a core",
];

async function play(
  bench: Bench,
  label: string,
  phases: Record<string, Phase>,
  teamSize?: number,
): Promise<{ table: Table; readings: Seen[] }> {
  const rows: Table['rows'] = [];
  const readings = await bench.measure(
    'batonflow',
    { label, measurement: 'crowd', options: { phases: Object.values(phases), teamSize } },
    (taken) => {
      for (const [index, who] of Object.keys(phases).entries()) {
        const { pageP95Ms, answerP95Ms, requestsPerSecond, refused, generatorLoad } = taken[index] as Seen;
        console.log(
          `  ${who}: p95 of a page ${figure(pageP95Ms)} ms, of an answer ${figure(answerP95Ms)} ms; ` +
            `${figure(requestsPerSecond)} requests/s, ${refused} refused, generator ${figure(generatorLoad)} of a core`,
        );
        rows.push([who, pageP95Ms, answerP95Ms, requestsPerSecond, refused, generatorLoad]);
      }
    },
  );
  return { table: { title, columns, rows }, readings: readings ?? [] };
}

export const crowd: Workload = async (bench) => {
  // The busy phase comes first, so that the one person does not meet a cold server.
  const { table, readings } = await play(bench, 'crowd', {
    '1,000 answer, one connected': oneConnected,
    'One person': onePerson,
    '1,000 connected': everyone,
  });
  const [, one, all] = readings;
  return {
    tables: [table],
    targets: [
      { name: "crowd: p95 of a page to one person's", of: [all?.pageP95Ms, one?.pageP95Ms], atMost: 2 },
      {
        name: "crowd: p95 of an answer to one person's",
        of: [all?.answerP95Ms, one?.answerP95Ms],
        atMost: 2,
      },
    ],
  };
};

export const crowdInTeams: Workload = async (bench) => {
  const { table } = await play(bench, 'crowd in teams', { '1,000 connected, in teams of ten': everyone }, 10);
  return { tables: [table], targets: [] };
};
