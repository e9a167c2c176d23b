import { call, defineService, defineWorkflow, dispatch, PermanentError } from 'batonflow';
import { expect } from 'vitest';
import { z } from 'zod';
import { hour } from '../../../../test/support/app.ts';
import {
  details,
  expectAccessible,
  expectNoOverflow,
  follow,
  markup,
  panel,
  phone,
  press,
  see,
} from '../../../../test/support/browser.ts';
import { startSite, test } from '../../../../test/support/site.ts';

const tick = defineWorkflow({
  id: 'tick',
  startableBy: 'anyone',
  version: 1,
  input: z.object({ times: z.number() }),
  signals: { stop: true },
  async run({ input, setState, events }) {
    for (let count = 1; count <= input.times; count++) setState(`Tick ${count}`);
    await events.waitFor('stop');
  },
});

async function startShop() {
  const outage = { on: true };
  const failing = (Failure) => ({
    handle() {
      if (outage.on) throw new Failure(`Down ${markup}`);
    },
  });
  const bank = defineService('bank', {
    hold: { handle: () => ({ hold: 'H-1' }) },
    release: { handle() {} },
    pay: failing(Error),
    tell: failing(PermanentError),
    rate: { rateLimit: { limit: 1, per: '1 hour' }, handle: () => 2 },
  });
  const order = defineWorkflow({
    id: 'order',
    version: 1,
    runTitle: (title) => title,
    signals: { shipped: z.object({ carrier: z.string() }), note: true, weighed: z.number() },
    actions: { reserve: call(bank.hold, { compensate: bank.release }), charge: call(bank.pay) },
    async run(context) {
      await context.actions.reserve({ amount: 90 });
      await context.fork('checks', {
        approval: () =>
          context.actions.askPerson({
            taskType: 'approval',
            title: `Approve ${markup}`,
            assignTo: { roles: ['manager'], users: ['max', 'sam'] },
            quorum: 2,
          }),
        shipping: () => context.events.waitFor('shipped', { timeout: '2 days' }),
        payment: () => context.actions.charge(),
        stock: () => context.actions.reserve({ amount: 5 }),
        cooling: () => context.sleep('3 days'),
        counting: () => context.child(tick, { times: 1 }),
      });
    },
  });
  const payout = defineWorkflow({
    id: 'payout',
    version: 1,
    actions: {
      pay: call(bank.pay, { retry: { maxAttempts: 1 }, onExhausted: 'stall' }),
      tell: dispatch(bank.tell),
    },
    run: ({ actions, input }) => (input ? actions.tell(input) : actions.pay()),
  });
  const quote = defineWorkflow({
    id: 'quote',
    version: 1,
    concurrency: 1,
    signals: { price: z.object({ pieces: z.number() }), close: true },
    actions: { rate: call(bank.rate) },
    async run({ actions, events }) {
      const rate = await actions.rate();
      const { payload, reply } = await events.waitFor('price');
      await actions.rate();
      reply({ total: payload.pieces * rate, note: markup });
      await events.waitFor('close');
    },
  });
  const people = { otto: { name: 'Otto Rey', rights: ['runs:operate', 'runs:start'] } };
  return Object.assign(
    await startSite({ workflows: [order, payout, tick, quote], services: [bank], people }),
    {
      outage,
    },
  );
}

async function expectFitsPhone(page) {
  const desktop = page.viewportSize();
  await page.setViewportSize(phone.viewport);
  await page.emulateMedia({ colorScheme: 'dark' });
  await see(page.locator('html[data-mantine-color-scheme=dark]'));
  await expectAccessible(page);
  await expectNoOverflow(page);
  await page.setViewportSize(desktop);
  await page.emulateMedia({ colorScheme: 'light' });
  await see(page.locator('html[data-mantine-color-scheme=light]'));
}

const dialog = (page) => page.getByRole('dialog');
const line = (page, hasText) => panel(page, 'Timeline').getByRole('listitem').filter({ hasText });

test('an operator sees what a run waits for, signals it and cancels it', async () => {
  const site = await startShop();
  const runId = await site.started('order', `Desk ${markup}`, { key: 'PO-17' });
  await site.runs.signal(runId, 'note');
  const { tasks } = site.sessionOf('ann');
  const [{ taskId }] = (await tasks.list()).items;
  await site.sessionOf('max').tasks.complete(taskId, { approved: true });
  await tasks.claim(taskId);
  const page = await site.visit('olga', `#/runs/${runId}`);
  const waits = panel(page, 'Waiting for');
  for (const text of [
    `Approve ${markup}`,
    '1 of 2 approvals · Still to answer: Sam Ito and anyone in the role Manager except Max Berg',
    'With Ann Okafor · Since Jan 7, 2030',
    'The signal “shipped”',
    'Gives up Jan 9, 2030',
    'Attempt 1 of 11 did not succeed · Next try Jan 7, 2030',
    `Down ${markup}`,
    'Until Jan 10, 2030',
  ])
    await see(waits, text);
  await see(waits.getByRole('link', { name: 'Tick' }));
  await see(panel(page, 'Signals'), 'Kept until awaited');
  expect(await page.getByRole('button', { name: 'Start a run' }).count()).toBe(0);
  await line(page, 'Reserve').getByText('Reserve').first().click();
  await see(line(page, 'Reserve'), '"hold": "H-1"');
  await expectAccessible(page);
  await expectFitsPhone(page);

  await press(page, 'Send a signal');
  await dialog(page).getByLabel('Signal').selectOption('weighed');
  await dialog(page).getByLabel('Weighed').fill('12.5');
  await press(page, 'Send');
  await dialog(page).waitFor({ state: 'detached' });
  await press(page, 'Send a signal');
  await dialog(page).getByLabel('Signal').selectOption('note');
  await dialog(page).getByLabel('Payload').fill('{ carrier');
  await press(page, 'Send');
  await see(dialog(page), 'This is not JSON');
  await expectAccessible(page);
  await dialog(page).getByLabel('Signal').selectOption('shipped');
  await dialog(page).getByLabel('Carrier').fill('DHL');
  await press(page, 'Send');
  await see(line(page, 'Signal: shipped'), 'Olga Marsh');
  site.outage.on = false;
  await site.advance(hour);
  await see(line(page, 'Charge'), '2 attempts');

  await press(page, 'Cancel run');
  await dialog(page).getByLabel('Reason').fill(markup);
  await page.mouse.click(2, 2);
  await page.keyboard.press('Escape');
  await see(dialog(page), 'Close without saving?');
  await expectAccessible(page);
  await press(dialog(page), 'Keep editing');
  await press(dialog(page), 'Cancel run');
  await see(line(page, /stock Undo: Reserve/), 'Done');
  await see(line(page, 'Undo: Reserve'), 'Done');
  await see(line(page, /Canceled Olga Marsh/), markup);
  await see(panel(page, 'Signals'), 'Never taken');
});

test('an operator filters the runs, repairs those that match, and follows a line, a rate limit and a reply', async () => {
  const site = await startShop();
  for (const key of ['north-1', 'north-2', 'south-1']) await site.started('payout', undefined, { key });
  const page = await site.visit('otto', '#/runs?status=stalled', { expectedErrors: /status of 409/ });
  await follow(page, /south-1/);
  await see(details(page), 'Stalled, and waiting for an operator');
  await see(panel(page, 'Waiting for'), 'Gave up after 1 attempt');
  expect(await page.getByRole('button', { name: 'Send a signal' }).count()).toBe(0);
  await page.getByLabel('Search runs').fill('NORTH');
  await page.getByRole('link', { name: /south-1/ }).waitFor({ state: 'detached' });
  await press(page, 'Filters');
  await page.getByLabel('Workflow').selectOption('payout');
  const starter = page.getByRole('combobox', { name: 'Started by' });
  await starter.fill('max');
  await see(page.locator('[data-combobox-selected]'), 'Max Berg');
  let answer = null;
  const held = new Promise((resolve) => {
    answer = resolve;
  });
  await page.route(/=erin$/, (route) => held.then(() => route.continue()), { times: 1 });
  await starter.fill('erin');
  await starter.press('Enter');
  expect([await starter.inputValue(), page.url()]).toEqual([
    'erin',
    expect.not.stringContaining('startedBy'),
  ]);
  answer();
  await see(page.locator('[data-combobox-selected]'), 'Erin Hale');
  await starter.press('Enter');
  await page.getByLabel('Started from').fill('2030-01-07T09:00');
  await page.waitForURL(
    /status=stalled&search=NORTH&workflow=payout&startedBy=erin&createdFrom=2030-01-07T09/,
  );
  await starter.click();
  await see(page.getByRole('option', { name: 'Max Berg' }));
  await starter.press('ArrowDown');
  await expectAccessible(page);

  await starter.press('Escape');

  site.outage.on = false;
  await press(page, 'Repair all that match');
  await page.getByRole('menuitem', { name: 'Retry all' }).click();
  await see(dialog(page), 'This applies to 2 runs.');
  await expectAccessible(page);
  await press(dialog(page), 'Retry all');
  await see(page, 'No run matches');
  expect((await site.runs.list({ status: 'stalled' })).items).toMatchObject([{ key: 'south-1' }]);

  const quotes = [];
  for (const key of ['first', 'second', 'third']) {
    quotes.push((await site.sessionOf('otto').runs.start('quote', undefined, { key })).runId);
    await site.advance(1000);
  }
  await press(page, 'Clear filters');
  await page.getByLabel('Status').selectOption({ label: 'Queued' });
  const queued = page.getByRole('link', { name: /^Quote/ });
  await expect
    .poll(() => queued.allTextContents())
    .toEqual([/Queued.*third/, /Queued.*second/].map((text) => expect.stringMatching(text)));
  await follow(page, /third/);
  await see(panel(page, 'Waiting for'), 'Number 2 in line');
  await site.runs.cancel(quotes[1]);
  await see(panel(page, 'Waiting for'), 'Next in line');
  await page.evaluate((hash) => location.assign(hash), `#/requests/${quotes[2]}`);
  await see(details(page), 'it waits in line and begins by itself');
  await page.goBack();
  const queuedAsk = site.runs.ask(quotes[2], 'price', { pieces: 1 }, { timeout: 1 });
  await expect(queuedAsk).rejects.toThrow('is queued');
  await site.advance(60_000);
  await press(page, 'Cancel run');
  await press(dialog(page), 'Cancel run');
  await see(page, 'No run matches');
  await see(panel(page, 'Timeline'), /It then waited 1 min.* for its turn/);

  await page.evaluate((hash) => location.assign(hash), `#/runs/${quotes[0]}`);
  await see(panel(page, 'Waiting for'), 'The signal “price”');
  await press(page, 'Send a signal');
  await dialog(page).getByLabel('Wait for the run’s reply').check();
  await dialog(page).getByLabel('Pieces').fill('21');
  await press(page, 'Send');
  await see(dialog(page), 'Waiting for the reply.');
  await see(panel(page, 'Waiting for'), /under a rate limit.*Not before Jan 7, 2030/);
  await site.advance(2 * hour);
  for (const text of ['The run replied', '42', markup]) await see(dialog(page), text);
  await press(dialog(page), 'Done');
  await line(page, 'Replied to the signal price').getByText('Replied').click();
  await see(line(page, 'Replied'), '"total": 42');
  await press(page, 'Send a signal');
  await dialog(page).getByLabel('Wait for the run’s reply').check();
  await press(page, 'Send');
  await see(dialog(page), 'no reply will come');
});

test('the list and a bulk repair go on past empty pages', async () => {
  const site = await startShop();
  await site.started('tick', { times: 1 }, { key: 'far-back' });
  const page = await site.visit('otto', '#/tasks');
  await page.route(/\/runs\?.*search=far/, (route) => {
    const url = new URL(route.request().url());
    const passed = Number(url.searchParams.get('cursor'));
    if (passed < 12) return route.fulfill({ json: { items: [], nextCursor: String(passed + 1) } });
    url.searchParams.delete('cursor');
    return route.continue({ url: url.href });
  });
  await page.evaluate(() => location.assign('#/runs?search=far'));
  await press(page, 'No match so far. Look further');
  await see(page, 'far-back');
  await press(page, 'Repair all that match');
  await page.getByRole('menuitem', { name: 'Cancel all' }).click();
  await see(dialog(page), 'This applies to 1 run.');
});

test('an operator starts a run whose history is long, and terminates it', async () => {
  const site = await startShop();
  const page = await site.visit('otto', '#/runs');
  await press(page, 'Start a run');
  await dialog(page).getByLabel('Workflow').selectOption('tick');
  await dialog(page).getByLabel('Times').fill('3000');
  await press(page, 'Start');
  await see(line(page, 'State: Tick 3000'));
  expect(await panel(page, 'Timeline').getByRole('listitem').count()).toBeLessThan(100);
  let historyReads = 0;
  page.on('request', (request) => request.url().endsWith('/history') && historyReads++);
  await press(page, 'Terminate run');
  await dialog(page).getByLabel('Reason').press('Enter');
  await page.keyboard.down('Enter');
  await dialog(page).getByRole('button', { name: 'Terminate run' }).focus();
  await page.keyboard.down('Enter');
  await page.keyboard.up('Enter');
  await dialog(page).getByLabel('Reason').fill('Typed after Enter');
  await press(dialog(page), 'Terminate run');
  await see(line(page, 'Terminated Otto Rey'), 'Typed after Enter');
  expect(historyReads, 'reads from the first page').toBe(0);
});

test('an operator clears dead letters, and keeps schedules', async () => {
  const site = await startShop();
  for (const note of [markup, 'second', 'third', 'fourth', 'fifth'])
    await site.sessionOf('erin').runs.start('payout', { note }, { key: note === markup ? 'first' : note });
  await site.idle();
  const page = await site.visit('olga', '#/dead-letters', { expectedErrors: /status of 4\d\d/ });
  const letterOf = (key) =>
    page.getByRole('listitem').filter({ hasText: key }).filter({ hasText: 'Requested by Erin Hale' });
  const letter = letterOf('first');
  await see(letter, 'To bank.tell');
  await see(letter.getByRole('link', { name: 'Payout' }));
  await letter.getByText('Content of the message').click();
  await see(letter, `"note": "${markup}"`);
  await expectAccessible(page);
  await expectFitsPhone(page);
  await press(letter, 'Discard');
  await press(dialog(page), 'Discard');
  await dialog(page).waitFor({ state: 'detached' });
  await letterOf('second').getByRole('checkbox').check();
  await page.getByLabel('Search dead letters').fill('THIRD erin');
  await letterOf('second').waitFor({ state: 'detached' });
  await letterOf('third').getByRole('checkbox').check();
  await press(page, 'Discard 2 selected');
  await see(dialog(page), 'Its run is not canceled or undone');
  const { outbox } = site.sessionOf('olga');
  await outbox.discard((await outbox.deadLetters({ search: 'second' })).items[0].entryId);
  await press(dialog(page), 'Discard');
  await see(page, 'Discarded 1 message.');
  await see(page, 'It had already been retried or discarded.');
  await dialog(page).waitFor({ state: 'detached' });
  await press(page, 'Clear filters');
  site.outage.on = false;
  await press(letterOf('fourth'), 'Retry');
  await letterOf('fourth').waitFor({ state: 'detached' });
  await press(page, 'All that match');
  await page.getByRole('menuitem', { name: 'Retry all' }).click();
  await see(dialog(page), 'This applies to 1 message. 1 run is affected.');
  await press(dialog(page), 'Retry all');
  await see(page, 'No dead letters');
  await see(page, 'Discarded by Olga');

  const { schedules } = site.sessionOf('olga');
  await schedules.create({ id: 'taken', workflow: 'tick', input: { times: 1 }, every: '90 minutes' });
  await follow(page, 'Schedules');
  await see(page, 'Every 90 minutes');
  await press(page, 'New schedule');
  await dialog(page).getByLabel('Workflow').selectOption('tick');
  await dialog(page).getByLabel('Name').fill('taken');
  await dialog(page).getByLabel('Times').fill('2');
  await press(page, 'Create schedule');
  await see(dialog(page), 'There is already a schedule named “taken”.');
  await expectAccessible(page);
  await dialog(page).getByLabel('Name').fill(markup);
  await dialog(page).getByLabel('Repeat').selectOption('cron');
  await dialog(page).getByLabel('Cron pattern').fill('soon');
  await press(page, 'Create schedule');
  await see(dialog(page), 'is not cron text');
  await dialog(page).getByLabel('Repeat').selectOption('weekdays');
  await dialog(page).getByLabel('Time zone').selectOption('Europe/Berlin');
  await see(dialog(page), /Mon, Jan 14, 2030, 9:00\sAM GMT\+1 · Jan 14, 2030, 8:00\sAM your time/);
  await press(page, 'Create schedule');
  const row = page.getByRole('listitem').filter({ hasText: markup });
  await see(row, /Monday to Friday at 9:00\sAM/);
  await see(row, 'Next times, in Europe/Berlin');
  await see(row, /Tue, Jan 8, 2030, 9:00\sAM GMT\+1/);
  await dialog(page).waitFor({ state: 'detached' });
  await press(row, 'Pause');
  // The buttons Pause and Delete together read as "paused" too.
  await see(row.getByText('Paused', { exact: true }));
  expect(await schedules.get(markup)).toMatchObject({ paused: true, input: { times: 2 } });
  await expectAccessible(page);
  await expectFitsPhone(page);
  await press(row, 'Resume');
  await see(row, /Tue, Jan 8, 2030, 9:00\sAM GMT\+1/);
  await press(row, 'Delete');
  await press(dialog(page), 'Delete');
  await row.waitFor({ state: 'detached' });
  expect((await schedules.list()).items).toMatchObject([{ id: 'taken' }]);
});

test('a new schedule gives each time its run, and a pause asks before it skips those that wait', async () => {
  const close = defineWorkflow({
    id: 'close',
    startableBy: 'anyone',
    version: 1,
    input: z.object({ day: z.string() }),
    run: ({ sleep }) => sleep('5 days'),
  });
  const site = await startSite({ workflows: [close] });
  const { schedules } = site.sessionOf('olga');
  const page = await site.visit('olga', '#/schedules');
  await press(page, 'New schedule');
  await dialog(page).getByLabel('Workflow').selectOption('close');
  await dialog(page).getByLabel('Name').fill('books');
  await dialog(page).getByLabel('Write the scheduled time into').selectOption('day');
  await press(page, 'Create schedule');
  await dialog(page).waitFor({ state: 'detached' });
  expect(await schedules.get('books')).toMatchObject({ overlap: 'queue', missed: 'all' });

  await site.advance(3 * 86_400_000);
  await see(page, 'Waiting for the last run');
  await press(page, 'Pause');
  await see(dialog(page), 'will be skipped');
  await press(dialog(page), 'Pause');
  await see(page, '1 started · 2 skipped');
});
