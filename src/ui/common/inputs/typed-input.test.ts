import { expect } from 'vitest';
import { details, expectAccessible, press, see } from '../../../../test/support/browser.ts';
import { staff, startSite, test } from '../../../../test/support/site.ts';

const until = (read) => expect.poll(read);
const people = {
  ann: { ...staff.ann, rights: ['tasks:work', 'tasks:admin', 'runs:operate'] },
  max2: { name: 'Max Berg', title: 'Intern', rights: ['tasks:work'] },
  zoe: { name: 'Zoë Ito', rights: ['tasks:work'] },
  zoe2: { name: 'Zoë Itoh', rights: ['tasks:work'] },
};

/** Key by key, from the first part of the field. */
async function type(field, text) {
  await field.click({ position: { x: 18, y: 18 } });
  for (const key of text) await field.page().keyboard.press(key === '\t' ? 'Tab' : key);
}

async function enterName(field, text) {
  await field.fill(text);
  await field.press('Tab');
}

test('a form takes a whole name at Tab, and sends neither a short year nor a name that it cannot place', async () => {
  const site = await startSite({ people });
  const properties = {
    day: { type: 'string', format: 'date', title: 'Day' },
    start: { type: 'string', format: 'date-time', title: 'Start' },
    owner: { type: 'string', title: 'Owner' },
  };
  const form = { jsonSchema: { type: 'object', properties }, uiSchema: { owner: { 'ui:widget': 'person' } } };
  const { taskId } = await site.ask({ form });
  const page = await site.visit('ann', `#/inbox/actionable/${taskId}`);
  const [day, start] = ['Day', 'Start'].map((name) => details(page).getByLabel(name, { exact: true }));
  const owner = page.getByRole('combobox', { name: 'Owner' });

  await type(day, '3/15/27');
  await type(start, '3/15/27\t0930A');
  await enterName(owner, 'Max Berg');
  await see(page, 'Several people match');
  await until(() => page.getByText('Enter the whole year, as in 2027').count()).toBe(2);
  await expectAccessible(page);
  await day.fill('2027-03-15');
  await start.fill('2027-03-15T09:30');
  await enterName(owner, 'Nobody Atall');
  await see(page, 'No one has this name');
  await until(async () => (await site.sessionOf('ann').tasks.getDraft(taskId)).fields).toHaveLength(2);
  await page.reload();
  await see(page, 'No one has this name');
  await press(page, 'Submit');
  await until(() => owner.evaluate((input) => input.matches(':focus'))).toBe(true);
  expect(await owner.inputValue()).toBe('Nobody Atall');

  await enterName(owner, ' zoe  ITO ');
  await until(() => owner.inputValue()).toBe('Zoë Ito');
  await press(page, 'Submit');
  await until(async () => (await site.admin().tasks.get(taskId)).responseData).toEqual({
    day: '2027-03-15',
    start: '2027-03-15T09:30:00.000Z',
    owner: 'zoe',
  });
});

test('dialogs refuse what they cannot read, and do not let go of what was typed', async () => {
  const site = await startSite({ people });
  const { taskId } = await site.ask({ dueDate: null });
  const page = await site.visit('ann');
  const dialog = page.getByRole('dialog');
  const task = () => site.admin().tasks.get(taskId);
  const manage = async (name) => {
    await press(details(page), 'Manage');
    await page.getByRole('menuitem', { name }).click();
  };
  await page.locator('[data-opener]').click();

  await manage('Change priority or due date');
  await type(dialog.getByLabel('Due'), '3/15');
  await page.keyboard.press('Escape');
  await press(dialog, 'Keep editing');
  await press(dialog, 'Save');
  await see(dialog, 'Enter a complete date and time');
  await type(dialog.getByLabel('Due'), '3/15/31\t0930A');
  await press(dialog, 'Save');
  await see(dialog, 'Enter the whole year, as in 2027');
  await page.goBack();
  await press(dialog, 'Keep editing');
  await until(() => page.url()).toContain(taskId);
  await press(dialog, 'Cancel');
  expect(await task()).toMatchObject({ dueDate: null });

  // The year 31 would have made her away at once.
  await press(page, 'Settings');
  await enterName(dialog.getByRole('combobox'), 'Ann Okafor');
  await see(dialog, 'This person cannot be chosen here');
  await enterName(dialog.getByRole('combobox'), 'Sam Ito');
  await type(dialog.getByLabel('First day'), '3/15/31');
  await dialog.getByLabel('Last day').fill('2031-03-20');
  await press(dialog, 'Set out of office');
  await see(dialog, 'Enter the whole year, as in 2027');
  await expectAccessible(page);
  expect(await site.sessionOf('ann').people.getAbsence()).toBeNull();
  await Promise.all([page.waitForResponse(/preferences/), dialog.getByRole('checkbox').first().click()]);
  await page.keyboard.press('Escape');
  await press(dialog, 'Discard changes');

  await manage('Reassign');
  const assignee = dialog.getByRole('combobox', { name: 'People' });
  await enterName(assignee, 'Sam Ito');
  await see(dialog.getByRole('button', { name: 'Remove Sam Ito' }));
  await enterName(assignee, 'Max');
  await see(dialog, 'Several people match');
  await press(dialog, 'Reassign');
  await until(() => assignee.evaluate((input) => input.matches(':focus'))).toBe(true);
  // A click that comes before the directory has answered is not lost.
  await assignee.fill('Zoë Itoh');
  await dialog.locator('form').evaluate((form) => form.requestSubmit());
  await dialog.waitFor({ state: 'detached' });
  expect((await task()).assignment.users.toSorted()).toEqual(['sam', 'zoe2']);
});

test('a filter that cannot be read stays out of the address, and blocks a bulk repair', async () => {
  const site = await startSite({ people });
  await site.ask();
  const page = await site.visit('ann', '#/runs?status=running');
  const dialog = page.getByRole('dialog');
  await press(page, 'Filters');
  await enterName(page.getByRole('combobox', { name: 'Started by' }), 'Erin Hale');
  await page.waitForURL(/startedBy=erin$/);
  await type(page.getByLabel('Started from'), '3/15/31\t0930A');
  await page.getByLabel('Started from').blur();
  await see(page, 'Enter the whole year, as in 2027');
  await press(page, 'Repair all that match');
  await page.getByRole('menuitem', { name: 'Cancel all' }).click();
  await page.getByRole('menu').waitFor({ state: 'hidden' });
  expect([await dialog.count(), page.url()]).toEqual([0, expect.stringMatching(/startedBy=erin$/)]);
});
