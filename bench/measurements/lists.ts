import assert from 'node:assert/strict';
import { defineWorkflow, type Engine, type RunConditions, type Session } from '../../dist/index.js';
import { findRuns } from '../../test/support/hostile/find-runs.ts';
import { queryOnce } from '../../test/support/query.ts';
import { type Setup, scaled, tenant } from '../setup.ts';
import { engineOn } from '../systems/batonflow.ts';
import { fromCallers } from './callers.ts';
import { buffersOf } from './meter.ts';
import { rounds } from './rounds.ts';

export interface Reads {
  name: string;
  /** At each size. */
  buffers: number[];
}

const pageSize = 50;

const order = (version: number) =>
  defineWorkflow({
    id: 'order',
    version,
    runTitle: (number: number) => `Desk number ${number}`,
    run: async ({ setState }) => setState('shipped'),
  });
const refund = defineWorkflow({
  id: 'refund',
  version: 1,
  runTitle: () => 'Broken lamp',
  signals: { go: true },
  async run({ child, events, setState }) {
    await child('order', 0);
    setState('disputed');
    await events.waitFor('go');
  },
});

/** A few runs unlike the rest. They are the oldest, so a scan from the newest would reach them last. */
async function addRareRuns(setup: Setup): Promise<{ refundId: string; childId: string; before: Date }> {
  const engine = await engineOn(setup, { workflows: [order(1), refund] });
  await engine.start();
  const { runs } = engine.as({ tenant, userId: 'rita' });
  const { runId } = await runs.start('refund', undefined, { key: 'claim-a' });
  while ((await runs.get(runId)).state !== 'disputed');
  const [childId] = await findRuns(runs, { workflow: 'order' });
  await engine.close();
  return { refundId: runId, childId: childId as string, before: new Date(Date.now() + 1) };
}

async function addOrders(setup: Setup, first: number, end: number): Promise<void> {
  const engine = await engineOn(setup, { workflows: [order(2)] });
  await engine.start();
  const { runs } = engine.as({ tenant, userId: 'erin' });
  await fromCallers(256, end - first, async (index) => {
    const { runId } = await runs.start('order', first + index, { key: `order-${first + index}` });
    await runs.result(runId);
  });
  await engine.close();
  await queryOnce(setup.databaseUrl as string, 'vacuum analyze');
}

async function openStream(session: Session, runs: 'own' | 'all'): Promise<void> {
  for await (const { reload } of session.changes({ runs })) return assert(reload);
}

function questionsOf(
  engine: Engine,
  { refundId, childId, before }: Awaited<ReturnType<typeof addRareRuns>>,
): Record<string, () => Promise<void>> {
  const { runs } = engine.asSystem(tenant);
  const finds =
    (conditions: RunConditions, ...runIds: string[]) =>
    async () =>
      assert.deepEqual((await findRuns(runs, conditions, pageSize)).toSorted(), runIds.toSorted());
  const fills = (conditions: RunConditions) => async () =>
    assert.equal(new Set(await findRuns(runs, conditions, pageSize)).size, pageSize);
  return {
    'no filter': fills({}),
    'a rare workflow': finds({ workflow: 'refund' }, refundId),
    'a common workflow': fills({ workflow: 'order' }),
    'an old version': finds({ workflow: 'order', version: 1 }, childId),
    'a version of any workflow': finds({ version: 1 }, refundId, childId),
    'a rare status': finds({ status: 'running' }, refundId),
    'statuses that no run has': finds({ status: ['failed', 'canceled'] }),
    'a common status': fills({ status: 'completed' }),
    'a rare state': finds({ state: 'disputed' }, refundId),
    'a key': finds({ key: 'claim-a' }, refundId),
    'a rare starter': finds({ startedBy: 'rita' }, refundId),
    'a common starter': fills({ startedBy: 'erin' }),
    'a parent': finds({ parentRunId: refundId }, childId),
    'not served': finds({ served: false }, refundId),
    'an early time': finds({ createdBefore: before }, refundId, childId),
    'a common workflow in a rare state': finds({ workflow: 'order', state: 'disputed' }),
    'search, a rare word': finds({ search: 'lamp' }, refundId),
    'search, a common word': fills({ search: 'desk' }),
    'search, a common and a rare word': finds({ search: 'desk lamp' }),
    "search, a run's id": finds({ search: refundId }, refundId),
    "search, part of a run's id": finds({ search: refundId.slice(-12) }, refundId),
    'live stream, someone with few runs': () => openStream(engine.as({ tenant, userId: 'rita' }), 'own'),
    'live stream, someone with most runs': () => openStream(engine.as({ tenant, userId: 'erin' }), 'own'),
    'live stream of all runs': () => openStream(engine.as({ tenant, userId: 'rita' }), 'all'),
  };
}

/** `sizes` are rising numbers of runs in the one tenant. No worker is running while the buffers are counted. */
export async function measure(setup: Setup, { sizes }: { sizes: number[] }): Promise<Reads[]> {
  const reader = await engineOn(setup, {});
  const questions = Object.entries(questionsOf(reader, await addRareRuns(setup)));
  const readings = questions.map(([name]): Reads => ({ name, buffers: [] }));
  let stored = 0;
  for (const size of sizes) {
    const wanted = Math.max(pageSize, scaled(setup, size));
    await addOrders(setup, stored, wanted);
    stored = wanted;
    for (const [index, [, ask]] of questions.entries()) {
      await ask();
      readings[index]?.buffers.push(await buffersOf(setup, rounds, ask));
    }
  }
  await reader.close();
  return readings;
}
