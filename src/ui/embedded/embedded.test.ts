import { readFileSync } from 'node:fs';
import { signedTokens } from 'batonflow/http';
import { expect } from 'vitest';
import {
  expectAccessible,
  expectNoOverflow,
  follow,
  markup,
  openPage,
  panel,
  phone,
  press,
  see,
} from '../../../test/support/browser.ts';
import { openPublishing, showView } from '../../../test/support/designer.ts';
import { expenseSite } from '../../../test/support/expenses.ts';
import { startHost } from '../../../test/support/host.ts';
import { listening, projectRoot, startProcess } from '../../../test/support/processes.ts';
import { staff, test } from '../../../test/support/site.ts';
import { emptyDatabase, scratchDirectory } from '../../../test/support/storage.ts';

const drawerOf = (page) => page.getByRole('dialog', { name: 'Task', exact: true });
const rowOf = (page, title) => page.getByRole('tabpanel').getByRole('button', { name: title });
const hasFocus = (locator) => expect.poll(() => locator.evaluate((one) => one.matches(':focus'))).toBe(true);

async function startExample() {
  const env = { PORT: '0', DATABASE_URL: await emptyDatabase(), STATIC_DIR: scratchDirectory() };
  const { scripts } = JSON.parse(readFileSync(`${projectRoot}package.json`, 'utf8'));
  const [command, ...parameters] = scripts['example:embedded'].split(' ');
  return listening(
    startProcess(`${projectRoot}node_modules/.bin/${command}`, parameters, { env, cwd: projectRoot }),
  );
}

test('the example signs a person in, and embeds the inbox by React and by the element', async () => {
  const host = await startExample();
  const page = await openPage(host.url, { expectedErrors: /ERR_FAILED/ });
  await page.route(/\/embedded-app-[^/]*$/, (route) => route.abort(), { times: 1 });
  await page.getByLabel('User name').fill('nora');
  await page.getByLabel('Password').fill('harbour');
  await press(page, 'Sign in');
  await see(page.getByRole('alert'), 'The tasks could not be loaded');
  await page.reload();
  await see(page.getByRole('link', { name: 'Activities 4 tasks' }));
  await see(page.getByRole('tab', { name: 'Waiting for me 4' }));
  await see(page, 'No requests yet');
  await expectAccessible(page);

  await page.setViewportSize(phone.viewport);
  const tops = await page.getByRole('tab').evaluateAll((tabs) => tabs.map((tab) => tab.offsetTop));
  expect(new Set(tops).size).toBe(1);
  // Handlers of the host's, on the element around the inbox and on the one around the provider.
  await page.evaluate(() => {
    window.heard = [];
    const hear = ({ type }) => window.heard.push(type);
    for (const element of document.querySelectorAll('.card, #app > *')) {
      const key = Object.keys(element).find((name) => name.startsWith('__reactProps'));
      element[key] = { ...element[key], onClick: hear, onKeyDown: hear, onSubmit: hear };
    }
  });
  await page.getByRole('button', { name: 'Settings' }).first().click();
  const settings = page.getByRole('dialog');
  await settings.getByRole('combobox').fill('tess');
  await page.getByRole('option', { name: 'Tess' }).click();
  await settings.getByLabel('Last day').fill('2999-01-01');
  await press(settings, 'Set out of office');
  await see(settings.getByRole('button', { name: 'Add another absence', disabled: false }));
  await press(settings, 'End it now');
  await see(settings.getByRole('button', { name: 'Set out of office' }));
  await settings.getByRole('checkbox').first().click();
  await page.keyboard.press('Escape');
  await settings.waitFor({ state: 'detached' });
  expect(await page.evaluate('heard')).toEqual([]);

  const drawer = drawerOf(page);
  const overflow = () => page.evaluate(() => getComputedStyle(document.body).overflow);
  await rowOf(page, 'Credit Alder Clinic').click();
  await expect.poll(overflow).toBe('hidden');
  await press(drawer, 'Next task');
  await see(drawer, '2 of 4');
  await drawer.getByRole('radio', { name: '4 of 5' }).check();
  await expectAccessible(page);
  await press(drawer, 'Submit');
  await see(page.getByRole('link', { name: 'Activities 3 tasks' }));
  await press(drawer, 'Close');
  await expect.poll(overflow).toBe('visible');
  await press(page, 'Show my last one');
  await see(drawer.getByRole('heading', { name: 'Review the network install' }));
  await page.keyboard.press('Escape');

  await follow(page, 'Billing');
  await see(page.getByRole('tab', { name: 'Waiting for me 2' }));
  await rowOf(page, 'Refund a licence').click();
  await press(drawer, 'Approve');
  await see(page.getByRole('link', { name: 'Activities 2 tasks' }));

  // The other tab's token would be good for minutes yet.
  const other = await page.context().newPage();
  await other.goto(`${host.url}/activities`);
  await other.getByRole('tabpanel').getByRole('button').first().click();
  await drawerOf(other).getByRole('textbox', { name: 'Comment' }).fill('Half a thought');
  const kept = () => other.evaluate(() => JSON.stringify({ ...sessionStorage }));
  await expect.poll(kept).toContain('Half a thought');
  await press(drawer, 'Close');
  await press(page, 'Sign out');
  await see(page.getByRole('heading', { name: 'Sign in to Harbour' }));
  await see(other, 'Reload the page to sign in again');
  await see(other.getByRole('link', { name: 'Activities', exact: true }));
  expect(await other.locator('[data-task], dialog').count()).toBe(0);
  await expect.poll(kept).toBe('{}');
});

test('a token that lapses clears the list, the badge and the drawer, until the same person is back', async () => {
  const tokens = signedTokens({ secret: 'a secret of the tests, long enough' });
  const site = await startHost({
    handler: { authenticate: tokens.authenticate },
    body: '<batonflow-badge></batonflow-badge><batonflow-inbox></batonflow-inbox>',
    script: `const counts = []; document.querySelector('batonflow-inbox').token = () => newToken();
      addEventListener('batonflow-count', ({ detail }) => counts.push(detail.count));`,
  });
  await site.ask({ title: 'Secret payout' });
  let userId = 'ann';
  const page = await openPage(site.origin, {
    prepare: (context) =>
      context.exposeFunction(
        'newToken',
        () => userId && tokens.sign({ tenant: 'acme', userId, ...staff[userId] }),
      ),
  });
  const comeBackAs = (next) => {
    userId = next;
    return page.evaluate(() => dispatchEvent(new Event('focus')));
  };
  const drawer = drawerOf(page);
  await rowOf(page, 'Secret payout').click();
  await press(drawer, 'Delegate');
  await drawer.getByLabel('Reason').fill('Off to Oslo');

  await comeBackAs('');
  await see(page.getByRole('alert'), 'You have been signed out');
  expect(
    await page
      .getByText(/Secret|1 task/)
      .or(page.locator('dialog, textarea'))
      .count(),
  ).toBe(0);
  await expect.poll(() => page.evaluate('counts')).toEqual([1, 0]);
  expect(await page.evaluate(() => getComputedStyle(document.body).overflow)).toBe('visible');
  await expectAccessible(page);

  await comeBackAs('ann');
  expect(await drawer.getByLabel('Reason').inputValue()).toBe('Off to Oslo');
  await drawer.getByRole('heading', { name: 'Delegate this task' }).click();
  await expect.poll(() => page.evaluate('counts')).toEqual([1, 0, 1]);

  await comeBackAs('max');
  await drawer.waitFor({ state: 'detached' });
  await see(rowOf(page, 'Secret payout'));
  expect(await page.locator('textarea').count()).toBe(0);
});

/** Opens a host's page whose styles and overlay would break an inbox that is not isolated from them. */
async function openStyledHost() {
  const site = await startHost({
    cors: { credentials: true },
    people: { ann: { ...staff.ann, rights: ['tasks:work', 'tasks:admin'] } },
    body: `<p class="mantine-InputWrapper-error">Ours</p><batonflow-badge></batonflow-badge>
      <section><batonflow-inbox credentials="include" limit="2"></batonflow-inbox></section><aside></aside>`,
    css: `html { font-size: 62.5%; --batonflow-accent: rgb(0, 90, 0) }
      * { color: rgb(90, 0, 0) !important; letter-spacing: 3px !important; text-transform: uppercase !important }
      section { transform: scale(1); overflow: hidden; width: 600px }
      aside { position: fixed; inset: 0 0 0 640px; z-index: 2147483647 }`,
    script: 'const keys = []; addEventListener("keydown", ({ key }) => keys.push(key));',
  });
  for (const title of [`First ${markup}`, 'Second', 'Third'])
    await site.ask({ title, priority: title === 'Third' ? 'low' : 'medium' });
  const requests = [];
  const page = await openPage(site.origin, {
    storageState: { cookies: site.cookiesOf('ann') },
    prepare: (context) => context.on('request', (request) => requests.push(request)),
  });
  await see(rowOf(page, `First ${markup}`));
  return { page, requests };
}

const styleOf = (locator) =>
  locator.evaluate((element) => {
    const { color, backgroundColor, fontSize, letterSpacing, textTransform, boxSizing, whiteSpace } =
      getComputedStyle(element);
    return { color, backgroundColor, fontSize, letterSpacing, textTransform, boxSizing, whiteSpace };
  });
const untouched = { color: 'rgb(27, 30, 36)', letterSpacing: 'normal', textTransform: 'none' };

test("the list is light, and is not upset by a host's styles", async () => {
  const { page, requests } = await openStyledHost();
  expect(await rowOf(page, 'Third').count()).toBe(0);
  await press(page, 'Show more');
  await see(rowOf(page, 'Third'));

  const scripts = requests.filter((request) => request.resourceType() === 'script');
  const sizes = await Promise.all(scripts.map(async (request) => (await request.sizes()).responseBodySize));
  const bytes = sizes.reduce((sum, size) => sum + size);
  expect(bytes).toBeGreaterThan(50_000);
  expect(bytes).toBeLessThanOrEqual(200_000);
  expect(requests.filter((request) => request.url().endsWith('/v1/changes'))).toHaveLength(1);

  expect(await styleOf(page.getByRole('tab').first())).toMatchObject({ ...untouched, fontSize: '14px' });
  expect(await styleOf(page.locator('batonflow-badge span').first())).toMatchObject({
    backgroundColor: 'rgb(0, 90, 0)',
    fontSize: '12px',
  });
  expect(await styleOf(page.getByText('Ours'))).toMatchObject({
    boxSizing: 'content-box',
    whiteSpace: 'normal',
  });
  await page.getByRole('searchbox').pressSequentially('seco');
  await rowOf(page, 'Third').waitFor({ state: 'hidden' });
  expect(await page.evaluate('keys')).toEqual([]);
});

test("dialogs and menus open above a host's page, keep the focus, and leave no trace in it", async () => {
  const { page } = await openStyledHost();
  // Each click also shows that its target is above the host's overlay.
  await press(page, 'Settings');
  await press(page.getByRole('dialog'), 'Close');
  await hasFocus(page.getByRole('button', { name: 'Settings' }));
  const drawer = drawerOf(page);
  await rowOf(page, 'Second').click();
  expect(await styleOf(drawer.getByRole('heading', { name: 'Second' }))).toMatchObject(untouched);
  await press(drawer, 'Manage');
  await hasFocus(page.getByRole('menuitem').first());
  await page.keyboard.press('Escape');
  await hasFocus(drawer.getByRole('button', { name: 'Manage' }));
  await press(drawer, 'Delegate');
  const delegating = drawer.getByRole('dialog');
  await delegating.getByRole('combobox').fill('Max');
  await see(page.getByRole('option', { name: 'Max Berg' }));
  await page.keyboard.press('Escape');
  await page.getByRole('listbox').waitFor({ state: 'hidden' });
  for (let presses = 0; presses < 6; presses += 1) await page.keyboard.press('Tab');
  expect(await delegating.evaluate((one) => one.matches(':focus-within'))).toBe(true);
  const traces = () =>
    page.evaluate(() => ({
      attributes: [document.documentElement, document.body].flatMap((one) => one.getAttributeNames()),
      sheets: document.styleSheets.length + document.adoptedStyleSheets.length,
      added: [...document.querySelectorAll('body > :not(main, script)')].map(({ localName }) => localName),
    }));
  expect(await traces()).toEqual({ attributes: ['lang'], sheets: 1, added: ['batonflow-layer'] });
  await page.keyboard.press('Escape');
  await press(delegating, 'Discard changes');
  await hasFocus(drawer.getByRole('button', { name: 'Delegate' }));
  await page.keyboard.press('Escape');
  await hasFocus(rowOf(page, 'Second'));
  await page.evaluate(() => document.querySelector('main').replaceChildren());
  await expect.poll(traces).toEqual({ attributes: ['lang'], sheets: 1, added: [] });
});

test('on another origin, a token is renewed, an alert opens its task, and files go both ways', async () => {
  const secret = 'a secret of the tests, long enough';
  let tokens = signedTokens({ secret });
  let refusals = 0;
  const receipt = { type: 'string', format: 'attachment', title: 'Receipt' };
  const site = await startHost({
    handler: {
      async authenticate(request) {
        const identity = await tokens.authenticate(request);
        if (!identity) refusals += 1;
        return identity;
      },
    },
    forms: [{ name: 'approval', jsonSchema: { type: 'object', properties: { receipt } } }],
    body: '<batonflow-inbox color-scheme="Dark" locale="en_GB"></batonflow-inbox>',
    css: 'body { background: #17191d; color: #fff }',
    script: `const answered = []; document.querySelector('batonflow-inbox').token = () => newToken();
      addEventListener('batonflow-answered', ({ detail }) => answered.push(detail));`,
  });
  let asked = 0;
  const page = await openPage(site.origin, {
    ...phone,
    expectedErrors: /401/,
    async prepare(context) {
      await context.clock.setSystemTime(site.now());
      await context.exposeFunction('newToken', () => {
        asked += 1;
        return tokens.sign({ tenant: 'acme', userId: 'ann', ...staff.ann });
      });
    },
  });
  await see(page, 'No tasks here');
  await site.untilLive(1);
  expect(asked).toBe(1);

  await page.clock.setSystemTime(+site.now() + 270_000);
  const { taskId } = await site.ask({ title: `Receipts ${markup}`, priority: 'urgent' });
  await see(page.getByRole('region', { name: 'Messages' }), `Receipts ${markup}`);
  await see(rowOf(page, `Receipts ${markup}`));
  expect({ asked, refusals }).toEqual({ asked: 2, refusals: 0 });
  await page.getByRole('region', { name: 'Messages' }).hover();
  await expectAccessible(page);

  tokens = signedTokens({ secret: `another ${secret}` });
  await press(page, 'Show');
  const drawer = drawerOf(page);
  const file = { name: 'taxi.txt', mimeType: 'text/plain', buffer: Buffer.from('12.50') };
  await drawer.locator('input[type=file]').setInputFiles(file);
  await expect.poll(() => site.sessionOf('ann').attachments.list(taskId)).toHaveLength(1);
  expect(asked).toBe(3);
  const download = page.waitForEvent('download');
  await drawer
    .getByRole('button', { name: /^(Download )?taxi\.txt/ })
    .first()
    .click();
  expect(readFileSync(await (await download).path(), 'utf8')).toBe('12.50');
  await expectAccessible(page);
  await expectNoOverflow(page);
  await press(drawer, 'Submit');
  await expect.poll(() => page.evaluate('answered')).toEqual([{ taskId }]);
});

test('a host lists requests, takes a new one in its drawer, and opens one from the bell', async () => {
  const site = await startHost({
    ...expenseSite,
    cors: { credentials: true },
    body: '<batonflow-requests workflow="expense" credentials="include"></batonflow-requests>',
    script: `window.sent = []; addEventListener('batonflow-sent', ({ detail }) => sent.push(detail.runId));`,
  });
  const page = await openPage(site.origin, { storageState: { cookies: site.cookiesOf('rita') } });
  const drawer = page.getByRole('dialog', { name: 'Request', exact: true });
  await see(page, 'No requests yet');
  await press(page, 'New request');
  await drawer.getByLabel('Trip').fill('Lisbon');
  await press(drawer, 'Close');
  await press(page, /^Expense claim Draft/);
  await drawer.getByLabel('Amount').fill('42');
  await see(drawer, 'Ann Okafor');
  await expectAccessible(page);
  await press(drawer, 'Send request');
  await see(drawer, 'With Ann Okafor');
  const [runId] = await page.evaluate('sent');
  await press(drawer, 'Close');

  const { tasks } = site.sessionOf('ann');
  await tasks.sendBack((await tasks.list({ runId })).items[0].taskId, { reason: 'Which hotel?' });
  await see(page.getByRole('region', { name: 'Waiting for your reply' }), 'Lisbon');
  await expectAccessible(page);
  await press(page, 'Notifications, 1 unread');
  await page.getByRole('button', { name: 'Ann Okafor asks you for more' }).click();
  await see(drawer, 'Which hotel?');
  await press(drawer, 'Withdraw');
  await press(page, 'Withdraw request');
  await see(drawer, 'You withdrew this request.');
  await press(drawer, 'Close');
  await page.locator('batonflow-requests').evaluate((element, id) => element.openRequest(id), runId);
  await see(drawer, '€42.00');
  expect(page.url()).toBe(`${site.origin}/`);
});

test('the designer loads when it is shown, and takes a template to a published workflow and a request', async () => {
  const site = await startHost({
    cors: { credentials: true },
    people: {
      cora: { ...staff.cora, manager: 'ann', rights: ['documents:publish', 'runs:start', 'tasks:work'] },
    },
    body: `<batonflow-inbox credentials="include"></batonflow-inbox><batonflow-requests></batonflow-requests>`,
    script: `window.published = []; addEventListener('batonflow-published', ({ detail }) => published.push(detail));`,
  });
  const scripts = [];
  const page = await openPage(site.origin, {
    viewport: { width: 1440, height: 900 },
    storageState: { cookies: site.cookiesOf('cora') },
    prepare: (context) =>
      context.on('request', (request) => request.resourceType() === 'script' && scripts.push(request)),
  });
  // Of React Flow's script and styles, dagre, dnd-kit, CodeMirror, the YAML reader and the designer's own styles.
  const marks = [
    'react-flow__pane',
    '--xy-edge-stroke',
    'nodesep',
    'DndDescribedBy',
    'cm-scroller',
    'BLOCK_AS_IMPLICIT_KEY',
    '._paused_',
  ];
  async function marksLoaded() {
    const texts = await Promise.all(scripts.map(async (request) => (await request.response()).text()));
    return marks.filter((mark) => texts.some((text) => text.includes(mark)));
  }
  const drawer = page.getByRole('dialog', { name: 'Request', exact: true });
  await see(page, 'No tasks here');
  await press(page, 'New request');
  await see(drawer.getByRole('heading', { name: 'Ask', exact: true }));
  await press(drawer, 'Close');
  expect(await marksLoaded()).toEqual([]);

  const address = () => page.evaluate(() => [location.href, history.length]);
  const before = await address();
  await page.evaluate(() =>
    document
      .querySelector('h1')
      .insertAdjacentHTML('afterend', '<batonflow-designer form="approval"></batonflow-designer>'),
  );
  const element = page.locator('batonflow-designer');
  const designer = panel(page, 'Designer');
  await see(designer, 'You do not have access to this');
  await element.evaluate((one) => one.removeAttribute('form'));
  await designer.getByRole('link', { name: 'New workflow' }).press('Enter');
  await designer.getByRole('radio', { name: /^Time off/ }).press('ArrowRight');
  await see(designer.getByRole('radio', { name: /^Expense/, checked: true }));
  await designer.getByRole('combobox').nth(1).fill('Max');
  await page.getByRole('option', { name: 'Max Berg' }).click();
  await press(designer, 'Start designing');
  expect(await designer.boundingBox()).toEqual({ ...(await element.boundingBox()), height: 720 });

  await press(designer, 'Edit the form');
  const form = page.getByRole('dialog', { name: 'Request form' });
  await press(form, 'Text');
  await hasFocus(form.getByLabel('Label', { exact: true }));
  await page.keyboard.type('Trip');
  await press(form, 'Done');
  const editor = await showView(designer, 'Side by side');
  await editor.press('Control+End');
  await page.keyboard.type('startab');
  await page.getByRole('option', { name: 'startableBy' }).click();
  await page.keyboard.type('anyone');
  await see(editor, 'startableBy: anyone');
  expect(await marksLoaded()).toEqual(marks);

  await press(await openPublishing(page), 'Publish');
  await see(designer, 'finds “Expense claim” under “New request”');
  await expect
    .poll(() => page.evaluate('published'))
    .toEqual([{ kind: 'workflow', name: 'expense-claim', version: 1 }]);
  await expectAccessible(page);
  await press(page, 'New request');
  await drawer.getByRole('radio', { name: 'Expense claim' }).click();
  await drawer.getByLabel('What was it for?').fill('Taxi');
  await drawer.getByLabel('Amount').fill('42');
  await drawer.getByLabel(/^Date/).fill('2030-01-02');
  await drawer.getByLabel('Category').selectOption({ label: 'Travel' });
  await drawer.getByLabel('Trip').fill('Lisbon');
  await press(drawer, 'Send request');
  await see(drawer, 'With Ann Okafor');
  await press(drawer, 'Close');

  await element.evaluate((one) => {
    one.setAttribute('workflow', 'expense-claim');
    one.toggleAttribute('edit');
  });
  await see(designer, 'A form with 3 fields');
  expect(await address()).toEqual(before);
});
