import { call, defineService, defineWorkflow, PermanentError } from 'batonflow';
import { createClient } from 'batonflow/client';
import { expect } from 'vitest';
import { z } from 'zod';
import { day, failureOf, latch, serverTest, test } from '../../test/support/app.ts';
import { commandLine } from '../../test/support/command-line.ts';
import { holdAt } from '../../test/support/fault-points.ts';
import { approvalForm, no, refusalOf, startInbox, yes } from '../../test/support/inbox.ts';
import { serveEngine } from '../../test/support/serve-engine.ts';

const approval = { taskType: 'approval', assignTo: { roles: ['manager'] } };
const erin = { kind: 'user', userId: 'erin' };

async function purchase(context) {
  const { actions, input } = context;
  await actions.reserve(input.amount);
  const { outcome } = await actions.askPerson({ ...approval, quorum: input.quorum });
  if (outcome === 'approved') await actions.pay(input.amount);
  else await context.compensate();
  return outcome;
}

/** `gates` holds a line of the ledger back, or fails it. */
async function shop(functions = {}, options = {}) {
  const [ledger, keys, gates] = [[], [], {}];
  const book = async (line, { idempotencyKey }) => {
    await gates[line]?.();
    ledger.push(line);
    keys.push(idempotencyKey);
  };
  const budget = defineService('budget', {
    reserve: { handle: (amount, delivery) => book(`reserve ${amount}`, delivery) },
    release: { handle: ({ payload }, delivery) => book(`release ${payload}`, delivery) },
    pay: { handle: (amount, delivery) => book(`pay ${amount}`, delivery) },
  });
  const workflows = Object.entries({ purchase, ...functions }).map(([id, given]) =>
    defineWorkflow({
      id,
      version: 1,
      startableBy: 'anyone',
      amendable: true,
      input: z.object({ amount: z.number(), quorum: z.number().optional() }),
      runTitle: ({ amount }) => `Buy for ${amount}`,
      signals: { go: true },
      actions: { reserve: call(budget.reserve, { compensate: budget.release }), pay: call(budget.pay) },
      ...(typeof given === 'function' ? { run: given } : given),
    }),
  );
  const app = await startInbox({ workflows, services: [budget], verifyReplay: true, ...options });
  const openTasks = async (runId) => (await app.admin().tasks.list({ view: 'all', runId })).items;
  const manager = (userId = 'ann', engine = app.engine) =>
    engine.as({ tenant: 'acme', userId, roles: ['manager'] }).tasks;
  return {
    app,
    ledger,
    keys,
    gates,
    openTasks,
    manager,
    config: {
      workflows,
      services: [budget],
      forms: [approvalForm],
      database: app.database,
      taskDefinitions: [{ taskType: 'approval', name: 'Approval', form: 'approval' }],
    },
    /** Returns what has been booked since it was last called. */
    async booked() {
      await app.idle();
      return ledger.splice(0);
    },
    async answer(runId, data = yes, userId = 'ann') {
      await app.idle();
      return manager(userId).complete((await openTasks(runId))[0].taskId, data);
    },
    hold(line) {
      const [reached, released] = [latch(), latch()];
      gates[line] = () => {
        reached.open();
        return released.opened;
      };
      return { reached: reached.opened, release: released.open };
    },
  };
}

const refuse = () => Promise.reject(new PermanentError('The books are closed'));

test('an amendment undoes its round, drops its votes and signals, and asks again', async () => {
  const events = [];
  const sink = { payloads: true, handle: (event) => void events.push(event) };
  const { app, booked, keys, answer, openTasks } = await shop({}, { events: { sink } });
  const runId = await app.started('purchase', { amount: 100, quorum: 2 }, { key: 'P-1', deadline: '9 days' });
  const { taskId } = await answer(runId);
  await app.runs.signal(runId, 'go');
  await app.idle();
  const { deadline } = await app.runs.get(runId);

  const before = await app.dump();
  expect(await failureOf(app.runs.amend(runId, { amount: 'a lot' }))).toMatchObject({
    code: 'invalid_input',
  });
  for (const { runs } of [
    app.as('mallory'),
    app.engine.asSystem('acme'),
    app.as('erin', [], { tenant: 'other' }),
  ]) {
    expect(await failureOf(runs.amend(runId, { amount: 1 }))).toMatchObject({ code: 'run_not_found' });
    expect(await failureOf(runs.withdraw(runId))).toMatchObject({ code: 'run_not_found' });
  }
  expect(await app.dump()).toEqual(before);

  await app.advance(day);
  const amend = (amount) =>
    app.runs.amend(runId, { amount, quorum: 2 }, { reason: 'Cheaper', idempotencyKey: 'k' });
  const both = await Promise.all([amend(90), amend(90)]);
  expect(both).toEqual(expect.arrayContaining([false, true].map((duplicate) => ({ round: 2, duplicate }))));
  expect(await failureOf(amend(80))).toMatchObject({ code: 'idempotency_conflict' });
  expect(await booked()).toEqual(['reserve 100', 'release 100', 'reserve 90']);
  expect(new Set(keys).size).toBe(3);
  expect(await app.runs.get(runId)).toMatchObject({
    status: 'running',
    round: 2,
    outcome: null,
    cancellation: null,
    title: 'Buy for 90',
    key: 'P-1',
    deadline,
    input: { amount: 90 },
  });
  expect(await openTasks(runId)).toMatchObject([{ round: 2, approvals: 0 }]);
  expect((await app.admin().tasks.history(taskId)).items.at(-1)).toMatchObject({
    action: 'canceled',
    actor: erin,
    details: { closure: 'amended', reason: 'Cheaper' },
  });
  expect((await app.runs.signals(runId)).items).toMatchObject([{ fate: 'refused' }]);
  expect(await app.runs.rounds(runId)).toMatchObject([
    { round: 1, input: { amount: 100 }, reason: null, changes: [] },
    { round: 2, actor: erin, reason: 'Cheaper', changes: [{ path: 'amount', before: 100, after: 90 }] },
  ]);

  await app.restart();
  expect(await answer(runId)).toMatchObject({ status: 'pending' });
  await answer(runId, yes, 'max');
  expect(await booked()).toEqual(['pay 90']);
  expect(await amend(90)).toEqual({ round: 2, duplicate: true });
  expect(await refusalOf(app.runs.withdraw(runId))).toMatch(
    /^request_closed: This request has ended as approved/,
  );
  expect((await app.runs.history(runId)).items.filter(({ type }) => type.startsWith('run_'))).toMatchObject([
    { type: 'run_started', input: { amount: 100 } },
    { type: 'run_amended', round: 2, actor: erin, reason: 'Cheaper', input: { amount: 90 } },
    { type: 'run_started', round: 2, input: { amount: 90 } },
    { type: 'run_completed' },
  ]);
  expect(events.filter(({ type }) => type.startsWith('batonflow.run.'))).toMatchObject([
    { type: 'batonflow.run.started' },
    { type: 'batonflow.run.amended', data: { round: 2, actor: erin, payload: { reason: 'Cheaper' } } },
    { type: 'batonflow.run.completed' },
  ]);
});

test('a withdrawal and an operator’s cancellation name who and why', async () => {
  const { app, booked } = await shop({ fixed: { run: purchase, withdrawable: false, amendable: undefined } });
  const [own, fixed] = [await app.ask({ amount: 1 }, 'purchase'), await app.ask({ amount: 2 }, 'fixed')];
  expect(await refusalOf(app.runs.withdraw(fixed.runId))).toMatch(/^request_closed: .* is not withdrawable/);
  expect(await refusalOf(app.runs.amend(fixed.runId, { amount: 3 }))).toMatch(
    /^request_closed: .* is not amendable/,
  );
  const rolledBack = app.engine.transaction(async (tx) => {
    await app.runs.withdraw(own.runId, { tx });
    throw new Error('Rolled back');
  });
  await expect(rolledBack).rejects.toThrow('Rolled back');
  expect(await booked()).toEqual(['reserve 1', 'reserve 2']);

  await app.runs.withdraw(own.runId, { reason: 'Not needed' });
  await app.runs.withdraw(own.runId, { reason: 'Again' });
  await app.as('olga').runs.cancel(fixed.runId, { reason: 'A duplicate' });
  expect((await booked()).sort()).toEqual(['release 1', 'release 2']);
  for (const [{ runId, taskId }, kind, userId, reason] of [
    [own, 'withdrawn', 'erin', 'Not needed'],
    [fixed, 'canceled', 'olga', 'A duplicate'],
  ]) {
    expect(await app.runs.get(runId)).toMatchObject({
      status: 'canceled',
      cancellation: { kind, actor: { userId }, reason },
    });
    expect(await app.admin().tasks.get(taskId)).toMatchObject({ status: 'canceled', canceledBy: userId });
    const entries = (await app.admin().tasks.history(taskId)).items.filter(
      ({ action }) => action === 'canceled',
    );
    expect(entries).toMatchObject([{ userId, details: { closure: kind, reason } }]);
  }
  expect(await app.runs.get(own.runId)).toMatchObject({ outcome: 'withdrawn' });
  expect(await refusalOf(app.runs.amend(own.runId, { amount: 3 }))).toMatch(/has been withdrawn/);
});

serverTest(
  'against the last approval exactly one wins, from another process and with no worker',
  async () => {
    const { app, booked, manager, answer } = await shop();
    const changes = {
      withdraw: (runId) => app.runs.withdraw(runId),
      amend: (runId) => app.runs.amend(runId, { amount: 0 }),
    };
    const cases = [];
    for (const change of Object.values(changes))
      for (const order of [
        'answer first',
        'answer holds the lock',
        'change first',
        'change holds the lock',
      ]) {
        const amount = cases.length + 1;
        const ids = await app.ask({ amount, quorum: 2 }, 'purchase');
        await answer(ids.runId, yes, 'max');
        cases.push({ change, order, amount, ...ids });
      }
    await booked();
    await app.restart({}, { start: false });
    const other = await app.open({}, { start: false });
    const told = (promise) =>
      promise.then(
        () => 'done',
        ({ code }) => code,
      );
    for (const { change, order, runId, taskId } of cases) {
      const sides = [
        {
          engine: other,
          beforeLock: 'tasks.beforeWrite',
          act: () => told(manager('ann', other).complete(taskId, yes)),
        },
        { engine: app.engine, beforeLock: 'runs.beforeLock', act: () => told(change(runId)) },
      ];
      const [winner, loser] = order.startsWith('answer') ? sides : sides.toReversed();
      // The loser has made all its checks, and is about to lock the run.
      const waiting = holdAt(loser.engine, loser.beforeLock);
      const lost = loser.act();
      await waiting.reached;
      const holding = holdAt(winner.engine, 'commands.beforeAppend');
      const won = winner.act();
      await holding.reached;
      if (order.endsWith('lock')) waiting.release();
      holding.release();
      expect(await won).toBe('done');
      waiting.release();
      expect(await lost, order).toBe(order.startsWith('answer') ? 'request_closed' : 'task_closed');
    }
    await app.engine.start();
    const expected = cases.flatMap(({ order, amount, change }) =>
      order.startsWith('answer')
        ? `pay ${amount}`
        : [`release ${amount}`, ...(change === changes.amend ? ['reserve 0'] : [])],
    );
    expect((await booked()).sort()).toEqual(expected.sort());
  },
);

serverTest(
  'a policy is open between its stages, and closed once its last has answered, in bulk too',
  async () => {
    const stage = (name, more) => ({ name, assignTo: { roles: ['manager'] }, ...more });
    const staged =
      (stages) =>
      async ({ actions, input }) => {
        const { outcome } = await actions.requestApproval({ stages, contextData: input });
        if (outcome === 'approved') await actions.pay(input.amount);
      };
    const { app, booked, manager, openTasks, answer } = await shop({
      serial: staged([stage('First'), stage('Second', { when: `\${contextData.amount < 100}` })]),
      parallel: staged([stage('First'), stage('Second', { parallel: true })]),
      async unasked(context) {
        await staged([stage('Never', { when: `\${false}` })])(context);
        await context.actions.askPerson(approval);
      },
    });
    const unasked = await app.started('unasked', { amount: 7 });
    expect(await refusalOf(app.runs.amend(unasked, { amount: 8 }))).toMatch(/work has begun/);
    const [between, beside, last] = [
      await app.started('serial', { amount: 1 }),
      await app.started('parallel', { amount: 2 }),
      await app.started('serial', { amount: 100 }),
    ];
    const answers = [];
    for (const runId of [between, beside, last])
      answers.push({ taskId: (await openTasks(runId))[0].taskId, formData: yes });
    const withdrawn = await app.ask({ amount: 101 }, 'serial');

    await app.restart({}, { start: false });
    await app.runs.withdraw(withdrawn.runId);
    expect(
      await manager().completeMany([...answers, { taskId: withdrawn.taskId, formData: yes }]),
    ).toMatchObject([
      ...answers.map(() => ({ ok: true })),
      { ok: false, error: { code: 'task_closed', message: expect.stringContaining('erin') } },
    ]);
    expect(await refusalOf(app.runs.amend(last, { amount: 3 }))).toMatch(
      /^request_closed: .*already been approved/,
    );
    await app.runs.amend(between, { amount: 4 });
    await app.runs.withdraw(beside);
    expect(await openTasks(beside)).toEqual([]);
    await app.engine.start();
    expect(await booked()).toEqual(['pay 7', 'pay 100']);

    expect(await openTasks(between)).toMatchObject([{ stage: 'First', round: 2 }]);
    await answer(between);
    await answer(between, yes, 'max');
    expect(await booked()).toEqual(['pay 4']);
    expect(await app.runs.get(between)).toMatchObject({ status: 'completed', outcome: 'approved' });
  },
);

serverTest('a signal that was posted in an old round does not reach the new one', async () => {
  const { app } = await shop();
  const runId = await app.started('purchase', { amount: 1 });
  const post = () => app.as('erin').outbox.enqueue('workflow.signals.post', { runId, name: 'go' });
  await app.restart({}, { start: false });
  await post();
  // As after an attempt that has failed.
  await app.sql(`update batonflow.outbox set available_at = $1`, [new Date(app.now() + 2 * 86_400_000)]);
  await app.advance(day);
  await app.runs.amend(runId, { amount: 2 });
  await app.engine.start();
  await app.idle();
  await app.advance(day);
  await post();
  await app.idle();
  expect((await app.runs.signals(runId)).items).toMatchObject([{ fate: 'parked' }]);
  expect((await app.runs.get(runId)).deadLetters).toMatchObject([{ error: { code: 'run_ended' } }]);
});

serverTest('the function takes nothing more once the requester has been told', async () => {
  const { app, booked, manager, openTasks } = await shop({
    async impatient({ actions, events }) {
      await actions.createHumanTask(approval);
      await events.waitFor('go');
      return 'went on';
    },
    async either({ actions, input }) {
      await Promise.race([actions.askPerson(approval), actions.askPerson(approval)]);
      await actions.pay(input.amount);
    },
    async both({ actions, input }) {
      const first = actions.askPerson(approval).then(() => actions.pay(input.amount));
      await Promise.all([first, actions.askPerson(approval)]);
    },
  });
  const impatient = await app.started('impatient', { amount: 1 });
  const [either, both] = [
    await app.started('either', { amount: 2 }),
    await app.started('both', { amount: 3 }),
  ];
  const other = await app.open({}, { start: false });
  const { runs } = other.as({ tenant: 'acme', userId: 'erin' });

  // The transition that completes the run has been computed. A slow one leaves its batch and locks the run before it
  // writes, so that one is held before the lock.
  const holds = [holdAt(app.engine, 'executor.beforeWrite'), holdAt(app.engine, 'executor.beforeRebase')];
  await runs.signal(impatient, 'go');
  await Promise.race(holds.map(({ reached }) => reached));
  await runs.withdraw(impatient);
  for (const { release } of holds) release();
  await app.idle();
  expect(await runs.get(impatient)).toMatchObject({ status: 'canceled', outcome: 'withdrawn' });

  await app.restart({}, { start: false });
  for (const runId of [either, both]) {
    const [first] = (await openTasks(runId)).map(({ taskId }) => taskId).sort();
    await manager().complete(first, yes);
  }
  const refused = other.transaction((tx) => runs.withdraw(either, { tx }));
  expect(await refusalOf(refused)).toMatch(/^request_closed: Someone has just answered/);
  await runs.withdraw(both);
  await app.engine.start();
  expect(await booked()).toEqual(['pay 2']);
});

serverTest(
  'while a round is undone, it can be amended again, withdrawn or canceled, and a failed undo stalls it',
  async () => {
    const { app, booked, hold, gates } = await shop();
    const during = async (amount, act, options) => {
      const runId = await app.started('purchase', { amount }, options);
      await booked();
      const undo = hold(`release ${amount}`);
      await app.runs.amend(runId, { amount: amount + 1 });
      await undo.reached;
      await act(runId);
      undo.release();
      return { booked: await booked(), ...(await app.runs.get(runId)) };
    };
    const again = async (runId) => {
      expect(await failureOf(app.runs.signal(runId, 'go'))).toMatchObject({ code: 'run_ended' });
      expect(await app.runs.amend(runId, { amount: 12 })).toEqual({ round: 3, duplicate: false });
    };
    expect(await during(10, again)).toMatchObject({
      booked: ['release 10', 'reserve 12'],
      status: 'running',
      round: 3,
    });
    expect(await during(20, app.runs.withdraw)).toMatchObject({
      booked: ['release 20'],
      status: 'canceled',
      outcome: 'withdrawn',
    });
    expect(await during(30, app.runs.cancel)).toMatchObject({ booked: ['release 30'], status: 'canceled' });
    expect(await during(40, () => app.advance(2 * day), { deadline: '1 day' })).toMatchObject({
      booked: ['release 40'],
      status: 'failed',
      error: { code: 'run_deadline_passed' },
    });

    const runId = await app.started('purchase', { amount: 50 });
    gates['release 50'] = refuse;
    await app.runs.amend(runId, { amount: 51 });
    await app.idle();
    await app.runs.amend(runId, { amount: 52 });
    expect(await booked()).toEqual(['reserve 50']);
    expect(await app.runs.get(runId)).toMatchObject({
      status: 'stalled',
      error: { message: expect.stringContaining('could not be undone') },
    });
    gates['release 50'] = undefined;
    await app.runs.retry(runId);
    expect(await booked()).toEqual(['release 50', 'reserve 52']);

    await app.restart({}, { start: false });
    await Promise.all(Array.from({ length: 17 }, (_, amount) => app.runs.amend(runId, { amount })));
    expect(await refusalOf(app.runs.amend(runId, { amount: 99 }))).toMatch(/has had 20 rounds/);
    await app.engine.start();
    const last = (await app.runs.rounds(runId)).at(-1);
    expect([last.round, await booked()]).toEqual([20, ['release 52', `reserve ${last.input.amount}`]]);
  },
);

serverTest(
  'a new round waits for the old one’s calls and descendants, and gets none of its timers',
  async () => {
    const { app, booked, ledger, hold, openTasks } = await shop({
      async family(context) {
        await context.startChild('middle', context.input);
        await context.actions.askPerson(approval);
      },
      middle: (context) => context.child('leaf', context.input),
      async leaf({ actions, events, input }) {
        await actions.reserve(input.amount);
        await events.waitFor('go');
      },
      async busy({ actions, sleep, input }) {
        const later = sleep('2 days').then(() => actions.pay(-input.amount));
        await Promise.all([actions.askPerson(approval), actions.pay(input.amount), later]);
      },
    });
    const family = await app.started('family', { amount: 1 });
    const undo = hold('release 1');
    await app.runs.amend(family, { amount: 2 });
    await undo.reached;
    await expect
      .poll(async () => (await app.runs.get(family)).waitingFor)
      .toMatchObject([{ names: [expect.stringMatching(/Ended$/)] }]);
    expect([await openTasks(family), ledger]).toEqual([[], ['reserve 1']]);
    undo.release();
    expect(await booked()).toEqual(['reserve 1', 'release 1', 'reserve 2']);

    // A child that is stopped before it has started.
    const start = holdAt(app.engine, 'child.beforeStartCheck');
    await app.runs.amend(family, { amount: 3 });
    await start.reached;
    await app.runs.amend(family, { amount: 4 });
    start.release();
    expect(await booked()).toEqual(['release 2', 'reserve 4']);

    const slow = hold('pay 5');
    const { runId } = await app.runs.start('busy', { amount: 5 });
    await slow.reached;
    await app.advance(day);
    await app.runs.amend(runId, { amount: 6 });
    await expect.poll(() => app.eventTypes(runId)).toContain('run_amended');
    expect(await openTasks(runId)).toEqual([]);
    slow.release();
    expect(await booked()).toEqual(['pay 5', 'pay 6']);
    await app.advance(day);
    expect(await booked()).toEqual([]);
    await app.advance(day);
    expect(await booked()).toEqual(['pay -6']);
  },
);

test('what could be paid twice cannot be amended, but can be withdrawn', async () => {
  const thenAsk = (first) => async (context) => {
    await first(context);
    await context.actions.askPerson(approval);
  };
  const askAndPay = async ({ actions }) => {
    await actions.askPerson(approval);
    await actions.pay(1);
  };
  const { app, answer } = await shop({
    signalled: thenAsk(({ events }) => events.waitFor('go')),
    paid: thenAsk(askAndPay),
    twice: thenAsk(({ actions }) => actions.askPerson(approval)),
    parent: thenAsk((context) => context.startChild('part', context.input)),
    part: askAndPay,
    continued: thenAsk(({ input, continueAsNew }) => input.amount === 1 && continueAsNew({ amount: 2 })),
    idle: (context) => context.events.waitFor('go'),
  });
  const ids = {};
  for (const id of ['signalled', 'paid', 'twice', 'parent', 'continued', 'idle'])
    ids[id] = await app.started(id, { amount: 1 });
  const rejected = await app.started('paid', { amount: 1 });
  await app.runs.signal(ids.signalled, 'go');
  for (const runId of [ids.paid, ids.twice]) await answer(runId);
  await answer(rejected, no);
  const [child] = (await app.runs.list({ parentRunId: ids.parent })).items;
  const amend = (runId) => app.runs.amend(runId, { amount: 3 });
  expect(await failureOf(app.runs.withdraw(child.runId))).toMatchObject({ code: 'run_not_found' });
  expect(await refusalOf(amend(ids.parent))).toMatch(/an approval of its own/);
  await answer(child.runId);
  await app.idle();

  const causes = {
    signalled: 'taken the signal "go"',
    paid: 'work has begun',
    parent: 'an approval of its own',
    continued: 'continued as new',
  };
  for (const [id, cause] of Object.entries(causes)) {
    expect(await refusalOf(amend(ids[id]))).toMatch(new RegExp(`^request_closed: .*${cause}`));
    await app.runs.withdraw(ids[id]);
  }
  for (const runId of [ids.twice, rejected]) expect(await amend(runId)).toMatchObject({ round: 2 });
  expect(await refusalOf(app.runs.withdraw(ids.idle))).toMatch(
    /^request_closed: .*only while someone is asked/,
  );
});

serverTest('context.compensate undoes each step once, and stalls while an undo fails', async () => {
  const { app, booked, answer, gates, hold } = await shop({
    async steps(context) {
      const { actions, input, events } = context;
      await actions.reserve(input.amount);
      await Promise.all([actions.reserve(input.amount + 1), context.compensate(), context.compensate()]);
      await actions.reserve(input.amount + 2);
      await events.waitFor('go');
      throw new Error('It went wrong');
    },
    async forgetful(context) {
      await context.actions.reserve(30);
      void context.compensate();
    },
  });
  const rejected = await app.started('purchase', { amount: 1 });
  await answer(rejected, no);
  expect(await booked()).toEqual(['reserve 1', 'release 1']);
  expect(await app.runs.get(rejected)).toMatchObject({ status: 'completed', outcome: 'rejected' });

  gates['release 10'] = refuse;
  const failing = await app.started('steps', { amount: 10 });
  expect(await booked()).toEqual(['reserve 10', 'reserve 11', 'release 11']);
  expect(await app.runs.get(failing)).toMatchObject({ status: 'stalled' });
  gates['release 10'] = undefined;
  await app.restart();
  await app.runs.retry(failing);
  expect(await booked()).toEqual(['release 10', 'reserve 12']);
  await app.restart();
  await app.runs.signal(failing, 'go');
  expect(await booked()).toEqual(['release 12']);
  expect(await app.runs.get(failing)).toMatchObject({ status: 'failed' });

  const undo = hold('release 21');
  const { runId } = await app.runs.start('steps', { amount: 20 });
  await undo.reached;
  await app.runs.cancel(runId);
  await expect.poll(() => app.eventTypes(runId)).toContain('compensation_started');
  undo.release();
  expect(await booked()).toEqual(['reserve 20', 'reserve 21', 'release 21', 'release 20']);
  expect(await app.runs.get(runId)).toMatchObject({ status: 'canceled' });

  await app.resultOf('forgetful', { amount: 0 });
  expect(await booked()).toEqual(['reserve 30', 'release 30']);
});

serverTest(
  'a document is amended over HTTP and on the command line, and passes the check in every round',
  async () => {
    const { app, booked, answer, config, hold } = await shop();
    await app.engine.systemDocuments.publish(`
    id: claim
    version: 1
    startableBy: anyone
    amendable: true
    steps:
      - { id: reserve, type: call, target: budget.reserve, compensate: budget.release, payload: '\${input.amount}' }
      - { id: ask, type: task, taskType: approval, assignTo: { roles: [manager] }, onRejection: undo }
      - { id: done, type: complete }
      - { id: undo, type: compensate }`);
    const authenticate = ({ headers }) => ({
      tenant: 'acme',
      userId: headers.get('authorization').slice(7),
      rights: ['runs:start'],
    });
    const baseUrl = await serveEngine(() => app.engine, { authenticate });
    const clientOf = (token) => createClient({ baseUrl, token }).runs;
    const [own, strangers] = [clientOf('erin'), clientOf('mallory')];
    const { runId } = await own.start('claim', { amount: 1, lines: ['a', 'b', 'c'] });
    await app.idle();
    expect(await own.amend(runId, { amount: 2, lines: ['a', 'c'] }, { reason: ' ' })).toEqual({
      round: 2,
      duplicate: false,
    });
    expect((await own.rounds(runId))[1]).toMatchObject({
      reason: null,
      changes: [
        { path: 'amount', before: 1, after: 2 },
        { path: expect.stringMatching(/^lines\W1/), before: 'b' },
      ],
    });
    for (const attempt of [
      () => strangers.withdraw(runId),
      () => strangers.amend(runId, {}),
      () => strangers.rounds(runId),
    ])
      expect(await failureOf(attempt())).toMatchObject({ status: 404 });
    await app.idle();

    const batonflow = commandLine(config);
    const passes = async () => expect(await batonflow('check')).toMatchObject({ code: 0 });
    const amending = hold('release 2');
    const amended = await batonflow(`runs amend ${runId} --tenant acme --as erin --data {"amount":3} --json`);
    expect(amended.json).toEqual({ round: 3, duplicate: false });
    await amending.reached;
    await passes();
    amending.release();
    const compensating = hold('release 3');
    await answer(runId, no);
    await compensating.reached;
    await passes();
    expect(await failureOf(own.withdraw(runId))).toMatchObject({ status: 409, code: 'request_closed' });
    compensating.release();
    expect(await booked()).toEqual([1, 2, 3].flatMap((amount) => [`reserve ${amount}`, `release ${amount}`]));
    expect(await own.get(runId)).toMatchObject({ status: 'completed', outcome: 'rejected', round: 3 });

    const second = await app.started('purchase', { amount: 4 });
    await app.restart({ workflows: [] }, { start: false });
    expect(await failureOf(app.runs.amend(second, { amount: 5 }))).toMatchObject({
      code: 'workflow_not_found',
    });
    expect((await batonflow(`runs withdraw ${second} --tenant acme --as erin`)).out).toContain(
      'is withdrawn',
    );
  },
);

test('what a run keeps is neither undone nor repeated, and its requester hears that it was approved', async () => {
  const keeping = async (context) => {
    await context.actions.reserve(1);
    await context.keep();
    await context.actions.reserve(2);
    await context.events.waitFor('go');
  };
  const { app, booked, answer } = await shop({
    keeping,
    async paid(context) {
      await purchase(context);
      await context.keep();
      await context.actions.reserve(0);
      await context.events.waitFor('go');
      throw new Error('No export');
    },
    parent: (context) =>
      Promise.all([context.child('keeping', context.input), context.actions.askPerson(approval)]),
  });
  await app.engine.systemDocuments.publish(`
    id: early
    version: 1
    amendable: true
    steps:
      - { id: reserve, type: call, target: budget.reserve, compensate: budget.release, payload: 7 }
      - { id: kept, type: keep }
      - { id: ask, type: task, taskType: approval, assignTo: { roles: [manager] }, onRejection: done }
      - { id: done, type: complete }`);
  const { runs, requests, notifications } = app.as('erin');
  const start = async (workflow) => (await runs.start(workflow, { amount: 5 })).runId;
  for (const stop of [(runId) => runs.signal(runId, 'go'), (runId) => app.admin().runs.cancel(runId)]) {
    const runId = await start('paid');
    await answer(runId);
    expect(await booked()).toEqual(['reserve 5', 'pay 5', 'reserve 0']);
    expect(await requests.get(runId)).toMatchObject({ isUnfinished: false });
    await stop(runId);
    expect(await booked()).toEqual(['release 0']);
    expect(await requests.get(runId)).toMatchObject({ isUnfinished: true });
    const { items } = await notifications.list();
    expect(items.filter((each) => each.runId === runId)).toMatchObject([{ isUnfinished: true }]);
  }
  for (const [workflow, undone] of [
    ['early', []],
    ['parent', ['release 2']],
  ]) {
    const runId = await start(workflow);
    await booked();
    await expect(runs.amend(runId, { amount: 6 })).rejects.toThrow('can no longer be undone');
    await app.admin().runs.cancel(runId);
    expect(await booked()).toEqual(undone);
    expect(await requests.get(runId)).toMatchObject({ status: 'canceled', isUnfinished: false });
  }
});

serverTest('a total that the workflow adds is described, and is among the changes', async () => {
  const money = { 'ui:widget': 'money', 'ui:options': { currency: 'EUR' } };
  const { app, manager, openTasks } = await shop({
    taxed: {
      inputForm: { 'ui:context': { total: money } },
      run: ({ actions, input }) =>
        actions.requestApproval({
          stages: [{ name: input.amount > 5 ? 'Finance' : 'Manager', assignTo: approval.assignTo }],
          contextData: { ...input, total: input.amount * 2, other: input.amount },
        }),
    },
  });
  const { runs } = app.as('erin');
  const { runId } = await runs.start('taxed', { amount: 5 });
  await app.idle();
  await runs.amend(runId, { amount: 6 });
  await app.idle();
  const [{ taskId }] = await openTasks(runId);
  expect((await manager().get(taskId)).contextForm.uiSchema.total).toEqual(money);
  const [{ context }] = (await manager().progress(taskId)).amendments;
  expect([context.before.value, context.after.value]).toEqual([
    { amount: 5, total: 10 },
    { amount: 6, total: 12 },
  ]);
});
