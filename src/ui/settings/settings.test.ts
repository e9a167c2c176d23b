import { expect } from 'vitest';
import { expectAccessible, expectNoOverflow, phone, press, see } from '../../../test/support/browser.ts';
import { device, startMailServer, startReceiver, vapidKeys } from '../../../test/support/channels.ts';
import { startProvider } from '../../../test/support/openid-provider.ts';
import { startSite, test } from '../../../test/support/site.ts';

test('someone goes away for whole days in their zone, comes back, and switches a notification off', async () => {
  const site = await startSite();
  const { people, notifications } = site.sessionOf('ann');
  const page = await site.visit('ann', '', { ...phone, colorScheme: 'dark', timezoneId: 'Europe/Berlin' });
  await press(page, 'Settings');
  await press(page, 'Set out of office');
  await see(page, 'Choose who stands in for you.');
  await page.getByLabel('Substitute').first().fill('Sam');
  await page.getByRole('option', { name: 'Sam Ito' }).click();
  // The clocks go forward on the last day.
  await page.getByLabel('Last day').fill('2040-03-25');
  await press(page, 'Set out of office');
  await see(page, 'You are away through Mar 25, 2040. Sam Ito stands in for you.');
  await see(page.getByRole('button', { name: 'Settings, you are away' }));
  expect(await people.getAbsence()).toMatchObject({
    substitute: 'sam',
    until: new Date('2040-03-25T22:00Z'),
  });
  await expectAccessible(page);
  await expectNoOverflow(page);

  // Max is away for all of the second absence.
  await site
    .sessionOf('max')
    .people.addAbsence({ substitute: 'sam', from: '2040-06-01T00:00Z', until: '2040-08-01T00:00Z' });
  await page.getByLabel('First day').fill('2040-07-02');
  await page.getByLabel('Last day').fill('2040-07-13');
  await page.getByLabel('Substitute').first().fill('Max');
  await see(page, 'No one who can take this matches');
  await page.getByLabel('Substitute').first().fill('Erin');
  await page.getByRole('option', { name: 'Erin Hale' }).click();
  await press(page, 'Add another absence');
  await see(page, 'Erin Hale will stand in for you from Jul 2, 2040 through Jul 13, 2040.');
  await expectNoOverflow(page);

  await press(page, 'End it now');
  await see(page.getByRole('button', { name: 'Settings', exact: true }));
  expect(await people.listAbsences()).toMatchObject([{ substitute: 'erin' }]);
  await press(page, 'Call it off: Jul 2, 2040 through Jul 13, 2040');
  await see(page.getByRole('button', { name: 'Set out of office' }));
  expect(await people.getAbsence()).toBeNull();

  // With no channel configured there is one column.
  await page.getByRole('checkbox', { name: 'Due soon' }).uncheck();
  await expect
    .poll(() => notifications.getPreferences())
    .toMatchObject({ due_soon: { inbox: false, email: true }, overdue: { inbox: true } });
  await page.setViewportSize({ width: 1280, height: 800 });
  await page.emulateMedia({ colorScheme: 'light' });
  await expectAccessible(page);
});

// A real subscription would call the browser maker's push service.
const standInForPushService = (json) => {
  const made = {
    endpoint: json.endpoint,
    options: { applicationServerKey: localStorage.subscribed === 'old key' ? new ArrayBuffer(65) : null },
    toJSON: () => json,
    unsubscribe: async () => localStorage.removeItem('subscribed'),
  };
  Object.defineProperty(Notification, 'permission', { value: 'granted' });
  Notification.requestPermission = async () => 'granted';
  PushManager.prototype.getSubscription = async () => (localStorage.subscribed ? made : null);
  PushManager.prototype.subscribe = async () => {
    localStorage.subscribed = 'yes';
    return made;
  };
};

/** Opens Ann's settings on a phone, with every channel configured, and switches push on. */
async function switchPushOn() {
  const [{ smtp }, { host, url }] = [await startMailServer(), await startReceiver()];
  const channels = { email: { smtp, from: 'tasks@acme.test' }, push: vapidKeys(), webhook: true };
  const handler = {};
  const site = await startSite({
    handler,
    notifications: { inboxUrl: url, allowedHosts: [host], ...channels },
  });
  handler.oidc = (await startProvider(site.url.slice(0, -1), {})).options;
  const page = await site.visit('ann', '', {
    ...phone,
    colorScheme: 'dark',
    serviceWorkers: 'allow',
    expectedErrors: /400/,
    prepare: (context) => context.addInitScript(standInForPushService, device(`${url}/phone`).subscription),
  });
  await page.evaluate(() => navigator.serviceWorker.ready.then(() => {}));
  await press(page, 'Settings');
  await press(page, 'Switch push on');
  await see(page, 'Push is on for this device.');
  return { site, page, url };
}

test('someone sets up push and a webhook, and is told when the server has removed them', async () => {
  const { site, page, url } = await switchPushOn();
  await page.getByRole('checkbox', { name: 'Mention: Email' }).uncheck();
  await page.getByLabel('Webhook address').fill('hook');
  await press(page, 'Add webhook');
  await see(page, 'Enter a public address that starts with https:// and holds no password.');
  await page.getByLabel('Webhook address').fill(`${url}/hook`);
  await press(page, 'Add webhook');
  expect(await page.getByLabel('Signing secret').inputValue()).toMatch(/^whsec_/);
  expect(await site.count('notification_addresses')).toBe(2);
  await expect
    .poll(() => site.sessionOf('ann').notifications.getPreferences())
    .toMatchObject({ mention: { email: false } });
  await expectAccessible(page);
  await expectNoOverflow(page);

  await site.sql(
    'update batonflow.notification_addresses set removed_at = batonflow.now_v2(), address = json_build_object($1::text, $2::text || case channel when $3 then $4 else $5 end)',
    ['url', url, 'push', '/phone', '/hook'],
  );
  await page.reload();
  await press(page, 'Settings');
  await see(page, 'Push is off, because the push service refused messages for this device.');
  await see(page, /Your webhook was removed on .*2030/);
  expect(await page.getByLabel('Webhook address').inputValue()).toBe(`${url}/hook`);
  await expectAccessible(page);
  await press(page, 'Add webhook');
  await page.getByText('Your webhook was removed').waitFor({ state: 'detached' });

  // New keys on the server are met with a new subscription.
  await page.evaluate(() => localStorage.setItem('subscribed', 'old key'));
  await page.reload();
  await expect.poll(() => site.sessionOf('ann').notifications.getChannels()).not.toHaveProperty('removed');
});

test('a push message opens its task, and the next person or signing out ends the push', async () => {
  const { site, page, url } = await switchPushOn();
  const shown = await page
    .context()
    .serviceWorkers()[0]
    .evaluate(
      async (message) => {
        const seen = [];
        const pending = [];
        const fire = (event) =>
          dispatchEvent(Object.assign(event, { waitUntil: (work) => pending.push(work) }));
        registration.showNotification = async (title, { data }) => {
          seen.push(title);
          fire(Object.assign(new Event('notificationclick'), { notification: { data, close() {} } }));
        };
        clients.openWindow = async (opened) => seen.push(opened);
        fire(new PushEvent('push', { data: JSON.stringify(message) }));
        await Promise.all(pending);
        return seen;
      },
      { title: 'New task: Desk', url: `${url}/#/task` },
    );
  expect(shown).toEqual(['New task: Desk', `${url}/#/task`]);

  await page.context().addCookies(site.cookiesOf('max'));
  await page.reload();
  await expect.poll(() => page.evaluate(() => localStorage.subscribed)).toBeUndefined();

  await page.setViewportSize({ width: 1280, height: 800 });
  await press(page, 'Settings');
  await press(page, 'Switch push on');
  await see(page, 'Push is on for this device.');
  await page.keyboard.press('Escape');
  await page.getByRole('button', { name: 'Max Berg' }).click();
  await page.getByRole('menuitem', { name: 'Sign out' }).click();
  await see(page, 'You are signed out');
  expect(await page.evaluate(() => localStorage.subscribed)).toBeUndefined();
});
