import { defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { day, failureOf, serverTest, startApp } from '../../test/support/app.ts';
import { holdAt, onFaultPoint } from '../../test/support/fault-points.ts';
import { startInbox, yes } from '../../test/support/inbox.ts';

const workflows = [
  defineWorkflow({ id: 'child', version: 1, run: ({ sleep }) => sleep('9 days') }),
  defineWorkflow({ id: 'queued', version: 1, concurrency: 1, run: ({ sleep }) => sleep('9 days') }),
  defineWorkflow({ id: 'plain', version: 1, run: async () => {} }),
  defineWorkflow({
    id: 'parent',
    version: 1,
    run: ({ child, input }) => child(input.id, null, { detached: input.detached }),
  }),
];

const rowsLeft = async (app) =>
  Object.values(await app.dump()).flatMap((rows) => rows.filter(({ t }) => t.startsWith('(acme,')));

serverTest('a child that starts during an erasure does not outlive it', async () => {
  const app = await startApp({ workflows }, { start: false });
  const erasing = await app.open({}, { start: false });
  let commits = 0;
  onFaultPoint(erasing, 'database.afterCommit', () => void commits++);
  await erasing.eraseTenant('nobody');
  const commitsPerRound = commits;
  for (const detached of [false, true]) {
    // The fast path checks and inserts in one statement, so only a recorded start can be held in between.
    for (const [id, moment] of [
      ['child', 'child.beforeStartCheck'],
      ['queued', 'child.afterStartCheck'],
    ] as const) {
      const engine = await app.open({}, { start: false });
      const start = holdAt(engine, moment);
      await engine.start();
      await app.runs.start('parent', { id, detached });
      await start.reached;

      commits = 0;
      const erasure = erasing.eraseTenant('acme');
      if (moment === 'child.beforeStartCheck') await erasure;
      else
        await expect
          .poll(() => commits, { message: 'It comes back for the child' })
          .toBeGreaterThan(2 * commitsPerRound);
      start.release();
      await erasure;
      await engine.close();
      expect([detached, moment, await rowsLeft(app)]).toEqual([detached, moment, []]);
    }
  }
  expect(app.logs.filter(({ err }) => err)).toEqual([]);
});

serverTest('a task that is erased between an action reading and writing it is not found', async () => {
  const app = await startInbox();
  const engine = await app.open({}, { start: false });
  const { tasks } = engine.as({ tenant: 'acme', userId: 'ann', roles: ['manager'] });
  for (const [action, given] of [['claim'], ['complete', yes], ['comment', 'Why?']]) {
    const { taskId } = await app.ask();
    const held = holdAt(engine, 'tasks.beforeWrite');
    const refusal = failureOf(tasks[action](taskId, given));
    await held.reached;
    await app.engine.eraseTenant('acme');
    held.release();
    expect([action, (await refusal).code, await rowsLeft(app)]).toEqual([action, 'task_not_found', []]);
  }
});

serverTest(
  'a history that retention removes during the read is not found, and never an empty page',
  async () => {
    const app = await startApp({ workflows, retention: { runs: '1 day' }, pollInterval: 2 });
    const runId = await app.started('plain');
    const engine = await app.open({}, { start: false });
    const read = holdAt(engine, 'history.beforeList');
    const refusal = failureOf(engine.asSystem('acme').runs.history(runId));
    await read.reached;
    await app.advance(day);
    await expect.poll(() => app.count('history')).toBe(0);
    read.release();
    expect((await refusal).code).toBe('run_not_found');
  },
);
