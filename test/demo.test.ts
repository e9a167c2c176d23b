import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import {
  details,
  expectAccessible,
  expectNoOverflow,
  follow,
  openAs,
  openPage,
  panel,
  phone,
  press,
  see,
  test,
} from './support/browser.ts';
import { listening, projectRoot, startProcess } from './support/processes.ts';
import { scratchDirectory } from './support/storage.ts';

/** Runs what `npm start` runs, after its set-up. */
function startDemo(dataDir, port = 0) {
  const { start } = JSON.parse(readFileSync(`${projectRoot}package.json`, 'utf8')).scripts;
  const env = {
    DEMO_DATA_DIR: dataDir,
    PORT: String(port),
    PATH: `${projectRoot}node_modules/.bin:${process.env.PATH}`,
  };
  return listening(startProcess('sh', ['-c', start], { cwd: projectRoot, env }));
}

/** The made-up work shows a newcomer each thing once. */
async function expectStories(dev) {
  const get = async (user, path) => (await dev.request(`acme/${user}`, path)).body;
  const { items } = await get('erin', '/requests');
  const story = (title) =>
    get('erin', `/requests/${items.find((each) => each.title?.startsWith(title)).runId}`);
  expect((await story('Standing desks')).stages).toMatchObject([
    { name: 'Manager', status: 'approved' },
    { name: 'Finance', status: 'open', votes: [{}] },
  ]);
  expect(await story('Workshop')).toMatchObject({ status: 'needs_reply' });
  expect(await story('Laptop, 14-inch')).toMatchObject({ status: 'waiting', amendments: [{}] });
  expect(await story('Espresso')).toMatchObject({ status: 'rejected', reason: 'Not this quarter.' });
  expect(await story('Projector')).toMatchObject({ status: 'withdrawn' });
  expect(await story('Design conference')).toMatchObject({ status: 'approved', input: { files: [{}, {}] } });
  expect((await get('sam', '/tasks?search=tickets')).items).toHaveLength(1);
  await expect.poll(() => get('fay', '/tasks?search=training')).toMatchObject({ items: [{ waiters: 3 }] });
  expect((await get('olga', '/tasks?view=attention')).items).toMatchObject([
    { createdBy: 'dora', attention: { cause: 'no_manager' } },
  ]);
}

test('the demo opens on work in progress, takes a purchase there and back, and outlives a crash', async () => {
  const dataDir = join(scratchDirectory(), 'demo');
  const dev = await startDemo(dataDir);
  await expectStories(dev);
  const options = { expectedErrors: /net::ERR_|404/ };
  const erin = await openPage(dev.url, { ...options, ...phone });
  await see(erin, 'Who would you like to be?');
  await expectAccessible(erin);
  await press(erin, /^Erin/);
  await see(erin, 'One of your requests waits for your reply.');
  const ann = await openAs(dev, 'Ann', options);
  await see(panel(ann, 'Inbox'), 'Expenses: Dinner with a client, €186.70');

  await press(erin, 'Menu');
  await follow(erin, 'New request');
  await erin.getByRole('radio', { name: 'Purchase request' }).check();
  await erin.getByLabel('What do you need?').fill(`Keyboard ${'W'.repeat(80)}`);
  await erin.getByLabel('Amount').pressSequentially('119.99');
  await erin.getByRole('button', { name: 'Send request' }).dblclick();
  await see(details(erin), 'With Ann Okafor');
  await see(erin.getByRole('button', { name: 'Switch to Ann Okafor' }));
  await expectNoOverflow(erin);

  await follow(ann, /Approve Keyboard.*€119\.99/);
  const taskUrl = ann.url();
  await ann.getByLabel('Reason').fill('Typed before the crash');
  await dev.kill();
  await see(ann, 'Reconnecting');
  await press(details(ann), 'Approve');
  await see(ann, 'The server cannot be reached');

  const again = await startDemo(dataDir, new URL(dev.url).port);
  await ann.getByText('Reconnecting').waitFor({ state: 'hidden' });
  await press(details(ann), 'Approve');
  await see(panel(erin, 'Result'), /^PO-/);
  const { items } = (await again.request('acme/erin', '/runs?search=keyboard')).body;
  expect(items).toMatchObject([{ state: 'Ordered' }]);
  await ann.goto(taskUrl);
  await see(details(ann), 'Typed before the crash');

  // With the next user's reads held back, any task on screen could only come from a cache.
  await ann.route('**/v1/tasks**', () => {});
  await press(ann, /^Ann Okafor Manager/);
  await ann.getByRole('menuitem', { name: 'Gus' }).click();
  await see(ann.getByRole('button', { name: /^Gus Lind/ }));
  await ann.goto(taskUrl);
  await see(details(ann).getByRole('progressbar'));
  expect(await ann.getByText('Keyboard').count()).toBe(0);
  await ann.unroute('**/v1/tasks**');
  await ann.reload();
  await see(details(ann), 'Not found');
  await see(panel(ann, 'Inbox'), 'Soldering stations');
});
