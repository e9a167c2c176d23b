import { once } from 'node:events';
import { serve } from '@hono/node-server';
import { expect, onTestFinished } from 'vitest';
import { createHandler } from '../dist/http/index.js';
import { createEngine, defineWorkflow } from '../dist/index.js';
import { details, follow, openAs, openPage, panel, phone, press, see, test } from './support/browser.ts';
import { startDev } from './support/processes.ts';
import { emptyDataDir } from './support/storage.ts';

const startExample = () => startDev({ dataDir: emptyDataDir() });

async function startPurchase(dev, input = { item: 'Desk', amount: 300 }) {
  return (await dev.request('acme/erin', '/runs', { workflow: 'purchase', input })).body.runId;
}

async function fillPurchase(page, item, amount) {
  await follow(page, 'Start a request');
  await page.getByLabel('What do you need?').fill(item);
  await page.getByLabel('Amount in euros').pressSequentially(amount);
}

async function approve(page) {
  await page.getByRole('radio', { name: 'Approve' }).check();
  await press(page, 'Submit');
}

test('a purchase goes from an employee to a manager and back, with no reload', async () => {
  const dev = await startExample();
  const [erin, ann] = await Promise.all([openAs(dev, 'Erin'), openAs(dev, 'Ann')]);
  await see(ann, 'You are all caught up');
  expect(await erin.getByRole('navigation').getByRole('link').allInnerTexts()).toEqual([
    'Inbox',
    'My requests',
  ]);

  await fillPurchase(erin, 'Keyboard', '119.99');
  await erin.getByRole('button', { name: 'Send request' }).dblclick();
  await see(details(erin), 'Waiting for a manager');

  await follow(ann, 'Approve Keyboard for €119.99');
  await press(ann, 'Claim');
  await see(details(ann), 'Claimed by you');
  await approve(ann);
  await see(panel(ann, 'Answer'), 'Approve');

  await see(details(erin), 'Ordered');
  await see(panel(erin, 'Result'), /^PO-/);
  expect((await dev.request('acme/erin', '/runs')).body.items).toHaveLength(1);

  await ann.reload();
  await see(panel(ann, 'History'), 'Completed by you');
  await ann.getByText('Done', { exact: true }).click();
  await see(panel(ann, 'Inbox'), 'Approve Keyboard');
});

test('a rejection needs a decision and a comment, and markup stays text', async () => {
  const dev = await startExample();
  const markup = '<img src=x onerror=alert(1)><b>bold</b>';
  const runId = await startPurchase(dev, { item: markup, amount: 500, reason: markup });
  const ann = await openAs(dev, 'Ann');
  await follow(ann, markup);
  await see(panel(ann, 'About this task'), markup);

  await press(ann, 'Submit');
  await see(panel(ann, 'Your answer'), 'This is required');
  expect(await ann.getByRole('radio', { name: /Approve|Reject/, checked: true }).count()).toBe(0);

  await ann.getByRole('radio', { name: 'Reject' }).check();
  await press(ann, 'Submit');
  await see(ann.getByLabel('Comments').and(ann.locator('[aria-invalid=true]')));
  await ann.getByLabel('Comments').fill(markup);
  await press(ann, 'Submit');
  await see(panel(ann, 'Answer'), markup);
  expect(await ann.locator('main img, main b').count()).toBe(0);

  await press(ann, 'Switch to Erin');
  await follow(ann, 'Rejected');
  await see(panel(ann, 'Result'), markup);
  expect(await ann.locator('main img, main b').count()).toBe(0);
  const { result } = (await dev.request('acme/erin', `/runs/${runId}`)).body;
  expect(result).toEqual({ outcome: 'rejected', decidedBy: 'ann', comments: markup });
});

test('of two managers on one task, each is told what the other did and loses nothing typed', async () => {
  const dev = await startExample();
  await startPurchase(dev);
  const [ann, max] = await Promise.all([openAs(dev, 'Ann'), openAs(dev, 'Max')]);
  await Promise.all([follow(ann, 'Approve Desk'), follow(max, 'Approve Desk')]);
  await max.getByLabel('Comments').fill('Half a thought');

  await press(ann, 'Claim');
  await see(max, 'Ann has claimed this task');
  expect(await max.getByRole('button', { name: 'Submit' }).isDisabled()).toBe(true);
  expect(await max.getByRole('radio', { name: 'Approve' }).isDisabled()).toBe(true);

  await press(ann, 'Release');
  await approve(max);
  await see(ann, 'Max has completed this task');
  await see(panel(ann, 'Answer'), 'Half a thought');
});

test('switching user shows nothing that the former user read', async () => {
  const dev = await startExample();
  await startPurchase(dev);
  const page = await openAs(dev, 'Ann', { expectedErrors: /404/ });
  await follow(page, 'Approve Desk');
  await see(panel(page, 'About this task'));
  const taskUrl = page.url();

  // With the new user's reads held back, any task on screen could only come from a cache.
  const held = [];
  await page.route('**/v1/tasks**', (route) => held.push(route));
  await press(page, 'Ann: switch user');
  await page.getByRole('menuitem', { name: 'Gus' }).click();
  await see(page.getByRole('button', { name: 'Gus: switch user' }));
  await page.goto(taskUrl);
  await see(details(page).getByRole('progressbar'));
  expect(await page.getByText('Desk').count()).toBe(0);

  await page.unroute('**/v1/tasks**');
  await page.reload();
  await see(details(page), 'Not found');
});

test('the page carries on when the server is killed and started again', async () => {
  const dataDir = emptyDataDir();
  const dev = await startDev({ dataDir });
  await startPurchase(dev);
  const options = { expectedErrors: /net::ERR_/ };
  const [erin, ann] = await Promise.all([openAs(dev, 'Erin', options), openAs(dev, 'Ann', options)]);
  await follow(erin, 'My requests');
  await follow(erin, 'Waiting for a manager');
  await follow(ann, 'Approve Desk');
  await ann.getByLabel('Comments').fill('Typed before the crash');

  await dev.kill();
  await see(ann, 'Reconnecting');
  await approve(ann);
  await see(ann, 'The server cannot be reached');

  await startDev({ dataDir, port: new URL(dev.url).port });
  await ann.getByText('Reconnecting').waitFor({ state: 'hidden' });
  await press(ann, 'Submit');
  await see(panel(ann, 'Answer'), 'Typed before the crash');
  await see(panel(erin, 'Result'), /^PO-/);
});

test('a hidden tab lets go of its connection, and catches up when it is shown', async () => {
  const dev = await startExample();
  const ann = await openAs(dev, 'Ann');
  await Promise.all([ann.waitForResponse('**/v1/changes'), ann.reload()]);
  await see(ann, 'You are all caught up');
  // Headless Chromium shows every tab.
  const setVisibility = (value) =>
    ann.evaluate((value) => {
      Object.defineProperty(document, 'visibilityState', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'));
    }, value);

  await Promise.all([
    ann.waitForEvent('requestfailed', (request) => request.url().endsWith('/v1/changes')),
    setVisibility('hidden'),
  ]);
  await startPurchase(dev);
  await expect.poll(async () => (await dev.request('acme/ann', '/tasks')).body.items).toHaveLength(1);
  await setVisibility('visible');
  await see(ann, 'Approve Desk');
});

test('on a phone, one person follows the hints through the whole demo', async () => {
  const page = await openAs(await startExample(), 'Erin', phone);
  const overflowPx = () => details(page).evaluate((pane) => pane.scrollWidth - pane.clientWidth);
  await fillPurchase(page, 'W'.repeat(100), '120.50');
  await press(page, 'Send request');
  await press(page, 'Switch to Ann');

  await follow(page, '€120.50');
  await approve(page);
  expect(await panel(page, 'Inbox').isVisible()).toBe(false);
  expect(await overflowPx()).toBe(0);

  await press(page, 'Switch to Erin');
  await see(details(page), 'Ordered');
  expect(await overflowPx()).toBe(0);
  await follow(page, 'Back to the list');
  await see(panel(page, 'My requests'), 'Ordered');
});

test("under a host's path and cookie, the page has no picker and follows who is signed in", async () => {
  const ping = defineWorkflow({ id: 'ping', version: 1, run: async () => 'Pong' });
  const engine = await createEngine({ dataDir: emptyDataDir(), workflows: [ping] });
  onTestFinished(() => engine.close());
  await engine.start();
  const authenticate = (request) => {
    const userId = request.headers.get('cookie')?.replace('session=', '');
    return userId && { tenant: 'acme', userId, rights: ['runs:start'] };
  };
  const cookiesOf = (value) => [{ name: 'session', value, domain: '127.0.0.1', path: '/' }];
  const fetch = createHandler(engine, { basePath: '/work/flows', authenticate });
  const server = serve({ fetch, hostname: '127.0.0.1', port: 0 });
  onTestFinished(() => void server.close());
  await once(server, 'listening');

  const page = await openPage(`http://127.0.0.1:${server.address().port}/work/flows`, {
    storageState: { cookies: cookiesOf('hana') },
    expectedErrors: /403|404/,
  });
  await see(page.getByRole('banner'), 'hana');
  expect(await page.getByRole('navigation').getByRole('link').allInnerTexts()).toEqual(['My requests']);
  await follow(page, 'New request');
  await press(page, 'Send request');
  await see(panel(page, 'Result'), 'Pong');

  await page.context().addCookies(cookiesOf('ivan'));
  await Promise.all([page.waitForEvent('load'), engine.asSystem('acme').runs.start('ping')]);
  await see(page.getByRole('banner'), 'ivan');
  await see(details(page), 'Not found');
});
