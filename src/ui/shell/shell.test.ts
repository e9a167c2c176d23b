import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import {
  details,
  expectAccessible,
  follow,
  markup,
  panel,
  phone,
  press,
  see,
} from '../../../test/support/browser.ts';
import { startSite, test } from '../../../test/support/site.ts';

test("tasks and alerts arrive from another worker, a page catches up, and it follows the host's cookie", async () => {
  const site = await startSite({ handler: { basePath: '/work/flows' } });
  const [ann, sam] = await Promise.all([
    site.visit('ann', '', { expectedErrors: /net::ERR_|401|404/ }),
    site.visit('sam', '', { expectedErrors: /net::ERR_/ }),
  ]);
  await site.untilLive(2);
  await see(ann, 'caught up');
  const elsewhere = (await site.open()).as({ tenant: 'acme', userId: 'erin' });
  const messages = panel(ann, 'Messages');

  await elsewhere.runs.start('ask', { title: markup, priority: 'urgent', dueDate: '1 hour' });
  await see(panel(ann, 'Inbox'), markup);
  await see(messages, `High priority: ${markup}`);
  await site.advance(3_600_000);
  await see(messages, `Overdue: ${markup}`);
  await messages.getByRole('button', { name: 'Show' }).last().click();
  await see(details(ann), markup);
  expect(await sam.getByText('bold').count()).toBe(0);

  // A hidden tab lets go of its connection. Headless Chromium shows every tab.
  const setVisibility = (value) =>
    ann.evaluate((value) => {
      Object.defineProperty(document, 'visibilityState', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'));
    }, value);
  await Promise.all([
    ann.waitForEvent('requestfailed', (request) => request.url().endsWith('/v1/changes')),
    setVisibility('hidden'),
  ]);
  await site.ask({ title: 'While hidden' });
  await setVisibility('visible');
  await see(messages, 'New task: While hidden');

  await ann.route('**/v1/changes', (route) => route.abort());
  site.server.closeAllConnections();
  await see(ann, 'Reconnecting');
  await site.ask({ title: 'While cut off' });
  await ann.unroute('**/v1/changes');
  await see(panel(ann, 'Inbox'), 'While cut off');

  await ann.context().addCookies(site.cookiesOf('gus'));
  await site.ask();
  await see(ann.getByRole('banner'), 'Gus Lind');
  await see(details(ann), 'Not found');
  expect(await ann.getByText('bold').count()).toBe(0);
});

test('a host replaces every text and the colours, and dates follow the locale', async () => {
  const english = JSON.parse(readFileSync(new URL('../../../docs/strings.json', import.meta.url), 'utf8'));
  const strings = Object.fromEntries(Object.keys(english).map((text) => [text, `«${text}»`]));
  const page = {
    title: 'Freigaben',
    locale: 'de-DE',
    strings,
    theme: { '--batonflow-accent': 'rgb(0, 100, 0)' },
  };
  const site = await startSite({ handler: { page } });
  const { taskId } = await site.ask({ title: '«Title»', contextData: { '«': 12345.5 } });
  const ann = await site.visit('ann', `#/inbox/actionable/${taskId}`);
  const approve = ann.getByRole('button', { name: '«Approve»' });
  await Promise.all([
    see(approve),
    see(ann, '12.345,5'),
    see(ann, '10.01.2030, 09:00'),
    see(ann, 'Ann Okafor'),
    see(ann, /«The task was/),
  ]);

  expect(await approve.evaluate((button) => getComputedStyle(button).backgroundColor)).toBe('rgb(0, 100, 0)');
  expect([await ann.title(), await ann.getAttribute('html', 'lang')]).toEqual([
    '«Inbox» · Freigaben',
    'de-DE',
  ]);
  const labels = await ann
    .locator(':is([aria-label], [placeholder]):not([aria-hidden])')
    .evaluateAll((all) => all.map((each) => each.ariaLabel ?? each.placeholder));
  const words = [await ann.innerText('body'), ...labels]
    .join('\n')
    .replace(/«.*»/g, '')
    .match(/\p{L}+/gu);
  const notOurs = 'Freigaben Ann Okafor Erin Hale Manager Approval Ask jetzt in Tagen'.split(' ');
  expect(words.filter((word) => !notOurs.includes(word))).toEqual([]);
});

test('the page installs as an app, has a menu on a phone, and lists its shortcuts, which can be switched off', async () => {
  const site = await startSite();
  const page = await site.visit('erin', '', {
    ...phone,
    colorScheme: 'dark',
    serviceWorkers: 'allow',
    expectedErrors: /503|net::ERR_/,
  });
  const browser = await page.context().newCDPSession(page);
  const { errors, data } = await browser.send('Page.getAppManifest');
  expect([errors, JSON.parse(data).display]).toEqual([[], 'standalone']);
  for (const { src } of JSON.parse(data).icons)
    expect((await page.request.get(site.url + src)).headers()['content-type']).toBe('image/png');

  await press(page, 'Menu');
  await expectAccessible(page);
  await press(page, 'Erin Hale');
  await expectAccessible(page);
  await page.getByRole('menuitem', { name: 'Light' }).click();
  await follow(page, 'My requests');
  await see(page, 'No requests yet');
  expect(await page.getAttribute('html', 'data-mantine-color-scheme')).toBe('light');

  await page.keyboard.press('?');
  await see(page.getByRole('dialog'), 'New request');
  await expectAccessible(page);
  await page.getByRole('switch', { name: 'Use single-key shortcuts' }).uncheck();
  await page.keyboard.press('Escape');
  await page.getByRole('dialog').waitFor({ state: 'hidden' });
  await page.keyboard.press('n');
  expect(page.url()).toMatch(/#\/requests$/);

  await page.evaluate(() => navigator.serviceWorker.ready.then(() => {}));
  site.server.close().closeAllConnections();
  await page.reload();
  await see(page, 'You are offline');
});
