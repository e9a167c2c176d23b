import { call, defineService, defineWorkflow, dispatch, PermanentError } from 'batonflow';
import pg from 'pg';
import { expect, onTestFinished } from 'vitest';
import { day, failureOf, latch, serverTest, startApp, startTime, test } from '../../test/support/app.ts';
import { expand } from '../database/abbreviations.ts';
import { kinds, tables } from './tables.ts';

const jsonSchema = {
  type: 'object',
  properties: { approved: { type: 'boolean' }, proof: { type: 'string', format: 'attachment' } },
};
const workflow = (id, run, more = {}) =>
  defineWorkflow({ id, version: 1, signals: { go: true }, run, ...more });
const mail = defineService('mail', { send: { handle: () => Promise.reject(new Error('Down')) } });

const ask = workflow(
  'ask',
  async ({ actions, events, input }) => {
    await actions.send(input, { headers: { authorization: 'hush' } });
    const { taskId } = await actions.createHumanTask({ taskType: 'approval', assignTo: { users: ['ann'] } });
    await events.waitFor(`Task:${taskId}:Complete`, { timeout: '999 days' });
  },
  {
    actions: { send: dispatch(mail.send, { retry: { maxAttempts: 1 } }) },
  },
);

/** Two tenants, each with a row in every table. */
async function twoTenants() {
  const app = await startApp({
    services: [mail],
    workflows: [ask, workflow('plain', async () => {})],
    forms: ['approval', 'unused'].map((name) => ({ name, jsonSchema })),
    taskDefinitions: [{ taskType: 'approval', name: 'Approval', form: 'approval' }],
  });
  for (const tenant of ['acme', 'globex']) {
    const { runs, documents, receipts, schedules, people, calendar } = app.as('erin', [], { tenant });
    const { runId } = await runs.start(
      'ask',
      { tenant, amount: 5n, on: new Date(0), seed: 'rye' },
      { key: 'PO-1' },
    );
    await runs.signal(runId, 'go', { tenant }, { dedupKey: 'parked' });
    await documents.publish('id: flow\nversion: 1\nsteps: [{ id: end, type: complete }]');
    await people.setAbsence({ substitute: 'max', until: '2 days' });
    await calendar.set({ holidays: ['2030-12-25'] });
    await receipts.once('m1', async () => {});
    await schedules.create({ id: 'daily', workflow: 'plain', every: day, input: { tenant } });
    await app.sql(`
      insert into batonflow.approvals (tenant, run_id, approval_id, title, stages, remaining, created_at) values ('${tenant}', '${runId}', gen_random_uuid(), 'A', '[]', 1, now());
      insert into batonflow.removed_runs values ('${tenant}', gen_random_uuid(), now(), true);
      insert into batonflow.notification_batches values ('${tenant}', 'ann', gen_random_uuid(), '{}', '{}', now());
      insert into batonflow.notification_addresses values ('${tenant}', 'webhook:ann', 'ann', 'webhook', '{"secret":"hush"}', now());
      insert into batonflow.discarded_letters values ('${tenant}', gen_random_uuid(), 'm1', null, 'mail.send', '{"kind":"none"}', now());
      insert into batonflow.api_keys values ('${tenant}', gen_random_uuid(), 'ci', '{}', 'hush', now());
      insert into batonflow.sign_ins values ('${tenant}', gen_random_uuid(), 'ann', 'hush', '2100-01-01');
      insert into batonflow.data_patches (tenant, run_id, position, patch) values ('${tenant}', '${runId}', 999, '{"json":{}}');
      insert into batonflow.request_notifications (tenant, run_id, notification_id, user_id, kind, created_at) values ('${tenant}', '${runId}', gen_random_uuid(), 'erin', 'outcome', now());
      insert into batonflow.run_rounds values ('${tenant}', '${runId}', 1, '{"json":{}}', null, '{"kind":"none"}', null, null, now());
      insert into batonflow.run_attributes values ('${tenant}', '${runId}', 'number', '1', now());
      insert into batonflow.run_restarts values ('${tenant}', '${runId}', '{}');
      insert into batonflow.request_submissions values ('${tenant}', '${runId}', 1, '{"json":{}}');
      insert into batonflow.request_drafts values ('${tenant}', 'erin', 'ask', '${runId}', '{"json":{}}', 1, '2100-01-01');
      insert into batonflow.asks values ('${tenant}', '${runId}', 1, '', 'parked', 'go', '{"kind":"none"}', false, 0, '{"json":{}}');
      insert into batonflow.waits values ('${tenant}', '${runId}', '*', 1, '{}');
      insert into batonflow.task_waiters (tenant, run_id, waiter_id) values ('${tenant}', '${runId}', gen_random_uuid());
      insert into batonflow.children (tenant, parent_run_id, run_id) values ('${tenant}', '${runId}', gen_random_uuid())`);
  }
  await app.idle();
  for (const tenant of ['acme', 'globex']) {
    const { tasks, attachments, notifications, forms, taskDefinitions } = app.as('ann', [], { tenant });
    const [{ taskId }] = (await tasks.list()).items;
    await attachments.upload(taskId, { field: 'proof', name: `${tenant}.txt`, body: Buffer.from(tenant) });
    await tasks.markViewed(taskId);
    await tasks.saveDraft(taskId, { approved: true });
    await notifications.setPreferences({ overdue: { inbox: false } });
    await app.engine
      .asSystem(tenant)
      .approvalPolicies.publish({ name: 'own', stages: [{ name: 'A', assignTo: { users: ['ann'] } }] });
    await forms.publish({ name: 'own', jsonSchema });
    await app.as('ann', [], { tenant }).definitionDrafts.save('form', 'own', { text: 'name: own' });
    await taskDefinitions.put({ taskType: 'own', name: 'Own', form: 'own' });
  }
  return app;
}

async function exported(app, tenant) {
  const records = [];
  for await (const record of app.engine.exportTenant(tenant)) records.push(record);
  return records;
}

const rowsOf = (dump, tenant) =>
  Object.values(dump).flatMap((rows) => rows.filter(({ t }) => t.startsWith(`(${tenant},`)));

test('an export has every row of its tenant as plain JSON, and no secret', async () => {
  const app = await twoTenants();
  const keys = await app.sql(`
    select c.table_name as name, (
             select json_agg(k.column_name order by k.ordinal_position)
               from information_schema.key_column_usage k where k.constraint_name = c.table_name || '_pkey') as key
      from information_schema.columns c where c.table_schema = 'batonflow' and c.column_name = 'tenant'`);
  const byName = (a, b) => a.name.localeCompare(b.name);
  const known = Object.values(tables).map(({ name, key }) => ({ name, key: ['tenant', ...key] }));
  expect(known.sort(byName)).toEqual(keys.sort(byName));

  const records = await exported(app, 'acme');
  const fieldsOf = (wanted) => records.filter(({ kind }) => kind === wanted).map(({ fields }) => fields);
  expect(new Set(records.map(({ kind }) => kind))).toEqual(
    new Set([
      ...kinds.filter(
        (kind) =>
          ![
            'runText',
            'runAttribute',
            'dataPatch',
            'wait',
            'taskReview',
            'taskSweep',
            'absenceChange',
            'administratorNotice',
            'ratePermit',
          ].includes(kind),
      ),
      'form',
    ]),
  );
  // Three of these are indexes, and patches are exported within their run's data.
  const rows = { ...(await app.dump()), run_texts: [], run_attributes: [], waits: [], data_patches: [] };
  expect(records).toHaveLength(rowsOf(rows, 'acme').length + 1);
  const input = { tenant: 'acme', amount: '5', on: '1970-01-01T00:00:00.000Z', seed: 'rye' };
  expect(fieldsOf('run')).toMatchObject([{ input, createdAt: new Date(startTime).toISOString() }]);
  expect(fieldsOf('history')[0].events[0]).toEqual({
    type: 'run_started',
    input,
    actor: { kind: 'user', userId: 'erin' },
  });
  expect(fieldsOf('form')).toMatchObject([{ formId: 'approval', version: 1, content: { jsonSchema } }]);

  const text = JSON.stringify(records);
  expect(JSON.parse(text)).toStrictEqual(records);
  const starts = await app.sql('select events from batonflow.history where first_position = 0');
  const secrets = [
    ...(await app.sql('select secret from batonflow.identity_keys')).map(({ secret }) => secret),
    ...starts.map(({ events }) => JSON.parse(expand(events))[0].seed),
  ];
  for (const absent of ['globex', 'hush', 'signature', '{\\"', ...secrets])
    expect(text).not.toContain(absent);
  expect((await failureOf(exported(app, ''))).code).toBe('invalid_argument');
});

test("an export keeps users' own names as they are, and gives the engine's times as ISO text", async () => {
  const attributes = { result: 'passed', signature: 'wet', until: 2031 };
  const startableBy = { roles: ['staff'] };
  const named = workflow(
    'named',
    async ({ actions, events }) => {
      await actions.send({}, { headers: { context: 'hush' } });
      const task = { taskType: 'approval', assignTo: { users: ['ann'] }, dueDate: '4 days' };
      const { taskId } = await actions.createHumanTask(task);
      await events.waitFor(`Task:${taskId}:Complete`);
    },
    { attributes: () => attributes, actions: ask.actions },
  );
  const app = await startApp({
    services: [mail],
    workflows: [named],
    forms: [{ name: 'approval', jsonSchema }],
    taskDefinitions: [{ taskType: 'approval', name: 'Approval', form: 'approval' }],
  });
  const { runs, documents } = app.as('erin');
  await runs.start('named');
  await documents.publish(
    JSON.stringify({ id: 'flow', version: 1, startableBy, steps: [{ id: 'end', type: 'complete' }] }),
  );
  await app.idle();
  const { tasks } = app.as('ann');
  await tasks.sendBack((await tasks.list()).items[0].taskId, { reason: 'Which one?' });

  const records = await exported(app, 'acme');
  const first = (wanted) => records.find(({ kind }) => kind === wanted).fields;
  expect(first('run').attributes).toEqual(attributes);
  expect(first('document').access).toEqual({ startableBy });
  expect(first('outboxEntry').target).toBe('mail.send');
  expect(JSON.stringify(records)).not.toContain('hush');
  const isoText = expect.stringMatching(/^\d{4}-.+Z$/);
  expect(first('task').sentBack).toMatchObject({
    by: 'ann',
    at: new Date(startTime).toISOString(),
    until: isoText,
    dueDate: isoText,
  });
  expect(first('task').alarms[0].at).toEqual(isoText);
});

test("an export decodes a child's result and error, wherever they are on their way", async () => {
  const child = workflow('child', async ({ input }) => {
    if (input === 'fail') throw new PermanentError('No stock');
    return { amount: 5n, result: 'plain text' };
  });
  const parent = workflow('parent', async (context) => {
    await context.child(child, 'succeed');
    await context.child(child, 'fail').catch(() => {});
  });
  const app = await startApp({ workflows: [parent, child] }, { triggers: true });
  // Reports and commands last only a moment, so copies are kept and put back once no worker runs.
  for (const table of ['outbox', 'commands']) {
    await app.sql(`create table seen_${table} (like batonflow.${table})`);
    await app.sql(`create function keep_${table}() returns trigger language plpgsql
      as $$ begin insert into seen_${table} select new.*; return null; end $$`);
    await app.sql(`create trigger keep after insert on batonflow.${table}
      for each row execute function keep_${table}()`);
  }
  await app.started('parent');
  await app.restart({}, { start: false });
  for (const table of ['outbox', 'commands']) {
    await app.sql(`drop trigger keep on batonflow.${table}`);
    await app.sql(`insert into batonflow.${table} select * from seen_${table}`);
  }

  const all = (await exported(app, 'acme')).map(({ fields }) => fields);
  const payloadsOf = (events) => events.filter((event) => event?.closes).map(({ payload }) => payload);
  const endings = [
    { status: 'completed', result: { amount: '5', result: 'plain text' } },
    { status: 'failed', error: expect.objectContaining({ message: 'No stock' }) },
  ];
  expect(payloadsOf(all.flatMap(({ events }) => events))).toEqual(endings);
  expect(payloadsOf(all.map(({ body }) => body?.event))).toEqual(endings);
  expect(all.flatMap(({ payload }) => payload?.ending ?? [])).toEqual(endings);
});

test('an export pages through many rows and large ones, and holds nothing while its reader waits', async () => {
  const app = await startApp({ workflows: [workflow('plain', async () => {})] }, { start: false });
  const inputs = [...Array(6).fill('x'.repeat(1_000_000)), ...Array(250).keys()];
  const started = await Promise.all(inputs.map((input) => app.runs.start('plain', input)));
  const runIds = [];
  for await (const { fields } of app.engine.exportTenant('acme')) {
    if (runIds.push(fields.runId) === 1) await app.engine.asSystem('globex').runs.start('plain');
  }
  expect(runIds).toEqual(started.map(({ runId }) => runId).sort());
});

test("erasure removes all of one tenant's rows and no other, and can be repeated", async () => {
  const app = await twoTenants();
  await app.sql(
    `insert into batonflow.receipts select 'acme', n, batonflow.now_v2() from generate_series(1, 2500) n`,
  );
  const before = await app.dump();
  const own = new Set(rowsOf(before, 'acme'));
  const erased = await app.engine.eraseTenant('acme');

  // The queues of reviews move by themselves, so a dump leaves them out. The second erasure shows that they are empty.
  for (const kind of kinds.filter((kind) => tables[kind].name in before))
    expect(erased[kind], kind).toBe(before[tables[kind].name].filter((row) => own.has(row)).length);
  const rest = Object.entries(before).map(([name, rows]) => [name, rows.filter((row) => !own.has(row))]);
  expect(await app.dump()).toEqual(Object.fromEntries(rest));
  expect(new Set(Object.values(await app.engine.eraseTenant('acme')))).toEqual(new Set([0]));
  expect((await failureOf(app.engine.eraseTenant(undefined))).code).toBe('invalid_argument');
});

test('handlers that outlive an erasure write nothing, and waiters get an answer', async () => {
  const [release, arrived] = [latch(), []];
  const hold = async (fails) => {
    arrived.push(fails);
    await release.opened;
    if (fails) throw new Error('Down');
  };
  const slow = defineService('slow', { hold: { handle: hold } });
  const once = { retry: { maxAttempts: 1 } };
  const actions = {
    called: call(slow.hold, once),
    sent: dispatch(slow.hold, once),
    undoable: dispatch(slow.hold, { ...once, compensate: slow.hold }),
  };
  const run = async ({ actions, events, input }) => {
    await actions[input.action](input.fails);
    await events.waitFor('go');
  };
  const app = await startApp({ services: [slow], workflows: [workflow('hold', run, { actions })] });
  const inputs = Object.keys(actions).flatMap((action) => [true, false].map((fails) => ({ action, fails })));
  const answers = inputs.map((input) => failureOf(app.resultOf('hold', input)));
  await expect.poll(() => arrived.length).toBe(inputs.length);

  await app.engine.eraseTenant('acme');
  for (const { code } of await Promise.all(answers))
    expect(['run_terminated', 'run_not_found']).toContain(code);
  release.open();
  // Closing waits until every outcome has been dealt with.
  await app.engine.close();
  await app.restart();
  expect(rowsOf(await app.dump(), 'acme')).toEqual([]);
  expect(app.logs.filter(({ err }) => err)).toEqual([]);
});

serverTest('erasure under load waits for a run that the host holds, and spares the next tenant', async () => {
  const steps = { acme: 0, globex: 0 };
  const run = async ({ actions, events, input }) => {
    for (let step = 0; step < input; step++) await actions.step();
    if (input === 0) await events.waitFor('go');
  };
  const step = async (_, { tenant }) => void steps[tenant]++;
  const app = await startApp({ workflows: [workflow('busy', run, { actions: { step } })] });
  const workers = [app.engine, await app.open()];
  const held = await app.started('busy', 0);
  const host = new pg.Client(app.database);
  await host.connect();
  onTestFinished(() => host.end());
  await host.query('begin');
  await app.runs.signal(held, 'go', null, { tx: host });

  const start = async (tenant, length, index) => {
    const { runs } = workers[index % 2].asSystem(tenant);
    const { runId } = await runs.start('busy', length);
    return () => runs.result(runId);
  };
  const many = (tenant, length) =>
    Promise.all(Array.from({ length: 20 }, (_, index) => start(tenant, length, index)));
  const [, spared] = await Promise.all([many('acme', 10_000), many('globex', 30)]);
  await expect.poll(() => steps.acme).toBeGreaterThan(40);
  const erasures = Promise.all(workers.map((worker) => worker.eraseTenant('acme')));
  await expect.poll(async () => (await app.runs.list()).items.map(({ runId }) => runId)).toEqual([held]);
  expect(await app.eventTypes(held)).toContain('run_started');
  await host.query('commit');

  const [first, second] = await erasures;
  expect(first.run + second.run).toBe(21);
  await Promise.all(spared.map((result) => result()));
  await Promise.all(workers.map((worker) => worker.close()));
  await app.restart();
  expect([rowsOf(await app.dump(), 'acme'), steps.globex]).toEqual([[], 600]);
  expect(app.logs.filter(({ err }) => err)).toEqual([]);
});

test("an erased tenant's document is forgotten, even if its id and version are used again", async () => {
  const app = await startApp();
  for (const result of ['first', 'second']) {
    const steps = [{ id: 'end', type: 'complete', result }];
    await app.as('pia').documents.publish({ id: 'flow', version: 1, steps });
    expect(await app.resultOf('flow')).toBe(result);
    await app.engine.eraseTenant('acme');
  }
});

test('an export from a closed engine is refused', async () => {
  const app = await startApp();
  await app.engine.close();
  const records = app.engine.exportTenant('acme')[Symbol.asyncIterator]();
  await expect(records.next()).rejects.toMatchObject({ code: 'engine_closed' });
});
