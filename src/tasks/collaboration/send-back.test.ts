import { expect } from 'vitest';
import { day, failureOf, hour, serverTest, test } from '../../../test/support/app.ts';
import { startOffice } from '../../../test/support/collaboration.ts';
import { holdAt } from '../../../test/support/fault-points.ts';

const codeOf = async (promise) => (await failureOf(promise)).code;
const kindsOf = async (session) =>
  (await session.notifications.list()).items.map(({ kind }) => kind).reverse();
const actionsOf = async (session, taskId) =>
  (await session.tasks.history(taskId)).items.map(({ action }) => action);
const deadlines = {
  dueDate: '4 days',
  remindAfter: '2 days',
  escalate: [{ after: '5 days', to: { users: ['dora'] } }],
  expireAfter: '6 days',
};

async function pass(app, ms) {
  await app.advance(ms);
  await app.idle();
}

test('a send-back pauses every deadline for as long as the requester takes to reply', async () => {
  const { app, ask, max } = await startOffice();
  const erin = app.as('erin');
  const start = app.now();
  const taskId = await ask(deadlines);
  await pass(app, day);

  const asked = { reason: ' Which project?\r\nAnd when? ', idempotencyKey: 'k' };
  await max.tasks.sendBack(taskId, asked);
  await max.tasks.sendBack(taskId, asked);
  expect((await max.tasks.get(taskId)).sentBack).toEqual({
    by: 'max',
    at: new Date(start + day),
    until: new Date(start + 15 * day),
  });
  await pass(app, 2 * day);
  await pass(app, 6 * day);
  expect(await max.tasks.get(taskId)).toMatchObject({
    status: 'pending',
    overdue: false,
    escalationLevel: 0,
  });
  expect(await kindsOf(max)).toEqual(['assignment']);
  expect((await erin.notifications.list({ unread: true })).items).toMatchObject([
    { kind: 'reply_reminder' },
    { kind: 'reply_reminder' },
    { kind: 'sent_back', taskId, causedBy: 'max', reason: 'Which project?\nAnd when?' },
  ]);

  await erin.tasks.reply(taskId, { text: 'Apollo', idempotencyKey: 'k' });
  await erin.tasks.reply(taskId, { text: 'Apollo', idempotencyKey: 'k' });
  expect(await max.tasks.get(taskId)).toMatchObject({
    sentBack: null,
    edition: 2,
    dueDate: new Date(start + 12 * day),
    expiresAt: new Date(start + 14 * day),
  });
  expect(await erin.notifications.unreadCount()).toBe(0);
  expect(await codeOf(max.tasks.complete(taskId, { approved: true }, { edition: 1 }))).toBe('task_changed');
  await pass(app, day - 1);
  expect(await kindsOf(max)).toEqual(['assignment', 'reply']);
  await pass(app, 1);
  expect(await kindsOf(max)).toEqual(['assignment', 'reply', 'reminder']);
  await pass(app, 3 * day);
  await pass(app, day);
  expect(await actionsOf(max, taskId)).toEqual([
    ...['created', 'sent_back', 'reminded', 'reminded', 'replied'],
    ...['reminded', 'escalated', 'expired'],
  ]);
  expect(await new Response(await max.tasks.exportAudit({ format: 'csv' })).text()).toContain('"Apollo"');
});

serverTest(
  'a pause ends after 14 days, keeps a due date that was set in it, and keeps no one from deciding',
  async () => {
    const { app, ask, max } = await startOffice();
    const [erin, admin] = [app.as('erin'), app.engine.asSystem('acme')];
    const start = app.now();
    const [silent, moved, decided] = [await ask(deadlines), await ask(deadlines), await ask(deadlines)];
    for (const taskId of [silent, moved, decided]) await max.tasks.sendBack(taskId, { reason: 'Why?' });

    await admin.tasks.update(moved, { dueDate: '30 days' });
    await erin.tasks.reply(moved, { text: 'Because' });
    expect((await max.tasks.get(moved)).dueDate).toEqual(new Date(start + 30 * day));

    await max.tasks.sendBack(moved, { reason: 'Really?' });
    const unread = (await erin.notifications.list({ unread: true })).items;
    expect(unread.filter(({ taskId }) => taskId === moved)).toMatchObject([{ reason: 'Really?' }]);

    await max.tasks.complete(decided, { approved: false });
    expect((await max.tasks.get(decided)).sentBack).toBeNull();
    expect(await codeOf(erin.tasks.reply(decided, { text: 'Because' }))).toBe('task_closed');

    await pass(app, 14 * day + hour);
    const resumed = {
      sentBack: null,
      dueDate: new Date(start + 18 * day),
      expiresAt: new Date(start + 20 * day),
    };
    expect(await max.tasks.get(silent)).toMatchObject(resumed);
    expect(
      (await max.notifications.list({ kind: 'no_reply' })).items.map(({ taskId }) => taskId).sort(),
    ).toEqual([silent, moved]);
    await erin.tasks.reply(silent, { text: 'Sorry, I was away' });
    expect(await max.tasks.get(silent)).toMatchObject({ ...resumed, edition: 2 });
  },
);

serverTest('a refused send-back or reply names its cause and changes nothing', async () => {
  const { app, ask, max, hana } = await startOffice();
  const erin = app.as('erin');
  const [fresh, asked] = [await ask({ showToRequester: true }), await ask()];
  await max.tasks.sendBack(asked, { reason: 'Why?', idempotencyKey: 'k' });
  const { runId } = await app.engine.asSystem('acme').runs.start('ask', {});
  await app.idle();
  const [unowned] = (await max.tasks.list({ runId })).items;
  const foreign = await max.attachments.upload(asked, {
    field: 'proof',
    name: 'a.txt',
    body: Buffer.from('a'),
  });
  expect(unowned.actions).not.toContain('sendBack');

  const before = await app.dump();
  const refusals = [
    ['no_requester', () => max.tasks.sendBack(unowned.taskId, { reason: 'Why?' })],
    ['invalid_argument', () => max.tasks.sendBack(fresh, { reason: ' \r\n' })],
    ['invalid_argument', () => max.tasks.sendBack(fresh)],
    ['task_not_found', () => app.as('zoe').tasks.sendBack(fresh, { reason: 'Why?' })],
    ['task_already_sent_back', () => hana.tasks.sendBack(asked, { reason: 'How?' })],
    ['idempotency_conflict', () => max.tasks.sendBack(asked, { reason: 'How?', idempotencyKey: 'k' })],
    ['task_not_sent_back', () => erin.tasks.reply(fresh, { text: 'Because' })],
    ['forbidden', () => hana.tasks.reply(asked, { text: 'Because' })],
    ['task_not_found', () => app.as('zoe').tasks.reply(asked, { text: 'Because' })],
    ['task_not_found', () => erin.tasks.get(asked)],
    ['invalid_argument', () => erin.tasks.reply(asked, { text: ' ' })],
    ['invalid_argument', () => erin.tasks.reply(asked, { attachments: [foreign.reference] })],
  ];
  for (const [code, attempt] of refusals) expect(await codeOf(attempt()), String(attempt)).toBe(code);
  expect(await app.dump()).toEqual(before);
});

serverTest(
  'of two send-backs one counts, and a reply that races a decision or the end of the pause is told the truth',
  async () => {
    const { app, ask, max, hana } = await startOffice();
    const other = await app.open({}, { start: false });
    const start = app.now();
    const [first, second] = [await ask(deadlines), await ask(deadlines)];
    /** Lets `overtake` commit between the plan of `slow` and its write. */
    async function race(userId, slow, overtake) {
      const held = holdAt(other, 'tasks.beforeWrite');
      const result = slow(other.as({ tenant: 'acme', userId, roles: ['manager'] }).tasks).then(
        () => 'done',
        (error) => error.code,
      );
      await held.reached;
      await overtake();
      held.release();
      return result;
    }

    const askTwice = (taskId) =>
      race(
        'hana',
        (tasks) => tasks.sendBack(taskId, { reason: 'How?' }),
        () => max.tasks.sendBack(taskId, { reason: 'Why?' }),
      );
    expect([await askTwice(first), await askTwice(second)]).toEqual(Array(2).fill('task_already_sent_back'));
    expect((await max.tasks.get(first)).dueDate).toEqual(new Date(start + 18 * day));

    const replyTo = (taskId) => (tasks) => tasks.reply(taskId, { text: 'Because' });
    expect(await race('erin', replyTo(first), () => hana.tasks.complete(first, { approved: true }))).toBe(
      'task_closed',
    );
    expect(await actionsOf(max, first)).toEqual(['created', 'sent_back', 'completed']);

    await pass(app, 14 * day - hour);
    expect(await race('erin', replyTo(second), () => pass(app, 2 * hour))).toBe('done');
    expect((await actionsOf(max, second)).slice(-2)).toEqual(['resumed', 'replied']);
    expect((await max.tasks.get(second)).dueDate).toEqual(new Date(start + 18 * day));
  },
);

serverTest(
  'a task that no longer needs a person counts as read in their bell, unless it mentions them',
  async () => {
    const { ask, max, hana } = await startOffice();
    const [bulk, mentioning, voted] = [await ask(), await ask(), await ask({ quorum: 2 })];
    await max.tasks.comment(mentioning, 'Look, @hana');
    await max.tasks.completeMany(
      [bulk, mentioning, voted].map((taskId) => ({ taskId, formData: { approved: true } })),
    );
    expect(await max.notifications.unreadCount()).toBe(0);
    expect((await hana.notifications.list({ unread: true })).items).toMatchObject([
      { kind: 'mention', taskId: mentioning },
      { kind: 'assignment', taskId: voted },
    ]);
    expect(await hana.notifications.markAllRead()).toEqual({ marked: 2 });
  },
);
