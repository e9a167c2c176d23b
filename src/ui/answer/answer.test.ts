// biome-ignore-all lint/suspicious/noThenProperty: a JSON Schema keyword
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the forms' own templates
import { defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { z } from 'zod';
import {
  expectAccessible,
  expectNoOverflow,
  follow,
  markup,
  phone,
  press,
  see,
} from '../../../test/support/browser.ts';
import { startSite, test } from '../../../test/support/site.ts';

const booking = defineWorkflow({
  id: 'booking',
  version: 1,
  title: 'Booking',
  startableBy: 'anyone',
  showResult: true,
  // JSON Schema cannot express a refinement, so only the server knows this rule.
  input: z.object({ room: z.string().refine((room) => room !== 'Attic', 'is closed') }),
  run: async () => 'Booked',
});

async function askWith(form, request = {}) {
  const site = await startSite({ workflows: [booking], forms: [{ name: 'approval', ...form }] });
  const { taskId } = await site.ask({ title: 'Review', ...request });
  return {
    site,
    taskId,
    open: (userId, options) => site.visit(userId, `#/inbox/actionable/${taskId}`, options),
    answer: async () => (await site.engine.asSystem('acme').tasks.get(taskId)).responseData,
  };
}

const text = (title) => ({ type: 'string', title });
const field = (page, name) => page.getByLabel(name, { exact: true });
const button = (page, name) => page.getByRole('button', { name, exact: true });
const file = (name, size = 2) => ({ name, mimeType: 'text/plain', buffer: Buffer.alloc(size, 'hi') });
const descriptionOf = (control) =>
  control.evaluate((element) =>
    element
      .getAttribute('aria-describedby')
      .split(' ')
      .map((id) => document.getElementById(id).textContent)
      .join(''),
  );
const expectFocusOn = (control) =>
  expect.poll(() => control.evaluate((element) => element.matches(':focus'))).toBe(true);

const inspectionForm = {
  jsonSchema: {
    type: 'object',
    definitions: { yes: { const: true } },
    required: ['damaged', 'site', 'insured'],
    properties: {
      warning: { type: 'null' },
      guide: { type: 'string' },
      plan: { type: 'null' },
      site: text('Site'),
      remark: { ...text('Remark'), default: 'None' },
      damaged: { type: 'boolean', title: 'Damage was found' },
      insured: { type: 'boolean' },
      safe: { type: 'boolean', title: 'I confirm that it is safe', const: true },
      grade: {
        title: 'Grade',
        oneOf: [
          { const: 1, title: 'Good' },
          { const: 2, title: 'Poor' },
        ],
      },
      cost: { type: 'number', title: 'Cost', multipleOf: 0.01, maximum: 1000 },
      price: { type: 'number', title: 'Price' },
      day: { ...text('Day'), format: 'date' },
      arrival: { ...text('Arrival'), format: 'time' },
      nextVisit: { ...text('Next visit'), format: 'date-time' },
      photo: { ...text('Photo'), format: 'data-url' },
      owner: text('Owner'),
      address: { type: 'object', required: ['city'], properties: { city: text('City') } },
    },
    allOf: [
      {
        if: { required: ['damaged'], properties: { damaged: { $ref: '#/definitions/yes' } } },
        then: { required: ['damage'], properties: { damage: text('What is broken?') } },
      },
      { if: { required: ['damage'] }, then: { properties: { repair: text('Repair') } } },
    ],
  },
  uiSchema: {
    warning: { 'ui:widget': 'alert', 'ui:options': { tone: 'warning', text: '${contextData.note}' } },
    guide: { 'ui:widget': 'markdown', 'ui:options': { text: '${contextData.guide}' } },
    plan: { 'ui:widget': 'link', 'ui:options': { href: 'javascript:alert(1)', label: 'Site plan' } },
    site: { 'ui:widget': 'no-such-widget' },
    price: { 'ui:widget': 'money', 'ui:options': { currency: 'EUR' } },
    owner: { 'ui:widget': 'person' },
  },
  defaultValues: { site: 'North yard' },
};

test('a form submits what the person sees, in any locale and time zone', async () => {
  const { open, answer } = await askWith(inspectionForm, {
    contextData: {
      note: markup,
      guide: `# Rules\n\n${markup} [bad](javascript:alert(1)) [worse](data:text/html,x) ![map](/map.png) [good](https://example.com/)`,
    },
  });
  const ann = await open('ann', { locale: 'de-DE', timezoneId: 'America/New_York' });
  const form = ann.getByRole('region', { name: 'Your answer' });
  await see(form.getByRole('status'), markup);
  await see(form, 'Site plan');
  await see(form.getByRole('link', { name: 'good' }));
  expect(
    await form.locator('a, img, b, h1').evaluateAll((all) => all.map(({ href, rel }) => [href, rel])),
  ).toEqual([['https://example.com/', 'noopener noreferrer']]);

  await field(ann, 'Cost').fill('2000');
  await field(ann, 'Price').fill('1,234');
  await field(ann, 'Day').pressSequentially('01');
  await press(ann, 'Submit');
  await expectFocusOn(field(ann, 'Cost'));
  expect(await descriptionOf(field(ann, 'Cost'))).toBe('Must be at most 1000');
  expect(await descriptionOf(field(ann, 'Price'))).toContain('Use at most 2 decimals, or type 1234 if');
  expect(await descriptionOf(field(ann, 'Day'))).toBe('Enter a complete date');
  await expectAccessible(ann);

  await field(ann, 'Cost').clear();
  await field(ann, 'Cost').pressSequentially('19,05');
  await field(ann, 'Price').fill('1234,5 €');
  await field(ann, 'Remark').clear();
  expect(await field(ann, 'Price').inputValue()).toBe('1.234,50');
  await field(ann, 'Damage was found').check();
  await field(ann, 'What is broken?').fill('Hidden again, so never sent');
  await see(field(ann, 'Repair'));
  await field(ann, 'Damage was found').uncheck();
  expect(await field(ann, 'Repair').count()).toBe(0);
  await field(ann, 'Grade').selectOption('Poor');
  await field(ann, 'Day').fill('2031-03-01');
  await field(ann, 'Arrival').fill('08:15');
  await field(ann, 'Next visit').fill('2031-03-09T02:30');
  await see(ann, 'The clocks skip this time');
  await field(ann, 'Next visit').fill('2031-03-02T09:30');
  await ann.locator('input[type=file]').setInputFiles(file('gate.txt'));
  await see(ann, 'gate.txt');
  await ann.getByRole('combobox', { name: 'Owner' }).fill('Sam');
  await ann.getByRole('option', { name: 'Sam Ito' }).click();
  await field(ann, 'City').fill('Oslo');
  await field(ann, 'City').clear();
  await press(ann, 'Submit');

  await expect.poll(answer).toEqual({
    site: 'North yard',
    damaged: false,
    insured: false,
    grade: 2,
    cost: 19.05,
    price: 1234.5,
    day: '2031-03-01',
    arrival: expect.stringMatching(/^08:15:00-0[45]:00$/),
    nextVisit: '2031-03-02T14:30:00.000Z',
    photo: 'data:text/plain;name=gate.txt;base64,aGk=',
    owner: 'sam',
  });
});

test('a decision waits for the fields that it brings up, and a lost reply is safe to repeat', async () => {
  const { open, answer } = await askWith({
    jsonSchema: {
      type: 'object',
      required: ['approved', 'reason'],
      properties: {
        approved: { type: 'boolean' },
        note: text('Note'),
        reason: text('Reason'),
        account: text('Account'),
      },
    },
    uiSchema: {
      reason: { 'ui:displayIf': { field: 'approved', value: false } },
      account: { 'ui:displayIf': { field: 'approved', value: true } },
    },
  });
  const ann = await open('ann', {
    expectedErrors: /net::ERR_FAILED/,
    locale: 'en-GB',
    timezoneId: 'Europe/Oslo',
  });
  const sent = [];
  await ann.route('**/complete', (route) =>
    sent.push(route.request().postDataJSON()) === 1 ? route.abort() : route.continue(),
  );

  await field(ann, 'Note').fill(markup);
  await field(ann, 'Note').press('Enter');
  await button(ann, 'Approve').dblclick();
  await see(ann, 'then choose “Approve” again');
  await field(ann, 'Account').fill('4711');
  await press(ann, 'Choose differently');
  await press(ann, 'Reject');
  await expectFocusOn(field(ann, 'Reason'));
  expect(await descriptionOf(field(ann, 'Reason'))).toBe('This is required');
  expect(sent).toEqual([]);

  await field(ann, 'Reason').fill('Too dear');
  await see(ann, '“Reject” leaves out what you entered under “Account”.');
  expect(await button(ann, 'Approve').count()).toBe(0);
  await ann.keyboard.press('Tab');
  await expectFocusOn(button(ann, 'Reject'));
  await ann.keyboard.press('Enter');
  await see(ann, 'The server cannot be reached');
  await button(ann, 'Reject').dblclick();
  await expect.poll(answer).toEqual({ approved: false, note: markup, reason: 'Too dear' });
  await see(ann, 'You chose “Reject”.');
  expect(sent).toEqual([sent[0], sent[0]]);
  expect(sent[0]).toMatchObject({
    idempotencyKey: expect.any(String),
    locale: 'en-GB',
    timeZone: 'Europe/Oslo',
  });
});

test("a request shows the server's error at its field, and starts one run though a reply is lost", async () => {
  const site = await startSite({ workflows: [booking] });
  const erin = await site.visit('erin', '#/requests', { expectedErrors: /422|net::ERR_FAILED/ });
  await follow(erin, 'New request');
  await erin.getByRole('radio', { name: 'Booking' }).click();
  await field(erin, 'Room').fill('Attic');
  await press(erin, 'Send request');
  await expectFocusOn(field(erin, 'Room'));
  expect(await descriptionOf(field(erin, 'Room'))).toBe('Is closed');
  await field(erin, 'Room').fill('Library');
  await erin.route('**/v1/runs', (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await press(erin, 'Send request');
  await see(erin, 'The server cannot be reached');
  await press(erin, 'Send request');
  await see(erin, 'Booked');
  expect((await site.runs.list({ workflow: 'booking' })).items).toHaveLength(1);
});

const wizardForm = {
  jsonSchema: {
    type: 'object',
    required: ['name', 'verdict'],
    properties: {
      name: text('Name'),
      abroad: { type: 'boolean' },
      country: text('Country'),
      papers: { type: 'array', items: { type: 'string', format: 'attachment' } },
      note: text('Note'),
      verdict: {
        oneOf: [
          { const: 'back', title: 'Send back' },
          { const: 'ok', title: 'Accept' },
        ],
      },
    },
  },
  uiSchema: {
    'ui:decision': { field: 'verdict', approve: 'ok' },
    'ui:steps': [
      { title: 'Company', description: markup, fields: ['name', 'abroad'] },
      { title: 'Customs', fields: ['country'] },
      { title: 'Papers', fields: ['papers'] },
      { title: 'Verdict', fields: [] },
    ],
    country: { 'ui:displayIf': { field: 'abroad', value: true } },
    papers: { 'ui:options': { accept: '.txt', maxBytes: 1000 } },
  },
};

test('a wizard on a phone checks each step, takes files, and goes back to what the server refuses', async () => {
  const { site, taskId, open, answer } = await askWith(wizardForm);
  const ann = await open('ann', { ...phone, colorScheme: 'dark', expectedErrors: /422|404/ });
  await press(ann, 'Next');
  await see(ann, 'This is required');
  await field(ann, 'Name').fill('Nordic Steel');
  await press(ann, 'Next');
  await see(ann, 'Step 2 of 3');
  await see(ann, /^Saved$/);
  await ann.reload();
  await see(ann, 'Step 2 of 3');

  const picker = ann.locator('input[type=file]');
  await ann.route('**/attachments?*slow.txt', () => {});
  await picker.setInputFiles([
    file('big.txt', 1001),
    file('setup.exe'),
    file('slow.txt'),
    file('a.txt'),
    file('b.txt'),
  ]);
  await see(ann, 'big.txt is too large. The limit is 1 kB.');
  await see(ann, 'setup.exe is of a type that is not accepted. Use TXT.');
  await see(ann.getByRole('progressbar', { name: 'Uploading slow.txt' }));
  await see(button(ann, 'b.txt'));
  const [download] = await Promise.all([ann.waitForEvent('download'), press(ann, 'a.txt')]);
  expect(download.suggestedFilename()).toBe('a.txt');
  await press(ann, 'Next');
  await see(ann, 'Wait until the upload has finished');
  await expectAccessible(ann);
  await expectNoOverflow(ann);
  await press(ann, 'Cancel the upload of slow.txt');
  await press(ann, 'Remove b.txt');
  await press(ann, 'Next');
  await field(ann, 'Note').fill('Fine');

  const { attachments } = site.sessionOf('ann');
  await expect.poll(() => attachments.list(taskId)).toMatchObject([{ name: 'a.txt' }]);
  await attachments.remove((await attachments.list(taskId))[0].reference);
  await press(ann, 'Accept');
  await see(ann, 'This file is no longer available');
  await press(ann, 'Remove a.txt');
  await picker.setInputFiles(file('c.txt'));
  await see(button(ann, 'c.txt'));
  await press(ann, 'Next');
  await press(ann, 'Accept');
  const [{ reference }] = await attachments.list(taskId);
  await expect
    .poll(answer)
    .toEqual({ name: 'Nordic Steel', papers: [reference], note: 'Fine', verdict: 'ok' });
});

test("two people share a draft, and neither sends the other's change unseen", async () => {
  const { site, taskId, open, answer } = await askWith({
    jsonSchema: {
      type: 'object',
      properties: {
        amount: { type: 'number', title: 'Amount', default: 100 },
        account: { ...text('Account'), default: 'Travel' },
        note: text('Note'),
      },
    },
  });
  await site.ask({ title: 'Another' });
  const ann = await open('ann', { expectedErrors: /net::ERR_FAILED/ });
  const max = await open('max');
  const draft = () => site.sessionOf('ann').tasks.getDraft(taskId);
  await see(max, 'Ann Okafor is here too');

  await ann.route('**/draft', (route) =>
    route.request().method() === 'POST' ? route.abort() : route.continue(),
  );
  await field(ann, 'Account').clear();
  await field(ann, 'Note').fill(markup);
  await see(ann, 'Not saved yet');
  await follow(ann, 'Another');
  await see(ann.getByRole('heading', { name: 'Another' }));
  await follow(ann, 'Review');
  await see(ann.getByRole('heading', { name: 'Review' }));
  await expect.poll(() => field(ann, 'Note').inputValue()).toBe(markup);
  await ann.unroute('**/draft');
  await see(ann, /^Saved$/);
  expect((await draft()).fields.map(({ path }) => path).sort()).toEqual([['account'], ['note']]);
  await see(max, 'Changed by Ann Okafor');
  await expect.poll(() => field(max, 'Note').inputValue()).toBe(markup);
  await field(ann, 'Comment').fill('Half a thought');
  await ann.reload();
  await expect.poll(() => field(ann, 'Comment').inputValue()).toBe('Half a thought');
  await expect.poll(() => field(ann, 'Note').inputValue()).toBe(markup);
  expect(await field(ann, 'Account').inputValue()).toBe('');

  await field(ann, 'Amount').focus();
  await field(max, 'Amount').fill('900');
  await field(max, 'Account').fill('Tools');
  await expect.poll(() => field(ann, 'Account').inputValue()).toBe('Tools');
  expect(await field(ann, 'Amount').inputValue()).toBe('100');
  await expectAccessible(ann);
  await field(ann, 'Amount').blur();
  await press(ann, 'Submit');
  await see(ann, 'a colleague has changed Account and Amount');
  expect(await field(ann, 'Amount').inputValue()).toBe('900');

  await press(ann, 'Submit');
  await see(ann, 'you have not added your comment');
  await press(ann, 'Submit');
  await expect.poll(answer).toEqual({ amount: 900, account: 'Tools', note: markup });
  await expect.poll(() => field(max, 'Amount').isDisabled()).toBe(true);
  expect(await field(max, 'Amount').inputValue()).toBe('900');
});

test('rows, alternatives and named entries keep their own values', async () => {
  const line = {
    type: 'object',
    required: ['cost', 'billable'],
    properties: { cost: { type: 'number' }, billable: { type: 'boolean' }, client: text('Client') },
  };
  const { open, answer } = await askWith({
    jsonSchema: {
      type: 'object',
      properties: {
        lines: { type: 'array', items: line },
        payment: {
          type: 'object',
          oneOf: [
            { title: 'Card', required: ['card'], properties: { card: text('Card number') } },
            { title: 'Bank', required: ['iban'], properties: { iban: text('IBAN') } },
          ],
        },
        tags: { type: 'object', additionalProperties: { type: 'string' } },
      },
    },
    uiSchema: { lines: { items: { client: { 'ui:displayIf': { field: 'billable', value: true } } } } },
    defaultValues: { lines: [{ cost: 1 }, { cost: 2 }], tags: { old: 'x' } },
  });
  const ann = await open('ann');
  const row = (number) => ann.getByRole('group', { name: `Item ${number}` });
  await press(ann, 'Add to Lines');
  await field(row(3), 'Billable').check();
  await field(ann, 'Client').fill(markup);
  await field(row(3), 'Cost').fill('three');
  await press(ann, 'Move item 3 up');
  await press(ann, 'Remove item 1');
  await ann.getByRole('combobox', { name: 'Payment' }).selectOption('Bank');
  await field(ann, 'IBAN').fill('NO93');
  await press(ann, 'Remove old');
  await press(ann, 'Add to Tags');
  await field(ann, 'Name').fill('cost centre');
  await field(ann, 'Name').blur();
  await field(ann, 'Value').fill('North');
  await press(ann, 'Submit');
  await expectFocusOn(field(row(1), 'Cost'));
  expect(await descriptionOf(field(row(1), 'Cost'))).toBe('Enter a number, such as 1234.56');
  await expectAccessible(ann);

  await field(row(1), 'Cost').fill('3');
  await press(ann, 'Submit');
  await expect.poll(answer).toEqual({
    lines: [
      { cost: 3, billable: true, client: markup },
      { cost: 2, billable: false },
    ],
    payment: { iban: 'NO93' },
    tags: { 'cost centre': 'North' },
  });
});
