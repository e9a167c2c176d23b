import { defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import {
  details,
  expectAccessible,
  expectNoOverflow,
  follow,
  markup,
  phone,
  press,
  see,
} from '../../../test/support/browser.ts';
import { yes } from '../../../test/support/inbox.ts';
import { staff, startSite, test } from '../../../test/support/site.ts';

const until = (read) => expect.poll(read);
const rowOf = (page, title) => page.locator('[data-task]', { hasText: title });
const titlesOn = (page) => until(() => page.locator('[data-opener] > :first-child').allTextContents());
const groupsOn = (page) => until(() => page.locator('h2 > [aria-expanded]').allTextContents());
const focusOn = (page) => until(() => page.evaluate(() => document.activeElement.textContent.slice(0, 60)));
const select = (page, title, options = {}) => page.getByLabel(`Select ${title}`).click(options);
const noteForm = (note) => ({
  jsonSchema: { type: 'object', required: ['note'], properties: { note: { type: 'string', title: 'Note' } } },
  defaultValues: { note },
});

const renaming = defineWorkflow({
  id: 'renaming',
  version: 1,
  signals: { rename: true },
  async run({ actions, events, input }) {
    const { taskId } = await actions.createHumanTask({
      taskType: 'approval',
      assignTo: { roles: ['manager'] },
      ...input,
    });
    await events.waitFor('rename');
    await actions.updateHumanTask({ taskId, title: 'Pay 9000' });
    await events.waitFor(`Task:${taskId}:Complete`);
  },
});

test('the address holds the filters, groups, search and pages, and a bad one does no harm', async () => {
  const site = await startSite();
  await Promise.all(
    Array.from({ length: 52 }, (_, n) => site.ask({ title: `Routine ${n}`, priority: 'low' })),
  );
  await site.ask({ title: markup, priority: 'urgent', dueDate: '1 minute' });
  await site.ask({ title: 'Café lease', priority: 'high', dueDate: null, assignTo: { users: ['ann'] } });
  await site.advance(120_000);
  const page = await site.visit('ann', '#/inbox/all/counts?priority=soon&order=%00&pages=x&group=7&role=%00');

  await see(details(page), 'Not found');
  await see(page.getByRole('link', { name: 'Inbox 54' }));
  await see(rowOf(page, markup), 'Overdue');
  await titlesOn(page).toHaveLength(50);
  await press(page, 'Show more');
  await page.reload();
  await titlesOn(page).toHaveLength(54);

  await press(page, 'Sort and group');
  await page.getByRole('combobox', { name: 'Group by' }).selectOption('Due date');
  await groupsOn(page).toEqual(['Overdue 1', 'Due within 7 days 52', 'No due date 1']);
  await see(rowOf(page, 'Café lease'));
  await page.getByRole('combobox', { name: 'Group by' }).selectOption('Assignment');
  await groupsOn(page).toEqual(['Ann Okafor 1', 'Role: Manager 53']);
  await page.keyboard.press('Escape');

  await press(page, 'Filter');
  await page.getByRole('checkbox', { name: 'Urgent', exact: true }).click();
  await page.getByRole('checkbox', { name: 'High', exact: true }).click();
  await titlesOn(page).toEqual(['Café lease', markup]);
  await expectAccessible(page);
  await page.getByRole('searchbox').fill('CAFE');
  await titlesOn(page).toEqual(['Café lease']);
  await page.reload();
  await groupsOn(page).toEqual(['Ann Okafor 1']);
  await see(page.getByRole('button', { name: 'Remove Priority: Urgent or High' }));
  await press(page, 'Clear all');
  await titlesOn(page).toHaveLength(50);
});

test('keys move, claim and open, and the focus stays in the list when a row goes', async () => {
  const site = await startSite();
  const ids = [];
  for (const priority of ['urgent', 'high', 'medium', 'low'])
    ids.push((await site.ask({ title: `Task ${priority}`, priority, form: noteForm('Fine') })).taskId);
  const page = await site.visit('ann', '#/inbox/available');
  const type = (key) => page.keyboard.press(key);
  await titlesOn(page).toHaveLength(4);

  await type('j');
  await type('j');
  await focusOn(page).toContain('Task high');
  await site.sessionOf('max').tasks.claim(ids[1]);
  await focusOn(page).toContain('Task medium');
  await type('c');
  await focusOn(page).toContain('Task low');
  expect(await site.sessionOf('ann').tasks.get(ids[2])).toMatchObject({ claimedBy: 'ann' });

  await type('o');
  await see(details(page).getByRole('heading', { name: 'Task low' }));
  await type('k');
  await until(() => page.url()).toContain(ids[0]);
  await see(details(page).getByRole('heading', { name: 'Task urgent' }));
  await details(page).getByRole('button', { name: 'Submit' }).click();
  await see(page, 'Your answer to “Task urgent” was recorded.');
  await titlesOn(page).toEqual(['Task low']);
  await focusOn(page).toContain('Task low');
  expect(page.url()).toMatch(/available$/);

  await type('2');
  await see(rowOf(page, 'Task medium'), 'Claimed by you');
  await press(page, 'Release: Task medium');
  await see(page, 'No tasks here');
});

test('bulk actions name what failed, and never carry prefilled values to another task', async () => {
  const site = await startSite({ workflows: [renaming] });
  const ids = [];
  for (const [title, priority, note] of [
    ['Own note', 'urgent', 'Only mine'],
    ['First', 'high', ''],
    [markup, 'medium', ''],
    ['Begun', 'medium', ''],
  ])
    ids.push((await site.ask({ title, priority, form: noteForm(note) })).taskId);
  const last = await site.ask({ title: 'Last', priority: 'low', form: noteForm('') }, 'renaming');
  const begunId = ids.splice(3, 1, last.taskId)[0];
  await site.sessionOf('ann').tasks.saveDraft(begunId, { note: 'Half done' });
  const page = await site.visit('ann');
  const dialog = page.getByRole('dialog');

  await select(page, 'Own note');
  await select(page, 'Last', { modifiers: ['Shift'] });
  await see(page, '5 selected');
  await press(page, 'Answer…');
  await see(dialog);
  await page.keyboard.press('Escape');
  await press(page, 'Answer…');
  await see(dialog, 'Your answer goes to these 3 tasks');
  await see(dialog.getByRole('status'), 'Own note');
  await see(dialog.getByRole('status').filter({ hasText: 'a draft' }), 'Begun');
  await dialog.getByRole('textbox', { name: 'Note' }).fill('Checked');
  await expectAccessible(page);
  await site.sessionOf('max').tasks.claim(ids[2]);
  await site.runs.signal(last.runId, 'rename');
  await site.idle();
  await press(page, 'Answer 3 tasks');
  await see(dialog, 'has changed since you selected “Pay 9000”');
  await press(page, 'Answer 3 tasks');
  await see(page.getByRole('alert'), `${markup} Someone else has claimed this task.`);
  await see(page, '2 selected');
  const answers = await Promise.all(ids.map(async (id) => (await site.admin().tasks.get(id)).responseData));
  expect(answers).toEqual([null, { note: 'Checked' }, null, { note: 'Checked' }]);
  await press(page, 'Claim');
  await see(rowOf(page, 'Own note'), 'Claimed by you');

  const admin = await site.visit('ada');
  await see(admin.getByRole('heading', { name: 'All tasks' }));
  await see(rowOf(admin, markup), 'Claimed by Max Berg');
  await select(admin, 'all');
  await press(admin, 'Reassign');
  await admin.getByRole('dialog').getByPlaceholder('Choose or type a role').fill('manager');
  await admin.keyboard.press('Enter');
  await admin.getByRole('dialog').getByRole('heading').click();
  await press(admin.getByRole('dialog'), 'Reassign');
  await see(admin, 'You reassigned 3 tasks.');
  await see(page.getByRole('button', { name: `Claim: ${markup}` }));
});

test('on a phone, a substitute sees the votes so far and answers from the row', async () => {
  const site = await startSite({ workflows: [renaming] });
  const quorum = await site.ask({ title: 'Payout', quorum: 2, assignTo: { users: ['ann', 'max'] } });
  await site.sessionOf('max').tasks.complete(quorum.taskId, yes);
  const { taskId, runId } = await site.ask(
    {
      title: markup,
      contextData: { vendor: 'Nordlys' },
      form: noteForm('Fine'),
    },
    'renaming',
  );
  await site.sessionOf('ann').people.setAbsence({ substitute: 'sam', until: '5 days' });
  const page = await site.visit('sam', '#/inbox/covering', { ...phone, colorScheme: 'dark' });

  await see(rowOf(page, 'Payout'), 'On behalf of Ann Okafor · 1 of 2 approvals');
  await select(page, 'all');
  await expectAccessible(page);
  await expectNoOverflow(page);
  await follow(page, 'Payout');
  await follow(page, 'Back to the list');
  await focusOn(page).toContain('Payout');

  await press(page, `Actions for ${markup}`);
  await see(page.getByRole('menu'));
  await expectAccessible(page);
  await page.getByRole('menuitem', { name: 'Answer…' }).click();
  await see(page.getByRole('dialog'), 'Nordlys');
  await see(page.getByRole('textbox', { name: 'Note' }));
  await expectAccessible(page);
  await expectNoOverflow(page);
  await site.runs.signal(runId, 'rename');
  await see(page.getByRole('dialog'), 'It is now “Pay 9000”.');
  await press(page, 'Submit');
  await see(page.getByRole('dialog'), 'Nothing was sent.');
  await press(page, 'Submit');
  await titlesOn(page).toEqual(['Payout']);
  await focusOn(page).toContain('Payout');
  expect(await site.admin().tasks.get(taskId)).toMatchObject({ completedBy: 'sam', completedFor: 'ann' });
});

test('ticks outlast a search, and each bulk action shows all that it will reach', async () => {
  const rights = ['tasks:work', 'tasks:admin'];
  const site = await startSite({ people: { ann: { ...staff.ann, rights } } });
  const ids = [];
  for (const title of ['Apples', 'Bricks', 'Cables', 'Desks']) ids.push((await site.ask({ title })).taskId);
  const page = await site.visit('ann');
  const dialog = page.getByRole('dialog');
  const unlisted = page.getByRole('group', { name: 'Selected, but not in this list' });
  for (const title of ['Apples', 'Bricks', 'Cables', 'Desks']) {
    await page.getByRole('searchbox').fill(title);
    await titlesOn(page).toEqual([title]);
    await select(page, title);
  }
  await see(page, '4 selected');
  await unlisted.getByLabel('Bricks').click();
  await site.sessionOf('max').tasks.complete(ids[2], yes);
  await see(page, '2 selected');
  await page.getByRole('searchbox').fill('nothing');
  await see(page, 'No tasks match');
  await expectAccessible(page);

  for (const action of ['Reassign', 'Answer…', 'Claim']) {
    await press(page, action);
    await until(() => dialog.getByRole('listitem').allTextContents()).toEqual(
      ['Apples', 'Desks'].map((title) => expect.stringContaining(title)),
    );
    if (action !== 'Claim') await press(dialog, 'Close');
  }
  await press(dialog, 'Claim');
  await see(page, 'You claimed 2 tasks.');
  const claims = await Promise.all(ids.map(async (id) => (await site.admin().tasks.get(id)).claimedBy));
  expect(claims).toEqual(['ann', null, expect.not.stringMatching('ann'), 'ann']);
});

test('no key or click reaches a row of an earlier search, or one that has just taken its place', async () => {
  const site = await startSite();
  const ids = [];
  for (const priority of ['urgent', 'high', 'medium', 'low'])
    ids.push((await site.ask({ title: `Task ${priority}`, priority })).taskId);
  const page = await site.visit('ann', '#/inbox/available');
  const { keyboard, mouse } = page;
  const claimed = async () =>
    (await site.sessionOf('ann').tasks.list({ view: 'mine' })).items.map(({ title }) => title);
  await titlesOn(page).toHaveLength(4);

  const held = [];
  await page.route(/search=low/, (route) => held.push(route));
  await page.getByRole('searchbox').fill('low');
  for (const key of ['Enter', 'Enter']) await keyboard.press(key);
  await until(() => held.length).toBeGreaterThan(0);
  expect(page.url()).toMatch(/available\?search=low$/);
  await page.unrouteAll();
  for (const route of held) await route.continue().catch(() => {});
  await focusOn(page).toContain('Task low');
  await page.getByRole('searchbox').fill('');
  await titlesOn(page).toHaveLength(4);

  // However slow the machine, the click comes right after the change.
  await page.evaluate(() => {
    const now = performance.now();
    performance.now = () => now;
  });
  await page.getByRole('button', { name: 'Claim: Task urgent' }).hover();
  await site.sessionOf('max').tasks.claim(ids[0]);
  await titlesOn(page).toHaveLength(3);
  await mouse.down();
  await mouse.up();
  await see(page, 'The list changed as you clicked');

  await rowOf(page, 'Task high').getByRole('link').focus();
  await keyboard.down('c');
  await focusOn(page).toContain('Task medium');
  await keyboard.down('c');
  await keyboard.up('c');
  await keyboard.press('o');
  await details(page).getByRole('button', { name: 'Approve' }).focus();
  await keyboard.down('Enter');
  await focusOn(page).toContain('Task low');
  await keyboard.down('Enter');
  await keyboard.up('Enter');
  expect(page.url()).toMatch(/available$/);
  expect(await claimed()).toEqual(['Task high']);
  expect(await site.actionsIn(ids[2])).not.toContain('claimed');

  await page.getByRole('button', { name: 'Delegate: Task low' }).hover();
  await mouse.down();
  await mouse.up();
  await see(page.getByRole('dialog'));
  await mouse.down({ clickCount: 2 });
  await mouse.up({ clickCount: 2 });
  expect(await page.getByRole('dialog').count()).toBe(1);
});

test('the list and the bell keep their counts as they outgrow a page and a batch', async () => {
  const site = await startSite();
  const page = await site.visit('ann');
  await site.untilLive(1);
  let total = 0;
  for (const length of [2, 49]) {
    await Promise.all(Array.from({ length }, () => site.ask()));
    total += length;
    await see(page.getByText(`${total} tasks`, { exact: true }));
    await see(page.getByRole('button', { name: `Notifications, ${total} unread` }));
  }
});
