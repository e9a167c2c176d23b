import { defineWorkflow, InvalidAnswerError } from 'batonflow';
import { expect } from 'vitest';
import {
  details,
  expectAccessible,
  expectNoOverflow,
  follow,
  markup,
  openPage,
  panel,
  phone,
  press,
  see,
} from '../../../test/support/browser.ts';
import { staff, startSite, test } from '../../../test/support/site.ts';

const money = { 'ui:widget': 'money', 'ui:options': { currency: 'EUR' } };
const text = { type: 'string' };
const lines = {
  type: 'array',
  items: { type: 'object', properties: { item: text, cost: { type: 'number' } } },
};
const names = { 1: 'Desk', 2: 'Lamp' };
const itemsOf = (values) => values.map((value) => ({ value, label: names[value] }));

const purchase = defineWorkflow({
  id: 'purchase',
  version: 1,
  startableBy: 'anyone',
  amendable: true,
  inputForm: {
    jsonSchema: {
      type: 'object',
      properties: { title: text, amount: { type: 'number', title: 'Total' }, lines },
    },
    uiSchema: { amount: money, lines: { items: { item: { 'ui:lookup': 'catalogue' }, cost: money } } },
  },
  run: ({ actions, input }) =>
    actions.requestApproval({ policy: 'purchase', title: input.title, contextData: input }),
});

const financier = (name, limit) => ({
  name,
  roles: ['finance'],
  rights: ['tasks:work'],
  attributes: { limit },
});

async function startShop(options = {}) {
  const site = await startSite({
    workflows: [purchase],
    people: {
      erin: { ...staff.erin, manager: 'ann' },
      fay: financier('Fay Adler', 5000),
      finn: financier('Finn Rowe', 5000),
      lou: financier('Lou Park', 100),
    },
    lookups: {
      catalogue: { search: () => ({ items: itemsOf(['1', '2']) }), find: ({ values }) => itemsOf(values) },
    },
    approvalPolicies: [
      {
        name: 'purchase',
        stages: [
          { name: 'Manager', assignTo: { requesterManager: true } },
          {
            name: 'Finance',
            when: `\${contextData.amount >= 1000}`,
            assignTo: { roles: ['finance'] },
            quorum: 2,
            eligibleIf: `\${(person.attributes.limit ?? 0) >= contextData.amount}`,
          },
        ],
      },
    ],
    ...options,
  });
  const erin = site.sessionOf('erin');
  return Object.assign(site, {
    erin,
    async request(input) {
      const { runId } = await erin.runs.start('purchase', input);
      await site.idle();
      return runId;
    },
    async openTaskOf(runId) {
      await site.idle();
      return (await erin.requests.get(runId)).current[0].taskId;
    },
  });
}

const routeTo = (taskId) => `#/inbox/actionable/${taskId}`;
const rowOf = (page, title) => page.locator('[data-task]').filter({ hasText: title });
const reasonOf = (within) => within.getByRole('textbox', { name: 'Reason' });
const darkPhone = { ...phone, colorScheme: 'dark' };

test('two approvers follow a request through a question, an amendment and a quorum', async () => {
  const site = await startShop();
  const desks = { title: 'Desks', amount: 1250, lines: [{ item: '1', cost: 1250 }] };
  const runId = await site.request(desks);
  const [ann, sam] = ['ann', 'sam'].map(site.sessionOf);
  await ann.people.addAbsence({ substitute: 'sam', until: '7 days' });
  await sam.tasks.complete(await site.openTaskOf(runId), { approved: true, reason: 'We need them' });
  const taskId = await site.openTaskOf(runId);
  const expectedErrors = /status of 40[49]/;
  const [fay, finn, lou, erin] = await Promise.all([
    site.visit('fay', routeTo(taskId), { expectedErrors }),
    site.visit('finn', routeTo(taskId), {
      ...darkPhone,
      expectedErrors,
    }),
    site.visit('lou', routeTo(taskId)),
    site.visit('erin', routeTo(taskId), { expectedErrors }),
  ]);
  await see(panel(fay, 'About this request').getByRole('row', { name: 'Desk €1,250.00' }));
  await see(panel(fay, 'Stages'), 'Approved by Sam Ito for Ann Okafor');
  await see(panel(fay, 'Stages'), 'We need them');

  await see(details(erin), 'This is your own request, so someone else must decide it.');
  await see(details(lou), /you do not meet its conditions, .* You can delegate it/);
  expect(await lou.getByRole('button', { name: /^(Approve|Send back)$/ }).count()).toBe(0);
  await press(details(lou), 'Delegate');
  await see(lou.getByRole('combobox', { name: 'Delegate to', expanded: false }).and(lou.locator(':focus')));
  await lou.keyboard.press('ArrowDown');
  await see(lou.getByRole('option', { name: 'Fay Adler' }));
  expect((await lou.getByRole('option').allInnerTexts()).map((name) => name.trim())).toEqual([
    'Fay Adler',
    'Finn Rowe',
  ]);
  await Promise.all([lou.close(), erin.close()]);

  await reasonOf(finn).fill('Looks right');
  await press(details(fay), 'Send back');
  const dialog = fay.getByRole('dialog', { name: 'Send back to Erin Hale' });
  await press(dialog, 'Send back');
  await see(dialog, 'Say what is missing or unclear.');
  await dialog.getByLabel('What do you need?').fill(`A quote ${markup}`);
  await expectAccessible(fay);
  await press(dialog, 'Send back');
  await see(rowOf(fay, 'Desks'), 'Waiting for the requester');
  await see(rowOf(fay, 'Desks'), 'Deadlines paused');
  await see(
    details(finn),
    /Waiting for a reply from Erin Hale\. Deadlines are paused .* You can still decide\./,
  );
  await see(panel(finn, 'Questions and replies'), `A quote ${markup}`);

  const file = await site.erin.attachments.upload(taskId, {
    name: 'quote.txt',
    type: 'text/plain',
    body: Buffer.from('1250'),
  });
  await site.erin.tasks.reply(taskId, { text: 'Here it is', attachments: [file.attachmentId] });
  await see(finn, 'Erin Hale has replied since you opened this task.');
  await press(finn, 'Approve');
  await see(finn, 'Nothing was sent.');
  expect(await reasonOf(finn).inputValue()).toBe('Looks right');
  const download = finn.waitForEvent('download');
  await press(panel(finn, 'Questions and replies'), 'quote.txt');
  expect((await download).suggestedFilename()).toBe('quote.txt');
  await expectAccessible(finn);
  await expectNoOverflow(finn);

  await site.erin.runs.amend(
    runId,
    { ...desks, amount: 1400, lines: [{ item: '2', cost: 1400 }] },
    { reason: 'Lamps instead' },
  );
  await see(details(finn), 'Erin Hale changed the request, so this task was closed.');
  await see(details(finn), 'Reason: Lamps instead');
  expect(await reasonOf(finn).inputValue()).toBe('Looks right');
  await ann.tasks.complete(await site.openTaskOf(runId), { approved: true });
  const second = await site.openTaskOf(runId);
  await follow(fay, 'Open the changed request');
  await see(panel(fay, 'What has changed'), 'Before');
  await expect
    .poll(async () => (await panel(fay, 'What has changed').innerText()).replace(/\s+/g, ' '))
    .toMatch(/Total Before €1,250\.00 Now €1,400\.00 Lines Before .*Desk.* Now .*Lamp/);
  await see(panel(fay, 'Questions and replies'), 'Here it is');
  await expectAccessible(fay);

  await site.sessionOf('finn').tasks.complete(second, { approved: true });
  await site.sessionOf('fay').tasks.complete(second, { approved: true });
  await see(details(fay), 'Approved by Finn Rowe and Fay Adler.');
});

test('stages are approved from the row and in bulk, delegated, found by requester and withdrawn', async () => {
  const site = await startShop();
  const runIds = {};
  for (const title of ['Pens', 'Ink', 'Paper', 'Tape', 'Glue'])
    runIds[title] = await site.request({ title, amount: 5 });
  await site.sessionOf('sam').runs.start('ask', { title: 'From Sam' });
  await site.idle();
  const page = await site.visit('ann', '', { expectedErrors: /status of 409/ });
  const dialog = page.getByRole('dialog');
  await see(rowOf(page, 'From Sam'));
  await press(page, 'Filter');
  await page.getByLabel('Requested by').first().fill('Erin');
  await page.getByRole('option', { name: 'Erin Hale' }).click();
  await see(page.getByRole('button', { name: 'Remove Requested by: Erin Hale' }));
  await rowOf(page, 'From Sam').waitFor({ state: 'detached' });
  await press(page, 'Filter');

  await rowOf(page, 'Pens').hover();
  await press(page, 'Answer…: Pens');
  await see(dialog, 'Needed if you reject. The requester and other approvers can read it.');
  await press(dialog, 'Approve');
  await rowOf(page, 'Pens').waitFor({ state: 'detached' });
  await dialog.waitFor({ state: 'detached' });

  // A draft that was typed and emptied holds nothing that a bulk answer could lose.
  const inkId = await site.openTaskOf(runIds.Ink);
  const savedReason = async () => (await site.sessionOf('ann').tasks.getDraft(inkId)).data.reason ?? '';
  await page.goto(site.url + routeTo(inkId));
  for (const typed of ['Hmm', '']) {
    await reasonOf(page).fill(typed);
    await expect.poll(savedReason).toBe(typed);
  }
  for (const title of ['Ink', 'Paper']) await rowOf(page, title).getByRole('checkbox').check();
  await press(page, 'Answer…');
  await see(dialog, 'Your answer goes to these 2 tasks:');
  await press(dialog, 'Approve');
  await see(page, 'You answered 2 tasks.');

  await site.sessionOf('ann').tasks.delegate(await site.openTaskOf(runIds.Tape), 'sam');
  await follow(page, 'Delegated');
  await see(rowOf(page, 'Tape'), 'Delegated to Sam Ito');
  await follow(page, 'Done');
  for (const title of ['Pens', 'Ink', 'Paper'])
    await see(rowOf(page, title).getByText('Approved', { exact: true }));

  // The same task in a host's page, in another language.
  const html = `<!doctype html><html lang="de"><title>Host</title><main><h1>Host</h1><batonflow-inbox></batonflow-inbox></main>
    <script>document.querySelector('batonflow-inbox').strings = { Reason: 'Grund', Approve: 'Freigeben' }</script>
    <script type="module" src="embed/element.js"></script>`;
  const host = await openPage(`${site.url}host`, {
    storageState: { cookies: site.cookiesOf('ann') },
    expectedErrors: /status of 409/,
    prepare: (context) =>
      context.route('**/host', (route) => route.fulfill({ contentType: 'text/html', body: html })),
  });
  await host.getByRole('tabpanel').getByRole('button', { name: 'Glue' }).click();
  const drawer = host.getByRole('dialog', { name: 'Task', exact: true });
  await press(drawer, 'Send back');
  await host.getByLabel('What do you need?').fill('Which kind?');
  await press(host.getByRole('dialog', { name: 'Send back to Erin Hale' }), 'Send back');
  await see(panel(drawer, 'Questions and replies'), 'Which kind?');
  await see(drawer.getByRole('button', { name: 'Freigeben' }));
  const reason = drawer.getByRole('textbox', { name: 'Grund' });
  await reason.fill('Too sticky');
  await site.erin.runs.withdraw(runIds.Glue, { reason: 'Found some' });
  await see(drawer, 'Erin Hale withdrew the request.');
  await see(drawer, 'Reason: Found some');
  expect(await reason.inputValue()).toBe('Too sticky');
});

test('a shared task counts who waits, and its hook and look-up refuse without losing the answer', async () => {
  let failing = 'lookup';
  const find = ({ values }) => (failing === 'lookup' ? Promise.reject(new Error('down')) : itemsOf(values));
  function onAnswer({ data }) {
    if (failing === 'hook') throw new Error('down');
    if (data.note === 'Old')
      throw new InvalidAnswerError([{ path: 'note', message: 'That code is retired' }]);
  }
  const repair = defineWorkflow({
    id: 'repair',
    version: 1,
    run: ({ actions }) =>
      actions.askPerson({
        taskType: 'mapping',
        key: 'desk',
        title: 'Map it',
        assignTo: { roles: ['manager'] },
      }),
  });
  const site = await startSite({
    workflows: [repair],
    forms: [
      {
        name: 'mapping',
        jsonSchema: { type: 'object', properties: { item: text, note: text } },
        uiSchema: { item: { 'ui:lookup': 'catalogue' } },
      },
    ],
    taskDefinitions: [{ taskType: 'mapping', name: 'Mapping', form: 'mapping' }],
    taskHooks: { mapping: { onAnswer } },
    lookups: { catalogue: { search: () => ({ items: itemsOf(['1', '2']) }), find } },
  });
  await site.started('repair');
  const page = await site.visit('ann', '', { expectedErrors: /status of (422|503)/ });
  await see(rowOf(page, 'Map it'), '1 request is waiting');
  await site.started('repair');
  await see(rowOf(page, 'Map it'), '2 requests are waiting');
  await follow(page, 'Map it');
  await page.getByRole('combobox', { name: 'Item' }).fill('De');
  await page.getByRole('option', { name: 'Desk' }).click();
  const note = page.getByRole('textbox', { name: 'Note' });
  await note.fill('Old');
  await press(page, 'Submit');
  await see(page, 'The choices cannot be looked up just now.');
  failing = 'hook';
  await press(page, 'Submit');
  await see(page, 'Your answer could not be checked, so it was not sent.');
  failing = undefined;
  await press(page, 'Submit');
  await see(page.locator('[data-key="note"]'), 'That code is retired');
  expect(await page.getByRole('combobox', { name: 'Item' }).inputValue()).toBe('Desk');
  await note.fill('New');
  await press(page, 'Submit');
  await see(page, 'Your answer to “Map it” was recorded.');
});
