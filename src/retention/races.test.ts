import { defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { day, failureOf, serverTest, startApp } from '../../test/support/app.ts';
import { startInbox, yes } from '../../test/support/inbox.ts';
import { watchedPool } from '../../test/support/watched-pool.ts';

const workflows = [
  defineWorkflow({ id: 'child', version: 1, run: ({ sleep }) => sleep('9 days') }),
  defineWorkflow({ id: 'plain', version: 1, run: async () => {} }),
  defineWorkflow({
    id: 'parent',
    version: 1,
    run: ({ child, input }) => child('child', null, { detached: input }),
  }),
];

const rowsLeft = async (app) =>
  Object.values(await app.dump()).flatMap((rows) => rows.filter(({ t }) => t.startsWith('(acme,')));

serverTest('a child that starts during an erasure does not outlive it', async () => {
  const app = await startApp({ workflows }, { start: false });
  const [worker, eraser] = [watchedPool(app.database), watchedPool(app.database)];
  const erasing = await app.open({ database: eraser.pool }, { start: false });
  const moments = { beforeItsCheck: /for key share/, afterItsCheck: /insert into batonflow\.receipts/ };
  for (const detached of [false, true]) {
    for (const [moment, statement] of Object.entries(moments)) {
      const engine = await app.open({ database: worker.pool });
      const start = worker.holdBefore(statement);
      await app.runs.start('parent', detached);
      await start.reached;

      const rounds = () => eraser.count(/delete from batonflow\.schedules/);
      const before = rounds();
      const erasure = erasing.eraseTenant('acme');
      if (moment === 'beforeItsCheck') await erasure;
      else await expect.poll(rounds, { message: 'It comes back for the child' }).toBeGreaterThan(before + 1);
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
  const { pool, holdBefore } = watchedPool(app.database);
  const engine = await app.open({ database: pool }, { start: false });
  const { tasks } = engine.as({ tenant: 'acme', userId: 'ann', roles: ['manager'] });
  const write = /from batonflow\.runs.*for (no key )?update|update batonflow\.workflow_tasks/s;
  for (const [action, given] of [['claim'], ['complete', yes], ['comment', 'Why?']]) {
    const { taskId } = await app.ask();
    const held = holdBefore(write);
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
    const { pool, holdBefore } = watchedPool(app.database);
    const { runs } = (await app.open({ database: pool }, { start: false })).asSystem('acme');
    const read = holdBefore(/from batonflow\.history/);
    const refusal = failureOf(runs.history(runId));
    await read.reached;
    await app.advance(day);
    await expect.poll(() => app.count('history')).toBe(0);
    read.release();
    expect((await refusal).code).toBe('run_not_found');
  },
);
