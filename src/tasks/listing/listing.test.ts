import { defineWorkflow } from 'batonflow';
import fc from 'fast-check';
import { expect } from 'vitest';
import { day, hour, startTime, test } from '../../../test/support/app.ts';
import {
  approvalForm,
  directoryWith,
  idsOf,
  refusalOf,
  startInbox,
  yes,
} from '../../../test/support/inbox.ts';

const many = defineWorkflow({
  id: 'many',
  title: 'Many at once',
  version: 1,
  signals: { end: true },
  async run({ actions, events, input }) {
    await Promise.all(
      input.map((request) =>
        actions.createHumanTask({ taskType: 'approval', assignTo: { roles: ['manager'] }, ...request }),
      ),
    );
    await events.waitFor('end');
  },
});

/** `listed` returns the names, a to d, of the tasks that Ann gets for a filter. */
async function startWithFourTasks() {
  const app = await startInbox({
    workflows: [many],
    taskDefinitions: ['approval', 'audit'].map((taskType) => ({
      taskType,
      name: `The ${taskType}`,
      form: approvalForm.name,
    })),
  });
  const requests = {
    a: { title: 'Café INV-1042', priority: 'low', dueDate: '1 hour' },
    b: {
      title: '100% wool',
      description: 'Straße_1',
      priority: 'urgent',
      dueDate: null,
      assignTo: { users: ['ann'] },
    },
    c: {
      taskType: 'audit',
      title: '請求書の承認',
      dueDate: '5 days',
      assignTo: { roles: ['manager', 'auditor'] },
    },
  };
  const names = new Map();
  for (const [name, request] of Object.entries(requests)) {
    names.set((await app.ask(request)).taskId, name);
    await app.advance(hour);
  }
  const { taskId: d } = await app.ask([{ title: 'Desk', dueDate: null }], 'many');
  names.set(d, 'd');
  const ann = app.tasksOf('ann', 'manager');
  await app.advance(hour);
  await ann.claim([...names.keys()][0]);
  const listed = async (filter) =>
    (await idsOf(ann.list(filter))).map((taskId) => names.get(taskId)).join('');

  return { app, ann, names, listed };
}

/** Each filter, with the tasks that it lists. */
const filters = [
  [{}, 'bcda'],
  [{ view: 'mine' }, 'ba'],
  [{ view: 'available' }, 'cd'],
  [{ view: 'done' }, ''],
  [{ status: 'claimed' }, 'a'],
  [{ priority: ['Low ', 'urgent'] }, 'ba'],
  [{ taskType: 'audit' }, 'c'],
  [{ workflow: 'many' }, 'd'],
  [{ assignee: 'ann' }, 'ba'],
  [{ role: 'auditor' }, 'c'],
  [{ overdue: true }, 'a'],
  [{ overdue: false }, 'bcd'],
  [{ hasDueDate: false }, 'bd'],
  [{ dueBefore: '1 day' }, 'a'],
  [{ dueAfter: new Date(startTime + day) }, 'c'],
  [{ search: ' 1042  CAFE\r\n' }, 'a'],
  [{ search: 'strasse' }, 'b'],
  [{ search: 'stras wo' }, 'b'],
  [{ search: 'trasse' }, ''],
  [{ search: 'ＩＮＶ-10' }, 'a'],
  [{ search: 'inv-42' }, ''],
  [{ search: '認承' }, ''],
  [{ search: '%' }, 'b'],
  [{ search: '_' }, 'b'],
  [{ search: '承認' }, 'c'],
  [{ search: 'the audit' }, 'c'],
  [{ search: "\\'\0" }, ''],
];

test('each filter excludes something, and counts agree with lists', async () => {
  const { ann, listed } = await startWithFourTasks();
  for (const [filter, expected] of filters)
    expect([filter, await listed(filter), (await ann.count(filter)).total]).toEqual([
      filter,
      expected,
      expected.length,
    ]);

  for (const groupBy of [
    'status',
    'priority',
    'taskType',
    'workflow',
    'assignee',
    'role',
    'overdue',
    'view',
  ]) {
    const { total, groups } = await ann.count({ groupBy });
    expect([total, groups.length > 0]).toEqual([4, true]);
    for (const { key, count } of groups)
      expect(await listed({ [groupBy]: groupBy === 'overdue' ? key === 'true' : key })).toHaveLength(count);
  }
  expect((await ann.count({ groupBy: 'workflow' })).groups).toEqual([
    { key: 'ask', count: 3 },
    { key: 'many', count: 1, label: 'Many at once' },
  ]);
  expect((await ann.count({ groupBy: 'taskType' })).groups).toEqual([
    { key: 'approval', count: 3, label: 'The approval' },
    { key: 'audit', count: 1, label: 'The audit' },
  ]);
});

test('each order pages without a gap', async () => {
  const { ann, listed } = await startWithFourTasks();
  for (const [order, expected] of Object.entries({
    priority: 'bcda',
    due: 'acbd',
    newest: 'dcba',
    oldest: 'abcd',
    recent: 'adcb',
  })) {
    let [cursor, seen] = [null, ''];
    do {
      seen += await listed({ order, limit: 1, cursor });
      cursor = (await ann.list({ order, limit: 1, cursor })).nextCursor;
    } while (cursor);
    expect([order, seen]).toEqual([order, expected]);
  }
  const { nextCursor } = await ann.list({ order: 'oldest', limit: 1 });
  expect(await refusalOf(ann.list({ order: 'newest', cursor: nextCursor }))).toMatch(/^invalid_argument/);
  expect(await refusalOf(ann.list({ dueBefore: '2030-02-01' }))).toMatch(/depends on a time zone/);
});

test('lists and counts stay right among a thousand tasks', async () => {
  const { app, ann, names, listed } = await startWithFourTasks();
  const [a, , , d] = names.keys();
  // A count that is large enough to be cached still shows the caller's own write.
  await app.started(
    'many',
    Array.from({ length: 1000 }, () => ({ dueDate: null })),
  );
  expect((await ann.count()).total).toBe(1004);
  await ann.complete(d, yes);
  expect((await ann.count()).total).toBe(1003);
  expect(
    (await app.engine.as({ tenant: 'globex', userId: 'ann', roles: ['manager'] }).tasks.count()).total,
  ).toBe(0);

  // Behind a thousand others, tasks are out of reach of a short scan and have to be looked up.
  for (const [filter, expected] of filters.filter(([{ search }]) => search))
    expect([filter, await listed({ ...filter, order: 'newest' })]).toEqual([filter, expected]);

  for (const order of ['priority', 'due', 'newest', 'oldest', 'recent']) {
    const filter = { order, view: 'all', status: ['pending', 'claimed', 'completed'], limit: 200 };
    const seen = [];
    let cursor = null;
    do {
      const page = await ann.list({ ...filter, cursor });
      seen.push(...(await idsOf(page)));
      cursor = page.nextCursor;
    } while (cursor);
    expect([order, seen.length, new Set(seen).size]).toEqual([order, 1004, 1004]);
  }

  for (const upTo of [1, 249, 250, 1002])
    expect(await ann.count({ upTo })).toEqual({ total: upTo, capped: true, groups: [] });
  expect(await ann.count({ upTo: 1003 })).toEqual({ total: 1003, groups: [] });
  expect((await ann.count({ groupBy: 'view', upTo: 2 })).groups).toEqual([
    { key: 'actionable', count: 2, capped: true },
    { key: 'mine', count: 2 },
    { key: 'available', count: 2, capped: true },
    { key: 'all', count: 2, capped: true },
    { key: 'done', count: 1 },
    { key: 'covering', count: 0 },
    { key: 'delegated', count: 0 },
    { key: 'attention', count: 0 },
    { key: 'requested', count: 0 },
  ]);
  expect(await ann.count({ groupBy: 'status', status: 'pending', upTo: 300 })).toEqual({
    total: 300,
    capped: true,
    groups: [{ key: 'pending', count: 300, capped: true }],
  });
  expect(await ann.count({ groupBy: 'status', upTo: 1003 })).toEqual(await ann.count({ groupBy: 'status' }));
  expect(await refusalOf(ann.count({ upTo: 0 }))).toMatch(/^invalid_argument.*upTo/);

  await app.admin().tasks.reassign(a, { users: ['zoe'] });
  expect([await idsOf(app.tasksOf('zoe').list()), await listed({ search: 'cafe' })]).toEqual([[a], '']);
});

test('a bulk action returns a result for each task, and one refusal stops no other', async () => {
  const app = await startInbox({ workflows: [many] });
  await app.started('many', [{}, {}, {}]);
  const [ann, max] = [app.tasksOf('ann', 'manager'), app.tasksOf('max', 'manager')];
  const [a, b, c] = await idsOf(ann.list());
  const verdicts = async (results) => (await results).map(({ ok, error }) => (ok ? 'ok' : error.code));
  await max.claim(b);
  await app.idle();

  const before = await app.dump();
  const foreign = app.engine.as({
    tenant: 'globex',
    userId: 'ann',
    roles: ['manager'],
    rights: ['tasks:admin'],
  }).tasks;
  for (const results of [
    foreign.claimMany([a]),
    foreign.completeMany([{ taskId: a, formData: yes }]),
    foreign.reassignMany([a], { users: ['x'] }),
  ])
    expect(await verdicts(results)).toEqual(['task_not_found']);
  for (const attempt of [
    () => foreign.delegate(a, 'x'),
    () => foreign.reassign(a, { users: ['x'] }),
    () => foreign.update(a, { priority: 'low' }),
    () => foreign.cancel(a),
  ])
    expect(await refusalOf(attempt())).toMatch(/^task_not_found/);
  expect(await verdicts(ann.reassignMany([a], { users: ['zoe'] }))).toEqual(['forbidden']);
  expect(await refusalOf(ann.claimMany(Array(201).fill(a)))).toMatch(/^invalid_argument.*200/);
  expect(await app.dump()).toEqual(before);

  expect(await verdicts(ann.claimMany([a, b, 'nonsense', c]))).toEqual([
    'ok',
    'task_already_claimed',
    'task_not_found',
    'ok',
  ]);
  expect(
    await ann.completeMany([
      { taskId: a, formData: { approved: 1 } },
      { taskId: c, formData: yes },
    ]),
  ).toMatchObject([
    { taskId: a, ok: false, error: { code: 'invalid_form_data', issues: [{ path: 'approved' }] } },
    { taskId: c, ok: true, result: { status: 'completed', outcome: 'approved' } },
  ]);
  expect(await verdicts(app.admin().tasks.reassignMany([a, b, c], { users: ['zoe'] }))).toEqual([
    'ok',
    'ok',
    'task_closed',
  ]);
  expect(await idsOf(app.tasksOf('zoe').list())).toEqual([a, b]);
});

test('whatever people have done, lists hold exactly the tasks that each may see and answer', async () => {
  const roles = { a: ['x'], b: ['x', 'y'], c: ['y'], d: [], e: [] };
  const app = await startInbox({ workflows: [many], directory: directoryWith(roles) });
  const names = Object.keys(roles);
  const as = (name) => app.as(name, roles[name]);
  const sample = (arbitrary, numRuns) => fc.sample(arbitrary, { seed: 5, numRuns });
  const [person, some] = [fc.constantFrom(...names), fc.subarray(names, { maxLength: 2 })];
  const request = fc.record({
    assignTo: fc.record({ roles: fc.subarray(['x', 'y'], { minLength: 1 }), users: some }),
    exclude: fc.subarray(names, { maxLength: 1 }),
    watchers: fc.subarray(names, { maxLength: 1 }),
    quorum: fc.constantFrom(1, 2, 3),
    delegable: fc.constantFrom(true, true, true, false),
    eligibleIf: fc.constantFrom(
      undefined,
      undefined,
      ...['b', 'd'].map((name) => `\${person.id != '${name}'}`),
    ),
  });
  await app.started(
    'many',
    sample(request, 24).map((each, index) => ({ ...each, title: `${index}` })),
  );
  // In the order of the requests, so that the seed decides every move.
  const { items } = await app.engine.asSystem('acme').tasks.list();
  const taskIds = items.toSorted((a, b) => a.title - b.title).map(({ taskId }) => taskId);
  for (const [absent, substitute] of ['ad', 'cd', 'eb'])
    await as(absent).people.setAbsence({ substitute, until: '1 day' });
  await app.idle();
  const move = fc.tuple(
    person,
    fc.constantFrom('claim', 'unclaim', 'complete', 'delegate'),
    fc.constantFrom(...taskIds),
    person,
  );
  const succeeds = async (call) => (await Promise.allSettled([call]))[0].status === 'fulfilled';
  const seenBy = (name, taskId) =>
    as(name)
      .tasks.get(taskId)
      .catch(() => undefined);
  const waitsForReply = new Set();
  const talks = { sendBack: 0, reply: 0 };

  /** Whoever could answer may send a task back, and only the requester may reply, each in their turn. */
  async function talk(name, action, taskId) {
    const { actions = [] } = (await seenBy(name, taskId)) ?? {};
    const { status, edition } = await app.engine.asSystem('acme').tasks.get(taskId);
    const isAllowed =
      action === 'sendBack'
        ? actions.includes('complete') && !waitsForReply.has(taskId)
        : name === 'erin' && waitsForReply.has(taskId) && status !== 'completed';
    const options = action === 'sendBack' ? { reason: 'Why?' } : { text: 'Because' };
    const wasTaken = await succeeds(as(name).tasks[action](taskId, options));
    // Erin replies to tasks that she cannot see.
    const isOffered = name === 'erin' ? isAllowed : actions.includes(action);
    expect([name, action, wasTaken, isOffered]).toEqual([name, action, isAllowed, isAllowed]);
    if (wasTaken) waitsForReply[action === 'sendBack' ? 'add' : 'delete'](taskId);
    talks[action] += wasTaken;
    // A reply has the task reviewed, which may release a claim.
    const isResumed = wasTaken && action === 'reply';
    if (isResumed) await app.idle();
    const after = await app.engine.asSystem('acme').tasks.get(taskId);
    expect([status, isResumed && status === 'claimed' && 'pending']).toContain(after.status);
    expect([after.edition, !!after.sentBack]).toEqual([
      edition + Number(isResumed),
      waitsForReply.has(taskId) && status !== 'completed',
    ]);
  }

  let done = 0;
  const moves = sample(move, 220);
  while (moves.length > 0) {
    const batch = moves.splice(0, 44);
    for (const [name, action, taskId, other] of batch)
      done += await succeeds(as(name).tasks[action](taskId, { complete: yes, delegate: other }[action]));
    // A review may release a claim, which changes who could answer.
    await app.idle();
    for (const [, , taskId, other] of batch.slice(0, 12)) await talk(other, 'sendBack', taskId);
    for (const [name, , taskId] of batch.slice(0, 2)) {
      const asked = [...waitsForReply].at(-1) ?? taskId;
      for (const sender of [name, 'erin', 'erin']) await talk(sender, 'reply', asked);
    }
  }
  expect(done).toBeGreaterThan(40);
  expect(Math.min(talks.sendBack, talks.reply, waitsForReply.size)).toBeGreaterThan(1);
  await app.idle();
  for (const taskId of taskIds) {
    const { votes, assignment, quorum } = await app.engine.asSystem('acme').tasks.get(taskId);
    const isEntitled = ({ actor: { userId, onBehalfOf = userId } }) =>
      assignment.users.includes(onBehalfOf) || roles[userId].some((role) => assignment.roles.includes(role));
    if (quorum > 1) expect(votes.filter(isEntitled)).toEqual(votes);
  }

  const status = ['pending', 'claimed', 'completed'];
  for (const name of names) {
    const { tasks } = as(name);
    const read = (await Promise.allSettled(taskIds.map((taskId) => tasks.get(taskId)))).flatMap(
      ({ value }) => value ?? [],
    );
    const answerable = await idsOf({ items: read.filter(({ actions }) => actions.includes('complete')) });
    const views = await Promise.all(
      ['mine', 'available', 'covering'].map((view) => idsOf(tasks.list({ view }))),
    );
    expect(await idsOf(tasks.list({ view: 'all', status }))).toEqual(await idsOf({ items: read }));
    expect(await idsOf(tasks.list())).toEqual(answerable);
    const canSendBack = read.filter(({ actions }) => actions.includes('sendBack'));
    expect(await idsOf({ items: canSendBack })).toEqual(
      answerable.filter((taskId) => !waitsForReply.has(taskId)),
    );
    const barred = await idsOf({ items: read.filter(({ barred }) => barred) });
    expect(barred.filter((taskId) => answerable.includes(taskId))).toEqual([]);
    const delegated = read.filter(({ delegations }) => delegations.some(({ from }) => from === name));
    expect(await idsOf(tasks.list({ view: 'delegated', status }))).toEqual(
      expect.arrayContaining(await idsOf({ items: delegated })),
    );
    expect([...new Set(views.flat())].sort()).toEqual(answerable.sort());
    // A short list is found by its conditions alone, and an exact count through the index of keys.
    const { groups } = await tasks.count({ groupBy: 'view', status });
    for (const { key: view, count } of (await tasks.count({ groupBy: 'view', upTo: 1000 })).groups)
      expect([view, count]).toEqual([view, (await idsOf(tasks.list({ view }))).length]);
    for (const { key: view, count } of groups) {
      const { length } = await idsOf(tasks.list({ view, status }));
      expect([view, count, (await tasks.count({ view, status })).total]).toEqual([view, length, length]);
    }
    for (const assignee of names)
      expect((await tasks.count({ view: 'all', status, assignee })).total).toBe(
        (await tasks.list({ view: 'all', status, assignee })).items.length,
      );
  }
});
