// biome-ignore-all lint/suspicious/noTemplateCurlyInString: policies hold expressions
import { defineService, defineWorkflow, directoryOf } from 'batonflow';
import { expect } from 'vitest';
import { day, failureOf, serverTest, startApp, test } from '../../test/support/app.ts';

const staff = {
  erin: { manager: 'max' },
  max: { manager: 'mia', roles: ['finance'], attributes: { limit: 5000 } },
  mia: { attributes: { limit: 50_000 } },
  fay: { roles: ['finance', 'legal'] },
  fred: { roles: ['finance'] },
  lee: { roles: ['legal'] },
  sam: {},
  ada: { roles: ['admin'] },
};
const directory = directoryOf(
  Object.entries(staff).map(([userId, rest]) => ({ tenant: 'acme', userId, ...rest })),
);

const finance = { name: 'Finance', assignTo: { roles: ['finance'] } };
const legal = { name: 'Legal', assignTo: { roles: ['legal'] } };
const purchase = {
  name: 'purchase',
  title: 'A purchase',
  overridable: true,
  stages: [
    {
      name: 'Manager',
      when: '${contextData.total >= 1000}',
      assignTo: { requesterManager: true },
      eligibleIf: '${(person.attributes.limit ?? 0) >= contextData.total}',
    },
    { ...finance, when: '${contextData.total >= 2000}', quorum: 2 },
  ],
};

const ask = defineWorkflow({
  id: 'ask',
  version: 1,
  async run({ actions, input: { thenFail, ...request } }) {
    const result = await actions.requestApproval(request);
    if (thenFail) throw new Error('Out of stock');
    return result;
  },
});

const [yes, no] = [{ approved: true }, { approved: false, reason: 'Too dear' }];

async function open(options) {
  const app = await startApp({
    workflows: [ask],
    directory,
    approvalPolicies: [purchase],
    verifyReplay: true,
    ...options,
  });
  const as = (userId) => app.as(userId, staff[userId].roles);
  const admin = app.engine.asSystem('acme');
  const tasksOf = async (runId) =>
    (await admin.tasks.list({ view: 'all', runId, status: ['pending', 'claimed'] })).items;
  const stage = async (runId, name) => (await tasksOf(runId)).find((task) => task.stage === name);
  const answer = async (userId, runId, name, data = yes) => {
    await as(userId).tasks.complete((await stage(runId, name)).taskId, data);
    await app.idle();
  };
  const assigned = (runId, name) => expect.poll(async () => (await stage(runId, name)).assignment.users);
  const outcomeOf = async (runId) => (await app.runs.get(runId)).outcome;
  return { app, as, admin, tasksOf, stage, answer, assigned, outcomeOf };
}

test('a request goes through the stages that apply, by the version that it began with', async () => {
  const events = [];
  const { app, as, admin, stage, answer, assigned, outcomeOf } = await open({
    events: { log: { handle: (event) => void events.push(event) } },
  });
  const request = (total, more) =>
    app.started('ask', { policy: 'purchase', contextData: { total }, ...more });

  const small = await request(999);
  expect(await app.runs.result(small)).toMatchObject({ outcome: 'approved', votes: [] });
  const failed = await request(999, { thenFail: true });
  expect(await app.runs.get(failed)).toMatchObject({ status: 'failed', outcome: null });

  const [large, refused] = [await request(3000), await request(6000)];
  await admin.approvalPolicies.publish({ name: 'purchase', stages: [legal] });
  await assigned(large, 'Manager').toEqual(['max']);
  expect(await stage(large, 'Manager')).toMatchObject({ title: 'A purchase', isDeciding: true });
  await answer('max', large, 'Manager');
  expect(await outcomeOf(large)).toBeNull();
  const { taskId } = await stage(large, 'Finance');
  expect(await failureOf(as('max').tasks.complete(taskId, yes))).toMatchObject({
    code: 'separation_of_duties',
  });
  await answer('fay', large, 'Finance');
  await answer('fred', large, 'Finance');
  const { outcome, votes } = await app.runs.result(large);
  expect([outcome, ...votes.map((vote) => `${vote.stage} ${vote.actor.userId}`)]).toEqual([
    'approved',
    'Manager max',
    'Finance fay',
    'Finance fred',
  ]);

  await assigned(refused, 'Manager').toEqual(['mia']);
  const { issues } = await failureOf(answer('mia', refused, 'Manager', { approved: false, reason: ' ' }));
  expect(issues).toMatchObject([{ path: 'reason' }]);
  await answer('mia', refused, 'Manager', no);
  expect(await app.runs.result(refused)).toMatchObject({ outcome: 'rejected', votes: [{ data: no }] });

  const listed = async (outcome) =>
    (await admin.runs.list({ outcome })).items.map(({ runId }) => runId).sort();
  expect(await listed('approved')).toEqual([small, large].sort());
  expect(await listed('rejected')).toEqual([refused]);
  expect(await stage(await request(1), 'Legal')).toBeDefined();

  const told = (runId) =>
    events
      .filter(({ data, type }) => data.runId === runId && /approval|completed/.test(type))
      .map(({ type, data }) =>
        [type.replace('batonflow.', ''), data.stage, data.outcome].filter(Boolean).join(' '),
      );
  expect(told(small)).toEqual(['approval.started', 'approval.ended approved', 'run.completed approved']);
  expect(told(large)).toEqual([
    'approval.started',
    'task.completed Manager approved',
    'task.completed Finance approved',
    'approval.ended approved',
    'run.completed approved',
  ]);
});

test('parallel stages take distinct approvers, and close together', async () => {
  const { app, as, admin, tasksOf, stage, answer, outcomeOf } = await open();
  const stages = [finance, { ...legal, parallel: true, expireAfter: '2 days' }];
  const request = (more) => app.started('ask', { stages, ...more });

  const both = await request();
  const { taskId } = await stage(both, 'Legal');
  await as('fay').tasks.claim(taskId);
  await answer('fay', both, 'Finance');
  expect(await failureOf(as('fay').tasks.complete(taskId, yes))).toMatchObject({
    code: 'separation_of_duties',
  });
  expect(await outcomeOf(both)).toBeNull();
  await answer('lee', both, 'Legal');
  expect(await outcomeOf(both)).toBe('approved');

  const twice = await request({ distinctApprovers: false });
  for (const name of ['Legal', 'Finance']) await answer('fay', twice, name);
  expect(await outcomeOf(twice)).toBe('approved');

  // Sam stands in for Fay at one stage, so neither may decide the other.
  const covered = await request();
  for (const task of await tasksOf(covered)) await as('fay').tasks.delegate(task.taskId, 'sam');
  await answer('sam', covered, 'Finance');
  for (const userId of ['sam', 'fay']) await failureOf(answer(userId, covered, 'Legal'));
  expect(await stage(covered, 'Legal')).toMatchObject({ status: 'pending', delegations: [] });

  const [rejected, canceled, ended] = [await request(), await request(), await request()];
  await app.engine.transaction(async (tx) => {
    const { rows } = await tx.query(
      `select task_id from batonflow.workflow_tasks where execution_id = $1 and stage = 'Legal'`,
      [rejected],
    );
    await as('lee').tasks.complete(rows[0].task_id, no, { tx });
    const statuses = await tx.query(
      'select status from batonflow.workflow_tasks where execution_id = $1 order by stage',
      [rejected],
    );
    expect(statuses.rows).toEqual([{ status: 'canceled' }, { status: 'completed' }]);
  });
  await admin.tasks.cancel((await stage(canceled, 'Legal')).taskId);
  await admin.runs.cancel(ended);
  await app.advance(2 * day);
  await app.idle();
  for (const [runId, outcome] of [
    [rejected, 'rejected'],
    [canceled, 'canceled'],
    [covered, 'expired'],
  ]) {
    expect(await app.runs.get(runId)).toMatchObject({ outcome, result: { outcome } });
    expect(await tasksOf(runId)).toEqual([]);
  }
  expect(await app.sql('select outcome from batonflow.approvals where run_id = $1', [ended])).toEqual([
    { outcome: 'canceled' },
  ]);
});

serverTest('of one person’s simultaneous answers to parallel stages, one counts', async () => {
  const { app, as, tasksOf } = await open();
  const other = (await app.open({}, { start: false })).as({
    tenant: 'acme',
    userId: 'fay',
    roles: staff.fay.roles,
  });
  // Through one engine the answers share a batch, and through two they meet at the run's lock.
  for (const second of [as('fay'), other, as('fay'), other]) {
    const runId = await app.started('ask', { stages: [finance, { ...legal, parallel: true }] });
    const [one, two] = await tasksOf(runId);
    const answers = await Promise.allSettled([
      as('fay').tasks.complete(one.taskId, yes),
      second.tasks.complete(two.taskId, yes),
    ]);
    expect(answers.map(({ reason }) => reason?.code ?? 'counted').sort()).toEqual([
      'counted',
      'separation_of_duties',
    ]);
  }
});

serverTest(
  'a condition that cannot be worked out stalls the run, until the policy is corrected',
  async () => {
    const { app, admin, stage, tasksOf } = await open();
    const publish = (when) =>
      admin.approvalPolicies.publish({ name: 'purchase', stages: [legal, { ...finance, when }] });
    await publish('${contextData.totl >= 5000}');
    const runId = await app.started('ask', { policy: 'purchase', contextData: { total: 9000 } });
    const stalled = await app.runs.get(runId);
    expect(stalled).toMatchObject({ status: 'stalled', outcome: null, error: { code: 'invalid_policy' } });
    expect(stalled.error.message).toMatch(
      /stage "Finance".*contextData.totl has no value. Did you mean contextData.total\?.*corrected version.*retry/,
    );
    expect(await tasksOf(runId)).toEqual([]);
    await publish('${contextData.total >= 5000}');
    await admin.runs.retry(runId);
    await app.idle();
    expect(await stage(runId, 'Legal')).toBeDefined();

    for (const [request, message] of [
      [{ policy: 'purchase', contextData: { total: '9000' } }, /cannot compare text with a number/],
      [{ policy: 'purchse' }, /no approval policy "purchse". The policies are: purchase/],
      [{ stages: [] }, /stages: must not be empty/],
      [
        { stages: [{ ...legal, quorum: '${contextData.n}' }] },
        /quorum of the stage "Legal".*contextData.n has no value/,
      ],
      [
        {
          stages: [legal, { ...finance, assignTo: { users: '${contextData.to}' } }],
          contextData: { to: [] },
        },
        /names no one/,
      ],
      [{ stages: [legal, { ...finance, taskType: 'nope' }] }, /"nope" is not a task type/],
    ])
      expect((await app.runs.get(await app.started('ask', request))).error.message).toMatch(message);
  },
);

serverTest(
  'a deciding task gives its run an outcome, and an own action named requestApproval stays',
  async () => {
    const form = { jsonSchema: { type: 'object', properties: { approved: { type: 'boolean' } } } };
    const plain = defineWorkflow({
      id: 'plain',
      version: 1,
      actions: { requestApproval: () => 'own' },
      async run({ actions }) {
        const one = (userId) => actions.askPerson({ form, assignTo: { users: [userId] } });
        await Promise.all([one('fay'), one('lee')]);
        await one('sam');
        return actions.requestApproval();
      },
    });
    const { app, as, outcomeOf } = await open({ workflows: [plain] });
    const decide = async (userId, approved) => {
      await as(userId).tasks.complete((await as(userId).tasks.list()).items[0].taskId, { approved });
      await app.idle();
    };
    const runId = await app.started('plain');
    await decide('fay', true);
    expect(await outcomeOf(runId)).toBeNull();
    await decide('lee', false);
    expect(await outcomeOf(runId)).toBeNull();
    await decide('sam', false);
    expect(await app.runs.get(runId)).toMatchObject({ outcome: 'rejected', result: 'own' });
  },
);

serverTest('a document’s approval step never pays after anything but a yes', async () => {
  const paid = [];
  const bank = defineService('bank', {
    pay: { openToTenants: true, handle: ({ total }) => void paid.push(total) },
  });
  const { app, admin, answer } = await open({ services: [bank] });
  const approval = {
    id: 'approve',
    type: 'approval',
    contextData: { total: '${input.total}' },
    stages: [{ ...legal, when: '${contextData.total > 10}', expireAfter: '1 day' }],
  };
  const pay = { id: 'pay', type: 'call', target: 'bank.pay', payload: { total: '${input.total}' } };
  const [done, refuse] = ['done', 'refuse'].map((id) => ({ id, type: 'complete', result: id }));
  const unless = (when) => ({ id: 'branch', type: 'decision', cases: [{ when, next: 'refuse' }] });
  const problems = async (...steps) =>
    (await admin.documents.check({ id: 'buy', version: 1, steps })).issues
      .map(({ message }) => message)
      .join();

  expect(await problems(approval, pay)).toMatch(/goes on as if approved/);
  expect(await problems({ ...approval, onRejection: 'pay' }, pay)).toMatch(
    /goes on to "pay" after a rejection/,
  );
  expect(await problems(approval, unless('${steps.approve.votes.length > 0}'), pay, done, refuse)).toMatch(
    /as if approved/,
  );
  const rejected = unless("${steps.approve.outcome === 'rejected'}");
  expect(await problems({ ...approval, onRejection: 'branch' }, rejected, pay, done, refuse)).toMatch(
    /goes on to "pay"/,
  );
  expect(await problems({ id: 'a', type: 'approval', policy: 'nope' })).toMatch(/no approval policy "nope"/);

  await admin.documents.publish({ id: 'buy', version: 1, steps: [approval, rejected, pay, done, refuse] });
  const runs = [];
  for (const total of [5, 20, 30, 40]) runs.push(await app.started('buy', { total }));
  await answer('lee', runs[1], 'Legal');
  await answer('lee', runs[2], 'Legal', no);
  await app.advance(day);
  await app.idle();
  expect(paid).toEqual([5, 20]);
  expect(await app.runs.result(runs[2])).toBe('refuse');
  expect(await app.runs.get(runs[3])).toMatchObject({
    status: 'failed',
    outcome: 'expired',
    error: { code: 'expired' },
  });
});

serverTest('a preview says who would be asked, and why', async () => {
  const { app, admin } = await open();
  const preview = (total) =>
    admin.approvalPolicies.preview('purchase', { requester: 'erin', contextData: { total } });
  expect(await preview(1500)).toMatchObject({
    policy: { name: 'purchase', version: 1, scope: 'system' },
    stages: [{ people: ['max'] }, { applies: false, when: '${contextData.total >= 2000}' }],
  });
  expect((await preview(3000)).stages[1]).toMatchObject({ people: ['fay', 'fred'], quorum: 2 });
  expect((await preview(6000)).stages[0]).toMatchObject({
    people: ['mia'],
    passedOver: [{ userId: 'max', why: 'not_eligible' }],
  });
  expect((await preview(1e6)).stages[0].attention).toMatchObject({ cause: expect.any(String) });
  expect(await failureOf(preview())).toMatchObject({
    code: 'invalid_policy',
    issues: [{ path: 'stages[0].when' }],
  });
  const draft = await app.engine.systemApprovalPolicies.preview(
    { name: 'new', stages: [legal] },
    { tenant: 'acme', requester: 'lee' },
  );
  expect(draft).toMatchObject({ policy: null, stages: [{ people: ['fay'] }] });
});

serverTest(
  "a stage has its run's title, and a typo in eligibleIf stalls the run before anyone is asked",
  async () => {
    const titled = defineWorkflow({
      id: 'titled',
      version: 1,
      title: 'Travel',
      amendable: true,
      runTitle: ({ place }) => (place ? `Trip to ${place}` : ''),
      run: ({ actions, input }) => actions.requestApproval({ policy: 'trip', contextData: input }),
    });
    const { app, admin, tasksOf } = await open({ workflows: [titled] });
    const policyWith = (condition) => ({
      name: 'trip',
      stages: [legal, { ...finance, eligibleIf: `\${${condition}}` }],
    });
    const limit = '(person.attributes.limit ?? 0)';
    await admin.approvalPolicies.publish(policyWith(`person.id == 'fay' || ${limit} >= contextData.totl`));
    const runId = await app.started('titled', { place: 'Oslo', total: 5 });
    expect(await app.runs.get(runId)).toMatchObject({
      status: 'stalled',
      error: {
        code: 'invalid_policy',
        message: expect.stringMatching(/eligibleIf.*Did you mean contextData.total/),
      },
    });
    expect(await tasksOf(runId)).toEqual([]);
    await admin.approvalPolicies.publish(policyWith(`${limit} >= contextData.total`));
    await app.runs.retry(runId);
    await app.idle();
    expect(await tasksOf(runId)).toMatchObject([{ title: 'Trip to Oslo' }]);
    await app.runs.amend(runId, { place: 'Rome', total: 5 });
    await app.idle();
    expect(await tasksOf(runId)).toMatchObject([{ title: 'Trip to Rome' }]);
    expect(await tasksOf(await app.started('titled', { total: 5 }))).toMatchObject([{ title: 'Travel' }]);

    for (const [condition, stalls] of [
      [`${limit} >= (contextData.cap ?? 0)`, false],
      [`person.id != 'x' && contextData.cap != null && ${limit} >= contextData.cap`, false],
      [`contextData.total < 9 || ${limit} >= contextData.cap`, false],
      [`contextData.total > 9 ? ${limit} >= contextData.cap : true`, false],
      [`contextData.total < 9 ? ${limit} >= contextData.cap : true`, true],
      [`Math.max(${limit}, contextData.cap) > 1`, true],
      ['!person.roles.includes(contextData.role)', true],
      ['contextData.owners.includes(person.id)', true],
    ]) {
      const preview = admin.approvalPolicies.preview(policyWith(condition), { contextData: { total: 5 } });
      const path = await preview.then(
        () => undefined,
        ({ issues }) => issues[0].path,
      );
      expect(path, condition).toBe(stalls ? 'stages[1].eligibleIf' : undefined);
    }
  },
);
