// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are the documents' own templates

import { readFileSync } from 'node:fs';
import { defineService, PermanentError } from 'batonflow';
import { expect } from 'vitest';
import { day, hour, minute, second, startApp, test } from '../../../test/support/app.ts';
import { expand } from '../../database/abbreviations.ts';

/** An engine whose operations note what they were given in `app.seen`. */
async function shop() {
  const seen = [];
  const noting = (name, answer = () => {}) => ({
    openToTenants: true,
    handle(payload, { headers, attempt }) {
      seen.push({ name, payload, headers, attempt });
      return answer(payload);
    },
  });
  const down = () => Promise.reject(new Error('Down'));
  const billing = defineService('billing', {
    charge: noting('charge', ({ amount }) => ({ id: `ch_${amount}` })),
    refund: noting('refund'),
    decline: noting('decline', () => Promise.reject(new PermanentError('No funds', { code: 'declined' }))),
    flake: { ...noting('flake', down), retry: { initialDelay: 0 } },
    fragile: {
      ...noting('fragile', down),
      retry: { maxAttempts: 2, initialDelay: '1 hour' },
      timeout: '1 minute',
    },
  });
  const app = await startApp({
    services: [billing, defineService('warehouse', { ship: noting('ship') })],
    forms: [
      { name: 'approval', jsonSchema: { type: 'object', properties: { approved: { type: 'boolean' } } } },
      { name: 'note', jsonSchema: { type: 'object' } },
    ],
    taskDefinitions: [
      { taskType: 'approval', name: 'Approval', form: 'approval' },
      { taskType: 'note', name: 'Note', form: 'note' },
    ],
  });
  return Object.assign(app, {
    seen,
    manager: app.as('ann', ['manager']),
    async run(steps, input) {
      const id = `flow-${crypto.randomUUID()}`;
      await app.as('erin').documents.publish({ id, version: 1, signals: { yes: true, no: true }, steps });
      return app.started(id, input);
    },
    async after(act, runId) {
      await act;
      await app.idle();
      return app.runs.get(runId);
    },
  });
}

const complete = (result, id = 'end') => ({ id, type: 'complete', result });
const wait = (id, signal) => ({ id, type: 'wait', signal });
const review = { id: 'review', type: 'task', taskType: 'note', assignTo: { roles: ['manager'] } };

test("the manual's documents do what it says", async () => {
  const app = await shop();
  const page = readFileSync(
    new URL('../../../docs/guides/write-a-workflow-in-yaml.md', import.meta.url),
    'utf8',
  );
  for (const [, yaml] of page.matchAll(/^```yaml\n(.*?)^```$/gms))
    await app.as('erin').documents.publish(yaml);

  const small = await app.started('equipment', { item: 'Desk', amount: 250 });
  expect(await app.runs.get(small)).toMatchObject({ state: 'Shipping' });
  expect(app.seen.map(({ payload }) => payload)).toEqual([
    { amount: 250 },
    { item: 'Desk', charge: 'ch_250' },
  ]);
  await app.runs.signal(small, 'shipped', { parcel: 7 });
  expect(await app.runs.result(small)).toEqual({ parcel: 7 });

  const large = await app.started('equipment', { item: 'Piano', amount: 9000 });
  const [task] = (await app.manager.tasks.list()).items;
  expect(task.title).toBe('Approve Piano');
  expect(await app.after(app.manager.tasks.complete(task.taskId, { approved: false }), large)).toMatchObject({
    state: 'Rejected',
    result: 'ann said no',
  });

  const quote = await app.started('quote');
  expect(await app.after(app.advance(14 * day), quote)).toMatchObject({ result: 'lapsed' });
  await expect(app.runs.start('equipment', { item: 'Desk' })).rejects.toMatchObject({
    code: 'invalid_input',
    issues: [{ path: 'amount', message: 'is required' }],
  });
});

test('a call takes headers and a retry policy, and onError gets its failure', async () => {
  const app = await shop();
  const headers = { 'x-order': '${input.n}', 'x-run': '${run.tenant}/${run.id}' };
  const runId = await app.run(
    [
      {
        id: 'try',
        type: 'call',
        target: 'billing.flake',
        headers,
        retry: { maxAttempts: 2 },
        onError: 'pay',
      },
      complete('unexpected', 'wrong'),
      { id: 'pay', type: 'call', target: 'billing.decline', onError: 'end' },
      complete([
        '${steps.try.error.message}',
        '${steps.pay.error.code}',
        { gone: '${input.no}', typed: '${input.text}' },
      ]),
    ],
    { n: 5, text: '${run.id}' },
  );
  expect(await app.runs.result(runId)).toStrictEqual(['Down', 'declined', { typed: '${run.id}' }]);
  expect(app.seen.map(({ name, attempt }) => `${name} ${attempt}`)).toEqual([
    'flake 1',
    'flake 2',
    'decline 1',
  ]);
  expect(app.seen[0].headers).toMatchObject({
    'x-order': '5',
    'x-run': `acme/${runId}`,
    'x-workflow-step-id': 'try',
    'x-workflow-definition-scope': 'tenant:acme',
  });
});

const insistent = {
  id: 'try',
  type: 'call',
  target: 'billing.fragile',
  retry: { maxAttempts: 5, initialDelay: 0, maxDelay: 0 },
};

test("a tenant's document retries no sooner and no more often than the operation does, but the system's may", async () => {
  const app = await shop();
  const runId = await app.run([insistent]);
  await app.after(app.advance(44 * minute), runId);
  expect(app.seen).toHaveLength(1);
  expect(await app.after(app.advance(16 * minute), runId)).toMatchObject({ status: 'stalled' });
  expect(app.seen.splice(0)).toHaveLength(2);

  await app.engine.systemDocuments.publish({ id: 'trusted', version: 1, steps: [insistent] });
  await app.started('trusted');
  expect(app.seen).toHaveLength(5);
});

test("a tenant's timeout is kept between a second and the operation's own", async () => {
  const app = await shop();
  for (const [timeout, timeoutMs] of [
    ['1 ms', second],
    ['5 seconds', 5 * second],
    ['1 day', minute],
  ]) {
    const runId = await app.run([{ ...insistent, timeout }]);
    const [{ envelope }] = await app.sql('select envelope::text from batonflow.outbox where run_id = $1', [
      runId,
    ]);
    expect(expand(envelope)).toMatch(new RegExp(`"timeoutMs": ?${timeoutMs}\\b`));
  }
});

test('a failure undoes the earlier steps, newest first', async () => {
  const app = await shop();
  const runId = await app.run([
    {
      id: 'pay',
      type: 'call',
      target: 'billing.charge',
      payload: { amount: 1 },
      compensate: 'billing.refund',
    },
    { id: 'ship', type: 'dispatch', target: 'warehouse.ship', payload: 'box', compensate: 'billing.refund' },
    wait('reply', 'no'),
    { id: 'tip', type: 'call', target: 'billing.decline' },
  ]);
  expect(await app.after(app.runs.signal(runId, 'no'), runId)).toMatchObject({
    status: 'failed',
    error: { code: 'action_failed' },
  });
  expect(app.seen.filter(({ name }) => name === 'refund').map(({ payload }) => payload)).toMatchObject([
    { payload: 'box' },
    { payload: { amount: 1 }, result: { id: 'ch_1' } },
  ]);
});

test('a wait loops through its timeout and a timer, across a restart, until a signal comes', async () => {
  const app = await shop();
  const runId = await app.run(
    [
      {
        ...wait('answer', ['yes', 'no']),
        state: 'Asking',
        timeout: '1 day',
        onTimeout: 'pause',
        next: 'end',
      },
      {
        id: 'pause',
        type: 'timer',
        state: 'Timed out: ${steps.answer.timedOut}',
        duration: '${input.hours}h',
        next: 'answer',
      },
      complete('${steps.answer.name} from ${steps.answer.actor.userId}'),
    ],
    { hours: 2 },
  );
  expect(await app.after(app.advance(day), runId)).toMatchObject({ state: 'Timed out: true' });
  await app.restart();
  expect(await app.after(app.advance(2 * hour), runId)).toMatchObject({ state: 'Asking' });
  expect(await app.after(app.runs.signal(runId, 'no'), runId)).toMatchObject({ result: 'no from erin' });
});

test('a task that times out is closed, and without onTimeout it fails the run', async () => {
  const app = await shop();
  const steps = [
    { ...review, timeout: '1 day', onTimeout: 'late' },
    complete('${steps.review.payload}'),
    wait('late', 'yes'),
  ];
  const [answered, late, failing] = [
    await app.run(steps),
    await app.run(steps),
    await app.run([{ ...review, timeout: '1 day' }]),
  ];
  const [{ taskId }] = (await app.manager.tasks.list({ runId: answered })).items;
  expect(await app.after(app.manager.tasks.complete(taskId, { ok: 1 }), answered)).toMatchObject({
    result: { ok: 1 },
  });

  expect(await app.after(app.advance(day), late)).toMatchObject({ status: 'running' });
  expect((await app.manager.tasks.list()).items).toEqual([]);
  expect(await app.runs.get(failing)).toMatchObject({ status: 'failed', error: { code: 'wait_timeout' } });
});

test('a fork joins by its policy', async () => {
  const app = await shop();
  const good = [wait('a', 'yes'), complete('A', 'b')];
  const bad = [wait('c', 'no'), { id: 'd', type: 'fail', message: 'Bad' }];
  const fork = (join, branches) =>
    app.run([{ id: 'f', type: 'fork', join, branches }, complete('${steps.f}')]);
  const signal = (runId, name) => app.after(app.runs.signal(runId, name), runId);

  const both = await fork(undefined, { good, quick: [complete('Q', 'q')] });
  expect(await signal(both, 'yes')).toMatchObject({ result: { good: 'A', quick: 'Q' } });

  const all = await fork('all', { good, bad });
  expect(await signal(all, 'no')).toMatchObject({ status: 'running' });
  expect(await signal(all, 'yes')).toMatchObject({ status: 'failed', error: { message: 'Bad' } });

  expect(await signal(await fork('first_failure', { good, bad }), 'no')).toMatchObject({ status: 'failed' });

  const first = await fork('first_success', { good, bad, person: [review] });
  expect(await signal(first, 'no')).toMatchObject({ status: 'running' });
  expect(await signal(first, 'yes')).toMatchObject({ result: { branch: 'good', value: 'A' } });
});

test('a signal can be addressed only to a branch that awaits it', async () => {
  const app = await shop();
  const inner = { id: 'g', type: 'fork', branches: { deep: [wait('a', 'yes')] } };
  const runId = await app.run([
    { id: 'f', type: 'fork', branches: { left: [inner], right: [wait('b', 'no')] } },
  ]);
  await expect(app.runs.signal(runId, 'yes', 1, { branch: 'right' })).rejects.toMatchObject({
    code: 'signal_not_declared',
  });
  await app.runs.signal(runId, 'yes', 1, { branch: 'left' });
  expect(await app.after(app.runs.signal(runId, 'no', 1, { branch: 'right' }), runId)).toMatchObject({
    status: 'completed',
  });
});

test('a value that does not fit fails the run, naming the step and the field', async () => {
  const app = await shop();
  const decision = (when) => ({ type: 'decision', cases: [{ when, next: 'end' }] });
  for (const [step, code, words] of [
    [
      decision('${input.amount > 1000}'),
      'invalid_expression',
      'cases[0].when: ">" cannot compare a missing value',
    ],
    [decision('${input.text}'), 'invalid_expression', 'cases[0].when: A condition must give true or false'],
    [{ ...wait('s', 'yes'), timeout: '${input.no}' }, 'invalid_duration', 'timeout: It gave a missing value'],
    [
      { type: 'dispatch', target: 'warehouse.ship', headers: { h: '${input.no}' } },
      'invalid_header',
      'headers:',
    ],
    [
      { type: 'dispatch', target: 'warehouse.ship', payload: Array(3).fill('${input}') },
      'payload_too_large',
      'payload:',
    ],
    [{ ...review, assignTo: { users: '${input.no}' } }, 'invalid_task', 'its task:'],
  ]) {
    const runId = await app.run([{ ...step, id: 's' }, complete()], { text: 'x'.repeat(400_000) });
    expect(await app.runs.get(runId)).toMatchObject({
      status: 'failed',
      error: { code, message: expect.stringContaining(`Step "s", ${words}`) },
    });
  }
});

test('a loop whose computed timer never waits is stopped', async () => {
  const app = await shop();
  const runId = await app.run([{ id: 'spin', type: 'timer', duration: '${input}', next: 'spin' }], 0);
  expect(await app.runs.get(runId)).toMatchObject({
    status: 'failed',
    error: { message: expect.stringContaining('too much work') },
  });
});

test('a loop that waits in every round is stopped once its work in all is too much', async () => {
  const app = await shop();
  const cases = Array(10).fill({ when: "${input.includes('y')}", next: 'end' });
  const runId = await app.run(
    [
      { id: 'search', type: 'decision', cases },
      { id: 'rest', type: 'call', target: 'warehouse.ship' },
      { id: 'again', type: 'decision', cases: [{ when: '${true}', next: 'search' }] },
      complete(),
    ],
    'x'.repeat(1_000_000),
  );
  expect(await app.runs.get(runId)).toMatchObject({
    status: 'failed',
    error: { code: 'invalid_expression', message: expect.stringContaining('may do in all') },
  });
  // 256 MiB, at ten million characters a round.
  expect(app.seen).toHaveLength(27);
});
