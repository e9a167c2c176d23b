import { createEngine, defineService, defineWorkflow, dispatch } from 'batonflow';
import pg from 'pg';
import { expect, onTestFinished } from 'vitest';
import { day, failureOf, pureTest, serverTest, startApp, test } from '../../test/support/app.ts';
import { fallbacksOf } from '../../test/support/isolation.ts';
import { copyRows } from '../../test/support/reads.ts';

const jsonSchema = { type: 'object', properties: { approved: { type: 'boolean' } } };
const workflow = (id, run, more = {}) =>
  defineWorkflow({ id, version: 1, signals: { go: true }, run, ...more });
const mail = defineService('mail', { send: { handle: () => Promise.reject(new Error('Down')) } });

const sweeping = (retention, mode) =>
  startApp(
    {
      retention,
      pollInterval: 2,
      services: [mail],
      forms: [{ name: 'approval', jsonSchema }],
      taskDefinitions: [{ taskType: 'approval', name: 'Approval', form: 'approval' }],
      workflows: [
        ...['audit', 'brief', 'plain'].map((id) => workflow(id, async () => id)),
        workflow('wait', ({ events }) => events.waitFor('go')),
        workflow('notify', ({ actions }) => actions.send('hello'), {
          actions: { send: dispatch(mail.send, { retry: { maxAttempts: 1 } }) },
        }),
        workflow('ask', async ({ actions, events }) => {
          const { taskId } = await actions.createHumanTask({
            taskType: 'approval',
            assignTo: { users: ['ann'] },
          });
          await events.waitFor(`Task:${taskId}:Complete`);
        }),
      ],
    },
    mode,
  );

async function untilLeft(app, runIds) {
  const left = async () => (await app.runs.list()).items.map(({ runId }) => runId).sort();
  await expect.poll(left).toEqual([...runIds].sort());
}

async function decided(app) {
  const runId = await app.started('ask');
  const { tasks } = app.as('ann');
  const [{ taskId }] = (await tasks.list({ runId })).items;
  await app.runs.signal(runId, 'go', null, { dedupKey: 'never taken' });
  await tasks.complete(taskId, { approved: true });
  await app.idle();
  return { runId, taskId };
}

pureTest('a bad period is refused', async () => {
  const refusals = [
    [{ runs: '3 months' }, 'is not a duration'],
    [{ runs: 30 }, 'at least 1 hour'],
    [{ runs: null }, 'is not a duration'],
    [{ workflows: { plain: 'soon' } }, 'is not a duration'],
    [{ run: '30 days' }, 'run'],
    [{ runs: '30 days', decisions: '7 days' }, 'never goes before its run'],
    [{ decisions: '7 days' }, 'never goes before its run'],
  ];
  for (const [retention, message] of refusals) {
    const error = await failureOf(createEngine({ retention }));
    expect([error.code, error.message]).toEqual(['invalid_configuration', expect.stringContaining(message)]);
  }
});

test("an ended run goes after its workflow's period, and frees its idempotency key", async () => {
  const app = await sweeping({ runs: '30 days', workflows: { brief: '1 day', audit: 'forever' } });
  const [audit, open] = [await app.started('audit'), await app.started('wait')];
  const plain = await app.started('plain', {}, { idempotencyKey: 'k' });
  await app.started('brief');
  await app.advance(30 * day - 1);
  await untilLeft(app, [audit, open, plain]);
  await app.advance(1);
  await untilLeft(app, [audit, open]);

  expect((await failureOf(app.runs.history(plain))).code).toBe('run_not_found');
  await expect.poll(async () => JSON.stringify(await app.dump())).not.toContain(plain);
  expect(await app.eventTypes(audit)).toEqual(['run_started', 'run_completed']);
  expect((await app.runs.start('plain', {}, { idempotencyKey: 'k' })).duplicate).toBe(false);
});

test('a longer period for an unknown workflow is refused before anything is removed', async () => {
  const app = await sweeping(undefined);
  const audit = await app.started('audit');
  await app.advance(2 * day);
  const keeping = (workflows) => ({ retention: { runs: '1 day', workflows } });
  await app.restart(keeping({ audits: 'forever', own: '2 days', shared: '2 days' }), { start: false });
  expect(await failureOf(app.engine.start())).toMatchObject({
    code: 'invalid_configuration',
    message: expect.stringContaining('does not exist: "audits", "own", "shared".'),
  });
  await untilLeft(app, [audit]);

  const document = (id) => ({ id, version: 1, steps: [{ id: 'end', type: 'complete' }] });
  await app.engine.asSystem('globex').documents.publish(document('own'));
  await app.engine.systemDocuments.publish(document('shared'));
  expect((await failureOf(app.engine.start())).message).toContain('does not exist: "audits".');
  // "audit" is now a stored version only, and an unknown name with no longer period loses nothing.
  const periods = { audit: 'forever', own: '2 days', shared: '2 days', same: '1 day', shorter: '1 hour' };
  await app.restart({ ...keeping(periods), workflows: [] });
  await untilLeft(app, [audit]);
  expect(app.logs).toContainEqual(expect.objectContaining({ level: 'warn', names: ['shorter'] }));
});

/** Ended runs like `model`, which ended before it. */
const copyRun = (app, model, count, changes) =>
  copyRows(app, 'runs', `run_id = '${model}'`, count, {
    run_id: 'gen_random_uuid()',
    ended_at: `t.ended_at - n * interval '1 ms'`,
    ...changes,
  });

test('tenants take turns, and kept runs hide no others', async () => {
  const app = await sweeping(undefined, { triggers: true });
  const model = await app.started('plain');
  await copyRun(app, model, 2000, { tenant: `'aaa'`, workflow_id: `'brief'` });
  await copyRun(app, model, 250, { tenant: `'ab' || n`, workflow_id: `'audit'` });
  for (const statement of [
    'create table deletions (place serial, tenant text)',
    `create function note() returns trigger language plpgsql
       as $$ begin insert into deletions (tenant) select distinct tenant from gone; return null; end $$`,
    'create trigger note after delete on batonflow.runs referencing old table as gone execute function note()',
  ])
    await app.sql(statement);
  await app.advance(day);
  await app.restart({ retention: { runs: '1 day', workflows: { audit: 'forever' } } });
  await expect.poll(() => app.count('runs')).toBe(250);
  const order = (await app.sql('select tenant from deletions order by place')).map(({ tenant }) => tenant);
  expect(order).toHaveLength(11);
  expect(order.indexOf('acme')).toBeLessThan(3);
});

serverTest('held rows keep only their own runs', async () => {
  const app = await sweeping(undefined);
  const [model, heldPart] = [await app.started('plain'), await app.started('plain')];
  await copyRun(app, model, 250, { key: `'held'` });
  const host = new pg.Client(app.database);
  await host.connect();
  onTestFinished(() => host.end());
  await host.query(`begin; select from batonflow.runs where tenant = 'acme' and key = 'held' for update;
    select from batonflow.history where tenant = 'acme' and run_id = '${heldPart}' for update`);
  await app.advance(day);
  await app.restart({ retention: { runs: '1 day' } });
  await expect.poll(() => app.sql('select run_id from batonflow.history')).toEqual([{ run_id: heldPart }]);
  expect(await fallbacksOf(app.engine, 'sweep_contended')).toBeGreaterThan(0);
  await host.query('commit');
  await expect.poll(async () => (await app.count('runs')) + (await app.count('history'))).toBe(0);
});

test('a decision outlives its run, for ever unless it has a period', async () => {
  const app = await sweeping({ runs: '1 day' });
  const first = await decided(app);
  const record = async ({ runId, taskId }) => {
    const { tasks } = app.as('ann');
    return Promise.all([
      tasks.get(taskId),
      tasks.history(taskId),
      tasks.list({ runId, status: 'completed' }),
    ]);
  };
  const before = await record(first);
  await app.advance(day);
  const second = await decided(app);
  await app.advance(999 * day);
  await untilLeft(app, []);
  for (const table of ['history', 'commands', 'signal_keys'])
    await expect.poll(() => app.count(table)).toBe(0);
  expect(await record(first)).toEqual(before);
  expect(before[0]).toMatchObject({
    completedBy: 'ann',
    responseData: { approved: true },
    form: { jsonSchema },
  });

  await app.restart({ retention: { runs: '1 day', decisions: '1000 days' } });
  await expect.poll(async () => JSON.stringify(await app.dump())).not.toContain(first.runId);
  expect((await record(second))[1].items).toHaveLength(2);
  expect(await app.count('workflow_task_history')).toBe(2);
});

test('nothing goes without a policy, and a dead letter keeps its run until it is dealt with', async () => {
  const app = await sweeping(undefined);
  const [notify, plain] = [await app.started('notify'), await app.started('plain')];
  // The same chore removes receipts, which shows that it has come round.
  for (const messageId of ['first', 'second']) {
    await app.as('erin').receipts.once(messageId, async () => {});
    await app.advance(999 * day);
    await expect.poll(() => app.count('receipts')).toBe(0);
  }
  await untilLeft(app, [notify, plain]);

  await app.restart({ retention: { runs: '1 day' } });
  await untilLeft(app, [notify]);
  const { outbox } = app.as('erin');
  const [{ entryId }] = (await outbox.deadLetters()).items;
  await outbox.discard(entryId);
  await untilLeft(app, []);
});

serverTest(
  'workers sweep together in bounded steps, past kept runs and a run that the host holds',
  async () => {
    const app = await sweeping({ runs: '1 day', workflows: { audit: 'forever' } }, { triggers: true });
    const [held, long] = [await app.started('plain'), await app.started('plain')];
    await Promise.all(
      Array.from({ length: 750 }, async (_, index) => {
        const { runs } = app.engine.asSystem(`tenant${index % 4}`);
        await runs.result((await runs.start(['audit', 'brief', 'plain'][index % 3])).runId);
      }),
    );
    await app.sql(`
    insert into batonflow.history select 'acme', '${long}', n, now(), '[]' from generate_series(10, 5000) n;
    create table deletions (size int);
    create function note() returns trigger language plpgsql
      as $$ begin insert into deletions select count(*) from gone; return null; end $$;
    create trigger note after delete on batonflow.history referencing old table as gone execute function note()`);
    const host = new pg.Client(app.database);
    await host.connect();
    onTestFinished(() => host.end());
    await host.query(
      `begin; select from batonflow.runs where tenant = 'acme' and run_id = '${held}' for update`,
    );
    await Promise.all([app.open(), app.open()]);

    await app.advance(day);
    await expect.poll(() => app.count('history')).toBe(251);
    await untilLeft(app, [held]);
    await host.query('commit');
    await expect.poll(() => app.count('history')).toBe(250);
    expect(await app.sql('select distinct workflow_id from batonflow.runs')).toEqual([
      { workflow_id: 'audit' },
    ]);
    expect(await app.sql('select max(size) from deletions')).toEqual([{ max: 1000 }]);
    expect(app.logs).toEqual([]);
  },
);
