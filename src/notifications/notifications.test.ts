import { expect } from 'vitest';
import { day, failureOf, hour, test } from '../../test/support/app.ts';
import { startOffice } from '../../test/support/collaboration.ts';
import { directoryWith } from '../../test/support/inbox.ts';

const kindsFor = async ({ notifications }, filter) =>
  (await notifications.list(filter)).items.map(({ kind }) => kind);

const all = ['high_priority', 'escalation', 'overdue', 'due_soon', 'reminder', 'mention', 'assignment'];

/** One task that has given Max a notification of every kind. */
async function startNotified() {
  const { app, ask, hana, max } = await startOffice({
    directory: directoryWith({ hana: ['manager', 'hr'], max: ['manager'], sam: [], dora: [] }),
  });
  const [sam, dora] = [app.as('sam'), app.as('dora')];
  const escalate = { after: '10h', to: { users: ['dora'] } };
  const taskId = await ask({ title: 'Desk', dueDate: '8h', remindAfter: '2h', escalate });
  const pass = async (hours) => {
    await app.advance(hours * hour);
    await app.idle();
  };
  await pass(1);
  await hana.tasks.comment(taskId, '@Max?');
  for (const hours of [1, 4, 2, 2]) await pass(hours);
  await pass(1);
  const { tasks } = app.engine.asSystem('acme');
  await tasks.update(taskId, { priority: 'urgent' });
  return { app, ask, hana, max, sam, dora, tasks, taskId, pass };
}

test('each kind arrives in its time, and is unread until its reader marks or views it', async () => {
  const { app, hana, max, sam, dora, taskId, pass } = await startNotified();
  expect(await kindsFor(max)).toEqual(all);
  expect(await kindsFor(hana)).not.toContain('mention');
  expect(await kindsFor(dora)).toEqual(all.slice(0, 2));
  const page = await max.notifications.list({ limit: 2 });
  expect(page.items[0]).toMatchObject({
    taskId,
    title: 'Desk',
    priority: 'urgent',
    covering: false,
    readAt: null,
  });
  expect(await kindsFor(max, { cursor: page.nextCursor })).toEqual(all.slice(2));

  const ids = page.items.map(({ notificationId }) => notificationId);
  expect(await max.notifications.markRead(ids)).toEqual({ marked: 2 });
  expect(await kindsFor(max, { unread: false })).toEqual(all.slice(0, 2));
  expect([await max.notifications.unreadCount(), await hana.notifications.unreadCount()]).toEqual([5, 6]);
  await Promise.all([hana.tasks.markViewed(taskId), hana.tasks.markViewed(taskId)]);
  expect(await hana.notifications.unreadCount()).toBe(0);
  expect((await max.tasks.activity({ action: 'viewed' })).items).toMatchObject([{ userId: 'hana' }]);

  await max.people.setAbsence({ substitute: 'sam', until: '1h' });
  expect((await sam.notifications.list()).items).toMatchObject(all.map((kind) => ({ kind, covering: true })));
  await pass(1);
  expect(await kindsFor(sam)).toEqual([]);

  // One that commits after "mark all", with an earlier time.
  expect(await max.notifications.markAllRead()).toEqual({ marked: 5 });
  await app.sql(`insert into batonflow.task_notifications
    select tenant, task_id, gen_random_uuid(), kinds, users, roles, except_users, user_id, created_at, null
      from batonflow.task_notifications where kinds = '{reminder}'`);
  expect(await kindsFor(max, { unread: true })).toEqual(['reminder']);
});

test('a notification is shown for 30 days, to those who want it and may see its task', async () => {
  const { app, ask, hana, max, tasks, taskId } = await startNotified();
  await tasks.reassign(taskId, { users: ['dora'] });
  expect(await kindsFor(max)).toEqual([]);

  await ask({ priority: 'urgent' });
  await max.notifications.setPreferences({ high_priority: { email: false } });
  expect(await kindsFor(max, { kind: 'assignment' })).toEqual(['high_priority']);
  expect(await max.notifications.setPreferences({ high_priority: { inbox: false } })).toMatchObject({
    high_priority: { inbox: false, email: false, push: true },
    overdue: { inbox: true, email: true, push: true },
  });
  expect([await kindsFor(max), await kindsFor(hana)]).toEqual([['assignment'], ['high_priority']]);
  await max.notifications.setPreferences({ assignment: { inbox: false } });
  expect(await max.notifications.unreadCount()).toBe(0);
  for (const bad of [{ gossip: {} }, { mention: { fax: true } }, { mention: { inbox: 'no' } }])
    expect((await failureOf(max.notifications.setPreferences(bad))).code).toBe('invalid_argument');

  await app.advance(30 * day);
  expect(await kindsFor(hana)).toEqual([]);
});

test('someone with very many notifications has the newest 1,000 by name and by role', async () => {
  const { app, ask, hana, max } = await startOffice();
  await ask();
  await app.sql(`insert into batonflow.task_notifications
    select tenant, task_id, gen_random_uuid(), a.kinds::text[], a.users::text[], a.roles::text[], '{}', null,
           created_at - age * interval '1 second', null
      from batonflow.task_notifications, generate_series(1, 1001) as age,
           (values ('{mention}', '{max}', '{}'), ('{reminder}', '{}', '{manager}')) as a(kinds, users, roles)`);
  expect([await max.notifications.unreadCount(), await hana.notifications.unreadCount()]).toEqual([
    2000, 1000,
  ]);
  expect(await kindsFor(hana, { limit: 2 })).toEqual(['assignment', 'reminder']);
});
