import { createEngine, defineWorkflow, InvalidAnswerError } from 'batonflow';
import { createClient } from 'batonflow/client';
import { expect, onTestFinished } from 'vitest';
import { failureOf, hour, latch, pureTest, serverTest, startApp, test } from '../../../test/support/app.ts';
import { setBudget } from '../../../test/support/isolation.ts';
import { serveEngine } from '../../../test/support/serve-engine.ts';
import { timeBudgets } from '../../core/limits.ts';
import { controlsTransaction } from './guarded-client.ts';

const properties = { item: { type: 'string' }, approved: { type: 'boolean' } };
const forms = [{ name: 'mapping', jsonSchema: { type: 'object', properties } }];
const taskDefinitions = ['mapping', 'other', 'plain'].map((taskType) => ({
  taskType,
  name: taskType,
  form: 'mapping',
  defaultAssignment: { roles: ['clerk'] },
}));
const asking = defineWorkflow({
  id: 'asking',
  version: 1,
  run: ({ actions, input }) =>
    actions.askPerson({ taskType: 'mapping', contextData: { service: 'S1' }, ...input }),
});
const yes = (item) => ({ item, approved: true });
const save = (tx, item) => tx.query('insert into public.mappings values ($1)', [item]);

/** The hook saves the item, and then does what `app.after` says. */
async function startHooked(more = {}) {
  const calls = [];
  const hook = {
    async onAnswer(answer) {
      calls.push(answer);
      await save(answer.tx, answer.data.item);
      await app.after?.(answer);
    },
  };
  const taskHooks = { mapping: hook, other: { ...hook, openToTenants: true } };
  const app = await startApp(
    { workflows: [asking], forms, taskDefinitions, taskHooks, ...more },
    { own: true },
  );
  await app.sql('create table public.mappings (item text primary key)');
  const clerk = (userId = 'ann', tenant = 'acme', engine = app.engine) =>
    engine.as({ tenant, userId, roles: ['clerk'] }).tasks;
  return Object.assign(app, {
    calls,
    clerk,
    saved: async () => (await app.sql('select item from public.mappings order by 1')).map(({ item }) => item),
    async ask(input = {}, tenant = 'acme') {
      const { runId } = await app.engine.as({ tenant, userId: 'erin' }).runs.start('asking', input);
      await app.idle();
      return (await clerk('ann', tenant).list({ runId })).items[0];
    },
  });
}

function shortenBudget(ms) {
  const usual = timeBudgets.hookMs;
  timeBudgets.hookMs = ms;
  const restore = () => void Object.assign(timeBudgets, { hookMs: usual });
  onTestFinished(restore);
  return restore;
}

test('a hook commits with the answer that ends the task, and otherwise neither has an effect', async () => {
  const app = await startHooked();
  const { taskId, runId } = await app.ask({ quorum: 2 });
  await app.clerk('bob').complete(taskId, yes('first vote'));
  await expect(app.clerk().complete(taskId, yes(7))).rejects.toMatchObject({ code: 'invalid_form_data' });
  expect(app.calls).toEqual([]);

  await app.idle();
  const before = await app.dump();
  const refusal = (after) => {
    app.after = after;
    return failureOf(app.clerk().complete(taskId, yes('A')));
  };
  const issues = [{ path: 'item', message: 'Not active' }];
  expect(await refusal(() => Promise.reject(new InvalidAnswerError(issues)))).toMatchObject({
    code: 'invalid_form_data',
    issues,
  });
  const swallow = () => {};
  for (const after of [
    () => Promise.reject(new Error('password=hunter2')),
    ({ tx }) => save(tx, 'A').catch(swallow),
    ({ tx }) => void save(tx, 'A').catch(swallow),
    ({ tx }) => tx.query('COMMIT').catch(swallow),
    ({ tx }) => tx.query({ text: "rollback; insert into public.mappings values ('B')" }).catch(swallow),
    ({ tx }) => tx.release(),
    ({ tx }) => app.engine.asSystem('acme').tasks.update(taskId, { priority: 'low' }, { tx }),
  ]) {
    const error = await refusal(after);
    expect(error.code, String(after)).toBe('hook_failed');
    expect(error.message).not.toContain('hunter2');
  }
  expect(app.logs.find(({ fallback }) => fallback === 'hook_failed').err.message).toContain('hunter2');

  const restore = shortenBudget(50);
  expect(await refusal(() => latch().opened)).toMatchObject({
    code: 'hook_failed',
    cause: { code: 'too_slow' },
  });
  restore();
  const late = app.calls.at(-1);
  expect(late.signal.aborted).toBe(true);
  await expect(save(late.tx, 'late')).rejects.toMatchObject({ code: 'invalid_transaction' });
  expect(await app.saved()).toEqual([]);
  expect(await app.dump()).toEqual(before);

  app.calls.length = 0;
  app.after = async ({ tx, data }) => {
    data.item = 'changed';
    await tx.query('savepoint mine');
    await save(tx, 'A').catch(() => tx.query('rollback to savepoint mine'));
    expect((await app.clerk().get(taskId)).status).toBe('pending');
    await app.runs.start('asking', {}, { tx, key: 'from the hook' });
  };
  const answer = () => app.clerk().complete(taskId, yes('A'), { idempotencyKey: 'k' });
  expect((await Promise.all([answer(), answer()])).filter(({ duplicate }) => duplicate)).toHaveLength(1);
  expect(app.calls).toMatchObject([
    {
      tenant: 'acme',
      task: { taskId, runId, taskType: 'mapping', contextData: { service: 'S1' } },
      actor: { userId: 'ann' },
      outcome: 'approved',
      channel: 'process',
    },
  ]);
  expect(await app.saved()).toEqual(['A']);
  expect(await app.runs.result(runId)).toMatchObject({ data: yes('A') });
  expect((await app.runs.list({ key: 'from the hook' })).items).toHaveLength(1);
  await expect(save(app.calls[0].tx, 'late')).rejects.toMatchObject({ code: 'invalid_transaction' });
});

test("a hook runs over HTTP, in bulk and in the caller's transaction, and the audit says which", async () => {
  const events = [];
  const app = await startHooked({ events: { all: { handle: (event) => void events.push(event) } } });
  const ids = [];
  for (let count = 0; count < 4; count++) ids.push((await app.ask()).taskId);
  app.after = ({ data }) => data.item.startsWith('bad') && Promise.reject(new Error('password=hunter2'));
  const authenticate = () => ({ tenant: 'acme', userId: 'ann', roles: ['clerk'], rights: ['tasks:work'] });
  const client = createClient({ baseUrl: await serveEngine(() => app.engine, { authenticate }) });

  const refused = await failureOf(client.tasks.complete(ids[0], yes('bad')));
  expect(refused).toMatchObject({ status: 503, code: 'hook_failed' });
  await client.tasks.complete(ids[0], yes('http'));
  const results = await client.tasks.completeMany([
    { taskId: ids[1], formData: yes('bulk') },
    { taskId: ids[2], formData: yes('bad') },
  ]);
  expect(results).toMatchObject([{ ok: true }, { ok: false, error: { code: 'hook_failed' } }]);
  expect(JSON.stringify([results, refused.message])).not.toContain('hunter2');

  const rolledBack = app.engine.transaction(async (tx) => {
    await app.clerk().complete(ids[2], yes('undone'), { tx });
    throw new Error('No');
  });
  await expect(rolledBack).rejects.toThrow('No');
  await app.engine.transaction(async (tx) => {
    await save(tx, 'own');
    await expect(app.clerk().complete(ids[3], yes('bad'), { tx })).rejects.toMatchObject({
      code: 'hook_failed',
    });
    await app.clerk().complete(ids[2], yes('tx'), { tx });
    expect((await tx.query('show statement_timeout')).rows).toEqual([{ statement_timeout: '0' }]);
  });
  expect(await app.saved()).toEqual(['bulk', 'http', 'own', 'tx']);
  expect((await app.clerk().list()).items.map(({ taskId }) => taskId)).toEqual([ids[3]]);

  const routes = [
    { channel: 'http', bulk: false },
    { channel: 'http', bulk: true },
    { channel: 'process', bulk: false },
  ];
  const exported = async (format) =>
    new Response(await app.clerk().exportAudit({ action: 'completed', format })).text();
  expect(JSON.parse(await exported('json')).map(({ details }) => details)).toMatchObject(routes);
  expect((await exported('csv')).match(/[\w"]+,[\w"]+(?=\r\n)/g)).toEqual([
    'channel,bulk',
    ...routes.map(({ channel, bulk }) => `"${channel}","${bulk}"`),
  ]);
  await app.idle();
  const completed = ids.slice(0, 3).map((id) => events.findLast(({ subject }) => subject === id).data);
  expect(completed).toMatchObject(routes);
});

serverTest('slow hooks delay no other answer, and two processes run a hook once', async () => {
  setBudget('hookMs', hour);
  const both = defineWorkflow({
    id: 'both',
    version: 1,
    run: ({ actions }) =>
      Promise.all(['mapping', 'plain'].map((taskType) => actions.askPerson({ taskType }))),
  });
  const app = await startHooked({ workflows: [asking, both] });
  await Promise.all(Array.from({ length: 12 }, () => app.runs.start('both')));
  const [other, foreign] = [await app.ask({ taskType: 'other' }), await app.ask({}, 'globex')];
  const idsOf = async (taskType) => (await app.clerk().list({ taskType })).items.map(({ taskId }) => taskId);
  const [slow, plain] = [await idsOf('mapping'), await idsOf('plain')];
  const release = latch();
  app.after = ({ data }) => data.item.startsWith('slow') && release.opened;
  const held = slow.map((taskId) => app.clerk().complete(taskId, yes(`slow ${taskId}`)));
  await expect.poll(() => app.calls.length).toBe(4);
  const second = await app.open({}, { start: false });
  const contested = app.calls[0].task.taskId;
  const rival = failureOf(app.clerk('bob', 'acme', second).complete(contested, yes('rival')));

  await Promise.all(plain.map((taskId) => app.clerk().complete(taskId, yes('plain'))));
  await app.clerk().complete(other.taskId, yes('other'));
  await app.clerk('ann', 'globex').complete(foreign.taskId, yes('foreign'));
  const canceled = app.calls[1].task.taskId;
  await second.asSystem('acme').tasks.cancel(canceled);
  expect(await app.saved()).toEqual(['foreign', 'other']);

  release.open();
  const failed = (await Promise.allSettled(held)).filter(({ status }) => status === 'rejected');
  expect(failed).toMatchObject([{ reason: { code: 'task_closed' } }]);
  expect(await rival).toMatchObject({ code: 'task_closed' });
  expect(app.calls.filter(({ task }) => task.taskId === contested)).toHaveLength(1);
  expect(await app.saved()).toHaveLength(13);
  expect(await app.saved()).not.toContain(`slow ${canceled}`);
});

serverTest(
  "a process without the workers' hook refuses, and tenants keep a hook but cannot borrow it",
  async () => {
    const app = await startHooked();
    const admin = app.engine.asSystem('acme');
    await admin.forms.publish({ ...forms[0], name: 'ours' });
    await admin.taskDefinitions.put({ ...taskDefinitions[0], form: 'ours' });
    const document = (taskType) => ({
      id: 'ours',
      version: 1,
      steps: [
        { id: 'ask', type: 'task', taskType, onRejection: 'end' },
        { id: 'end', type: 'complete' },
      ],
    });
    await expect(admin.documents.publish(document('mapping'))).rejects.toThrow('not open to tenants');
    await admin.documents.publish(document('other'));
    const [first, second] = [await app.ask(), await app.ask()];
    await app.clerk().complete(first.taskId, yes('overridden'));
    expect(await app.saved()).toEqual(['overridden']);

    const lacking = await app.open({ taskHooks: {} });
    const answer = (engine) => app.clerk('ann', 'acme', engine).complete(second.taskId, yes('unhooked'));
    await expect(answer(lacking)).rejects.toMatchObject({ code: 'hook_missing' });
    await lacking.close();
    await app.restart({ taskHooks: {} }, { start: false });
    await expect(answer(app.engine)).rejects.toMatchObject({ code: 'hook_missing' });
    await app.engine.start();
    await answer(app.engine);
    expect(await app.saved()).toEqual(['overridden']);
  },
);

serverTest(
  'a shared task runs its hook once, resolving it runs none, and a slow statement is cut short',
  async () => {
    const forms = [
      { name: 'mapping', jsonSchema: { type: 'object', properties: { item: properties.item } } },
    ];
    const app = await startHooked({ forms });
    const runIds = [];
    for (const key of ['one', 'one', 'two']) runIds.push(await app.started('asking', { key }));
    await app.engine
      .asSystem('acme')
      .tasks.resolve({ taskType: 'mapping', key: 'two' }, { item: 'resolved' });
    await app.idle();
    const [{ taskId }] = (await app.clerk().list()).items;

    const restore = shortenBudget(50);
    app.after = ({ tx }) => tx.query('select pg_sleep(3600)');
    await expect(app.clerk().complete(taskId, { item: 'slow' })).rejects.toMatchObject({
      code: 'hook_failed',
    });
    restore();
    app.after = undefined;
    await app.clerk().complete(taskId, { item: 'A' });
    const results = await Promise.all(runIds.map((runId) => app.runs.result(runId)));
    expect(results.map(({ data }) => data.item)).toEqual(['A', 'A', 'resolved']);
    expect(await app.saved()).toEqual(['A']);
  },
);

pureTest('a hook must name a type of the configuration', async () => {
  const taskHooks = { maping: { onAnswer() {} } };
  await expect(createEngine({ forms, taskDefinitions, taskHooks })).rejects.toThrow(
    /"maping".*The types are: mapping, other, plain/,
  );
});

pureTest('statements that end a transaction are told from those that only mention it', () => {
  const ending = [
    'commit',
    ' END ;',
    'select 1; /* a /* nested */ one */ Commit and chain',
    "select 'a\\'; commit",
    "select e'\\''; abort",
    '-- note\r\nrollback work',
    'select $1, a$b$; begin',
    'prepare transaction $$x$$',
  ];
  const harmless = [
    "insert into notes values ('a; commit', 'it''s; end')",
    'do $x$ begin perform 1; end $x$',
    'select case when true then 1 end; -- ; commit',
    'rollback /* mine */ to savepoint a; rollback work to a',
    'select 1 as "; commit"',
    'prepare committed as select 1',
  ];
  expect([...ending, ...harmless].filter(controlsTransaction)).toEqual(ending);
});

serverTest(
  "a hook that is added later never runs for a tenant's document, unless it is open to tenants",
  async () => {
    const app = await startHooked({ taskHooks: {} });
    await app.engine.asSystem('acme').documents.publish({
      id: 'ours',
      version: 1,
      steps: [
        { id: 'ask', type: 'task', taskType: 'mapping', onRejection: 'end' },
        { id: 'end', type: 'complete' },
      ],
    });
    await app.started('ours');
    const [{ taskId }] = (await app.clerk().list()).items;
    const hook = { onAnswer: ({ tx, data }) => save(tx, data.item) };
    await app.restart({ taskHooks: { mapping: hook } });
    const later = await app.started('ours');
    expect(await app.runs.get(later)).toMatchObject({
      status: 'stalled',
      error: { message: expect.stringContaining('not open to tenants') },
    });
    await expect(app.clerk().complete(taskId, yes('closed'))).rejects.toThrow('not open to tenants');

    await app.restart({ taskHooks: { mapping: { ...hook, openToTenants: true } } });
    await app.clerk().complete(taskId, yes('open'));
    expect(await app.saved()).toEqual(['open']);
  },
);
