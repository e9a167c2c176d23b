// biome-ignore-all lint/suspicious/noTemplateCurlyInString: documents hold expressions

import { defineService } from 'batonflow';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { expectAccessible, panel, press, see } from '../../../../test/support/browser.ts';
import { openPublishing, problems } from '../../../../test/support/designer.ts';
import { startSite, test } from '../../../../test/support/site.ts';

const shop = defineService('shop', {
  order: {
    openToTenants: true,
    payload: z.object({
      total: z.number(),
      due: z.iso.date(),
      sizes: z.array(z.number()),
      closed: z.array(z.iso.date()),
      address: z.object({ city: z.string() }).optional(),
      lines: z.array(z.object({ item: z.string(), count: z.int() })),
      extra: z.record(z.string(), z.string()),
    }),
    handle: async () => {},
  },
});

const assignTo = { roles: ['manager'] };
const stages = ['One', 'Two'].map((name) => ({ name, assignTo }));
const properties = {
  day: { type: 'string', format: 'date', title: 'Day' },
  kind: { type: 'string', title: 'Kind', enum: ['book', 'desk', 'lamp'] },
  size: { type: 'number', title: 'Size', default: 5 },
};
const document = {
  id: 'buy',
  version: 1,
  inputForm: { jsonSchema: { type: 'object', required: ['day', 'kind'], properties } },
  signals: { paid: true },
  steps: [
    { id: 'ask', type: 'approval', stages, contextData: '${input}', onRejection: 'no' },
    { id: 'again', type: 'approval', stages, contextData: '${input}', onRejection: 'no' },
    { id: 'look', type: 'task', title: 'Look', assignTo, form: { jsonSchema: { type: 'object' } } },
    { id: 'pause', type: 'timer', duration: '1 day' },
    { id: 'pay', type: 'wait', signal: 'paid' },
    { id: 'order', type: 'timer', duration: '1 day' },
    { id: 'yes', type: 'complete' },
    { id: 'no', type: 'complete' },
  ],
};

test('every kind of value is entered in the panel, and published as it was meant', async () => {
  const site = await startSite({ services: [shop] });
  const { documents, approvalPolicies, taskDefinitions } = site.sessionOf('cora');
  await approvalPolicies.publish({ name: 'purchase', stages });
  await taskDefinitions.put({ taskType: 'review', name: 'Review', form: 'approval' });
  await documents.publish(document);
  const page = await site.visit('cora', '#/definitions/workflows/buy', {
    viewport: { width: 1440, height: 1000 },
    timezoneId: 'Europe/Berlin',
  });
  await page.getByRole('link', { name: 'Edit as a new version' }).click();
  const settings = panel(page, 'Settings');
  const card = (id) => page.locator(`[data-node="step:${id}"]`);
  const open = (id) => card(id).dispatchEvent('click', { detail: 1 });
  const field = (name, within = settings) =>
    within.getByLabel(new RegExp(`^${name}( \\*)?$`)).and(page.locator('input, select'));
  const hasFocus = (locator) => see(locator.and(page.locator(':focus')));

  // The diagram follows what is typed, and discarding can be undone.
  await open('ask');
  await field('Name of the step').pressSequentially('Sign');
  await see(card('ask'), 'Sign');
  await press(page, 'File');
  await page.getByRole('menuitem', { name: 'Discard changes' }).click();
  await expect.poll(() => field('Name of the step').inputValue()).toBe('');
  await press(page, 'Undo');
  await see(card('ask'), 'Sign');

  await settings.getByRole('button', { name: 'Move One' }).hover();
  await page.mouse.down();
  const two = settings.getByRole('listitem', { name: 'Two', exact: true });
  const { x, y, height } = await two.boundingBox();
  await page.mouse.move(x + 20, y + height - 10, { steps: 4 });
  await see(page, 'One is in place 2 of 2.');
  await page.mouse.up();
  await see(card('ask'), /Two.*One/);
  // dnd-kit swallows clicks, a key's too, until a timer of 50 ms, and this one runs after that.
  await page.evaluate(() => new Promise((resolve) => setTimeout(resolve, 50)));
  await two.getByRole('button', { name: /^Two/ }).press('Enter');
  await two.getByRole('button', { name: 'Add a condition' }).press('Enter');
  await field('Field', two).selectOption({ label: 'Day' });
  await field('Value', two).fill('2031-03-01');
  await two.getByRole('button', { name: 'Add a condition' }).press('Enter');
  const second = two.getByRole('group', { name: 'Condition 2' });
  await field('Field', second).selectOption({ label: 'Kind' });
  await field('Test', second).selectOption({ label: 'is one of' });
  for (const name of ['Desk', 'Lamp']) {
    await field('Value', second).fill(name);
    await second.getByRole('option', { name }).click();
  }
  await second.getByRole('button', { name: 'Remove Lamp' }).press('Enter');
  await see(second.locator(':focus'));

  await open('again');
  await field('Approval policy').selectOption({ label: 'Purchase' });
  await see(settings, 'Its stages: One, Two');
  await open('look');
  await field('Task type').selectOption({ label: 'Review' });
  await see(field('If rejected'));
  await open('pause');
  await field('How long').selectOption('until');
  await field('Wait until').fill('2031-07-01T09:30');

  await open('pay');
  await press(settings, 'Add a value');
  await field('Kind').selectOption({ label: 'Number' });
  await settings.getByLabel('Refuse the signal without it').check();

  await card('pay').press('a');
  await page.getByRole('menuitem', { name: 'Reply to a signal' }).click();
  await hasFocus(field('Name of the step'));
  await press(settings, 'Add a value');
  await field('Value').fill('Thanks');

  await card('order').press('a');
  await see(page.getByRole('menu'));
  await expectAccessible(page);
  await page.getByRole('menuitem', { name: 'Call a service' }).click();
  await hasFocus(field('Name of the step'));
  await field('What to do').selectOption({ label: 'Shop: Order' });
  await settings.getByRole('button', { name: 'Use an earlier value' }).first().click();
  await page.getByRole('menuitem', { name: 'Pay: Name' }).click();
  await hasFocus(field('Total'));
  await field('Due').fill('2031-04-02');
  await field('Sizes').fill('1,200.5');
  await settings.getByRole('option', { name: '1200.5' }).click();
  await press(settings, 'Add to “Closed”');
  await field('Closed \\(1\\)').fill('2031-12-24');
  await field('City').fill('${Oslo}');
  await press(settings, 'Add to “Lines”');
  await field('Item').fill('Desk');
  await field('Count').fill('2');
  await press(settings, 'Add to “Extra”');
  await field('Value').fill('soon');
  await expectAccessible(page);
  await open('pay');
  await field('Name').fill('amount');
  await field('Name').press('Enter');

  // A problem within a form opens the form at its field.
  await page.locator('[data-node="start:"]').dispatchEvent('click', { detail: 1 });
  await settings.getByText('More settings').click();
  await field('Most requests under way at once').fill('3');
  await press(page, 'Edit the form');
  const form = page.getByRole('dialog', { name: 'Request form' });
  await panel(form, 'Fields').getByRole('button', { name: 'Size' }).click();
  await panel(form, 'Field settings').locator('summary').last().click();
  await field('Lowest', form).fill('10');
  await press(form, 'Done');
  await open('pay');
  await problems(page).getByRole('button', { name: /Size/ }).first().click();
  await see(panel(form, 'Field settings').locator(':focus'));
  expect(await field('Label', form).inputValue()).toBe('Size');
  await page.keyboard.press('Control+z');
  await press(form, 'Done');

  await see(problems(page), 'No problems found');
  await press(await openPublishing(page), 'Publish');
  await expect.poll(async () => (await documents.list()).items.map(({ version }) => version)).toContain(2);
  const { signals, steps, concurrency } = parse((await documents.get('buy', 2)).text);
  expect(concurrency).toBe(3);
  expect(signals.paid).toEqual({
    type: 'object',
    properties: { amount: { type: 'number' } },
    required: ['amount'],
  });
  const stepOf = (id) => steps.find((step) => step.id === id);
  expect(stepOf('ask').stages).toEqual([
    { ...stages[1], when: "${contextData.day >= '2031-03-01' && ['desk'].includes(contextData.kind)}" },
    stages[0],
  ]);
  expect(stepOf('reply')).toMatchObject({ to: 'pay', result: { name: 'Thanks' } });
  expect(stepOf('again')).toEqual({ ...document.steps[1], stages: undefined, policy: 'purchase' });
  expect(stepOf('look')).toMatchObject({ taskType: 'review', onRejection: expect.any(String) });
  expect(new Date(stepOf('pause').until)).toEqual(new Date('2031-07-01T07:30Z'));
  expect(steps.find(({ type }) => type === 'call').payload).toEqual({
    total: '${steps.pay.payload.amount}',
    due: '2031-04-02',
    sizes: [1200.5],
    closed: ['2031-12-24'],
    address: { city: "${'${'}Oslo}" },
    lines: [{ item: 'Desk', count: 2 }],
    extra: { name: 'soon' },
  });
});
