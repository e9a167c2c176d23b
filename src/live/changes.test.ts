import pg from 'pg';
import { expect, onTestFinished, vi } from 'vitest';
import { serverTest } from '../../test/support/app.ts';
import { startInbox } from '../../test/support/inbox.ts';

/** Streams time their checks by this clock. Returns the function that sets how far ahead it is. */
function shiftableClock() {
  const now = performance.now.bind(performance);
  let aheadMs = 0;
  const spy = vi.spyOn(performance, 'now').mockImplementation(() => now() + aheadMs);
  onTestFinished(() => spy.mockRestore());
  return (ms) => {
    aheadMs = ms;
  };
}

/** Opens a stream and takes its first batch. It does nothing more until the next is asked for. */
async function follow(session, options) {
  const end = new AbortController();
  const stream = session.changes({ ...options, signal: end.signal })[Symbol.asyncIterator]();
  onTestFinished(() => end.abort());
  await stream.next();
  return async () => (await stream.next()).value;
}

serverTest('hints reach those whom a change concerns, and no one else reads anything', async () => {
  const app = await startInbox();
  const setAhead = shiftableClock();
  // So that their first check is an hour away.
  setAhead(3_600_000);
  const ann = await follow(app.as('ann', ['manager']));
  const zoe = await follow(app.as('zoe', []));
  const olga = await follow(app.admin(), { runs: 'none' });
  const bystander = await follow(app.as('bystander', ['clerk']));
  setAhead(0);
  const queries = vi.spyOn(pg.Client.prototype, 'query');
  onTestFinished(() => queries.mockRestore());
  const readsOf = (userId) => queries.mock.calls.filter(([query]) => query.values?.includes?.(userId)).length;
  void bystander();

  const { runId, taskId } = await app.ask();
  expect([(await ann()).tasks, (await olga()).tasks]).toEqual([[taskId], [taskId]]);
  await app.admin().tasks.reassign(taskId, { users: ['zoe'] });
  expect([(await ann()).tasks, (await zoe()).tasks]).toEqual([[taskId], [taskId]]);
  await app.runs.terminate(runId);
  await app.idle();
  expect((await zoe()).tasks).toEqual([taskId]);
  expect(readsOf('ann')).toBeGreaterThan(0);
  expect(readsOf('bystander')).toBe(0);
});

serverTest(
  'in a crowd, a stream with no hint finds tasks and comments at once, and the rest at its turn',
  async () => {
    const app = await startInbox();
    const [lost, gained, noted, secret] = [
      await app.ask(),
      await app.ask({ assignTo: { users: ['zoe'] } }),
      await app.ask(),
      await app.ask({ assignTo: { users: ['zoe'] } }),
    ];
    await app.idle();
    // With these, it has a turn at every fourth check.
    for (let count = 0; count < 300; count++)
      await follow(app.as('idle', []), { tasks: false, runs: 'none' });
    const ann = await follow(app.as('ann', ['manager']));
    const setAhead = shiftableClock();
    let checks = 0;
    const nextCheck = () => {
      setAhead(++checks * 11_000);
      return ann();
    };
    const change = ({ taskId }, assignments) =>
      app.sql(
        `update batonflow.workflow_tasks set ${assignments} where tenant = 'acme' and task_id = '${taskId}'`,
      );
    const revised = 'revision = revision + 1, updated_at = batonflow.now_v2()';

    await change(lost, `${revised}, assigned_roles = '{}'`);
    expect((await nextCheck()).tasks).toEqual([lost.taskId]);
    const keys = `(select lookup_keys from batonflow.workflow_tasks where tenant = 'acme' and task_id = '${noted.taskId}')`;
    await change(gained, `${revised}, assigned_roles = '{manager}', lookup_keys = ${keys}`);
    expect((await nextCheck()).tasks).toEqual([gained.taskId]);
    await change(secret, revised);
    await change(noted, 'entries = entries + 1');
    expect(await nextCheck()).toEqual({});
    expect(await nextCheck()).toEqual({ notes: [noted.taskId] });

    await change(gained, 'entries = entries + 1');
    await app.sql(`
    insert into batonflow.workflow_task_history (tenant, task_id, history_id, action, to_status, actor, "timestamp")
    select tenant, task_id, entries, 'commented', status, '{}', batonflow.now_v2() from batonflow.workflow_tasks
     where task_id = '${gained.taskId}'`);
    expect(await nextCheck()).toEqual({ notes: [gained.taskId] });
  },
);
