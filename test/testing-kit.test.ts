import { readdirSync } from 'node:fs';
import { call, defineService, defineWorkflow, directoryOf, dispatch, PermanentError } from 'batonflow';
import { createTestEngine } from 'batonflow/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { day, failureOf, startTime } from './support/app.ts';
import { projectRoot, startProcess } from './support/processes.ts';
import { scratchDirectory } from './support/storage.ts';

async function startKit(options) {
  // A busy machine must not look like a handler that never returns.
  const engine = await createTestEngine({ now: new Date(startTime), idleTimeout: '1 minute', ...options });
  onTestFinished(() => engine.close());
  return { engine, ...engine.as({ tenant: 'acme', userId: 'erin' }) };
}

const flow = (run, more = {}) => defineWorkflow({ id: 'flow', version: 1, run, ...more });
const daysOf = (calls) => calls.map(({ at }) => (at.getTime() - startTime) / day);

const approval = {
  forms: [{ name: 'approval', jsonSchema: { type: 'object' } }],
  taskDefinitions: [{ taskType: 'approval', name: 'Approval', form: 'approval' }],
  workflows: [
    flow(
      async (context) => {
        const { taskId } = await context.actions.createHumanTask({
          taskType: 'approval',
          title: 'Approve',
          assignTo: { roles: ['manager'] },
        });
        return context.race([
          async () =>
            (await context.events.waitFor(`Task:${taskId}:Complete`, { timeout: '31 days' })).actor.userId,
          async () => {
            for (;;) {
              await context.sleep('1 day');
              await context.actions.remind();
            }
          },
        ]);
      },
      { actions: { remind: () => {} } },
    ),
  ],
};

async function approveAfterThirtyDays() {
  const { engine, runs, tasks } = await startKit(approval);
  const ann = engine.as({ tenant: 'acme', userId: 'ann', roles: ['manager'] });
  const { runId } = await runs.start('flow');
  await engine.advance('30 days');

  expect(daysOf(engine.calls({ action: 'remind' }))).toEqual(Array.from({ length: 30 }, (_, n) => n + 1));
  expect(engine.now()).toEqual(new Date(startTime + 30 * day));
  expect((await tasks.list()).items).toEqual([]);
  await ann.tasks.complete((await ann.tasks.list()).items[0].taskId, {});
  expect(await runs.get(runId)).toMatchObject({ status: 'completed', result: 'ann' });
}

test('thirty days bring thirty reminders, and then the manager approves', approveAfterThirtyDays);

test('the same holds under fake timers', async () => {
  vi.useFakeTimers();
  await approveAfterThirtyDays().finally(() => vi.useRealTimers());
});

test("the example's tests pass under node:test, whose process ends and leaves no file", async () => {
  const [cwd, temporary] = [scratchDirectory(), scratchDirectory()];
  const parameters = [
    '--test-reporter=tap',
    // On Node.js 20, jiti/register cannot load a CommonJS dependency of the AI SDK.
    `${projectRoot}node_modules/jiti/lib/jiti-cli.mjs`,
    `${projectRoot}test/fixtures/example-tests.ts`,
  ];
  // jiti has a cache of its own there, and from Node.js 22 its command turns on Node's.
  const env = { TMPDIR: temporary, JITI_FS_CACHE: 'false', NODE_DISABLE_COMPILE_CACHE: '1' };
  expect(await startProcess(process.execPath, parameters, { cwd, env }).exited).toMatchObject({
    code: 0,
    output: expect.stringContaining('# pass 7'),
  });
  expect([...readdirSync(cwd), ...readdirSync(temporary)]).toEqual([]);
});

test('demo users can be acted as, and are the directory unless one is given', async () => {
  const demoUsers = [
    { tenant: 'acme', userId: 'erin', manager: 'ann' },
    { tenant: 'acme', userId: 'ann' },
    { tenant: 'acme', userId: 'max' },
    { tenant: 'globex', userId: 'ann' },
  ];
  const ask = (context) =>
    context.actions.askPerson({ taskType: 'approval', assignTo: { requesterManager: true } });
  const own = directoryOf([{ ...demoUsers[0], manager: 'max' }, demoUsers[2]]);
  for (const [directory, manager] of [
    [undefined, 'ann'],
    [own, 'max'],
  ]) {
    const { engine, runs } = await startKit({ ...approval, workflows: [flow(ask)], demoUsers, directory });
    await runs.start('flow');
    expect((await engine.asDemoUser(manager, 'acme').tasks.list()).items).toHaveLength(1);
    expect(() => engine.asDemoUser('ann')).toThrow(/Several tenants/);
    expect(() => engine.asDemoUser('anne')).toThrow(/no demo user "anne".*erin \(acme\)/);
    await engine.close();
  }
});

test('advance stops at backoffs, timeouts and schedules', async () => {
  const report = defineWorkflow({
    id: 'report',
    version: 1,
    actions: { send: call(() => {}, { retry: { maxAttempts: 3 } }) },
    run: (context) => context.actions.send(),
  });
  const { engine, runs, schedules } = await startKit({
    ...approval,
    workflows: [...approval.workflows, report],
  });
  engine.replaceAction('report', 'send', (_payload, { attempt }) => {
    if (attempt < 3) throw new Error('Not yet');
  });
  await schedules.create({ id: 'weekly', workflow: 'report', every: '10 days' });
  const { runId } = await runs.start('flow');
  await engine.advance(new Date(startTime + 35 * day));

  const sent = engine.calls({ workflow: 'report' });
  expect(sent.map(({ attempt }) => attempt)).toEqual([1, 2, 3, 1, 2, 3, 1, 2, 3]);
  expect(daysOf(sent.filter(({ attempt }) => attempt === 1))).toEqual([10, 20, 30]);
  expect(sent[0].error).toMatchObject({ message: 'Not yet' });
  expect(await runs.get(runId)).toMatchObject({ status: 'failed', endedAt: new Date(startTime + 31 * day) });
  await expect(engine.advance(new Date(startTime))).rejects.toThrow('cannot go back');
  await expect(engine.advance('1 month')).rejects.toMatchObject({ code: 'invalid_duration' });
});

test('a queued schedule goes on when its last run ends', async () => {
  const { engine, runs, schedules } = await startKit({
    workflows: [flow((context) => context.sleep('36h'))],
  });
  await schedules.create({ id: 'daily', workflow: 'flow', every: '1 day', overlap: 'queue' });
  await engine.advance('3 days');
  const starts = (await runs.list()).items.map(({ createdAt }) => ({ at: createdAt }));
  expect(daysOf(starts).sort()).toEqual([1, 2.5]);
});

test('a child ends within the advance, and so does retention', async () => {
  const child = defineWorkflow({ id: 'child', version: 1, run: (context) => context.sleep('2 days') });
  const workflows = [flow((context) => context.child(child)), child];
  const { engine, runs } = await startKit({ workflows, retention: { runs: '5 days' } });
  const { runId } = await runs.start('flow');
  await engine.advance('3 days');
  expect(await runs.get(runId)).toMatchObject({
    status: 'completed',
    endedAt: new Date(startTime + 2 * day),
  });
  await engine.advance('5 days');
  expect((await runs.list()).items).toEqual([]);
});

test('actions, compensations and operations are replaced, wherever they live', async () => {
  const real = vi.fn();
  const billing = defineService('billing', {
    charge: { result: z.string(), handle: real },
    refund: { handle: real },
  });
  const [mail, bank] = [defineService('mail', { send: {} }), defineService('bank', { pay: {} })];
  const actions = {
    deposit: call(billing.charge, { compensate: billing.refund }),
    rest: call(billing.charge),
    mail: dispatch(mail.send),
    pay: call(bank.pay),
  };
  const run = async ({ actions }) => {
    await actions.mail([await actions.deposit(10), await actions.rest(90)]);
    await actions.pay();
  };
  const { engine, runs } = await startKit({
    workflows: [flow(run, { actions })],
    services: [billing, mail, bank],
    destinations: { mail: { deliver: real } },
  });
  engine.replaceOperation(billing.charge, () => 'by operation');
  engine.replaceAction('flow', 'deposit', () => 'by action');
  engine.replaceCompensation('flow', 'deposit', () => {});
  engine.replaceOperation('mail.send', () => {});
  await expect(runs.start('flow')).rejects.toThrow('"bank.pay" has no handler here');

  engine.replaceOperation(bank.pay, () => Promise.reject(new PermanentError('Declined')));
  const { runId } = await runs.start('flow');
  expect((await runs.get(runId)).status).toBe('failed');
  expect(engine.calls({ runId, operation: 'mail.send' })).toMatchObject([
    { payload: ['by action', 'by operation'] },
  ]);
  expect(engine.calls({ runId, compensation: true })).toMatchObject([
    { operation: 'billing.refund', action: 'deposit', payload: { payload: 10, result: 'by action' } },
  ]);
  expect(real).not.toHaveBeenCalled();
  expect(() => engine.replaceAction('flow', 'depost', real)).toThrow('It has: deposit, rest');
  expect(() => engine.replaceAction('flw', 'deposit', real)).toThrow('There are: flow');
  expect(() => engine.replaceCompensation('flow', 'rest', real)).toThrow('with a compensation');
  expect(() => engine.replaceOperation('bank.py', real)).toThrow('There is no operation');
  expect(() => engine.calls({ actoin: 'rest' })).toThrow('actoin');
});

test.each([
  ['Date.now()', () => Date.now()],
  ['Math.random()', () => Math.random()],
  ["today's date", () => new Date().toISOString().slice(0, 10)],
  ['a date that has yet to come', () => Date.now() > Date.parse('2999-01-01')],
  ['a rare chance', () => Math.random() < 1e-9],
])('a workflow that uses %s fails the call that moved it', async (_name, unrepeatable) => {
  const run = async (context) => {
    await context.sleep('1 day');
    await context.actions.send(unrepeatable());
  };
  const { engine, runs } = await startKit({ workflows: [flow(run, { actions: { send: () => {} } })] });
  await runs.start('flow');
  expect(await failureOf(engine.advance('2 days'))).toMatchObject({
    code: 'run_stalled',
    cause: { code: 'non_deterministic' },
  });
  expect(engine.calls()).toEqual([]);
});

test('a stall fails the start, unless stalls are allowed', async () => {
  const workflows = [flow(async ({ input }) => input.missing.field)];
  const strict = await startKit({ workflows });
  await expect(strict.runs.start('flow', {})).rejects.toThrow(/stalled with workflow_bug: TypeError/);
  await strict.engine.close();

  const { runs } = await startKit({ workflows, allowStalls: true });
  expect(await runs.get((await runs.start('flow', {})).runId)).toMatchObject({ status: 'stalled' });
});

test.each([
  ['a handler that never returns', () => new Promise(() => {}), /flow@1.work has not returned for run/],
  ['a run that spins', () => {}, /still busy.*a loop that never waits/],
])('%s causes an error, and the engine still closes', async (_name, work, message) => {
  const run = async (context) => {
    for (;;) await context.actions.work();
  };
  const workflows = [flow(run, { actions: { work } })];
  const { engine, runs } = await startKit({ workflows, idleTimeout: 300 });
  await expect(runs.start('flow')).rejects.toThrow('still busy');
  // On a busy machine the time can be up before the handler is called.
  await expect.poll(async () => (await failureOf(engine.idle())).message).toMatch(message);
});

test('the result of a waiting run is refused, with what the run waits for', async () => {
  const run = (context) => context.events.waitFor('paid', { timeout: '1 day' });
  const { runs } = await startKit({ workflows: [flow(run, { signals: { paid: true } })] });
  const { runId } = await runs.start('flow');
  await expect(runs.result(runId)).rejects.toThrow('the event "paid" until 2030-01-08T09:00:00.000Z');
});

test('handlers and transactions may use the engine', async () => {
  const run = async (context) => {
    await context.actions.answer(context.runId);
    context.logger.info('Answered');
    return (await context.events.waitFor('paid')).payload;
  };
  const answer = (runId, delivery) => engine.asDelivery(delivery).runs.signal(runId, 'paid', 7);
  const { engine, runs } = await startKit({
    workflows: [flow(run, { signals: { paid: true }, actions: { answer } })],
  });
  const { runId } = await engine.transaction(async (tx) => {
    await expect(engine.advance('1 day')).rejects.toThrow('cannot be called inside');
    return runs.start('flow', undefined, { tx });
  });
  expect(await runs.result(runId)).toBe(7);
  expect(engine.logs).toContainEqual(expect.objectContaining({ level: 'info', message: 'Answered' }));
});

test("a later engine sees nothing of an earlier one's rows, tables or time", async () => {
  for (let round = 0; round < 2; round++) {
    const { engine, runs } = await startKit(approval);
    await engine.transaction((tx) => tx.query('create table books (id int)'));
    await runs.start('flow');
    expect((await runs.list()).items).toMatchObject([{ createdAt: new Date(startTime) }]);
    await engine.advance('1 day');
    await engine.close();
  }
});
