import { expect } from 'vitest';
import { minute, serverTest } from '../../test/support/app.ts';
import { directoryWith, startInbox } from '../../test/support/inbox.ts';
import { queryOnce } from '../../test/support/query.ts';
import { copyRows, openMeasured } from '../../test/support/reads.ts';

serverTest("views, counts, requests and the bell read few of other people's rows", async () => {
  const app = await startInbox({
    directory: directoryWith({ erin: [], eve: [], ann: ['manager'], bob: [], zoe: ['busy'], yan: ['busy'] }),
  });
  const own = await app.ask();
  await app.tasksOf('ann', 'manager').delegate(own.taskId, 'bob');
  await app.tasksOf('bob').sendBack(own.taskId, { reason: 'Why?' });
  await app.ask({ assignTo: { roles: ['gone'] } });
  const { runId } = await app.as('eve').runs.start('ask', { assignTo: { roles: ['busy'] } });
  await app.idle();
  const [{ taskId }] = (await app.tasksOf('zoe', 'busy').list()).items;
  await app.tasksOf('zoe', 'busy').sendBack(taskId, { reason: 'Why?' });
  await app.idle();
  await app.advance(minute);
  await app.restart({}, { start: false });
  const id = 'md5(n::text)::uuid';
  await copyRows(app, 'runs', `run_id = '${runId}'`, 3000, { run_id: id });
  await copyRows(app, 'workflow_tasks', `task_id = '${taskId}'`, 3000, { task_id: id, execution_id: id });
  await copyRows(app, 'task_notifications', `task_id = '${taskId}'`, 3000, {
    task_id: id,
    notification_id: 'gen_random_uuid()',
  });
  await copyRows(app, 'request_notifications', `run_id = '${runId}'`, 3000, {
    run_id: id,
    notification_id: 'gen_random_uuid()',
  });
  // The planner avoids a GIN index until a vacuum has emptied its pending list.
  await queryOnce(app.database, 'vacuum analyze');
  const { engine, rowsRead } = await openMeasured(app);
  const as = (userId, roles, rights) => engine.as({ tenant: 'acme', userId, roles, rights });
  const [erin, ann, admin] = [as('erin'), as('ann', ['manager']), as('olga', [], ['tasks:admin'])];

  const both =
    ({ tasks }, view) =>
    async () =>
      (await tasks.count({ view })) && tasks.list({ view });
  for (const [name, call, count, tables] of [
    ['attention', both(admin, 'attention'), 1, ['workflow_tasks']],
    ['delegated', both(ann, 'delegated'), 1, ['workflow_tasks']],
    ['delegated, in a busy role', both(as('zoe', ['busy']), 'delegated'), 0, ['workflow_tasks']],
    ['requests', () => erin.requests.list(), 2, ['runs', 'workflow_tasks']],
    ['needs_reply', () => erin.requests.list({ status: 'needs_reply' }), 1, ['runs', 'workflow_tasks']],
    [
      'bell',
      () => erin.notifications.list(),
      1,
      ['request_notifications', 'task_notifications', 'runs', 'workflow_tasks'],
    ],
  ])
    for (const table of tables) {
      const { result, rows } = await rowsRead(table, call);
      expect.soft(result.items, name).toHaveLength(count);
      expect.soft(rows, `${name} in ${table}`).toBeLessThan(1000);
    }
});
