import { expect } from 'vitest';
import { expectAccessible, panel, press, see } from '../../../../../test/support/browser.ts';
import { openPublishing, problems } from '../../../../../test/support/designer.ts';
import { startSite, test } from '../../../../../test/support/site.ts';

test('a stage depends on a total, on any row, on a number of days and on who asks, with no text', async () => {
  const site = await startSite({
    people: {
      erin: { name: 'Erin Hale', manager: 'ann', rights: ['runs:start'] },
      carl: { name: 'Carl Dahl', manager: 'ann', roles: ['contractor'], rights: ['runs:start'] },
      fay: { name: 'Fay Lund', roles: ['finance'], rights: ['tasks:work'] },
    },
  });
  const page = await site.visit('cora', '#/definitions/publish/workflow', {
    viewport: { width: 1440, height: 900 },
  });
  const settings = panel(page, 'Settings');
  await page.getByRole('radio', { name: 'Expense claim' }).click();
  //SHOT chooser
  await press(page, 'Start designing');

  await press(page, 'Edit the form');
  const form = page.getByRole('dialog', { name: 'Request form' });
  await press(panel(form, 'Add a field'), 'Date');
  await form.getByLabel('Label', { exact: true }).fill('Left on');
  await press(form, 'Duplicate the field');
  await expect.poll(() => form.getByLabel('Label', { exact: true }).inputValue()).toBe('Left on (copy)');
  await form.getByLabel('Label', { exact: true }).fill('Back on');
  await form.getByLabel('Cannot be before').selectOption({ label: 'Left on' });
  //SHOT form
  await press(form, 'Done');

  await page.locator('[data-node="step:approval"]').click();
  const stage = settings.getByRole('listitem', { name: 'Second approval', exact: true });
  //SHOT stages
  await stage.getByRole('button', { name: /^Second approval/ }).click();
  const last = (role, name) => stage.getByRole(role, { name, exact: true }).last();
  async function fill(row, field, test, value) {
    const control = (name) => row.getByLabel(name, { exact: true });
    await control('Field').selectOption({ label: field });
    await control('Test').selectOption({ label: test });
    await (/^\d/.test(value)
      ? control('Value').fill(value)
      : control('Value').selectOption({ label: value }));
  }
  await last('combobox', 'Test').selectOption({ label: 'is more than' });
  await press(stage, 'Add a group of conditions');
  const inGroup = (name) => last('group', 'Group').getByRole('group', { name });
  await fill(inGroup('Condition 1'), 'Category in Expenses', 'is, in any row,', 'Travel');
  await fill(inGroup('Condition 2'), 'Days from Left on to Back on', 'is more than', '10');
  await press(stage, 'Add a condition');
  await fill(last('group', 'Condition 3'), 'The requester', 'has the role', 'Contractor');
  await see(problems(page), 'No problems found');
  await expectAccessible(page);
  //SHOT conditions
  //MORE

  await press(await openPublishing(page), 'Publish');
  const { documents } = site.sessionOf('cora');
  await expect.poll(async () => (await documents.list()).items).toHaveLength(1);

  const claim = (category, amounts, backOn = '2030-03-11') => ({
    purpose: 'Fair',
    lines: amounts.map((amount, at) => ({
      spentOn: '2030-03-01',
      amount,
      category: at ? category : 'meals',
    })),
    leftOn: '2030-03-01',
    backOn,
  });
  const start = (userId, input) => site.sessionOf(userId).runs.start('expense-claim', input);
  async function asksFinance(userId, input) {
    const { runId } = await start(userId, input);
    await site.idle();
    const tasksOf = async (id) => (await site.sessionOf(id).tasks.list({ runId })).items;
    await site.sessionOf('ann').tasks.complete((await tasksOf('ann'))[0].taskId, { approved: true });
    await site.idle();
    return (await tasksOf('fay')).length > 0;
  }
  // Added as they are, these make 500.00000000000006.
  expect(await asksFinance('erin', claim('meals', [100.09, 156.11, 243.8]))).toBe(false);
  expect(await asksFinance('erin', claim('meals', [250, 250.01]))).toBe(true);
  expect(await asksFinance('erin', claim('travel', [1, 1]))).toBe(true);
  expect(await asksFinance('erin', claim('travel', [1, 1], '2030-03-10'))).toBe(false);
  expect(await asksFinance('carl', claim('meals', [1]))).toBe(true);
  await expect(start('erin', claim('meals', [1], '2030-02-28'))).rejects.toThrow(
    'must not be before "Left on"',
  );
  //LAST
});
