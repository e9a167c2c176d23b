import { call, defineService, defineWorkflow } from 'batonflow';
import { createTestEngine } from 'batonflow/testing';
import { expect, onTestFinished } from 'vitest';
import { failureOf, minute, pureTest, startTime } from '../../test/support/app.ts';

async function startKit(options) {
  const engine = await createTestEngine({ now: new Date(startTime), idleTimeout: '1 minute', ...options });
  onTestFinished(() => engine.close());
  return { engine, ...engine.asSystem('acme') };
}

const flow = (run, more = {}) => defineWorkflow({ id: 'flow', version: 1, run, ...more });
const minutesOf = (calls) => calls.map(({ at }) => (at.getTime() - startTime) / minute);

pureTest("a rate limit counts by the test's clock, also after a deploy that raises it", async () => {
  const mail = (limit) =>
    defineService('mail', { send: { rateLimit: { limit, per: '1 minute' }, handle() {} } });
  const sending = flow(({ actions }) => Promise.all(Array.from({ length: 9 }, () => actions.send())), {
    actions: { send: call('mail.send') },
  });
  const { engine, runs } = await startKit({ workflows: [sending], services: [mail(2)] });
  engine.replaceOperation('mail.send', () => {});
  await runs.start('flow');
  await engine.advance('90 seconds');
  await engine.deploy({ services: [mail(3)] });
  await engine.advance('1 hour');

  expect(minutesOf(engine.calls())).toEqual([0, 0, 1, 1, 1.5, 2, 2, 2.5, 3]);
});

pureTest(
  'a reply or an answer that needs the clock or the test is refused, and can be had later',
  async () => {
    const quoting = flow(
      async ({ events, sleep, actions }) => {
        for (;;) {
          const { payload: delay, reply } = await events.waitFor('quote');
          if (delay) await sleep(delay);
          reply(await actions.price());
        }
      },
      { signals: { quote: true }, actions: { price: () => 40 } },
    );
    const { engine, runs, tasks } = await startKit({ workflows: [quoting] });
    const { runId } = await runs.start('flow', undefined, { key: 'lamp' });
    const askLater = (options) => runs.ask(runId, 'quote', '1 day', { dedupKey: 'later', ...options });

    expect(await runs.ask({ workflow: 'flow', key: 'lamp' }, 'quote')).toBe(40);
    expect(await failureOf(askLater())).toMatchObject({ code: 'run_busy' });
    await engine.deploy();
    const waiting = askLater({ timeout: '1 hour' });
    await engine.advance('1 day');
    expect([await waiting, await askLater()]).toEqual([40, 40]);
    expect(engine.calls()).toHaveLength(2);

    const form = { jsonSchema: { type: 'object', properties: { approved: { type: 'boolean' } } } };
    const request = { title: 'May I?', assignTo: { users: ['ann'] }, form, expireAfter: '1 day' };
    const [answered, ignored] = [await tasks.create(request), await tasks.create(request)];
    expect(await failureOf(tasks.result(answered.taskId))).toMatchObject({ code: 'run_busy' });
    await engine.deploy({ workflows: [quoting] });
    await engine.as({ tenant: 'acme', userId: 'ann' }).tasks.complete(answered.taskId, { approved: true });
    expect(await tasks.result(answered.taskId)).toMatchObject({ outcome: 'approved' });
    await engine.advance('1 day');
    expect(await tasks.result(ignored.taskId)).toMatchObject({ outcome: 'expired' });
  },
);

pureTest('queued runs begin as places come free, and need their version as any open run does', async () => {
  const working = (concurrency, version = 1) =>
    flow(
      async ({ actions, sleep }) => {
        await actions.begin();
        await sleep('1 minute');
      },
      { concurrency, version, actions: { begin() {} } },
    );
  const { engine, runs } = await startKit({ workflows: [working(1)] });
  const runIds = [];
  for (let count = 0; count < 5; count++) runIds.push((await runs.start('flow')).runId);
  expect(await failureOf(runs.result(runIds[1]))).toMatchObject({
    code: 'run_busy',
    message: expect.stringContaining('It is queued.'),
  });
  await engine.advance('90 seconds');
  expect(await failureOf(engine.deploy({ workflows: [working(1, 2)] }))).toMatchObject({
    code: 'workflow_not_found',
    message: expect.stringContaining('3 more errors'),
  });
  await engine.deploy({ workflows: [working(1), working(2, 2)] });
  await engine.advance('1 hour');

  expect(minutesOf(engine.calls())).toEqual([0, 1, 1.5, 2, 2.5]);
  expect(engine.calls().map(({ runId }) => runId)).toEqual(runIds);
});
