// biome-ignore-all lint/suspicious/noTemplateCurlyInString: policies hold expressions
import { expect } from 'vitest';
import {
  expectAccessible,
  expectNoOverflow,
  markup,
  panel,
  press,
  see,
} from '../../../../test/support/browser.ts';
import { staff, startSite, test } from '../../../../test/support/site.ts';

const policy = `name: purchase
sample: { total: 1200 }
stages:
  # Agreed with the auditors.
  - name: Manager
    when: \${contextData.total * 2 > 10}
    assignTo: { requesterManager: true }
`;

const document = {
  id: 'buy',
  version: 1,
  title: 'Buy something',
  inputForm: {
    jsonSchema: {
      type: 'object',
      required: ['total', 'owner'],
      properties: {
        total: { type: 'number', title: 'Price' },
        kind: { type: 'string', title: 'Category', enum: ['it', 'trip'], enumNames: ['Equipment', 'Travel'] },
        owner: { type: 'string', title: 'Budget owner' },
      },
    },
    uiSchema: {
      total: { 'ui:widget': 'money', 'ui:options': { currency: 'EUR' } },
      owner: { 'ui:widget': 'person' },
    },
  },
  steps: [
    { id: 'ask', type: 'approval', policy: 'purchase', contextData: '${input}', onRejection: 'no' },
    { id: 'yes', type: 'complete' },
    { id: 'no', type: 'complete' },
  ],
};

const box = (within, name) => within.getByRole('combobox', { name, exact: true });
async function pick(within, name, text, option = text) {
  await box(within, name).fill(text);
  await within.getByRole('option', { name: option }).first().click();
}

test('stages are built from the fields of the workflow that uses the policy, tried, and followed', async () => {
  const site = await startSite({
    people: { erin: { ...staff.erin, manager: 'ann' }, max: { ...staff.max, attributes: { limit: 9000 } } },
  });
  const { approvalPolicies, documents } = site.sessionOf('cora');
  await approvalPolicies.publish(policy);
  await documents.publish(document);
  const page = await site.visit('cora', '#/definitions/publish/policy/purchase?scope=tenant&version=1', {
    viewport: { width: 1440, height: 1000 },
    expectedErrors: /status of 4(00|22)/,
  });
  const stages = page.getByRole('list', { name: 'Stages', exact: true });
  const card = (name) => stages.getByRole('listitem', { name, exact: true });
  const order = () => stages.locator('> li').evaluateAll((all) => all.map((each) => each.ariaLabel));
  async function act(name, action) {
    await press(page, `Actions for ${name}`);
    await page.getByRole('menuitem', { name: action }).click();
  }
  await see(card('Manager'), 'The requester’s manager must approve when a custom condition holds.');
  await see(page, 'The policy is used by: Buy something.');

  await press(page, 'Add a stage');
  await page.getByRole('textbox', { name: 'Name of the stage' }).fill(markup);
  const stage = card(markup);
  await pick(stage, 'Who is asked', 'MANAGER', /^Manager/);
  await press(stage, 'Add a condition');
  const [first, second] = [1, 2].map((number) => stage.getByRole('group', { name: `Condition ${number}` }));
  await box(first, 'Field').selectOption({ label: 'Price' });
  await first.getByRole('textbox', { name: 'Value' }).fill('5.000');
  await see(first, 'or type 5000 if you mean the whole number');
  await see(panel(page, 'Problems'), 'This is not finished');
  await first.getByRole('textbox', { name: 'Value' }).fill('€ 5.000,50');
  await press(stage, 'Add a condition');
  await box(second, 'Field').selectOption({ label: 'Category' });
  await box(second, 'Value').selectOption({ label: 'Travel' });
  // An empty field asks the stage, unless its author says otherwise.
  await second.getByRole('checkbox', { name: 'Also if it is left empty', checked: true }).click();
  await box(stage, 'How the conditions combine').selectOption({ label: 'Any of these' });
  await see(stage, 'Manager must approve when Price is at least €5,000.50 or Category is Travel.');
  await stage.getByText('If no one answers in time').click();
  await press(stage, 'Add a reminder');
  await stage.getByRole('textbox', { name: 'Remind after' }).fill('1,5');
  await press(stage, 'Add an escalation');
  await stage.getByText('Who may answer').click();
  await stage.getByLabel('high enough approval limit').check();
  await see(stage, 'Their limit must cover Price · Reminder after 1.5 business days');

  const sample = panel(page, 'Who would be asked');
  await pick(sample, 'Requester', 'Erin');
  await see(sample, 'It applies only when Price is at least');
  await sample.getByRole('textbox', { name: 'Price' }).fill('6,000');
  await see(sample.getByRole('listitem').filter({ hasText: 'Because Price is at least' }), 'Max Berg');
  await see(panel(page, 'Problems'), 'a request that meets none is approved with no one asked');
  await expect.poll(() => panel(page, 'Problems').textContent()).not.toContain('This is not finished');
  await expectAccessible(page);

  await act('Manager', 'Duplicate');
  await pick(card('Manager 2'), 'Who is asked', 'budget');
  await press(card('Manager 2'), 'Remove The requester’s manager');
  await card('Manager 2').getByLabel('Ask at the same time').check();
  await card('Manager 2').getByRole('button', { expanded: true }).first().click();
  await page.getByRole('button', { name: `Move ${markup}` }).press('Space');
  await see(stages.locator('[data-dragging]'));
  // The keys count only once the cards have been measured.
  async function isAtTop() {
    await page.keyboard.press('ArrowUp');
    return page.getByText('is in place 1 of 3').count();
  }
  await expect.poll(isAtTop, { interval: 100 }).toBe(1);
  await page.keyboard.press('Space');
  await expect.poll(order).toEqual([markup, 'Manager', 'Manager 2']);
  await see(card('Manager 2'), 'At the same time');
  // A stage that comes between two does not end up beside one of them.
  await act(markup, 'Move down');
  await expect.poll(order).toEqual(['Manager', markup, 'Manager 2']);
  expect(await stages.getByText('At the same time').count()).toBe(0);
  await act('Manager', 'Delete');
  await expect.poll(order).toEqual([markup, 'Manager 2']);
  await press(page, 'Undo');

  await press(page, 'Add a field');
  await page.getByRole('textbox', { name: 'Name of the field' }).fill(' Cost Centre ');
  await page.keyboard.press('Enter');
  await see(panel(page, 'Fields of the request'), 'costCentre');
  await page.setViewportSize({ width: 800, height: 900 });
  await page.emulateMedia({ colorScheme: 'dark' });
  await stage.getByRole('button', { name: /must approve/ }).click();
  await expectNoOverflow(page);
  await press(page, 'Publish');
  await see(page.getByRole('dialog'), 'What will change');
  await page.getByRole('dialog').getByLabel('want to publish anyway').check();
  await press(page.getByRole('dialog'), 'Publish');
  await see(page.getByRole('link', { name: /^Your version 2 In use/ }));
  const published = await approvalPolicies.get('purchase');
  expect(published.text).toContain(policy.slice(policy.indexOf('stages')));
  expect(published.policy.stages[1]).toEqual({
    name: markup,
    assignTo: { roles: ['manager'] },
    when: "${contextData.total >= 5000.5 || (contextData.kind != null && contextData.kind == 'trip')}",
    remindAfter: ['1.5 business days'],
    escalate: [{ after: '3 business days', to: { assigneeManager: true } }],
    eligibleIf: '${(person.attributes.limit ?? 0) >= contextData.total}',
  });
  const askedFor = async (total) =>
    (
      await approvalPolicies.preview('purchase', { requester: 'erin', contextData: { total, owner: 'sam' } })
    ).stages.map(({ people }) => people);
  expect(await askedFor(100)).toEqual([['ann'], [], ['sam']]);
  expect(await askedFor(6000)).toEqual([['ann'], ['max'], ['sam']]);
});

test('the same controls edit the rules of a task type, and try the stages of a step', async () => {
  const site = await startSite();
  const { documents, taskDefinitions } = site.sessionOf('cora');
  const defaultRules = { remindAfter: ['1h 30m'], showToRequester: true };
  await taskDefinitions.put({
    taskType: 'leave',
    name: 'Leave',
    form: 'approval',
    defaultRules,
    decideByLink: true,
  });
  const page = await site.visit('cora', '#/definitions/task-types/leave?scope=tenant', {
    expectedErrors: /status of 4(00|22)/,
  });
  await press(page, 'Edit');
  const dialog = page.getByRole('dialog');
  await pick(dialog, 'Roles', 'Manager');
  await box(dialog, 'How many must approve').selectOption('2');
  await dialog.getByLabel('by a link in its mail').uncheck();
  await dialog.getByText('Who may answer').click();
  await dialog.getByLabel('The requester may see the task').uncheck();
  await dialog.getByText('If no one answers in time').click();
  await dialog.getByRole('textbox', { name: 'Give up after' }).fill('soon');
  await page.keyboard.press('Tab');
  await see(dialog, 'Enter a number, such as');
  await press(dialog, 'Save');
  await see(dialog.getByRole('listitem').filter({ hasText: 'Enter a number' }));
  await dialog.getByRole('textbox', { name: 'Give up after' }).fill('10');
  await press(dialog, 'Save');
  await dialog.waitFor({ state: 'detached' });
  expect(await taskDefinitions.get('leave')).toMatchObject({
    defaultAssignment: { roles: ['manager'] },
    defaultRules: {
      quorum: 2,
      remindAfter: ['1h 30m'],
      showToRequester: false,
      expireAfter: '10 business days',
    },
    decideByLink: false,
  });

  const [{ policy: _, ...ask }, ...endings] = document.steps;
  const stages = [
    { name: 'Trips', when: "${(contextData.kind ?? '') == 'trip'}", assignTo: { roles: ['manager'] } },
  ];
  await documents.publish({ ...document, steps: [{ ...ask, label: 'Sign off', stages }, ...endings] });
  await page.goto(`${site.url}#/definitions/publish/workflow/buy?scope=tenant&version=1`);
  await page.getByText('Sign off').first().click();
  await page.getByText('See who would be asked').click();
  await see(page, 'It applies only when Category is Travel.');
  await box(page, 'Category').selectOption({ label: 'Travel' });
  await see(page, 'Ann Okafor and Max Berg');
});
