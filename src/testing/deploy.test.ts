import { call, defineService, defineWorkflow } from 'batonflow';
import { createTestEngine } from 'batonflow/testing';
import { expect, onTestFinished } from 'vitest';
import { day, failureOf, pureTest, startTime } from '../../test/support/app.ts';

async function startKit(options) {
  const engine = await createTestEngine({ now: new Date(startTime), idleTimeout: '1 minute', ...options });
  onTestFinished(() => engine.close());
  return { engine, ...engine.asSystem('acme') };
}

/** Waits for payment between `before` and shipping. */
const order = ({ version = 1, before = async () => {}, ship = () => 'old' } = {}) =>
  defineWorkflow({
    id: 'order',
    version,
    signals: { paid: true },
    actions: { screen: () => {}, ship },
    async run(context) {
      await before(context);
      await context.events.waitFor('paid', { timeout: '10 days' });
      return context.actions.ship();
    },
  });

pureTest('open runs go on in the new code, and the test keeps its clock, mocks and sessions', async () => {
  const events = { audit: { types: ['batonflow.run.started'], handle() {} } };
  const { engine, runs } = await startKit({ workflows: [order()], events });
  const { start } = runs;
  const { apiKeys } = engine;
  const pay = async ({ runId }) => {
    await runs.signal(runId, 'paid');
    return runs.result(runId);
  };
  const [done, first, second, late] = [
    await start('order'),
    await start('order'),
    await start('order'),
    await start('order'),
  ];
  expect(await pay(done)).toBe('old');
  engine.replaceAction('order', 'screen', () => 'replaced');
  await engine.advance('1 day');

  const before = (context) => context.patched('screen') && context.actions.screen();
  const patched = order({ before, ship: () => 'new' });
  expect(await engine.deploy({ workflows: [patched] })).toBe(engine);
  expect(engine.now()).toEqual(new Date(startTime + day));
  expect(await pay(first)).toBe('new');
  const { runId } = await start('order');
  expect(engine.calls({ action: 'screen' })).toMatchObject([{ runId, result: 'replaced' }]);

  await engine.deploy({ workflows: [patched, order({ version: 2, ship: () => 'second' })] });
  expect(engine.workflows).toMatchObject([{ id: 'order', version: 2 }]);
  expect([await pay(second), await pay(await start('order'))]).toEqual(['new', 'second']);
  await engine.advance('9 days');
  expect(await runs.get(late.runId)).toMatchObject({ status: 'failed', error: { code: 'wait_timeout' } });
  expect(engine.calls({ action: 'ship' })).toHaveLength(4);
  expect(engine.events('audit')).toHaveLength(6);
  expect(await apiKeys.list('acme')).toEqual([]);
});

pureTest('a deploy that breaks an open run says so, and one that fixes it resumes it', async () => {
  const { engine, runs } = await startKit({ workflows: [order()] });
  const { runId } = await runs.start('order');
  const deploy = (...workflows) => failureOf(engine.deploy({ workflows }));

  expect(await deploy(order(), order())).toMatchObject({ code: 'invalid_configuration' });
  expect(await failureOf(engine.deploy({ now: new Date() }))).toMatchObject({
    code: 'invalid_configuration',
  });
  const diverging = order({ before: ({ actions }) => actions.screen() });
  const stalled = { code: 'run_stalled', cause: { code: 'history_diverged' } };
  expect(await deploy(diverging)).toMatchObject(stalled);
  await runs.signal(runId, 'paid');
  expect(await deploy(diverging)).toMatchObject(stalled);
  await engine.deploy({ workflows: [order()] });
  expect(await runs.result(runId)).toBe('old');

  const stranded = await runs.start('order');
  expect(await deploy(order({ version: 2 }))).toMatchObject({
    code: 'workflow_not_found',
    message: expect.stringContaining(`Run ${stranded.runId} of "order" v1 cannot go on`),
  });
  await runs.signal(stranded.runId, 'paid');
  await engine.advance('20 days');
  await engine.deploy({ workflows: [order(), order({ version: 2 })] });
  expect(await runs.result(stranded.runId)).toBe('old');

  const buggy = order({ version: 3, before: ({ input }) => input.missing.field });
  await engine.deploy({ workflows: [buggy] });
  expect(await failureOf(runs.start('order', {}))).toMatchObject({ code: 'run_stalled' });
  await engine.deploy({ workflows: [order({ version: 3 })] });
  expect((await runs.list({ status: 'running' })).items).toMatchObject([{ version: 3 }]);
});

pureTest('a call that is being retried needs its operation, under any name', async () => {
  const build = (name, options) => {
    const mail = defineService('mail', { [name]: options });
    const actions = { send: call(mail[name]) };
    const run = ({ actions }) => actions.send();
    return { services: [mail], workflows: [defineWorkflow({ id: 'greet', version: 1, actions, run })] };
  };
  const { engine, runs } = await startKit(build('send', { handle: () => Promise.reject(new Error('Down')) }));
  const { runId } = await runs.start('greet');

  expect(await failureOf(engine.deploy(build('post', { handle: () => 'sent' })))).toMatchObject({
    code: 'invalid_target',
    message: expect.stringContaining('"mail.send"'),
  });
  await engine.advance('1 hour');
  await engine.deploy(build('post', { handle: () => 'sent', formerIds: ['mail.send'] }));
  expect(await runs.result(runId)).toBe('sent');
});

pureTest('a run that a bug failed is restarted on the fix, and keeps its approval', async () => {
  const form = { jsonSchema: { type: 'object', properties: { approved: { type: 'boolean' } } } };
  const claim = (isFixed) =>
    defineWorkflow({
      id: 'claim',
      version: 1,
      actions: { pay: () => 'paid' },
      async run({ actions }) {
        const { outcome } = await actions.askPerson({ title: 'Pay?', assignTo: { users: ['ann'] }, form });
        if (!isFixed) throw new Error('No account');
        return [outcome, await actions.pay()];
      },
    });
  const { engine, runs } = await startKit({ workflows: [claim(false)] });
  const { tasks } = engine.as({ tenant: 'acme', userId: 'ann' });
  const failed = await runs.start('claim');
  await tasks.complete((await tasks.list()).items[0].taskId, { approved: true });
  expect(await failureOf(runs.result(failed.runId))).toMatchObject({ code: 'run_failed' });

  await engine.advance('1 day');
  await engine.deploy({ workflows: [claim(true)] });
  const { runId } = await runs.restart(failed.runId, { reason: 'Fixed' });
  expect(await runs.result(runId)).toEqual(['approved', 'paid']);
  expect((await tasks.list()).items).toEqual([]);
});
