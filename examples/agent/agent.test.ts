// These tests use the AI SDK's mock model, which follows a script. No real model is called.
import assert from 'node:assert/strict';
import { type TestContext, test } from 'node:test';
import { createTestEngine } from 'batonflow/testing';
import config from './batonflow.config.ts';
import { mockModel } from './mock-model.ts';
import { modelService } from './model.ts';
import { shop } from './shop.ts';

const request = 'The lamp of order A-17 came dented.';
const refundOf = (amountInEuros: number) => ({
  order: 'A-17',
  amountInEuros,
  reason: 'It is <b>dented</b>.',
});

async function startAgent(t: TestContext, ...lines: Parameters<typeof mockModel>) {
  const model = mockModel(...lines);
  const services = [modelService(model), shop];
  const engine = await createTestEngine({ ...config, services, idleTimeout: '1 minute' });
  t.after(() => engine.close());
  const [erin, ann] = [engine.asDemoUser('erin'), engine.asDemoUser('ann')];
  const { runId } = await erin.runs.start('agent', { request });
  /** What the model was last told of each of its calls, in the order of the calls. */
  const told = () =>
    (model.doGenerateCalls.at(-1)?.prompt ?? [])
      .flatMap((message) => (message.role === 'tool' ? message.content : []))
      .filter((part) => part.type === 'tool-result')
      .sort((a, b) => a.toolCallId.localeCompare(b.toolCallId))
      .map(({ output }) => output);
  return { engine, model, ann, told, result: () => erin.runs.result(runId) };
}

test('with a mock model: each refund waits for its own approval, across a restart', async (t) => {
  const { engine, model, ann, told, result } = await startAgent(
    t,
    [['findOrder', { order: 'A-17' }]],
    [10, 20, 30, 99].map((amount) => ['refund', refundOf(amount)]),
    'Done.',
  );
  const tasks = await Promise.all((await ann.tasks.list()).items.map(({ taskId }) => ann.tasks.get(taskId)));
  const taskFor = (amount: number) =>
    tasks.find((task) => task.contextData.proposal.amountInEuros === amount);
  assert.deepEqual(taskFor(10).contextData, { proposal: refundOf(10), request });
  assert.deepEqual(engine.calls({ action: 'refund' }), []);

  await engine.deploy();
  await ann.tasks.complete(taskFor(20).taskId, { approved: false, reason: 'Ten is enough.' });
  await ann.tasks.complete(taskFor(10).taskId, { approved: true });
  await ann.tasks.complete(taskFor(99).taskId, { approved: true });
  await engine.advance('2 days');

  assert.deepEqual(await result(), { finished: true, answer: 'Done.' });
  assert.deepEqual(told(), [
    { type: 'json', value: { item: 'Desk lamp', refundableInEuros: 40 } },
    { type: 'json', value: { refundedInEuros: 10 } },
    { type: 'execution-denied', reason: 'Ten is enough.' },
    { type: 'execution-denied', reason: 'No one approved it.' },
    { type: 'error-text', value: 'That is more than can be refunded.' },
  ]);
  assert.deepEqual(
    engine.calls({ action: 'refund' }).map(({ payload }) => payload),
    [refundOf(10), refundOf(99)],
  );
  assert.equal(model.doGenerateCalls.length, 3);
});

test('with a mock model: a refund whose answer is lost is paid once', async (t) => {
  const find: [string, unknown] = ['findOrder', { order: 'A-17' }];
  const { engine, ann, told } = await startAgent(t, [find], [['refund', refundOf(5)]], [find], 'Done.');
  engine.replaceOperation(shop.refund, (payload, delivery) => {
    const paid = shop.refund.handle(payload, delivery);
    if (delivery.attempt === 1) throw new Error('The connection was lost.');
    return paid;
  });
  await ann.tasks.complete((await ann.tasks.list()).items[0].taskId, { approved: true });
  await engine.advance('1 minute');

  const [before, , after] = told();
  assert.equal(engine.calls({ action: 'refund' }).length, 2);
  assert.equal(before.value.refundableInEuros - after.value.refundableInEuros, 5);
});

test('with a mock model: mistakes go back to it, reach no person, and end at the bound', async (t) => {
  const { model, ann, told, result } = await startAgent(
    t,
    [
      ['refund', refundOf(-1)],
      ['wireMoney', {}],
      ['constructor', {}],
      ['findOrder', { order: 'B-2' }],
    ],
    [['wireMoney', {}]],
  );

  assert.deepEqual(await result(), { finished: false, answer: 'The assistant was stopped after 10 turns.' });
  assert.equal(model.doGenerateCalls.length, 10);
  for (const [index, text] of [/Invalid input/, /unavailable tool/, /no tool/, /no order B-2/].entries())
    assert.match(told()[index].value, text);
  assert.deepEqual((await ann.tasks.list({ view: 'all' })).items, []);
});
