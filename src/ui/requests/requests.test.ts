import { defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { z } from 'zod';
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
} from '../../../test/support/browser.ts';
import { expenseSite } from '../../../test/support/expenses.ts';
import { yes } from '../../../test/support/inbox.ts';
import { startSite, test } from '../../../test/support/site.ts';

const purchase = defineWorkflow({
  id: 'purchase',
  version: 1,
  title: 'Purchase',
  startableBy: 'anyone',
  showResult: true,
  input: z.object({ item: z.string() }),
  runTitle: ({ item }) => item,
  async run({ actions, input, setState }) {
    setState('Waiting for a manager');
    await actions.askPerson({
      taskType: 'approval',
      showToRequester: true,
      title: `Approve ${input.item}`,
      assignTo: { roles: ['manager'] },
    });
    setState('Ordered');
    return { orderNumber: 'PO-17' };
  },
});

test('a requester sends one request, and follows it to its result', async () => {
  const site = await startSite({ workflows: [purchase] });
  await site.sessionOf('sam').runs.start('purchase', { item: 'Not hers' });
  const page = await site.visit('erin', '#/requests');
  await see(page, 'No requests yet');
  await follow(page, 'New request');
  await page.getByRole('radio', { name: 'Purchase' }).click();
  await page.getByLabel('Item').fill(markup);
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Send request' }).dblclick();

  await see(panel(page, 'Progress'), 'With anyone in the role Manager');
  const { items } = await site.runs.list({ startedBy: 'erin' });
  expect(items).toHaveLength(1);
  const { tasks } = site.sessionOf('ann');
  const [{ taskId }] = (await tasks.list({ runId: items[0].runId })).items;
  await tasks.claim(taskId);
  await see(panel(page, 'Progress'), 'With Ann Okafor');
  await expectAccessible(page);
  await tasks.complete(taskId, yes);
  await see(panel(page, 'Result'), 'PO-17');
  await see(panel(page, 'Progress'), 'Ann Okafor approved');
  await see(panel(page, 'What you asked for'), markup);
  expect(await details(page).innerText()).not.toMatch(/[\da-f]{8}-|[{}]/);

  await page.setViewportSize(phone.viewport);
  await page.emulateMedia({ colorScheme: 'dark' });
  await see(page.locator('html[data-mantine-color-scheme=dark]'));
  await expectAccessible(page);
  await expectNoOverflow(page);
});

const receipt = { name: 'taxi.txt', mimeType: 'text/plain', buffer: Buffer.from('12.50') };
const stage = (page, name) =>
  panel(page, 'Progress')
    .getByRole('listitem')
    .filter({ has: page.getByText(name, { exact: true }) });

async function openTaskOf(site, userId, runId) {
  await site.idle();
  const { tasks } = site.sessionOf(userId);
  return { tasks, taskId: (await tasks.list({ runId })).items[0].taskId };
}

test('a claim goes from a draft on two devices, through a question and an amendment, to its rejection', async () => {
  const site = await startSite(expenseSite);
  const { intake, requests } = site.sessionOf('rita');
  const laptop = await site.visit('rita', '#/requests/new?kind=expense', { expectedErrors: /409/ });
  await laptop.getByLabel('Trip').fill(markup);
  await laptop.getByRole('combobox', { name: 'Project' }).click();
  await laptop.getByRole('option', { name: 'Harbour bridge' }).click();
  await laptop.getByLabel('Amount').fill('1234.5');
  await laptop.locator('input[type=file]').setInputFiles(receipt);
  await see(panel(laptop, 'Who will be asked'), 'Ann Okafor');
  await see(panel(laptop, 'Who will be asked'), 'Fay Lund');
  await expect.poll(async () => (await intake.get('expense')).draft?.data.lines[0].receipt).toBeDefined();
  await expectAccessible(laptop);

  const page = await site.visit('rita', '#/requests', phone);
  await follow(panel(page, 'Not sent yet'), 'Expense claim');
  await see(details(page), 'taxi.txt');
  await expect
    .poll(() => page.getByRole('combobox', { name: 'Project' }).inputValue())
    .toBe('Harbour bridge');
  await expectNoOverflow(page);
  await page.getByRole('button', { name: 'Send request' }).dblclick();
  await see(stage(page, 'Manager'), 'With Ann Okafor');
  await see(stage(page, 'Finance'), 'To come');
  await see(stage(page, 'Board'), 'Not needed');
  for (const value of ['€1,234.50', 'Harbour bridge', 'taxi.txt'])
    await see(panel(page, 'What you asked for'), value);

  // The laptop still shows the draft.
  await laptop.getByLabel('Trip').fill('Lisbon');
  await see(laptop, 'This draft has been sent or discarded since');
  await laptop.getByRole('button', { name: 'Remove taxi.txt' }).click();
  await press(laptop, 'Send request');
  await see(laptop, 'This was already sent');
  await press(laptop, 'Discard draft');
  await press(laptop, 'Discard');
  await laptop.getByRole('dialog').waitFor({ state: 'detached' });
  const [{ runId }, ...others] = (await requests.list()).items;
  expect([others, (await intake.drafts()).items]).toEqual([[], []]);

  const { tasks, taskId } = await openTaskOf(site, 'ann', runId);
  const ann = await site.visit('ann', `#/inbox/actionable/${taskId}`);
  await page.goto(`${site.url}#/requests`);
  await tasks.sendBack(taskId, { reason: `Which hotel? ${markup}` });
  await see(panel(page, 'Waiting for your reply'), 'Reply needed');
  await see(laptop.getByRole('link', { name: 'My requests 1' }));
  await press(page, 'Notifications, 1 unread');
  await page.getByRole('dialog').getByRole('button', { name: 'Ann Okafor asks you for more' }).click();
  const question = panel(page, 'Ann Okafor needs more from you');
  await see(question, `Which hotel? ${markup}`);
  await press(question, 'Send reply');
  await see(question, 'Write a reply, or attach a file');
  await question.getByLabel('Your reply').fill('The Avenida');
  await question.locator('input[type=file]').setInputFiles({ ...receipt, name: 'hotel.txt' });
  await see(question, 'hotel.txt');
  await page.emulateMedia({ colorScheme: 'dark' });
  await see(page.locator('html[data-mantine-color-scheme=dark]'));
  await expectAccessible(page);
  await expectNoOverflow(page);
  await press(question, 'Send reply');
  await see(panel(page, 'Conversation'), 'hotel.txt');
  await see(ann, 'The Avenida');
  await ann.reload();
  await press(details(ann), 'Approve');
  await see(stage(page, 'Manager'), 'Ann Okafor approved');
  await see(stage(page, 'Finance'), 'With anyone in the role Finance');

  await laptop.goto(`${site.url}#/requests/${runId}`);
  await press(laptop, 'Amend');
  await see(laptop, 'the approvals start again');
  await press(laptop, 'Send changes');
  await see(laptop, 'You have not changed anything');
  await laptop.getByLabel('Amount').fill('900');
  await laptop.getByRole('combobox', { name: 'Project' }).fill('Town');
  await laptop.getByRole('option', { name: 'Town hall' }).click();
  await press(laptop, 'Send changes');
  await see(laptop, 'Give a reason');
  await laptop.getByLabel('Why are you changing it?').fill('The hotel refunded a night');
  await press(laptop, 'Send changes');
  for (const value of ['The hotel refunded a night', '€1,234.50', '€900.00', 'Harbour bridge', 'Town hall'])
    await see(panel(laptop, 'Amendments'), value);
  await see(stage(laptop, 'Manager'), 'With Ann Okafor');
  await see(stage(laptop, 'Finance'), 'Not needed');

  await tasks.complete((await openTaskOf(site, 'ann', runId)).taskId, {
    approved: false,
    reason: 'A private trip',
  });
  await see(details(laptop), 'Ann Okafor rejected this request.');
  await see(details(laptop), 'Reason: A private trip');
  await laptop.getByText('How far version 1 had come').click();
  await see(panel(laptop, 'Amendments'), 'Ann Okafor approved');
  expect(await details(laptop).innerText()).not.toMatch(/[\da-f]{8}-|[{}]|p-\d|Completed|Withdraw/);
  await expectAccessible(laptop);
});

test('a requester who is too late is told who was first, and keeps what they typed', async () => {
  const site = await startSite(expenseSite);
  const { runs, requests } = site.sessionOf('rita');
  const claim = async (trip, amount = 10) => {
    const { runId } = await runs.start('expense', { trip, lines: [{ amount }] });
    return { runId, ...(await openTaskOf(site, 'ann', runId)) };
  };
  const page = await site.visit('rita', '#/inbox/requested', { expectedErrors: /409/ });
  const open = ({ runId }, suffix = '') => page.goto(`${site.url}#/requests/${runId}${suffix}`);
  /** Ann's answer commits while the requester's call is on its way. */
  const overtake = (call, { tasks, taskId }, answer) =>
    page.route(`**/${call}`, (route) => tasks.complete(taskId, answer).then(() => route.continue()), {
      times: 1,
    });

  const oslo = await claim('Oslo');
  await open(oslo, '/amend');
  await page.getByLabel('Amount').fill('25');
  await page.getByLabel('Why are you changing it?').fill('Forgot the tip');
  await overtake('amend', oslo, yes);
  await press(page, 'Send changes');
  await see(page, 'Your changes were not sent. Ann Okafor approved this request.');
  await page.reload();
  for (const value of ['€25.00', 'Forgot the tip']) await see(panel(page, 'Your changes (not sent)'), value);
  await press(page, 'Discard draft');
  await press(page, 'Discard');
  await page.getByRole('dialog').waitFor({ state: 'detached' });

  const atlantis = await claim('Atlantis');
  await open(atlantis);
  await press(page, 'Withdraw');
  await page.getByLabel('Reason').fill('Booked twice');
  await overtake('withdraw', atlantis, yes);
  await press(page, 'Withdraw request');
  await see(page.getByRole('dialog'), 'Your request was not withdrawn.');
  expect(await page.getByLabel('Reason').inputValue()).toBe('Booked twice');
  await expectAccessible(page);
  await press(page, 'Go back');
  await see(details(page), 'This request could not be carried out');
  await see(details(page), 'It was approved, but a later step did not finish.');
  await see(page.getByRole('link', { name: 'Atlantis Failed' }));

  const rome = await claim('Rome');
  await rome.tasks.sendBack(rome.taskId, { reason: 'Why?' });
  await open(rome);
  await page.getByRole('textbox', { name: 'Your reply' }).fill('For the fair');
  await overtake('reply', rome, { approved: false, reason: 'No budget' });
  await press(page, 'Send reply');
  await see(page, 'Your reply was not sent. Ann Okafor rejected this request.');
  await see(page, 'You wrote: For the fair');

  const moon = await claim('Moon', 60_000);
  await moon.tasks.complete(moon.taskId, yes);
  const finance = await openTaskOf(site, 'fay', moon.runId);
  await finance.tasks.complete(finance.taskId, yes);
  await site.idle();
  await open(moon);
  await see(details(page), 'An administrator can get it going again');
  await see(stage(page, 'Board'), 'Held up');
  await page.emulateMedia({ colorScheme: 'dark' });
  await press(page, 'Withdraw');
  await page.getByLabel('Reason').fill('Too far');
  await press(page, 'Withdraw request');
  await see(details(page), 'You withdrew this request.');
  expect((await requests.get(moon.runId)).cancellation.reason).toBe('Too far');

  const listed = () => panel(page, 'My requests').getByRole('listitem').allInnerTexts();
  await page.getByLabel('Status').selectOption('Rejected');
  await expect.poll(listed).toEqual([expect.stringContaining('Rome')]);
  await page.getByLabel('Status').selectOption('Any status');
  await page.getByLabel('Search requests').fill(' OSLO ');
  await expect.poll(listed).toEqual([expect.stringMatching(/Oslo\s+Approved/)]);
});

test('a draft that two windows change is not overwritten, and leaves nothing behind when a response is lost', async () => {
  const site = await startSite(expenseSite);
  const { intake, requests } = site.sessionOf('rita');
  const page = await site.visit('rita', '#/requests/new?kind=expense', { expectedErrors: /409|ERR_FAILED/ });
  const trip = page.getByLabel('Trip');
  await see(trip);
  await intake.saveDraft('expense', { trip: 'Porto', lines: [{ amount: 7 }] });
  await trip.fill('Lisbon');
  await press(page, 'Use the other version');
  await expect.poll(() => trip.inputValue()).toBe('Porto');

  await page.route('**/v1/runs', (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await press(page, 'Send request');
  await see(page, 'The server cannot be reached');
  await press(page, 'Keep this version');
  await see(page, 'Draft saved');
  await press(page, 'Send request');
  await see(stage(page, 'Manager'));
  expect((await requests.list()).items).toMatchObject([{ title: 'Porto' }]);
  expect((await intake.drafts()).items).toEqual([]);
});
