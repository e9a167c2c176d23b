// biome-ignore-all lint/suspicious/noTemplateCurlyInString: policies hold expressions
import { defineService, defineWorkflow, directoryOf, dispatch, PermanentError } from 'batonflow';
import { expect } from 'vitest';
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
import { openPublishing, problems, showView, textIn } from '../../../../test/support/designer.ts';
import { staff, startSite, test } from '../../../../test/support/site.ts';

const dialog = (page) => page.getByRole('dialog');
const rowOf = (page, title) => page.getByRole('listitem').filter({ hasText: title });

const purchase = defineWorkflow({
  id: 'purchase',
  version: 1,
  startableBy: 'anyone',
  amendable: true,
  runTitle: ({ item }) => item,
  attributes: ({ item }) => ({ orderNumber: `PO-${item.length}` }),
  async run(context) {
    const { input } = context;
    const { outcome } = await context.actions.requestApproval({
      policy: 'purchase',
      title: input.item,
      contextData: input,
    });
    if (outcome !== 'approved') await context.compensate();
    return outcome;
  },
});

const repair = defineWorkflow({
  id: 'repair',
  version: 1,
  startableBy: 'anyone',
  run: ({ actions }) => actions.askPerson({ taskType: 'mapping', key: 'service-7', title: 'Map service 7' }),
});

const bank = defineService('bank', {
  tell: { handle: () => Promise.reject(new PermanentError('The account is closed')) },
});
const notify = defineWorkflow({
  id: 'notify',
  version: 1,
  actions: { tell: dispatch(bank.tell) },
  run: ({ actions }) => actions.tell({}),
});

const policy = {
  name: 'purchase',
  overridable: true,
  sample: { total: 1200 },
  stages: [
    {
      name: 'Manager',
      assignTo: { requesterManager: true },
      eligibleIf: '${(person.attributes.limit ?? 0) >= contextData.total}',
    },
    { name: 'Finance', when: '${contextData.total >= 5000}', assignTo: { users: ['sam'] } },
  ],
};
const defaultRules = { remindAfter: ['1 day'], escalate: [{ after: '2 days', to: { users: ['max'] } }] };

async function startOffice() {
  const people = {
    erin: { ...staff.erin, manager: 'ann' },
    ann: { ...staff.ann, manager: 'max', attributes: { limit: 1000 } },
    max: { ...staff.max, attributes: { limit: 8000 } },
    alma: {
      name: 'Alma Reyes',
      rights: ['tasks:admin', 'tasks:configure', 'runs:operate', 'documents:publish'],
    },
  };
  const current = () =>
    directoryOf(
      Object.entries({ ...staff, ...people }).map(([userId, person]) => ({
        tenant: 'acme',
        userId,
        ...person,
      })),
    );
  // It follows what a test changes in `people`.
  const directory = Object.fromEntries(
    Object.keys(current()).map((name) => [name, (...given) => current()[name](...given)]),
  );
  const site = await startSite({
    people,
    directory,
    workflows: [purchase, repair, notify],
    services: [bank],
    approvalPolicies: [policy],
    forms: [{ name: 'mapping', jsonSchema: { type: 'object' } }],
    taskDefinitions: [
      {
        taskType: 'mapping',
        name: 'Mapping',
        form: 'mapping',
        defaultAssignment: { users: ['sam'] },
        defaultRules,
      },
    ],
  });
  async function request(input) {
    const { runId } = await site.sessionOf('erin').runs.start('purchase', input);
    await site.idle();
    return runId;
  }
  return Object.assign(site, { people, request });
}

test('an administrator puts right what is stuck, from one list', async () => {
  const site = await startOffice();
  const page = await site.visit('alma', '#/attention', { expectedErrors: /status of 404/ });
  await see(page, 'Nothing needs attention');
  await site.request({ item: `Crane ${markup}`, total: 9000 });
  await site.request({ item: 'Yacht', total: 900_000 });
  await site.request({ item: 'Pencils' });
  await site.sessionOf('sam').runs.start('purchase', { item: 'Desk', total: 500 });
  await site.started('notify', {});
  await see(page.getByRole('link', { name: 'Needs attention 5' }));
  const [crane, yacht, desk, pencils] = ['Crane', 'Yacht', 'Desk', 'Pencils'].map((title) =>
    rowOf(page, title),
  );
  await see(crane, 'Raise someone’s limit');
  await see(pencils, 'The approval policy “Purchase” could not tell who must approve it');
  expect(await crane.getByRole('button').allTextContents()).toEqual(['Check again', 'Cancel the task']);
  await expectAccessible(page);

  for (const [userId, headings] of [
    ['ada', ['Tasks that no one can answer']],
    ['olga', ['Runs that have stalled', 'Messages that were not delivered']],
  ]) {
    const other = await site.visit(userId, '#/attention', { ...phone, colorScheme: 'dark' });
    await expect.poll(() => other.getByRole('heading', { level: 2 }).allTextContents()).toEqual(headings);
    if (userId === 'olga') await see(other, 'Ask someone who may publish policies');
    await expectNoOverflow(other);
    await other.close();
  }

  await press(crane, 'Check again');
  await see(crane, 'still no one can answer it');
  site.people.max.attributes.limit = 10_000;
  await press(crane, 'Check again');
  await crane.waitFor({ state: 'detached' });

  await press(yacht, 'Cancel the task');
  await dialog(page).getByRole('textbox').fill('Above every limit');
  await dialog(page)
    .getByRole('button', { name: /^Cancel the/ })
    .click();
  await yacht.waitFor({ state: 'detached' });

  await press(desk, 'Reassign');
  await dialog(page).getByRole('combobox').first().fill('Ann');
  await page.getByRole('option', { name: 'Ann Okafor' }).click();
  await press(dialog(page), 'Reassign');
  await desk.waitFor({ state: 'detached' });

  // The rest is done in a host's page, which has no screens for runs or policies.
  await page.route('**/host', (route) =>
    route.fulfill({
      contentType: 'text/html',
      body: `<!doctype html><html lang="en"><title>Host</title><main><h1>Host</h1><batonflow-attention></batonflow-attention></main>
        <script type="module" src="embed/element.js"></script>`,
    }),
  );
  await page.goto(`${site.url}host`);
  await see(pencils, 'Put the policy right');
  expect(await page.getByRole('link').count()).toBe(0);
  await press(pencils, 'Correct the policy');
  const editor = await showView(page, 'Text');
  await editor.fill((await textIn(editor)).replaceAll('contextData.total', '(contextData.total ?? 0)'));
  await see(dialog(page), 'No problems found');
  await expectAccessible(page);
  await press(await openPublishing(page), 'Publish');
  await see(pencils, 'Now retry the run');
  await press(pencils, 'Retry');
  await press(dialog(page), 'Retry run');
  await press(rowOf(page, 'bank.tell'), 'Discard');
  await press(dialog(page), 'Discard');
  await see(page, 'Nothing needs attention');
  await site.idle();
  const titlesOf = async (userId) =>
    (await site.sessionOf(userId).tasks.list({ view: 'actionable' })).items.map(({ title }) => title).sort();
  expect(await titlesOf('ann')).toEqual(['Desk', 'Pencils']);
  expect(await titlesOf('max')).toEqual([`Crane ${markup}`]);
});

test('a threshold is tried, changed beside a colleague, and taken back', async () => {
  const site = await startOffice();
  const policies = site.sessionOf('alma').approvalPolicies;
  const page = await site.visit('cora', '#/definitions/policies/purchase', {
    expectedErrors: /status of 4(04|09|22)/,
  });
  await see(details(page), 'It applies only when Total is at least 5000.');
  await see(details(page), 'Choose a requester to see who that is');
  await follow(page, 'Customize');
  await see(page.getByRole('button', { name: 'Add a stage' }));
  await page.getByRole('combobox', { name: 'Requester' }).fill('Erin');
  await page.getByRole('option', { name: 'Erin Hale' }).click();
  await see(page, 'Ann Okafor is passed over');
  const editor = await showView(page, 'Side by side');
  const original = await textIn(editor);
  await editor.fill(original.replace('5000', '1,000'));
  await see(problems(page), /Line 10.*as 1000/);

  await editor.fill(original.replace('total >= 5000', 'totl >= 1000'));
  await see(problems(page), /Stage “Finance” › Condition.*Did you mean/);
  await see(page, 'This request would get stuck');
  await expectAccessible(page);
  const publishing = await openPublishing(page);
  await see(publishing, 'Did you mean');
  expect(await publishing.getByRole('button', { name: 'Publish' }).isDisabled()).toBe(true);
  await press(publishing, 'Cancel');
  await see(page.getByRole('button', { name: 'Publish', exact: true }).and(page.locator(':focus')));
  expect(await policies.get('purchase')).toMatchObject({ scope: 'system' });

  await editor.fill(original);
  await page.getByRole('button', { name: /^Finance.*Total is at least/ }).click();
  await page.getByRole('textbox', { name: 'Value' }).fill('1 000');
  await see(rowOf(page, 'Because Total is at least 1000.'), 'Sam Ito');
  await see(page, 'Draft saved');
  await openPublishing(page);
  await see(publishing, /Condition.*5,?000.*1,?000/);
  await policies.publish(original.replace('5000', '7000'));
  await page.reload();
  await openPublishing(page);
  await see(publishing, /version 1 \(Alma Reyes/);
  await page.setViewportSize(phone.viewport);
  await page.emulateMedia({ colorScheme: 'dark' });
  await publishing.getByText('Compare the texts').click();
  await see(publishing.locator('details'), '>= 7000');
  await expectAccessible(page);
  await expectNoOverflow(page);
  await press(publishing, 'Replace it with mine');
  await press(publishing, 'Publish');
  await see(page.getByRole('link', { name: /^Your version 2 In use/ }));
  expect((await policies.get('purchase')).text).toContain('>= 1000');

  await press(page, 'Go back to the built-in policy');
  await press(dialog(page), 'Go back to the built-in policy');
  await see(page.getByRole('link', { name: /^Built-in version 1 In use/ }));
  expect(await policies.get('purchase')).toMatchObject({ scope: 'system' });

  await page.goto(`${site.url}#/definitions/publish/policy`);
  await page.getByRole('textbox', { name: 'Title' }).fill('Travel & Café');
  await press(page, 'Add a stage');
  await page.getByRole('combobox', { name: 'Who is asked' }).fill('managr');
  await page.getByRole('option', { name: 'The role “managr”' }).click();
  await openPublishing(page);
  await see(publishing, /It cannot be published yet.*No one has the role/);
  await press(publishing, 'Keep editing');
  await showView(page, 'Text');
  expect(await textIn(editor)).toMatch(/name: travel-cafe.*name: Stage 1.*managr/s);
  // In a condition, a role that no one has is only a warning.
  const stages = [
    { name: 'Boss', when: `\${!requester.roles.includes('intern')}`, assignTo: { roles: ['manager'] } },
  ];
  await editor.fill(JSON.stringify({ name: 'travel-cafe', stages }));
  await openPublishing(page);
  await publishing.getByLabel('want to publish anyway').check();
  await press(publishing, 'Publish');
  await see(page.getByRole('link', { name: /^Your version 1 In use/ }));
  expect((await policies.get('travel-cafe')).policy.stages).toEqual(stages);

  await page.goto(`${site.url}#/definitions/publish/workflow`);
  const form = {
    jsonSchema: { type: 'object', properties: { done: { type: 'boolean' } } },
    uiSchema: { done: { 'ui:widget': 'chekbox' } },
  };
  await showView(page, 'Text');
  await editor.fill(
    JSON.stringify({
      id: 'tick',
      version: 1,
      steps: [{ id: 'tick', type: 'task', assignTo: { users: ['sam'] }, form }],
    }),
  );
  await see(problems(page), 'chekbox');

  await page.goto(`${site.url}#/definitions/task-types/mapping`);
  await see(page, 'After 2 days, it also goes to Max Berg.');
  await press(page, 'Customize');
  await dialog(page).getByLabel('Name').fill('Item mapping');
  await press(page, 'Save');
  await see(details(page), 'Your organization’s');
  expect(await site.sessionOf('cora').taskDefinitions.get('mapping')).toMatchObject({
    name: 'Item mapping',
    defaultRules,
  });
});

test('runs show their outcome, rounds and steps, and the activity how each was decided', async () => {
  const site = await startOffice();
  const [erin, ann] = [site.sessionOf('erin'), site.sessionOf('ann')];
  const runId = await site.request({ item: 'Chairs', total: 900 });
  await erin.runs.amend(runId, { item: 'Chairs', total: 800 }, { reason: 'Found a discount' });
  await site.idle();
  const [{ taskId }] = (await ann.tasks.list({ view: 'actionable' })).items;
  await ann.tasks.sendBack(taskId, { reason: 'Which room?' });
  await ann.tasks.completeMany([{ taskId, formData: { approved: false, reason: 'No budget' } }]);
  const withdrawn = await site.request({ item: 'Lamps', total: 90 });
  await erin.runs.withdraw(withdrawn, { reason: `Not needed ${markup}` });
  const waiter = await site.started('repair', {});

  const page = await site.visit('alma', `#/runs/${waiter}`);
  await see(panel(page, 'Waiting for'), /Map service 7.*Shared with other runs/);
  await see(panel(page, 'Timeline'), /Shared task: Map service 7.*Waiting/);
  await site.sessionOf('alma').tasks.resolve({ taskType: 'mapping', key: 'service-7' }, {});
  await see(panel(page, 'Timeline'), /Shared task: Map service 7.*Answered/);
  await follow(page, 'Lamps');
  await see(details(page), /Withdrawn by Erin Hale.*Not needed <img/);
  await press(page, 'Filters');
  await page.getByLabel('Outcome').selectOption('Rejected');
  await page.getByRole('link', { name: 'Lamps' }).waitFor({ state: 'detached' });
  await follow(page, /^Chairs Completed Rejected/);
  await see(panel(page, 'Attributes'), /Order number.*PO-6/);
  await see(panel(page, 'Rounds'), /Found a discount.*900.*800/);
  await see(
    panel(page, 'Timeline'),
    /Approval by the policy Purchase.*Stages: Manager.*Rejected.*Undo the steps so far/,
  );
  await expectAccessible(page);

  await follow(page, 'Activity');
  await see(rowOf(page, 'Ann Okafor rejected'), /Through the application.*With other tasks/);
  await page.getByLabel('Show').selectOption('Send-backs and replies');
  await rowOf(page, 'rejected').waitFor({ state: 'detached' });
  await see(page, 'Which room?');
});
