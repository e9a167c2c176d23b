// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are expressions
import { expect } from 'vitest';
import { press, see } from '../../../../test/support/browser.ts';
import { list, object } from '../../../../test/support/forms.ts';
import { startSite, test } from '../../../../test/support/site.ts';

const money = { 'ui:widget': 'money', 'ui:options': { currency: 'EUR' } };
const number = (title) => ({ type: 'number', title });
const row = object(
  { cost: number('Cost'), price: number('Price'), fee: number('Fee') },
  { required: ['cost'] },
);
const items = {
  cost: money,
  price: { ...money, 'ui:total': false },
  fee: { ...money, 'ui:visibleTo': ['payroll'] },
};
const stage = {
  name: 'Exact',
  when: "${contextData.lines.pluck('cost').sum() == 500}",
  assignTo: { roles: ['finance'] },
};
const claim = {
  id: 'claim',
  version: 1,
  title: 'Claim',
  startableBy: 'anyone',
  inputForm: {
    jsonSchema: object({ lines: { ...list(row), title: 'Lines' } }, { required: ['lines'] }),
    uiSchema: { lines: { items } },
  },
  steps: [
    { id: 'ask', type: 'approval', contextData: '${input}', stages: [stage], onRejection: 'end' },
    { id: 'end', type: 'complete' },
  ],
};

test('a requester and an approver see the total that a stage compares', async () => {
  const site = await startSite({
    people: {
      erin: { name: 'Erin Hale', roles: ['payroll'], rights: ['runs:start'] },
      fay: { name: 'Fay Lund', roles: ['finance'], rights: ['tasks:work'] },
    },
  });
  expect((await site.sessionOf('cora').documents.publish(claim)).warnings).toEqual([
    { path: 'steps[0].stages', message: expect.stringContaining('all have a condition') },
  ]);
  const totalsOn = (page) => expect.poll(() => page.getByText(/^Total of/).allTextContents());
  const both = ['Total of “Cost” €500.00', 'Total of “Fee” €3.00'];
  const page = await site.visit('erin', '#/requests/new?kind=claim');
  for (const [index, cost] of ['166.67', '166.67', '166.66'].entries()) {
    await press(page, 'Add to Lines');
    for (const [name, value] of Object.entries({ Cost: cost, Price: '2', Fee: '1' }))
      await page.getByRole('textbox', { name }).nth(index).fill(value);
  }
  await totalsOn(page).toEqual(both);
  await press(page, 'Send request');
  await see(page.getByRole('table'));
  await totalsOn(page).toEqual(both);

  await site.idle();
  const [task] = (await site.sessionOf('fay').tasks.list()).items;
  const inbox = await site.visit('fay', `#/inbox/actionable/${task.taskId}`);
  await totalsOn(inbox).toEqual(both.slice(0, 1));
});
