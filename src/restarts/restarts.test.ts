import { call, defineService, defineWorkflow, dispatch, PermanentError } from 'batonflow';
import { createClient } from 'batonflow/client';
import { expect } from 'vitest';
import { z } from 'zod';
import { day, failureOf, latch, serverTest, test } from '../../test/support/app.ts';
import { commandLine } from '../../test/support/command-line.ts';
import { approvalForm, no, refusalOf, startInbox, yes } from '../../test/support/inbox.ts';
import { serveEngine } from '../../test/support/serve-engine.ts';

const approval = { taskType: 'approval', assignTo: { roles: ['manager'] } };
const stages = ['First', 'Second'].map((name) => ({ name, ...approval }));
const reason = 'Fixed';
const olga = { kind: 'user', userId: 'olga' };
const refuse = () => Promise.reject(new PermanentError('Refused'));
const hangUp = () => Promise.reject(new Error('No answer'));

/** `gates` fails an operation, or holds it back. `code` can be changed, as by a deploy. */
async function shop(code, options = {}) {
  const [ledger, keys, gates] = [[], [], {}];
  const book =
    (name) =>
    async (payload, { idempotencyKey }) => {
      keys.push([name, idempotencyKey, payload?.idempotencyKey]);
      await gates[name]?.(payload);
      ledger.push(name);
      return `${name}-${ledger.length}`;
    };
  const names = ['reserve', 'release', 'pay', 'card', 'ship', 'notify'];
  const bank = defineService('bank', Object.fromEntries(names.map((name) => [name, { handle: book(name) }])));
  const once = { retry: { maxAttempts: 1 }, onExhausted: 'fail' };
  const workflowsOf = (version) =>
    Object.keys(code).map((id) =>
      defineWorkflow({
        id,
        version,
        startableBy: 'anyone',
        amendable: true,
        input: z.object({ amount: z.number() }),
        runTitle: ({ amount }) => `Buy for ${amount}`,
        signals: { go: true },
        actions: {
          reserve: call(bank.reserve, { compensate: bank.release, ...once }),
          pay: call(bank.pay, once),
          card: call(bank.card, once),
          ship: call(book('ship'), once),
          notify: dispatch(bank.notify, { retry: { maxAttempts: 1 } }),
        },
        run: (context) => code[id](context),
      }),
    );
  const app = await startInbox({
    workflows: workflowsOf(1),
    services: [bank],
    verifyReplay: true,
    ...options,
  });
  const operator = () => app.as('olga', [], { rights: ['runs:operate', 'tasks:admin'] });
  const openTasks = async (runId) => (await operator().tasks.list({ view: 'all', runId })).items;
  return {
    app,
    ledger,
    gates,
    bank,
    workflowsOf,
    operator,
    openTasks,
    keysOf: (name) => keys.filter(([each]) => each === name).map(([, key, undone]) => undone ?? key),
    async answer(runId, userId, data = yes) {
      await app.tasksOf(userId, 'manager').complete((await openTasks(runId))[0].taskId, data);
      await app.idle();
    },
    async plan(runId, fromStep) {
      const { steps } = await operator().runs.previewRestart(runId, { fromStep });
      return steps.map(
        ({ name, kind, plan, cause, doubles }) => `${name || kind} ${plan} ${cause}${doubles ? '!' : ''}`,
      );
    },
    async restart(runId, more) {
      const restarted = await operator().runs.restart(runId, { reason, ...more });
      await app.idle();
      return app.runs.get(restarted.runId);
    },
  };
}

async function purchase(context) {
  const { actions, input, runId } = context;
  const reservation = await actions.reserve(input);
  await actions.notify({ runId, at: context.now(), reference: context.uuid() });
  const contextData = { ...input, askedAt: context.now().toISOString() };
  const { outcome } = await actions.requestApproval({ stages, contextData });
  if (outcome === 'approved') await actions.pay({ ...input, reservation });
  await actions.ship(outcome);
  return outcome;
}

test('a new version pays once, with no second approval, after reserving again what was undone', async () => {
  const events = [];
  const sinks = { log: { handle: (batch) => void events.push(...[batch].flat()) } };
  const { app, ledger, gates, keysOf, workflowsOf, operator, answer, plan, restart } = await shop(
    { purchase },
    { events: sinks },
  );
  const runId = await app.started('purchase', { amount: 5 }, { key: 'po-1' });
  gates.pay = refuse;
  await answer(runId, 'ann');
  await answer(runId, 'bob');
  expect(ledger.splice(0)).toEqual(['reserve', 'notify', 'release']);
  expect(await plan(runId)).toEqual([
    'reserve repeat undone',
    'notify keep done',
    'approval keep answered',
    'approval keep answered',
    'approval keep answered',
    'pay repeat failed',
  ]);

  delete gates.pay;
  await app.advance(day);
  await app.restart({ workflows: workflowsOf(2) });
  const twice = await Promise.all([1, 2].map(() => operator().runs.restart(runId, { reason })));
  expect(twice.map(({ duplicate }) => duplicate).sort()).toEqual([false, true]);
  const run = await restart(runId);
  expect(twice.map((each) => each.runId)).toEqual([run.runId, run.runId]);
  expect(ledger).toEqual(['reserve', 'pay', 'ship']);
  expect(new Set(keysOf('reserve')).size).toBe(2);
  expect(run).toMatchObject({
    status: 'completed',
    outcome: 'approved',
    version: 2,
    restartOf: runId,
    key: 'po-1',
    title: 'Buy for 5',
    startedBy: { userId: 'erin' },
  });
  expect(await app.count('workflow_tasks')).toBe(2);

  const request = await app.as('erin').requests.get(run.runId);
  expect(request).toMatchObject({ status: 'approved', restartOf: runId });
  expect(request.stages).toMatchObject([
    { name: 'First', status: 'approved', votes: [{ userId: 'ann' }] },
    { name: 'Second', status: 'approved', votes: [{ userId: 'bob' }] },
  ]);
  const link = { actor: olga, reason };
  expect((await operator().tasks.history(request.stages[0].taskId)).items.at(-1)).toMatchObject({
    action: 'reused',
    actor: olga,
    details: { reason, runId: run.runId },
  });
  const { taskId } = request.stages[0];
  const overHttp = (right) =>
    app.engine.as({ tenant: 'acme', userId: 'ann', rights: ['tasks:work', right] }, { channel: 'http' })
      .tasks;
  const reused = async (tasks) => (await tasks.history(taskId)).items.at(-1).details;
  expect(await reused(overHttp('runs:operate'))).toEqual({ reason, runId: run.runId });
  expect(await reused(overHttp('runs:start'))).toEqual({ reason });
  expect((await overHttp('runs:start').activity({ taskId })).items[0].details).toEqual({ reason });
  const exported = await operator().tasks.exportAudit({ taskId, runIds: false });
  expect((await new Response(exported).json()).at(-1).details).toEqual({ reason });
  expect((await app.runs.history(runId)).items.at(-1)).toMatchObject({
    type: 'run_restarted',
    runId: run.runId,
    ...link,
  });
  expect((await app.runs.history(run.runId)).items[0]).toMatchObject({
    type: 'restart_began',
    runId,
    ...link,
  });
  expect(events.filter(({ type }) => type === 'batonflow.run.restarted')).toMatchObject([
    { subject: runId, data: { actor: olga, restartedAs: run.runId } },
  ]);
  expect((await app.runs.list({ status: 'failed', restarted: false })).items).toEqual([]);
  expect(await refusalOf(operator().runs.restart(runId, { reason, fromStep: 1 }))).toMatch(
    /^idempotency_conflict/,
  );
});

serverTest(
  'people are asked again for another request or an unfinished stage, and never after a no',
  async () => {
    const code = { purchase };
    const { app, ledger, gates, operator, openTasks, answer, plan, restart } = await shop(code);
    const halfway = await app.started('purchase', { amount: 1 });
    await app.runs.amend(halfway, { amount: 2 });
    await app.idle();
    await answer(halfway, 'ann');
    await operator().runs.cancel(halfway);
    await app.idle();
    const resumed = await restart(halfway);
    expect(resumed.input).toEqual({ amount: 2 });
    const [second] = await openTasks(resumed.runId);
    for (const userId of ['ann', 'erin'])
      expect(await refusalOf(app.tasksOf(userId, 'manager').complete(second.taskId, yes))).toMatch(
        /^separation_of_duties|No one decides their own request/,
      );
    expect(await refusalOf(app.runs.amend(resumed.runId, { amount: 9 }))).toMatch(/^request_closed/);
    await answer(resumed.runId, 'bob');
    expect(await app.runs.get(resumed.runId)).toMatchObject({ status: 'completed', outcome: 'approved' });

    gates.ship = refuse;
    const rejected = await app.started('purchase', { amount: 3 });
    await answer(rejected, 'ann', no);
    const approved = await app.started('purchase', { amount: 4 });
    await answer(approved, 'ann');
    await answer(approved, 'bob');
    delete gates.ship;
    ledger.length = 0;
    expect(await plan(rejected, 1)).toContain('approval keep answered');
    expect(await restart(rejected, { fromStep: 1 })).toMatchObject({
      result: 'rejected',
      outcome: 'rejected',
    });
    expect(ledger).not.toContain('pay');

    code.purchase = ({ actions }) => actions.requestApproval({ stages, contextData: { amount: 400 } });
    const changed = await restart(approved);
    expect(changed.outcome).toBe(null);
    expect(await openTasks(changed.runId)).toMatchObject([{ stage: 'First' }]);

    const withdrawn = await app.started('purchase', { amount: 5 });
    expect(await refusalOf(restart(withdrawn))).toMatch(/^run_not_restartable: .* it is running/);
    await app.runs.withdraw(withdrawn);
    await app.idle();
    const before = await app.dump();
    expect(await refusalOf(restart(withdrawn))).toMatch(/^run_not_restartable: .* withdrawn/);
    expect(await refusalOf(restart(withdrawn, { reason: ' ' }))).toMatch(/^invalid_argument/);
    const stranger = app.engine.asSystem('globex').runs;
    expect(await refusalOf(stranger.restart(approved, { reason }))).toMatch(/^run_not_found/);
    expect(await app.dump()).toEqual(before);
  },
);

serverTest(
  'an uncertain step keeps its key through restarts, and a kept step is undone by its own',
  async () => {
    const code = {
      order: async ({ actions, events }) => {
        await actions.reserve('seat');
        await events.waitFor('go');
        await actions.pay(1);
      },
    };
    const { app, ledger, gates, keysOf, operator, plan, restart } = await shop(code);
    const first = await app.started('order', { amount: 1 });
    const [reached, held] = [latch(), latch()];
    gates.pay = () => {
      reached.open();
      return held.opened.then(hangUp);
    };
    await app.runs.signal(first, 'go');
    await reached.opened;
    await operator().runs.terminate(first);
    expect(await refusalOf(restart(first))).toMatch(/still being delivered/);
    held.open();
    await app.idle();
    expect(await plan(first)).toEqual(['reserve keep done', 'go keep done', 'pay repeat uncertain']);

    gates.pay = refuse;
    const second = await restart(first);
    expect(ledger.splice(0)).toEqual(['reserve', 'release']);
    expect(keysOf('release')).toEqual([`${first}:1`]);
    expect(await plan(second.runId)).toEqual([
      'reserve repeat undone',
      'go repeat outdated',
      'pay repeat uncertain',
    ]);

    gates.pay = hangUp;
    gates.release = hangUp;
    const third = await restart(second.runId);
    await app.runs.signal(third.runId, 'go');
    await app.idle();
    expect(keysOf('pay')).toEqual(Array(3).fill(`${first}:3`));
    await operator().runs.terminate(third.runId);
    await app.idle();
    expect(await refusalOf(restart(third.runId))).toMatch(/step 1, "reserve", is in doubt/);
    expect((await plan(third.runId, 1))[0]).toBe('reserve repeat chosen!');
  },
);

serverTest(
  'a way that the run has taken is taken again, and a changed payload stalls before it doubles',
  async () => {
    let [card, amount] = [1, 1];
    const code = {
      async order(context) {
        const { actions, events } = context;
        await events.waitFor('go', { timeout: '1 day' }).catch(() => {});
        await context.race([() => context.sleep('1 day'), () => events.waitFor('go')]);
        await actions.card(card).catch(() => actions.pay(amount));
        try {
          await actions.ship();
        } catch (error) {
          await actions.notify('failed');
          throw error;
        }
        await actions.notify('shipped');
      },
    };
    const { app, ledger, gates, operator, plan, restart } = await shop(code);
    Object.assign(gates, { card: refuse, ship: refuse });
    const runId = await app.started('order', { amount: 1 });
    for (const _ of [1, 2]) await app.advance(day).then(() => app.idle());
    expect(ledger.splice(0)).toEqual(['pay', 'notify']);
    expect(await plan(runId)).toEqual([
      'go keep handled',
      'sleep keep done',
      'go repeat unfinished',
      'card keep handled',
      'pay keep done',
      'ship keep handled',
      'notify keep done',
    ]);

    Object.assign(gates, { card: undefined, ship: undefined });
    amount = 2;
    const { steps } = await operator().runs.previewRestart(runId);
    const stalled = await restart(runId, { fromStep: steps.find(({ failsAgain }) => failsAgain).step });
    expect(stalled).toMatchObject({ status: 'stalled', error: { code: 'restart_diverged' } });
    await operator().runs.terminate(stalled.runId);
    [card, amount] = [2, 1];
    const again = await restart(stalled.runId);
    expect(again.error.message).toMatch(/takes "card" with another payload/);
    await operator().runs.terminate(again.runId);
    amount = 2;
    expect(await restart(again.runId, { ifChanged: 'keep' })).toMatchObject({ status: 'completed' });
    expect(ledger).toEqual(['ship', 'notify']);
  },
);

serverTest('a child that failed is restarted with its answer, and one that completed is kept', async () => {
  const code = {
    family: (context) =>
      context.fork('both', {
        a: () => context.child('part', { amount: 1 }),
        b: () => context.child('part', { amount: 2 }),
      }),
    async part({ actions, input }) {
      const { taskId } = await actions.askPerson({ ...approval, contextData: input });
      await actions.pay(input.amount);
      await actions.ship(input.amount);
      return (await actions.getHumanTask({ taskId })).status;
    },
  };
  const { app, ledger, gates, answer, plan, restart } = await shop(code, { retention: { runs: '2 days' } });
  gates.ship = (amount) => amount === 2 && refuse();
  const runId = await app.started('family', { amount: 3 });
  const { items: children } = await app.runs.list({ parentRunId: runId });
  for (const child of children) await answer(child.runId, 'ann');
  expect(await plan(runId)).toEqual(['part keep done', 'part repeat resumed']);
  expect(await refusalOf(restart(children[0].runId))).toMatch(/Restart its parent/);

  delete gates.ship;
  await app.advance(day);
  expect((await restart(runId)).result).toEqual({ a: 'completed', b: 'completed' });
  expect(ledger.sort()).toEqual(['pay', 'pay', 'ship', 'ship']);
  const [again] = (await app.runs.list({ workflow: 'part' })).items;

  // Only the child that completed goes, since the others have successors.
  await app.advance(1.5 * day);
  await app.restart();
  await expect.poll(() => app.count('runs')).toBe(4);
  expect(await app.runs.get(again.restartOf)).toMatchObject({ restartedAs: again.runId });
});

serverTest(
  'a run that gave up after a dispatch tries again only by choice, and never beside what replaced it',
  async () => {
    const code = {
      async told({ actions }) {
        await actions.pay(1).catch(async () => {
          await actions.notify('failed');
          throw new Error('It was not paid');
        });
        await actions.notify('paid');
      },
      async replaced({ actions }) {
        await actions.pay(1).catch(() => actions.card(1));
        throw new Error('A bug');
      },
    };
    const { app, ledger, gates, operator, plan, restart } = await shop(code);
    gates.pay = refuse;
    const [told, replaced] = [
      await app.started('told', { amount: 1 }),
      await app.started('replaced', { amount: 1 }),
    ];
    delete gates.pay;
    ledger.length = 0;
    const failedAgain = await restart(told);
    expect([failedAgain.status, ledger]).toEqual(['failed', []]);
    const { steps } = await operator().runs.previewRestart(failedAgain.runId);
    expect(steps[0]).toMatchObject({ cause: 'handled', failsAgain: { dispatches: ['notify'] } });
    expect(await plan(failedAgain.runId, 1)).toEqual(['pay repeat failed', 'notify keep done']);
    const both = { runIds: [failedAgain.runId, replaced] };
    expect((await operator().runs.previewRestartAll(both, { retry: 'pay' })).steps).toMatchObject([
      { name: 'pay', cause: 'failed' },
      { name: 'notify', cause: 'done' },
      { name: 'pay', cause: 'handled', failsAgain: null },
      { name: 'card', cause: 'done' },
    ]);
    await operator().runs.restartAll({ workflow: 'told' }, { reason, retry: 'pay' });
    await app.idle();
    expect(ledger.splice(0)).toEqual(['pay', 'notify']);

    code.replaced = ({ actions }) => actions.pay(1);
    const second = await restart(replaced);
    expect(await plan(second.runId)).toEqual(['pay keep handled', 'card keep done']);
    code.replaced = (context) => context.fork('moved', { only: () => context.actions.card(2) });
    const third = await restart(second.runId);
    expect(third.error.code).toBe('restart_diverged');
    expect(ledger).toEqual([]);
    await operator().runs.terminate(third.runId);
    await restart(third.runId, { ifChanged: 'repeat' });
    expect(ledger).toEqual(['card']);
  },
);

serverTest('a failure that was made up for and then rethrown is repeated only by choice', async () => {
  const rethrowing =
    (fallback, wrap) =>
    ({ actions }) =>
      actions.pay(1).catch(async (error) => {
        await actions[fallback](1);
        throw wrap(error);
      });
  const { app, ledger, gates, operator, restart } = await shop({
    notify: rethrowing('notify', (error) => error),
    card: rethrowing('card', (cause) => new Error('It was not paid', { cause })),
  });
  for (const fallback of ['notify', 'card']) {
    gates.pay = refuse;
    const runId = await app.started(fallback, { amount: 1 });
    delete gates.pay;
    const again = await restart(runId);
    expect([again.status, ledger.splice(0)]).toEqual(['failed', [fallback]]);
    const { steps } = await operator().runs.previewRestart(again.runId);
    expect(steps[0]).toMatchObject({ cause: 'handled', failsAgain: { dispatches: [fallback] } });
    await operator().runs.restartAll({ runIds: [again.runId] }, { reason, retry: 'pay' });
    await app.idle();
    expect(ledger.splice(0)).toEqual(['pay']);
  }
});

serverTest('choosing a child retries the step that it gave up on, and repeats nothing else', async () => {
  const givingUp = async (work, notify) =>
    work.catch(async (error) => {
      await notify(1);
      throw error;
    });
  const { app, ledger, gates, operator, plan, restart } = await shop({
    plain: (context) => context.child('middle', { amount: 1 }),
    telling: (context) => givingUp(context.child('middle', { amount: 1 }), context.actions.card),
    middle: (context) => context.child('leaf', { amount: 1 }),
    async leaf({ actions }) {
      await actions.ship(1);
      return givingUp(actions.pay(1), actions.notify);
    },
  });
  gates.pay = refuse;
  const [plain, telling] = [
    await app.started('plain', { amount: 1 }),
    await app.started('telling', { amount: 1 }),
  ];
  delete gates.pay;
  ledger.length = 0;
  const { runs } = operator();
  expect((await runs.previewRestartAll({ runIds: [plain, telling] })).steps).toMatchObject([
    { name: 'middle', cause: 'resumed', failsAgain: { dispatches: ['notify'] } },
    { name: 'middle', cause: 'handled', failsAgain: { dispatches: ['notify', 'card'] } },
    { name: 'card', cause: 'done' },
  ]);

  const again = await restart(plain);
  expect([again.status, ledger]).toEqual(['failed', []]);
  expect(await plan(again.runId, 1)).toEqual(['middle repeat resumed']);
  expect((await restart(again.runId, { fromStep: 1 })).status).toBe('completed');
  expect(ledger.splice(0)).toEqual(['pay']);

  const { restarted, steps } = await runs.restartAll({ runIds: [telling] }, { reason, retry: 'middle' });
  await app.idle();
  expect(steps[0]).toMatchObject({ cause: 'resumed', failsAgain: null });
  expect([(await app.runs.get(restarted[0].newRunId)).status, ledger]).toEqual(['completed', ['pay']]);
});

serverTest('a no stands against new values, and a yes in a child is only for its input', async () => {
  let amount = 1;
  const code = {
    async direct({ actions }) {
      const reservation = await actions.reserve(1);
      await actions.requestApproval({ stages, contextData: { reservation } });
      throw new Error('Rejected');
    },
    async parent(context) {
      if ((await context.child('part', { amount })) === 'approved') await context.actions.pay(amount);
      throw new Error('A bug');
    },
    part: async ({ actions, input }) =>
      (await actions.askPerson({ ...approval, contextData: input })).outcome,
  };
  const { app, ledger, gates, answer, restart } = await shop(code);
  const direct = await app.started('direct', { amount });
  await answer(direct, 'ann', no);
  expect((await restart(direct)).error.message).toMatch(/which was rejected/);

  const decided = async (data) => {
    const parentRunId = await app.started('parent', { amount });
    await answer((await app.runs.list({ parentRunId })).items[0].runId, 'ann', data);
    return parentRunId;
  };
  gates.pay = refuse;
  const [rejected, approved] = [await decided(no), await decided(yes)];
  delete gates.pay;
  expect(await refusalOf(restart(rejected, { fromStep: 1 }))).toMatch(/no step 1/);
  amount = 500;
  expect((await restart(approved, { ifChanged: 'keep' })).error.code).toBe('restart_diverged');
  expect(ledger).not.toContain('pay');
  expect(await app.count('workflow_tasks')).toBe(3);
});

serverTest(
  'a request that was sent again, or whose key is too old, is restarted only by choice',
  async () => {
    const [older, newer] = ['older', 'newer'].map((id) => ({
      id,
      key: Buffer.alloc(32, id).toString('base64'),
    }));
    const { app, ledger, gates, keysOf, operator, plan, restart } = await shop(
      { order: ({ actions }) => actions.pay('a secret') },
      { receiptRetention: '1 day', encryption: { keys: [older] } },
    );
    gates.pay = refuse;
    const resent = await app.started('order', { amount: 1 }, { key: 'po-1' });
    gates.pay = hangUp;
    const old = await app.started('order', { amount: 2 });
    await app.advance(2 * day);
    delete gates.pay;
    await app.started('order', { amount: 1 }, { key: 'po-1' });
    expect(await refusalOf(restart(resent))).toMatch(/^key_in_use: .* since been started/);
    expect(await refusalOf(restart(old))).toMatch(/may not recognise a repeat/);
    expect(await plan(old, 1)).toEqual(['pay repeat uncertain!']);

    gates.pay = hangUp;
    const inBulk = (more) =>
      operator().runs.restartAll(
        { workflow: 'order', restarted: false },
        { reason, idempotencyKey: 'once', ...more },
      );
    expect((await inBulk()).skipped).toContainEqual(
      expect.objectContaining({ runId: resent, kind: 'key_in_use' }),
    );
    const { restarted, skipped } = await inBulk({ from: 'pay' });
    await app.idle();
    expect([restarted, skipped]).toMatchObject([[{ runId: old }], [{ runId: resent, kind: 'key_in_use' }]]);
    expect(await restart(resent, { fromStep: 1, idempotencyKey: 'once' })).toMatchObject({
      restartOf: resent,
    });
    expect((await inBulk()).restarted).toEqual([]);

    await app.restart({ encryption: { keys: [newer, older] } });
    expect(await app.engine.reencrypt()).toMatchObject({ complete: true, requiredKeys: ['newer'] });
    await app.restart({ encryption: { keys: [newer] } });
    delete gates.pay;
    await restart(restarted.find(({ runId }) => runId === old).newRunId);
    expect(keysOf('pay').at(-1)).toBe(`${old}:1`);
    expect(ledger).toEqual(['pay', 'pay']);
    expect(JSON.stringify(await app.dump())).not.toContain('a secret');
  },
);

serverTest('a kept step that the new run never comes to is undone with it, unless it was final', async () => {
  const code = {
    async order(context) {
      await context.actions.reserve('final');
      await context.keep();
      await context.actions.reserve('seat');
      await context.events.waitFor('go');
    },
  };
  const { app, ledger, keysOf, operator, plan, restart } = await shop(code);
  const [a, b] = [await app.started('order', { amount: 1 }), await app.started('order', { amount: 2 })];
  for (const runId of [a, b]) await operator().runs.terminate(runId);
  ledger.length = 0;
  code.order = refuse;
  const failed = await restart(a);
  code.order = ({ events }) => events.waitFor('go');
  const canceled = await restart(b);
  await operator().runs.cancel(canceled.runId);
  await app.idle();
  expect(keysOf('release')).toEqual([`${a}:3`, `${b}:3`]);
  expect(await plan(failed.runId)).toEqual([
    'reserve repeat undone',
    'reserve keep done',
    'go repeat unfinished',
  ]);
  expect(await restart(canceled.runId)).toMatchObject({ status: 'running' });
  expect(ledger).toEqual(['release', 'release']);
});

serverTest(
  'a bulk restart takes the failed runs in their order, and a colleague is told what became of them',
  async () => {
    const { app, gates, operator } = await shop({
      order: ({ actions, events }) => actions.pay(1).then(() => events.waitFor('go')),
    });
    const [canceled, terminated] = [
      await app.started('order', { amount: 1 }),
      await app.started('order', { amount: 1 }),
    ];
    await operator().runs.cancel(canceled);
    await operator().runs.terminate(terminated);
    gates.pay = refuse;
    const failed = [];
    for (const key of ['a', 'b', 'c']) failed.push(await app.started('order', { amount: 1 }, { key }));
    delete gates.pay;
    const taken = async (filter) =>
      (await operator().runs.previewRestartAll(filter)).restarted.map(({ runId }) => runId);
    expect(await taken({ workflow: 'order' })).toEqual(failed);
    expect(await taken({ status: 'canceled' })).toEqual([canceled]);
    expect(await taken({ runIds: [terminated] })).toEqual([terminated]);

    const pages = await Promise.all(
      [1, 2].map(() => operator().runs.restartAll({ runIds: failed }, { reason })),
    );
    expect(pages.flatMap(({ skipped }) => skipped.map(({ kind }) => kind))).toEqual(
      Array(3).fill('restarted'),
    );
    const { restartedAs } = await app.runs.get(failed[0]);
    expect(await refusalOf(app.runs.ask(failed[0], 'go'))).toMatch(`restarted as run ${restartedAs}`);
  },
);

serverTest('a no in a grandchild stands, and an approval that asked no one is worked out anew', async () => {
  const { app, ledger, gates, openTasks, answer, plan, restart } = await shop({
    top: (context) => context.child('middle', context.input).then(refuse),
    middle: (context) => context.child('part', context.input),
    part: async ({ actions }) => (await actions.askPerson(approval)).outcome,
    small: ({ actions, input }) =>
      actions.requestApproval({ policy: 'spend', contextData: input }).then(() => actions.pay(1)),
  });
  const top = await app.started('top', { amount: 1 });
  await answer((await app.runs.list({ workflow: 'part' })).items[0].runId, 'ann', no);
  expect(await refusalOf(restart(top, { fromStep: 1 }))).toMatch(/no step 1/);

  const askAbove = (limit) =>
    app.engine.asSystem('acme').approvalPolicies.publish({
      name: 'spend',
      stages: [{ ...stages[0], when: `\${contextData.amount > ${limit}}` }],
    });
  await askAbove(100);
  gates.pay = refuse;
  const small = await app.started('small', { amount: 50 });
  delete gates.pay;
  await askAbove(10);
  expect(await plan(small)).toEqual(['spend repeat outdated', 'pay repeat failed']);
  expect(await openTasks((await restart(small)).runId)).toMatchObject([{ stage: 'First' }]);
  expect(ledger).toEqual([]);
});

const claim = (version, field) => `
id: claim
version: ${version}
startableBy: anyone
steps:
  - { id: reserve, type: call, target: bank.reserve, compensate: bank.release, payload: "\${run.id}" }
  - { id: ask, type: task, taskType: approval, assignTo: { roles: [manager] }, timeout: 3 days, onRejection: done }
  - { id: pay, type: call, target: bank.pay, payload: "\${input.${field}}" }
  - { id: done, type: complete }
`;

serverTest(
  'a corrected document restarts its failed runs in bulk, over HTTP and from the command line',
  async () => {
    const { app, bank, ledger, gates, answer } = await shop({});
    await app.engine.systemDocuments.publish(claim(1, 'total'));
    gates.pay = (amount) => !amount && refuse();
    const runIds = [];
    for (const amount of [1, 2, 3]) {
      runIds.push(await app.started('claim', { amount }));
      await answer(runIds.at(-1), 'ann');
    }
    await app.engine.systemDocuments.publish(claim(2, 'amount'));
    ledger.length = 0;

    const authenticate = (request) => ({
      tenant: 'acme',
      userId: 'olga',
      rights: [request.headers.get('authorization').replace('Bearer ', '')],
    });
    const baseUrl = await serveEngine(() => app.engine, { authenticate });
    const [{ runs }, requester] = ['runs:operate', 'runs:start'].map((token) =>
      createClient({ baseUrl, token }),
    );
    expect(await failureOf(requester.runs.restart(runIds[0], { reason }))).toMatchObject({ status: 403 });
    expect(await runs.previewRestart(runIds[0], { limit: 1, fromStep: 1 })).toMatchObject({
      refusal: null,
      version: 2,
      steps: [{ name: 'reserve', selectable: true }],
      nextCursor: expect.any(String),
    });
    const filter = { workflow: 'claim' };
    const preview = await runs.previewRestartAll(filter);
    expect(preview.steps).toContainEqual(expect.objectContaining({ kind: 'task', plan: 'keep', count: 3 }));
    expect((await runs.previewRestartAll(filter, { from: 'ship' })).skipped[0].kind).toBe('no_such_step');
    expect(await runs.restart(runIds[0], { reason })).toMatchObject({ duplicate: false });
    expect(await runs.restartAll({ runIds: runIds.slice(0, 2) }, { reason })).toMatchObject({
      restarted: [{ runId: runIds[1] }],
      skipped: [{ runId: runIds[0], kind: 'restarted' }],
    });
    const batonflow = commandLine({ services: [bank], forms: [approvalForm], database: app.database });
    expect((await batonflow(`runs preview-restart ${runIds[2]} --tenant acme`)).out).toContain(
      'keep task approval',
    );
    const command = 'runs restart-all --workflow claim --tenant acme --reason Fixed --json';
    expect((await batonflow(command)).json.restarted).toMatchObject([{ runId: runIds[2] }]);
    expect((await batonflow(command)).json.restarted).toEqual([]);
    await app.idle();
    expect(ledger.sort()).toEqual(['pay', 'pay', 'pay', 'reserve', 'reserve', 'reserve']);
    expect((await app.runs.list({ status: 'completed', outcome: 'approved' })).items).toHaveLength(3);
  },
);

serverTest('a request keeps its form, files and attributes, and waits for its place in line', async () => {
  let isFixed = false;
  const sent = [];
  const expense = defineWorkflow({
    id: 'expense',
    version: 1,
    startableBy: 'anyone',
    concurrency: 1,
    input: z.object({ number: z.string(), receipt: z.string().meta({ format: 'attachment' }) }),
    inputForm: {},
    attributes: ({ number }) => ({ number }),
    actions: { tell: dispatch(() => void sent.push('tell') || refuse()) },
    async run({ actions, input }) {
      await actions.askPerson({ ...approval, contextData: input });
      await actions.tell();
      if (!isFixed) throw new PermanentError('A bug');
      await actions.askPerson({ ...approval, assignTo: { users: ['bob'] }, contextData: input });
    },
  });
  const app = await startInbox({ workflows: [expense] });
  const [erin, ann, bob] = [app.as('erin'), app.as('ann', ['manager']), app.as('bob')];
  const file = { field: 'receipt', name: 'taxi.pdf', body: Buffer.from('%PDF') };
  const send = async (number) => {
    const { reference } = await erin.intake.upload('expense', file);
    return [await app.started('expense', { number, receipt: reference }), reference];
  };
  const openTask = async ({ tasks }) => {
    await expect.poll(async () => (await tasks.list()).items).toHaveLength(1);
    return (await tasks.list()).items[0].taskId;
  };
  const [runId, reference] = await send('E-1');
  await ann.tasks.complete(await openTask(ann), yes);
  await app.idle();
  const [ahead] = await send('E-2');
  await openTask(ann);

  isFixed = true;
  const { runs } = app.engine.asSystem('acme');
  expect((await runs.previewRestart(runId)).steps.map(({ cause }) => cause)).toEqual([
    'answered',
    'undelivered',
  ]);
  // One that is canceled in line has taken over nothing, and hands all of it on.
  const queued = await runs.restart(runId, { reason });
  expect(await runs.get(queued.runId)).toMatchObject({ queued: true });
  await runs.cancel(queued.runId);
  await app.idle();
  const last = await runs.restart(queued.runId, { reason });
  await runs.cancel(ahead);

  const taskId = await openTask(bob);
  expect(await bob.attachments.get(reference, { taskId })).toMatchObject({ name: 'taxi.pdf' });
  expect(await erin.requests.get(last.runId)).toMatchObject({
    status: 'waiting',
    input: { data: { number: 'E-1' }, files: [{ name: 'taxi.pdf' }] },
    stages: [{ status: 'approved' }, { status: 'open' }],
  });
  expect((await runs.list({ attributes: { number: 'E-1' }, restarted: false })).items).toMatchObject([
    { runId: last.runId },
  ]);
  expect(sent).toEqual(['tell']);
});
