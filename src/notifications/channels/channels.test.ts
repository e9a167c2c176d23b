import { defineWorkflow, directoryOf } from 'batonflow';
import { createHandler } from 'batonflow/http';
import { Webhook } from 'standardwebhooks';
import { expect } from 'vitest';
import {
  day,
  failureOf,
  hour,
  minute,
  pureTest,
  serverTest,
  startApp,
  test,
} from '../../../test/support/app.ts';
import { device, startMailServer, startReceiver, vapidKeys } from '../../../test/support/channels.ts';
import { startOffice } from '../../../test/support/collaboration.ts';
import { isPublicAddress, urlProblem } from '../senders/guarded-post.ts';

const inboxUrl = 'https://tasks.acme.test/';
const from = 'Tasks <tasks@acme.test>';
const staff = directoryOf(
  [
    { userId: 'hana', roles: ['manager'], locale: 'de_DE', timeZone: 'Europe/Berlin' },
    { userId: 'max', roles: ['manager'], locale: '?', timeZone: 'Nowhere' },
    { userId: 'nils', roles: ['manager'], canAnswer: false },
    { userId: 'sam' },
    { userId: 'dora' },
    { userId: 'eve', email: 'eve@acme.test, other@acme.test' },
  ].map((person) => ({ tenant: 'acme', email: `${person.userId}@acme.test`, ...person })),
);

/** Moves the clock, and waits for what that sends. */
async function pass(app, ms = minute) {
  await app.advance(ms);
  const work = `select 1 from batonflow.task_notifications where collect_at <= batonflow.now_v2()
    union all select 1 from batonflow.notification_batches where due_at <= batonflow.now_v2()`;
  await expect.poll(() => app.sql(work), { interval: 5 }).toEqual([]);
  await app.idle();
}

const switchedOn = (app) => expect.poll(() => app.count('notification_channels')).toBeGreaterThan(0);
const deadCodes = async (app) =>
  (await app.engine.asSystem('acme').outbox.deadLetters()).items.map(({ error }) => error.code).sort();

/** An engine that gets its mail channel after a task was created. `outage.of` names a directory method that fails. */
async function startMailing() {
  const mail = await startMailServer();
  const sent = () =>
    Object.fromEntries(mail.accepted.splice(0).map((each) => [each.recipients.split('@')[0], each]));
  const outage = { of: '' };
  const failing =
    (name) =>
    (...given) =>
      outage.of === name ? Promise.reject(new Error('Down')) : staff[name](...given);
  const directory = { ...staff, find: failing('find'), holdersOf: failing('holdersOf') };
  const { app, ask } = await startOffice({ directory });
  await ask({ title: 'From before' });
  expect(await app.sql('select collect_at from batonflow.task_notifications')).toEqual([
    { collect_at: null },
  ]);
  const texts = { de: { assignment: 'Neue Aufgabe', due: 'Fällig am {date}' } };
  await app.restart({ notifications: { inboxUrl, email: { smtp: mail.smtp, from }, texts } });
  await switchedOn(app);
  const { tasks } = app.engine.asSystem('acme');

  return { app, ask, tasks, mail, sent, outage };
}

test('mail goes to those who want it and may act, as text and in their language', async () => {
  const { app, ask, tasks, sent } = await startMailing();
  await app.as('max', ['manager']).people.setAbsence({ substitute: 'sam', until: '90s' });
  const title = '<img src=x> {kind} & Bcc: x@acme.test';
  const taskId = await ask({ title, dueDate: '300 days', contextData: { salary: 'hush' } });
  await tasks.cancel(await ask({ title: 'Closed' }));
  await tasks.reassign(await ask({ title: 'Moved' }), { users: ['dora'] });
  await app.as('dora').notifications.setPreferences({ assignment: { email: false } });
  await pass(app, minute - 1);
  expect(sent()).toEqual({});
  await pass(app, 1);
  const { hana, max, sam, ...others } = sent();
  expect(others).toEqual({});
  expect([hana.subject, max.subject]).toEqual([`Neue Aufgabe: ${title}`, `New task: ${title}`]);
  expect(hana.text).toContain(`Fällig am 3. Nov. 2030, 10:00 MEZ\n${inboxUrl}#/inbox/actionable/${taskId}\n`);
  expect(max.text).toMatch(/Priority: Medium · Due Nov 3, 2030, 9:00\sAM UTC/);
  expect(sam.text).toContain('For someone you stand in for');
  expect(hana.html).toContain('&#60;img src=x&#62;');
  expect(hana.html + hana.text).not.toContain('hush');

  // One that commits long after its time.
  await app.sql(`insert into batonflow.task_notifications
    select tenant, task_id, gen_random_uuid(), '{reminder}', '{max}', '{}', '{}', null, created_at, batonflow.now_v2()
      from batonflow.task_notifications where task_id = '${taskId}'`);
  await pass(app, 0);
  expect(sent()).toMatchObject({ max: { subject: `Reminder: ${title}` } });
});

test('mail outlasts a temporary refusal and an outage of the directory', async () => {
  const { app, ask, mail, sent, outage } = await startMailing();
  Object.assign(mail.refusals, { 'hana@acme.test': [451], 'max@acme.test': [550] });
  await ask({ assignTo: { users: ['hana', 'max', 'sam', 'eve'] } });
  await pass(app);
  expect(Object.keys(sent())).toEqual(['sam']);
  await pass(app);
  expect(sent().hana.messageId).toBe(
    mail.refused.find(({ recipients }) => /hana/.test(recipients)).messageId,
  );
  expect(await deadCodes(app)).toEqual(['invalid_address', 'smtp_550']);

  outage.of = 'holdersOf';
  await ask({ title: 'Late' });
  await pass(app);
  outage.of = 'find';
  await pass(app);
  expect(sent()).toEqual({});
  outage.of = '';
  await pass(app);
  expect(sent()).toMatchObject({
    hana: { subject: 'Neue Aufgabe: Late' },
    max: { subject: 'New task: Late' },
  });
});

test('no mail tells of what was read, a mention outlives its task, and an unserved channel goes off', async () => {
  const { app, ask, tasks, mail } = await startMailing();
  const discussed = await ask({ title: 'Desk\r\nBcc: x@acme.test' });
  await app.as('hana', ['manager']).tasks.comment(discussed, 'hush', { mentions: ['max'] });
  await tasks.cancel(discussed);
  await app.as('hana', ['manager']).tasks.markViewed(await ask({ assignTo: { users: ['hana'] } }));
  await pass(app);
  expect(mail.accepted.splice(0)).toMatchObject([
    {
      recipients: 'max@acme.test',
      subject: 'You were mentioned: Desk Bcc: x@acme.test',
      text: expect.not.stringContaining('hush'),
    },
  ]);

  await app.restart({}, { start: false });
  await app.advance(2 * hour);
  await app.engine.start();
  await expect.poll(() => app.count('notification_channels')).toBe(0);
});

serverTest('500 tasks from several transactions and workers make one mail for each person', async () => {
  const mail = await startMailServer();
  const many = defineWorkflow({
    id: 'many',
    version: 1,
    async run({ actions, sleep, input: priority }) {
      const request = { taskType: 'review', title: priority, priority, assignTo: { roles: ['manager'] } };
      await Promise.all(Array.from({ length: 100 }, () => actions.createHumanTask(request)));
      await sleep('1 day');
    },
  });
  const { app } = await startOffice({
    workflows: [many],
    directory: staff,
    notifications: { inboxUrl, email: { smtp: mail.smtp, from } },
  });
  await app.open();
  await switchedOn(app);
  for (const priority of ['low', 'low', 'urgent', 'low', 'low']) {
    await app.started('many', priority);
    await app.advance(10_000);
  }
  await pass(app, 10_000);
  await pass(app);
  expect(mail.accepted.map(({ recipients, subject }) => `${recipients} ${subject}`).sort()).toEqual([
    'hana@acme.test 500 tasks need your attention',
    'max@acme.test 500 tasks need your attention',
  ]);
  expect(mail.accepted[0].text.match(/^urgent$/gm)).toHaveLength(10);
  expect(mail.accepted[0].text).toContain('And 490 more');
});

/** Hana and Max have push subscriptions and webhooks, good and bad. Only `outside` is an allowed host. */
async function startSubscribed() {
  const [outside, inside] = [await startReceiver(), await startReceiver()];
  const push = vapidKeys();
  const taskUrl = ({ tenant, taskId }) => `https://app.test/${tenant}?task=${taskId}`;
  const { app, ask, hana, max } = await startOffice({
    directory: staff,
    notifications: { taskUrl, push, webhook: true, allowedHosts: [outside.host] },
  });
  await switchedOn(app);
  const handler = createHandler(app.engine, {
    authenticate: () => ({ tenant: 'acme', userId: 'hana', rights: ['tasks:work'] }),
  });
  const request = async (method, path, body) => {
    const init = { method, body: JSON.stringify(body), headers: { 'content-type': 'application/json' } };
    const response = await handler(new Request(`http://app.test/v1/notifications/${path}`, init));
    return response.status === 204 ? undefined : response.json();
  };
  expect(await request('GET', 'channels')).toEqual({
    channels: ['inbox', 'push', 'webhook'],
    pushPublicKey: push.publicKey,
  });

  const phone = device(`${outside.url}/phone`);
  await max.notifications.addPushSubscription(phone.subscription);
  const { subscriptionId } = await request('POST', 'push-subscriptions', phone.subscription);
  await max.notifications.removePushSubscription(subscriptionId);
  await app.as('hana', [], { tenant: 'globex' }).notifications.removePushSubscription(subscriptionId);
  for (const endpoint of [`${outside.url}/410`, `https://localhost:${inside.port}/`])
    await max.notifications.addPushSubscription(device(endpoint).subscription);
  const { secret } = await request('POST', 'webhook', { url: ` ${outside.url}/hook ` });
  expect(await request('GET', 'webhook')).toEqual({ webhook: { url: `${outside.url}/hook` } });
  await max.notifications.setWebhook({ url: `${outside.url}/307` });

  return { app, ask, hana, max, outside, inside, push, taskUrl, request, phone, subscriptionId, secret };
}

test('push is encrypted, webhooks are signed, and neither reaches a host that is not allowed', async () => {
  const { app, ask, hana, max, outside, inside, push, taskUrl, request, phone, subscriptionId, secret } =
    await startSubscribed();
  for (const url of [inside.url, `https://${inside.host}`])
    expect((await failureOf(max.notifications.setWebhook({ url }))).code).toBe('invalid_argument');
  const badKeys = { ...phone.subscription, keys: { ...phone.subscription.keys, p256dh: 'AAAA' } };
  expect((await failureOf(hana.notifications.addPushSubscription(badKeys))).message).toContain('keys.p256dh');

  const taskId = await ask({ title: 'Desk' });
  await pass(app);
  const got = outside.requests.splice(0).sort((a, b) => a.path.localeCompare(b.path));
  expect(got.map(({ path }) => path)).toEqual(['/307', '/410', '/hook', '/phone']);
  const [, , hook, pushed] = got;
  const url = taskUrl({ tenant: 'acme', taskId });
  expect(phone.read(pushed.body)).toMatchObject({ title: 'New task: Desk', url });
  expect(pushed.headers.authorization).toMatch(new RegExp(`^vapid t=.+, k=${push.publicKey}$`));
  expect(new Webhook(secret).verify(hook.body, hook.headers).data).toEqual({
    userId: 'hana',
    count: 1,
    tasks: [
      { taskId, kind: 'assignment', title: 'Desk', priority: 'medium', dueDate: null, covering: false, url },
    ],
  });
  expect(inside.connections).toBe(0);
  expect(await deadCodes(app)).toEqual(['address_refused', 'http_307']);
  expect(await app.count('notification_addresses')).toBe(4);
  const stored = JSON.stringify([await app.dump(), await app.engine.asSystem('acme').outbox.deadLetters()]);
  for (const hidden of [secret, outside.host, 'inner secret']) expect(stored).not.toContain(hidden);

  await request('DELETE', `push-subscriptions/${subscriptionId}`);
  await request('DELETE', 'webhook');
  expect(await app.count('notification_addresses')).toBe(2);
  for (let index = 0; index < 12; index++)
    await hana.notifications.addPushSubscription(device(`${outside.url}/d${index}`).subscription);
  expect(await app.count('notification_addresses')).toBe(12);
});

async function startReaching() {
  const receiver = await startReceiver();
  const office = await startOffice({
    directory: staff,
    notifications: { inboxUrl, push: vapidKeys(), webhook: true, allowedHosts: [receiver.host] },
  });
  await switchedOn(office.app);
  return { ...office, receiver };
}

test('an address that is refused permanently is removed, leaves no dead letter, and its owner is told', async () => {
  const { app, ask, hana, max, receiver } = await startReaching();
  const [hook, endpoint] = [`${receiver.url}/410`, `${receiver.url}/403`];
  await hana.notifications.setWebhook({ url: hook });
  await hana.notifications.addPushSubscription(device(endpoint).subscription);
  for (const title of ['Desk', 'Lamp']) {
    await ask({ title });
    await pass(app);
  }
  expect([receiver.requests.length, await deadCodes(app), await hana.notifications.getWebhook()]).toEqual([
    2,
    [],
    null,
  ]);
  const removedAt = new Date(app.now() - minute);
  expect((await hana.notifications.getChannels()).removed).toEqual([
    { channel: 'push', url: endpoint, removedAt },
    { channel: 'webhook', url: hook, removedAt },
  ]);
  expect((await max.notifications.getChannels()).removed).toBeUndefined();
  expect(JSON.stringify(await app.dump())).not.toContain('whsec_');

  await hana.notifications.setWebhook({ url: `${receiver.url}/new` });
  await ask({ title: 'Chair' });
  await pass(app);
  expect(receiver.requests.at(-1).path).toBe('/new');
  expect((await hana.notifications.getChannels()).removed).toMatchObject([{ channel: 'push' }]);
});

test('an address that is busy uses up none of the attempts, and one that is broken does', async () => {
  const { app, ask, hana, max, receiver } = await startReaching();
  await hana.notifications.setWebhook({ url: `${receiver.url}/429` });
  await max.notifications.setWebhook({ url: `${receiver.url}/500` });
  await ask({ title: 'Desk' });
  await pass(app);
  expect(await app.sql('select attempts, failures from batonflow.outbox order by 2')).toEqual([
    { attempts: 1, failures: 0 },
    { attempts: 1, failures: 1 },
  ]);
});

test('a webhook that is replaced while the old one answers 410 stays', async () => {
  const { app, ask, hana, receiver } = await startReaching();
  await hana.notifications.setWebhook({ url: `${receiver.url}/410` });
  receiver.beforeAnswer = () => hana.notifications.setWebhook({ url: `${receiver.url}/new` });
  await ask({ title: 'Desk' });
  await pass(app);
  expect(await hana.notifications.getWebhook()).toEqual({ url: `${receiver.url}/new` });
});

test('a device that has not opened the inbox for a week is told no titles', async () => {
  const { app, ask, hana, receiver } = await startReaching();
  const phone = device(`${receiver.url}/phone`);
  const pushed = async () => {
    await ask({ title: 'Dismissal of Sam' });
    await pass(app);
    return phone.read(receiver.requests.at(-1).body);
  };
  await hana.notifications.addPushSubscription(phone.subscription);
  await app.advance(7 * day);
  expect(await pushed()).toMatchObject({ title: 'New task', body: '' });
  await hana.notifications.addPushSubscription(phone.subscription);
  expect(await pushed()).toMatchObject({ title: 'New task: Dismissal of Sam' });
});

serverTest('options that could send nothing are refused', async () => {
  const email = { smtp: 'smtp://127.0.0.1', from };
  for (const [notifications, cause] of [
    [{ webhook: true }, 'inboxUrl or taskUrl'],
    [{ inboxUrl, email }, 'needs the option directory'],
    [{ inboxUrl, push: { ...vapidKeys(), privateKey: 'B'.repeat(43) } }, 'VAPID key pair'],
    [{ texts: { de: { subjet: '' } } }, 'subjet'],
  ])
    expect((await failureOf(startApp({ notifications }))).message).toContain(cause);
});

pureTest('only public https addresses pass', () => {
  const inner = `0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.1.1 172.31.0.1 192.0.0.1 192.168.0.1 198.18.0.1
    203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:10.0.0.1 ::ffff:8.8.8.8 64:ff9b::a00:1
    2001::1 2001:db8::1 2002:a00:1::1 3fff::1 4000::1 fc00::1 fe80::1%eth0 fec0::1 ff02::1 name`.split(/\s+/);
  const isOutside = (address) => isPublicAddress(address, ['8.8.4.9/24', '2606:4700:1:2::9/64']);
  const neighbours = ['8.8.4.9', '8.8.4.200', '2606:4700:1:2::1'];
  expect([...inner, ...neighbours, '168.63.129.16'].filter(isOutside)).toEqual([]);
  expect(['8.8.8.8', '172.32.0.1', '2606:4700::1'].every(isOutside)).toBe(true);

  const passes = (url) => urlProblem(url, ['hooks.lan', '10.0.0.1:8080']) === undefined;
  const bad =
    `http://a.test ftp://hooks.lan https://u:p@a.test https://2130706433 https://0x7f.1 https://[::1]
    https://[::ffff:7f00:1] http://hooks.lan:22 http://hooks.lan.a.test https://10.0.0.1 a.test`.split(/\s+/);
  expect(bad.filter(passes)).toEqual([]);
  expect(['HTTPS://A.test/x', 'http://Hooks.lan/x', 'http://10.0.0.1:8080'].every(passes)).toBe(true);
});
