import { defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { z } from 'zod';
import { latch } from '../../../test/support/app.ts';
import {
  expectAccessible,
  expectNoOverflow,
  follow,
  panel,
  phone,
  press,
  see,
} from '../../../test/support/browser.ts';
import { startSite, test } from '../../../test/support/site.ts';

const text = { type: 'string' };
const attachment = { type: 'string', format: 'attachment' };
const field = (within, name) => within.getByLabel(name, { exact: true });
const row = (page, number) => page.getByRole('group', { name: `Item ${number}` });
const attach = (within, name) =>
  within
    .locator('input[type=file]')
    .setInputFiles({ name, mimeType: 'text/plain', buffer: Buffer.from(name) });

async function askWith(properties, more = {}, options = {}) {
  const people = { fay: { name: 'Fay Lund', roles: ['manager', 'finance'], rights: ['tasks:work'] } };
  const form = { name: 'approval', jsonSchema: { type: 'object', properties }, ...more };
  const site = await startSite({ people, forms: [form], ...options });
  const { taskId } = await site.ask({ title: 'Review' });
  const { tasks, attachments } = site.sessionOf('fay');
  return {
    site,
    taskId,
    open: (userId, pageOptions) => site.visit(userId, `#/inbox/actionable/${taskId}`, pageOptions),
    draft: async () => (await tasks.getDraft(taskId)).data,
    files: async () => (await attachments.list(taskId)).map(({ name }) => name),
    answer: async () => (await tasks.get(taskId)).responseData,
  };
}

test("one approver's words are not sent as another's, and are still there when it is too late", async () => {
  const { open, answer } = await askWith({ approved: { type: 'boolean' }, reason: text, proof: attachment });
  const max = await open('max', { ...phone, colorScheme: 'dark' });
  await attach(max, 'doubts.txt');
  await see(max.getByRole('button', { name: 'Remove doubts.txt' }));
  await field(max, 'Reason').fill('I have doubts');
  await see(max, /^Saved$/);

  const ann = await open('ann');
  await see(ann, 'Max Berg attached a file.');
  await press(ann, 'Approve');
  await expect.poll(answer).toEqual({ approved: true });
  await see(max, 'Your answer was not sent.');
  expect(await field(max, 'Reason').inputValue()).toBe('I have doubts');

  await max.reload();
  await see(panel(max, 'Your answer (not sent)'), 'I have doubts');
  await see(panel(max, 'Your answer (not sent)'), 'doubts.txt');
  await expectAccessible(max);
  await expectNoOverflow(max);
});

test('two people fill in one list, and neither loses a row, a file or a word', async () => {
  const line = {
    type: 'object',
    properties: { what: text, unit: { ...text, default: 'km' }, receipt: attachment, account: text },
  };
  const { open, draft, files, answer } = await askWith(
    { lines: { type: 'array', items: line } },
    {
      uiSchema: {
        lines: { 'ui:options': { copyable: true }, items: { account: { 'ui:visibleTo': ['finance'] } } },
      },
      defaultValues: { lines: [{ what: 'Taxi' }, { what: 'Inn' }] },
    },
  );
  const [max, fay] = await Promise.all([open('max'), open('fay', { colorScheme: 'dark' })]);
  await field(row(max, 1), 'What').click();
  await field(row(fay, 2), 'Account').fill('4711');
  await field(row(fay, 2), 'Unit').clear();
  await press(fay, 'Add to Lines');
  await field(row(fay, 3), 'What').fill('Train');
  await attach(row(fay, 3), 'ticket.txt');
  await see(row(max, 3), 'ticket.txt');
  await max.keyboard.type(' home');
  await expect.poll(() => field(row(fay, 1), 'What').inputValue()).toBe('Taxi home');

  await press(fay, 'Copy item 3');
  await press(row(fay, 4), 'Remove ticket.txt');
  await expect.poll(async () => (await draft()).lines[3]).toEqual({ what: 'Train', unit: 'km' });
  await fay.reload();
  await see(row(fay, 3).getByRole('button', { name: 'Remove ticket.txt' }));
  expect(await field(row(fay, 2), 'Unit').inputValue()).toBe('');
  expect(await files()).toEqual(['ticket.txt']);

  await see(row(max, 4));
  await press(max, 'Remove item 2');
  await see(fay, 'Max Berg has removed an item that you wrote in');
  await expectAccessible(fay);
  await press(fay, 'Put it back');
  await see(max, 'Fay Lund has filled in fields that you cannot see.');

  // Max does not hear of this until he sends.
  await max.route('**/draft', (route) => (route.request().method() === 'GET' ? undefined : route.continue()));
  await field(row(fay, 3), 'What').fill('Tram');
  await expect.poll(async () => (await draft()).lines[2].what).toBe('Tram');
  await press(max, 'Submit');
  await see(max, 'a colleague has changed Lines');
  expect(await field(row(max, 3), 'What').inputValue()).toBe('Tram');
  await press(max, 'Submit');
  await expect.poll(answer).toEqual({
    lines: [
      { what: 'Taxi home', unit: 'km' },
      { what: 'Train', unit: 'km', receipt: expect.stringMatching(/^attachment:/) },
      { what: 'Tram', unit: 'km' },
      { what: 'Inn', account: '4711' },
    ],
  });
  await see(fay, 'Part of the answer was written by Fay Lund.');
});

test('an upload, an unreadable amount and an unsaved edit outlast their screen', async () => {
  const { site, taskId, open, draft, files } = await askWith({
    amount: { type: 'number' },
    note: text,
    papers: { type: 'array', items: attachment },
  });
  await site.ask({ title: 'Another' });
  const expectedErrors = /net::ERR_FAILED/;
  const fay = await open('fay', { expectedErrors });
  const slow = latch();
  await fay.route('**/attachments?*slow.txt', (route) => slow.opened.then(() => route.continue()));
  await field(fay, 'Amount').fill('12 or 13');
  await attach(fay, 'slow.txt');
  await follow(fay, 'Another');
  await see(fay.getByRole('heading', { name: 'Another' }));
  slow.open();
  await expect.poll(draft).toMatchObject({ papers: [expect.any(String)] });
  await follow(fay, 'Review');
  await see(fay.getByRole('button', { name: 'Remove slow.txt' }));

  await fay.route('**/attachments?*stuck.txt', () => {});
  await attach(fay, 'stuck.txt');
  await fay
    .context()
    .route('**/draft', (route) => (route.request().method() === 'POST' ? route.abort() : route.continue()));
  await field(fay, 'Note').fill('Offline');
  await see(fay, 'Not saved yet');
  await site
    .sessionOf('fay')
    .attachments.upload(taskId, { field: 'papers', name: 'late.txt', body: Buffer.from('x') });
  const warning = fay.waitForEvent('dialog').then((dialog) => dialog.accept().then(() => dialog.type()));
  await fay.reload();
  expect(await warning).toBe('beforeunload');
  await see(fay, /stuck\.txt.* (was interrupted|could not be attached)/);
  await see(fay, 'Enter a number');
  await see(fay, 'You attached this file under “Papers”');
  await expect.poll(() => field(fay, 'Amount').inputValue()).toBe('12 or 13');
  await expect.poll(() => field(fay, 'Note').inputValue()).toBe('Offline');
  await fay.context().unroute('**/draft');
  await press(fay, 'Put it back');
  await press(fay, 'Remove slow.txt');
  await expect.poll(files).toEqual(['late.txt']);
  await expect.poll(() => draft()).toMatchObject({ note: 'Offline', papers: [expect.any(String)] });
});

test('a new request outlasts a reload, and starts one run though a reply is lost', async () => {
  const booking = defineWorkflow({
    id: 'booking',
    version: 1,
    title: 'Booking',
    startableBy: 'anyone',
    showResult: true,
    input: z.object({ room: z.string(), remark: z.string().optional().meta({ default: 'None' }) }),
    run: async ({ input }) => `Booked ${JSON.stringify(input)}`,
  });
  const site = await startSite({ workflows: [booking] });
  const erin = await site.visit('erin', '#/requests/new?kind=booking', { expectedErrors: /net::ERR_FAILED/ });
  await field(erin, 'Room').fill('Library');
  await field(erin, 'Remark').clear();
  await erin.route('**/v1/runs', (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await press(erin, 'Send request');
  await see(erin, 'The server cannot be reached');
  await erin.reload();
  await see(erin, 'You began this earlier');
  await press(erin, 'Send request');
  await see(erin, 'Booked {"room":"Library"}');
  expect((await site.runs.list({ workflow: 'booking' })).items).toHaveLength(1);
  expect(await erin.evaluate(() => JSON.stringify(sessionStorage))).not.toContain('Library');
});

test('the rest of a sentence runs no shortcut when a colleague answers first', async () => {
  const { site, taskId, open } = await askWith({ approved: { type: 'boolean' }, reason: text });
  const other = await site.ask({ title: 'Another' });
  const max = await open('max');
  await field(max, 'Reason').pressSequentially('Please');
  await site.sessionOf('ann').tasks.complete(taskId, { approved: true });
  await see(max, 'Your answer (not sent)');
  await max.keyboard.type(' wait, I will just check');
  await see(max, 'Your answer (not sent)');
  expect(max.url()).toContain(taskId);
  expect((await site.sessionOf('ann').tasks.get(other.taskId)).status).toBe('pending');

  await max.keyboard.press('Tab');
  await max.keyboard.press('?');
  await see(max.getByRole('dialog'));
});
