// biome-ignore-all lint/suspicious/noTemplateCurlyInString: policies hold expressions
import { call, defineService, defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { day, failureOf, latch, serverTest, test } from '../../test/support/app.ts';
import { holdAt } from '../../test/support/fault-points.ts';
import { refusalOf, startInbox, yes } from '../../test/support/inbox.ts';

const stages = [{ name: 'Check', when: '${contextData.amount > 10}', assignTo: { roles: ['manager'] } }];

/** A request whose grandchild asks for an approval once it is signalled, and then pays. */
async function startFamily() {
  const paid = [];
  const bank = defineService('bank', { pay: { handle: (amount) => void paid.push(amount) } });
  const workflows = Object.entries({
    async request(context) {
      await context.startChild('middle', context.input);
      await context.actions.askPerson({ taskType: 'approval', assignTo: { users: ['zoe'] } });
    },
    middle: (context) => context.child('leaf', context.input),
    async leaf({ actions, events, input }) {
      await events.waitFor('go');
      const { outcome } = await actions.requestApproval({ stages, contextData: input });
      if (outcome === 'approved') await actions.pay(input.amount);
    },
  }).map(([id, run]) =>
    defineWorkflow({
      id,
      version: 1,
      amendable: true,
      signals: { go: true },
      actions: { pay: call(bank.pay) },
      run,
    }),
  );
  const app = await startInbox({ workflows, services: [bank] });
  const childOf = async (parentRunId) =>
    (await app.runs.list({ parentRunId, status: 'running' })).items[0].runId;
  const leafOf = async (runId) => childOf(await childOf(runId));
  const go = async (leaf) => {
    await app.runs.signal(leaf, 'go');
    await app.idle();
    return (await app.admin().tasks.list({ view: 'all', runId: leaf })).items[0]?.taskId;
  };
  return { app, paid, leafOf, go, ann: app.tasksOf('ann', 'manager') };
}

test('nothing is approved in a descendant while its stop is on the way', async () => {
  const { app, paid, leafOf, go } = await startFamily();
  const leaves = [];
  const runIds = [];
  for (const amount of [100, 1, 200]) {
    runIds.push(await app.started('request', { amount }));
    leaves.push(await leafOf(runIds.at(-1)));
  }
  const askedBefore = await go(leaves[2]);

  await app.restart({}, { start: false });
  await app.runs.amend(runIds[0], { amount: 101 });
  await app.runs.amend(runIds[1], { amount: 2 });
  await app.runs.withdraw(runIds[2]);
  // As after an attempt that has failed.
  await app.sql(`update batonflow.outbox set available_at = $1`, [new Date(app.now() + 86_400_000)]);
  await app.engine.start();
  for (const taskId of [await go(leaves[0]), askedBefore])
    expect(await failureOf(app.tasksOf('ann', 'manager').complete(taskId, yes))).toMatchObject({
      code: 'task_closed',
    });
  await go(leaves[1]);
  expect(paid).toEqual([]);

  await app.advance(day);
  await app.idle();
  expect(await Promise.all(leaves.map((leaf) => app.runs.get(leaf)))).toMatchObject(
    ['canceled', 'canceled', 'withdrawn'].map((kind) => ({ status: 'canceled', cancellation: { kind } })),
  );
  await app.tasksOf('ann', 'manager').complete(await go(await leafOf(runIds[0])), yes);
  await app.idle();
  await go(await leafOf(runIds[1]));
  expect(paid).toEqual([101, 2]);
});

serverTest(
  "a descendant's first approval waits for an amendment that has checked for it, and loses",
  async () => {
    const { app, paid, leafOf, go, ann } = await startFamily();
    const runId = await app.started('request', { amount: 100 });
    const leaf = await leafOf(runId);
    const [amended, commit] = [latch(), latch()];
    const amending = app.engine.transaction(async (tx) => {
      await app.runs.amend(runId, { amount: 101 }, { tx });
      amended.open();
      await commit.opened;
    });
    await amended.opened;
    const taskId = await go(leaf);
    const first = holdAt(app.engine, 'tasks.beforeWrite');
    const answer = refusalOf(ann.complete(taskId, yes));
    await first.reached;
    const second = holdAt(app.engine, 'tasks.beforeWrite');
    first.release();
    await Promise.race([second.reached, answer]).finally(commit.open);
    await amending;
    second.release();
    expect(await answer).toMatch(/^task_closed/);
    await app.idle();
    expect(paid).toEqual([]);
  },
);
