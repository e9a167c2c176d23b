import { defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import {
  details,
  expectAccessible,
  expectNoOverflow,
  markup,
  panel,
  phone,
  press,
  see,
} from '../../../test/support/browser.ts';
import { startSite, test } from '../../../test/support/site.ts';

const properties = { approved: { type: 'boolean' }, note: { type: 'string', title: 'Note' } };
const form = { jsonSchema: { type: 'object', required: ['approved'], properties } };

const budgetForm = {
  jsonSchema: {
    type: 'object',
    definitions: { centre: { oneOf: [{ const: 'rd', title: 'Research' }] } },
    properties: {
      ...properties,
      verdict: { enum: ['ok', 'more', 'no'] },
      centre: { title: 'Cost centre', $ref: '#/definitions/centre' },
      terms: { enum: ['n30', 'n60'] },
      limit: { type: 'number' },
      owner: { type: 'string' },
    },
  },
  uiSchema: {
    'ui:decision': { field: 'verdict', approve: 'ok' },
    verdict: { 'ui:enumNames': ['Fine', 'Ask for more', 'Refuse'] },
    terms: { 'ui:enumNames': ['30 days', '60 days'] },
    limit: { 'ui:widget': 'money', 'ui:options': { currency: 'EUR' } },
    owner: { 'ui:widget': 'person' },
  },
};

const routeTo = (taskId) => `#/inbox/actionable/${taskId}`;
const commentOf = (page) => details(page).getByRole('textbox', { name: 'Comment', exact: true });
const noteOf = (page) => details(page).getByRole('textbox', { name: 'Note' });
const darkPhone = { ...phone, colorScheme: 'dark' };

test('two managers on one task are each told what the other did, and lose nothing typed', async () => {
  const site = await startSite();
  const { taskId } = await site.ask({ title: `Laptops ${markup}`, description: markup, form });
  // A draft's save can cross the other's claim.
  const expectedErrors = /status of 409/;
  const [ann, max] = await Promise.all([
    site.visit('ann', routeTo(taskId), { expectedErrors }),
    site.visit('max', routeTo(taskId), { ...darkPhone, expectedErrors }),
  ]);
  await noteOf(max).fill('Too dear');
  await commentOf(max).fill('Half a thought');

  await press(details(ann), 'Claim');
  await see(details(max), 'Ann Okafor is working on this task.');
  expect(await noteOf(max).inputValue()).toBe('Too dear');
  await press(details(ann), 'Release');
  await press(details(max), 'Claim');
  await see(details(ann), 'Max Berg is working on this task.');
  await press(details(max), 'Release');

  await commentOf(ann).fill(`${markup} @ma`);
  await see(ann.getByRole('option', { name: /Max Berg/ }));
  await expectAccessible(ann);
  await commentOf(ann).pressSequentially('x');
  await ann.keyboard.press('Enter');
  await ann.keyboard.type('and @nobody, agreed?');
  await press(ann, 'Add comment');
  await see(details(ann), 'No one was found for @nobody.');
  await see(panel(max, 'Activity'), `${markup} @Max Berg and @nobody, agreed?`);
  expect((await site.sessionOf('max').tasks.comments(taskId)).items).toMatchObject([{ mentions: ['max'] }]);

  await site.sessionOf('ann').tasks.complete(taskId, { approved: true, note: markup });
  await see(details(max), 'Your answer was not sent.');
  await see(details(max).getByRole('status'), 'Ann Okafor approved the task.');
  await see(panel(max, 'Answer'), markup);
  expect(await noteOf(max).inputValue()).toBe('Too dear');
  expect(await commentOf(max).inputValue()).toBe('Half a thought');
  expect(await site.actionsIn(taskId)).toContain('viewed');
  expect(await panel(max, 'Activity').innerText()).not.toMatch(/opened|draft/);
  await expectAccessible(max);
  await expectNoOverflow(max);
});

const choose = async (page, label, name) => {
  await page.getByRole('dialog').getByLabel(label, { exact: true }).first().fill(name);
  await page.getByRole('option', { name }).click();
};
const confirm = async (page, name) => {
  await expectAccessible(page);
  await expectNoOverflow(page);
  await press(page.getByRole('dialog'), name);
  await page.getByRole('dialog').waitFor({ state: 'detached' });
};

test('a task is delegated, changed, reassigned and canceled, and who loses it keeps their typing', async () => {
  const site = await startSite({ people: { ida: { name: 'Ida Roth', roles: ['auditor'] } } });
  const { taskId } = await site.ask({ title: 'Laptops', form, exclude: ['erin'] });
  const [ann, ada] = await Promise.all([
    site.visit('ann', routeTo(taskId), { ...darkPhone, expectedErrors: /status of 4(04|09|22)/ }),
    site.visit('ada', routeTo(taskId), { timezoneId: 'Asia/Tokyo' }),
  ]);
  const manage = async (name) => {
    await press(ada, 'Manage');
    await ada.getByRole('menuitem', { name }).click();
  };

  await press(details(ann), 'Delegate');
  await ann.getByLabel('Delegate to').first().fill('Erin');
  await see(ann, 'No one who can take this matches');
  await ann.getByLabel('Reason').focus();
  await see(ann, 'This person cannot be chosen here.');
  await choose(ann, 'Delegate to', 'Sam');
  await ann.getByLabel('Reason').fill(markup);
  await see(ann.getByRole('dialog'), 'Laptops');
  await confirm(ann, 'Delegate');
  await see(ann, 'Delegated to Sam Ito.');
  await see(panel(ada, 'Activity'), 'Ann Okafor delegated the task to Sam Ito.');
  await see(panel(ada, 'Activity'), markup);
  await see(details(ann), 'Sam Ito is answering for you.');
  expect(await details(ann).innerText()).not.toContain('not sent');
  await press(details(ann), 'Take back');
  await noteOf(ann).fill('Nearly there');
  await commentOf(ann).fill('Half a thought');
  expect(await details(ann).getByRole('button', { name: 'Manage' }).count()).toBe(0);

  await manage('Change priority or due date');
  await ada.getByRole('dialog').getByLabel('Priority').selectOption('Urgent');
  await ada.getByRole('dialog').getByLabel('Due').fill('2040-03-02T09:00');
  await confirm(ada, 'Save');
  await see(details(ann), /Ada Novak set the priority to Urgent\. .* due date to Mar 2, 2040, 12:00\sAM\./);

  await manage('Reassign');
  await press(ada.getByRole('dialog'), 'Reassign');
  await see(ada, 'Choose a person or a role.');
  await choose(ada, 'People', 'Max');
  await ada.getByLabel('Roles').first().fill('finance');
  await ada.keyboard.press('Enter');
  await see(ada, 'No one has this role: finance');
  await ada.keyboard.press('Backspace');
  await ada.keyboard.type('auditor');
  await ada.keyboard.press('Enter');
  await confirm(ada, 'Reassign');
  await see(details(ann), 'Ada Novak has reassigned this task');
  expect(await details(ann).innerText()).not.toMatch(/Assigned to|Urgent/);
  await expect(site.sessionOf('erin').tasks.get(taskId)).rejects.toMatchObject({
    code: 'task_not_found',
    issues: [{ path: 'excludedFor', message: 'own_request' }],
  });
  expect(await noteOf(ann).inputValue()).toBe('Nearly there');
  expect(await commentOf(ann).inputValue()).toBe('Half a thought');

  await manage('Cancel the task');
  await ada.getByLabel('Reason').fill('Ordered twice');
  await confirm(ada, 'Cancel the task');
  await see(details(ada), 'Reason: Ordered twice');
  expect(await site.admin().tasks.get(taskId)).toMatchObject({
    status: 'canceled',
    canceledBy: 'ada',
    assignment: { users: ['max'], roles: ['auditor'] },
  });
});

const purchase = defineWorkflow({
  id: 'purchase',
  version: 1,
  async run({ actions, input, setState }) {
    const request = { form, assignTo: { roles: ['manager'] }, showToRequester: true, contextData: input };
    await actions.askPerson({ ...request, title: 'Check the budget', form: budgetForm });
    setState('finalApproval');
    await actions.askPerson({ ...request, title: 'Sign the order', quorum: 2 });
  },
});

test('a requester follows the context, the votes and the earlier answers, and can only comment', async () => {
  const site = await startSite({ workflows: [purchase] });
  const { runId } = await site.sessionOf('erin').runs.start('purchase', {
    neededBy: '2030-03-01',
    notADay: '2030-02-30',
    inBudget: false,
    order: '0b0e7a52-5d0c-4d5e-9a51-3f1f2b7c9e10',
    quote: 'https://example.com/quote',
    script: 'javascript:alert(1)',
    lines: [{ item: markup, quantity: 12000, unitPrice: 0.125, supplier: 'Nordic' }],
  });
  const approveAs = async (userId, answer) => {
    await site.idle();
    const { tasks } = site.sessionOf(userId);
    const [{ taskId }] = (await tasks.list()).items;
    await tasks.complete(taskId, { approved: true, ...answer });
    return taskId;
  };
  const budgetId = await approveAs('max', {
    verdict: 'more',
    centre: 'rd',
    terms: 'n60',
    limit: 1250.5,
    owner: 'sam',
  });
  const decision = { value: 'more', label: 'Ask for more', choices: 3 };
  expect(await site.admin().tasks.get(budgetId)).toMatchObject({
    outcome: 'rejected',
    decision,
    votes: [{ decision }],
  });
  const page = await site.visit('erin', routeTo(await approveAs('ann', { note: 'Signed' })), {
    ...darkPhone,
    timezoneId: 'America/Los_Angeles',
  });

  await see(details(page), 'Waiting for an answer from Manager.');
  const context = panel(page, 'About this request');
  for (const text of ['Needed by', 'Mar 1, 2030', '2030-02-30', /^No$/, markup, '12,000', '0.125'])
    await see(context, text);
  expect(await context.innerText()).not.toContain('0b0e7a52');
  await context.getByText('Reference').click();
  await see(context, '0b0e7a52');
  expect(await context.getByRole('link').allInnerTexts()).toEqual(['https://example.com/quote']);
  for (const text of ['1 of 2 approvals', 'Ann Okafor', 'Signed']) await see(panel(page, 'Votes'), text);
  const progress = panel(page, 'Progress');
  await see(progress, 'Final approval');
  await see(progress.locator('li[data-tone=neutral]'), 'Ask for more · Max Berg');
  await progress.getByText('Answer', { exact: true }).click();
  for (const text of ['Cost centre', 'Research', '60 days', '€1,250.50', 'Sam Ito'])
    await see(progress, text);
  expect(await progress.getByRole('link', { name: 'See the whole request' }).getAttribute('href')).toBe(
    `#/requests/${runId}`,
  );
  await expect.poll(() => details(page).getByRole('button').allInnerTexts()).toEqual(['Add comment']);
  await expectAccessible(page);
  await expectNoOverflow(page);

  // A task with no workflow names the program that asked, and leads to no run.
  const agent = site.engine.asService('acme', 'refund-agent');
  const { taskId } = await agent.tasks.create({
    title: 'Refund order 17?',
    form,
    assignTo: { users: ['erin'] },
  });
  await page.evaluate((hash) => location.assign(hash), '#/inbox/actionable?group=workflow');
  await see(page, 'No workflow');
  await page.getByRole('link', { name: /Refund order 17\?.*From Service refund-agent/ }).click();
  await see(details(page).getByRole('definition'), 'Service refund-agent');
  await see(panel(page, 'Your answer'), 'Note');
  expect(await panel(page, 'Progress').count()).toBe(0);
  await agent.tasks.cancel(taskId);
  await see(details(page), 'Service refund-agent canceled the task.');
});
