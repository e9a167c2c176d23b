import { expect } from 'vitest';
import { serverTest } from '../../../test/support/app.ts';
import { startInbox, yes } from '../../../test/support/inbox.ts';
import { allPages, copyRows, openMeasured } from '../../../test/support/reads.ts';

const itemsOf = (pages) => pages.flatMap(({ items }) => items);

serverTest('lists, streams and the trail read few of many closed tasks', async () => {
  const app = await startInbox();
  const rare = await app.ask({ assignTo: { users: ['rita'] } });
  await app.tasksOf('rita').complete(rare.taskId, yes);
  await app.advance(1000);
  const model = await app.ask();
  await app.tasksOf('ann', 'manager').complete(model.taskId, yes);
  await app.idle();
  const copy = { task_id: `md5(n::text)::uuid` };
  await copyRows(app, 'workflow_tasks', `task_id = '${model.taskId}'`, 3000, copy);
  await copyRows(app, 'workflow_task_history', `task_id = '${model.taskId}'`, 3000, copy);
  await app.sql(
    `update batonflow.workflow_tasks set task_type = 'rare', workflow_id = 'rare' where task_id = '${rare.taskId}'`,
  );
  await app.sql('analyze batonflow.workflow_tasks, batonflow.workflow_task_history');
  const { engine, rowsRead } = await openMeasured(app);
  const { tasks } = engine.as({ tenant: 'acme', userId: 'olga', rights: ['tasks:admin'] });

  for (const [filter, count] of [
    [{ status: 'completed', taskType: 'rare' }, 1],
    [{ status: ['pending', 'completed'], workflow: 'rare' }, 1],
    [{ status: 'expired' }, 0],
  ]) {
    const { result, rows } = await rowsRead('workflow_tasks', () => tasks.list({ view: 'all', ...filter }));
    expect.soft(result.items).toHaveLength(count);
    expect.soft(rows, JSON.stringify(filter)).toBeLessThan(400);
  }
  const stream = await rowsRead('workflow_tasks', async () => {
    for await (const _ of engine.as({ tenant: 'acme', userId: 'rita' }).changes()) return;
  });
  expect.soft(stream.rows).toBeLessThan(1000);

  const pages = await allPages((page) => tasks.activity({ userId: 'rita', ...page }));
  expect(pages.map(({ items }) => items.map(({ taskId }) => taskId))).toEqual([[], [rare.taskId]]);
  await app.advance(1000);
  await app.tasksOf('ann', 'manager').comment((await app.ask()).taskId, 'Late');
  expect(await new Response(await tasks.exportAudit({ action: 'commented' })).json()).toHaveLength(1);
});

serverTest("a search for a rare word does not read a big role's keys", async () => {
  const app = await startInbox();
  const model = await app.ask();
  await copyRows(app, 'workflow_tasks', `task_id = '${model.taskId}'`, 3000, {
    task_id: 'md5(n::text)::uuid',
  });
  await app.ask({ title: 'Zeppelin' });
  await app.sql('analyze batonflow.workflow_tasks');
  const { engine, rowsRead } = await openMeasured(app);
  const { tasks } = engine.as({ tenant: 'acme', userId: 'ann', roles: ['manager'] });
  const { result, rows } = await rowsRead('workflow_tasks', () =>
    tasks.count({ search: 'zeppelin', upTo: 1000 }),
  );
  expect(result.total).toBe(1);
  expect(rows).toBeGreaterThan(0);
  expect(rows).toBeLessThan(400);
});

serverTest('a page of large tasks ends early, and loses none', async () => {
  const app = await startInbox();
  const users = Array.from({ length: 500 }, (_, index) => String(index).padEnd(255, 'x'));
  const { taskId } = await app.ask({ assignTo: { users } });
  await copyRows(app, 'workflow_tasks', `task_id = '${taskId}'`, 69, { task_id: 'gen_random_uuid()' });
  const { engine, bytesRead } = await openMeasured(app);
  const { tasks } = engine.asSystem('acme');
  const { result, bytes } = await bytesRead(() => allPages((page) => tasks.list({ limit: 200, ...page })));
  expect(bytes).toBeLessThan(5_000_000);
  expect(new Set(itemsOf(result).map((task) => task.taskId)).size).toBe(70);
});
