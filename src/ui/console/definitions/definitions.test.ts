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
} from '../../../../test/support/browser.ts';
import { openPublishing, problems, showView, textIn } from '../../../../test/support/designer.ts';
import { startSite, test } from '../../../../test/support/site.ts';

const darkPhone = { ...phone, colorScheme: 'dark' };
const kindsOn = async (page) => {
  const kinds = page.getByRole('navigation', { name: 'Kinds of definition' });
  await see(kinds);
  return kinds.getByRole('link').allTextContents();
};
const confirm = (page, name) => page.getByRole('dialog').getByRole('button', { name, exact: true }).click();

/** Gathers the routes that refuse her, but for the account menu's look-up of her name. */
async function visitAsCora(site, route, options = {}) {
  const refused = [];
  const prepare = (context) =>
    context.on('response', (response) => {
      const path = response.url().slice(site.url.length);
      if (response.status() >= 400) refused.push(path);
    });
  const page = await site.visit('cora', route, { ...options, prepare, expectedErrors: /status of 4\d\d/ });
  return { page, refused };
}

const refund = `name: refund
jsonSchema:
  type: object
  title: "${markup}"
  description: Refund \${contextData.amount}
  properties:
    note: { type: strin, title: Note }
    account: { type: string, title: Account }
uiSchema:
  account: { "ui:visibleTo": [finance] }
`;

test('a form is corrected, tried and published', async () => {
  const site = await startSite();
  const { forms } = site.sessionOf('cora');
  const { page, refused } = await visitAsCora(site, '#/definitions/forms');
  await follow(page, 'New form');
  await page.getByRole('textbox', { name: 'Name of the form' }).fill('approval');
  const editor = await showView(page, 'Text');
  await editor.fill(`${await textIn(editor)}jsonSchema: { type: object }`);
  await see(await openPublishing(page), 'A built-in form is also named “approval”');
  await confirm(page, 'Cancel');
  const latin = {
    name: 'old.yaml',
    mimeType: 'application/yaml',
    buffer: Buffer.from('name: café', 'latin1'),
  };
  await page.locator('input[type=file]').setInputFiles(latin);
  await see(page, 'Save the file as UTF-8');
  expect(await textIn(editor)).toContain('approval');
  await page.locator('input[type=file]').setInputFiles({
    name: 'refund.yaml',
    mimeType: 'application/yaml',
    buffer: Buffer.from(`\uFEFF${refund.replaceAll('\n', '\r\n')}`),
  });
  await see(page, '1 problem');
  await see(page, 'The file has replaced your text.');
  await see(await openPublishing(page), 'It cannot be published yet');
  await confirm(page, 'Keep editing');
  await see(page, 'Draft saved');
  await page.reload();
  await showView(page, 'Text');
  await press(problems(page), /^Line 7 Field “Note”/);
  expect(await textIn(editor)).toBe(refund);
  await see(page.locator('.cm-focused .cm-activeLine .cm-lintRange-error'), 'strin');
  await expectAccessible(page);

  await editor.fill(refund.replace('strin,', 'string,'));
  await press(page, 'Try it');
  await page.getByText('Sample context and roles').click();
  await page.getByRole('textbox', { name: 'Context' }).fill('amount: 120');
  await see(page.getByRole('dialog'), 'Refund 120');
  expect(await page.getByRole('textbox', { name: 'Account' }).count()).toBe(0);
  await page.getByRole('dialog').getByLabel('Roles').first().fill('finance');
  await page.keyboard.press('Enter');
  await page.getByRole('textbox', { name: 'Account' }).fill(markup);
  await press(page, 'Try this answer');
  await see(page, `"account": "${markup}"`);
  expect((await forms.list({ scope: 'tenant' })).items).toEqual([]);

  await confirm(page, 'Close');
  await (await openPublishing(page)).getByLabel('Do not use it until I activate it').check();
  await see(page.getByRole('dialog'), 'No one has the role "finance"');
  await page.getByLabel('want to publish anyway').check();
  await confirm(page, 'Publish');
  await see(details(page).getByRole('heading', { name: markup, level: 2 }));
  await press(page, 'Activate');
  await confirm(page, 'Activate');
  await see(details(page).getByRole('button', { name: 'Archive' }));
  // The designer asks whether the name is taken.
  expect(refused.filter((path) => !/^v1\/forms\/(approval|refund)\b/.test(path))).toEqual([]);
});

test('a form that is given to a task type cannot be archived', async () => {
  const booking = {
    name: 'booking',
    jsonSchema: { type: 'object', properties: { ledger: { type: 'string', title: 'Ledger' } } },
    uiSchema: { ledger: { 'ui:lookup': 'ledgers' } },
  };
  const ledgers = { search: () => ({ items: [] }), find: () => [] };
  const site = await startSite({
    forms: [{ name: 'approval', jsonSchema: { type: 'object' } }, booking],
    lookups: { ledgers },
  });
  const { forms, taskDefinitions } = site.sessionOf('cora');
  await forms.publish(refund.replace('strin,', 'string,'));
  const { page, refused } = await visitAsCora(site, '#/definitions/forms');
  // A built-in form has a preview even if its look-up is closed to the tenant's own forms.
  await follow(page, /^Booking/);
  await see(details(page).getByRole('textbox', { name: 'Ledger' }));
  await follow(page, 'Task types');
  await follow(page, /^Approval/);
  await press(page, 'Customize');
  await page.getByRole('textbox', { name: 'Name' }).fill(markup);
  await page.getByRole('combobox', { name: 'Form' }).selectOption('tenant refund');
  const people = page.getByRole('combobox', { name: 'People' });
  await people.fill('max');
  await page.getByRole('option', { name: 'Max Berg' }).click();
  await see(page.getByRole('button', { name: 'Remove Max Berg' }));
  expect(await people.inputValue()).toBe('');
  await page.getByLabel('Time to answer').fill('soon');
  await press(page, 'Save');
  await see(page.getByRole('dialog'), /"soon"/);
  await expectAccessible(page);
  await page.getByLabel('Time to answer').fill('2 business days');
  await press(page, 'Save');
  await see(details(page), 'Due in 2 business days');
  expect(await taskDefinitions.get('approval')).toMatchObject({
    name: markup,
    form: 'refund',
    formType: 'tenant',
  });

  await follow(details(page), markup);
  await press(page, 'Archive');
  await see(page.getByRole('dialog'), `First give another form to: ${markup}.`);
  expect(await page.getByRole('dialog').getByRole('button', { name: 'Archive' }).isDisabled()).toBe(true);
  await page.goBack();

  const reader = await site.visit('ada', '#/definitions/forms', darkPhone);
  expect(await kindsOn(reader)).toEqual(['Policies', 'Task types', 'Forms', 'Calendar']);
  await follow(reader, markup);
  await see(reader.getByRole('textbox', { name: 'Note' }));
  expect(await reader.getByRole('button', { name: 'Archive' }).count()).toBe(0);
  await expectAccessible(reader);
  await expectNoOverflow(reader);

  await press(page, 'Remove');
  await confirm(page, 'Remove');
  await see(page, 'Nothing is open');
  expect(await taskDefinitions.get('approval')).toMatchObject({ scope: 'system' });
  expect(refused).toEqual(['v1/task-definitions']);
});

test('on a phone, a built-in workflow is customized and retired, and the calendar is changed', async () => {
  const site = await startSite();
  const text = `id: greet\nversion: 1\ntitle: "${markup}"\nsteps:\n  - { id: done, type: complete }\n`;
  await site.engine.systemDocuments.publish(`${text}overridable: true\n`);
  const { page, refused } = await visitAsCora(site, '#/definitions/publish/workflow', darkPhone);
  await see(page, 'What would you like to start from?');
  await expectNoOverflow(page);
  await press(page, 'Back');
  await follow(page, markup);
  await follow(page, 'Customize');
  await see(page, 'No problems found.');
  await press(await openPublishing(page), 'Publish');
  await follow(page, 'Edit as a new version');
  const editor = await showView(page, 'Text');
  await editor.fill(text.replace('complete', 'complet'));
  await see(problems(page).getByRole('button', { name: /^Line 5 Step “Done”/ }));
  await expectAccessible(page);
  await expectNoOverflow(page);
  await editor.fill(text.replace('done', 'end'));
  await press(await openPublishing(page), 'Publish');
  await press(page, 'Retire');
  await confirm(page, 'Retire');
  await see(details(page).getByRole('link', { name: /^Version 1 In use Your organization’s/ }));
  await expectAccessible(page);

  await page.goto(`${site.url}#/definitions/calendar/business`);
  await press(page, 'Edit');
  await page.getByLabel('Saturday').fill('9:00 - 12:00');
  await page.getByRole('textbox', { name: 'Holidays' }).fill('Dec 25, 2030\n');
  await expectAccessible(page);
  await expectNoOverflow(page);
  await press(page, 'Save');
  await see(details(page), '09:00–12:00');
  expect((await site.sessionOf('cora').calendar.get()).holidays).toEqual(['2030-12-25']);
  // The designer asks whether the tenant has a version yet.
  expect(refused.filter((path) => path !== 'v1/documents/greet?scope=tenant')).toEqual([]);

  const operator = await site.visit('olga', '#/definitions/workflows/greet');
  expect(await kindsOn(operator)).toEqual(['Workflows']);
  await see(details(operator).getByRole('link', { name: /^Version 2 Retired/ }));
  await follow(operator, /^Ask/);
  await see(details(operator), 'part of the application');
  await expectAccessible(operator);
});

test('when someone else has saved first, nothing that either of them wrote is lost unseen', async () => {
  const site = await startSite();
  const { calendar, taskDefinitions, forms } = site.engine.as({ tenant: 'acme', userId: 'max' });
  await calendar.set({ holidays: ['2030-01-01', '2030-05-01'] });
  const { page } = await visitAsCora(site, '#/definitions/calendar/business');
  const dialog = page.getByRole('dialog');
  const save = async () => {
    await press(page, 'Save');
    await dialog.waitFor({ state: 'detached' });
  };
  await press(page, 'Edit');
  await page.getByLabel('Friday').fill('09:00-13:00');
  await page.getByRole('textbox', { name: 'Holidays' }).fill('2030-01-01\n2030-05-01\nDec 25, 2030\n');
  await calendar.set({
    timeZone: 'Europe/Berlin',
    hours: { ...(await calendar.get()).hours, friday: '08:00-12:00' },
    holidays: ['2030-01-01', '2030-10-03'],
  });
  await press(page, 'Save');
  await see(dialog, 'Their changes are filled in: Time zone and Holidays.');
  await see(dialog, 'Friday: they saved “08:00-12:00”.');
  await expectAccessible(page);
  await save();
  expect(await calendar.get()).toMatchObject({
    timeZone: 'Europe/Berlin',
    hours: { friday: ['09:00-13:00'] },
    holidays: ['2030-01-01', '2030-10-03', '2030-12-25'],
  });

  const leave = { taskType: 'leave', name: 'Leave', form: 'approval' };
  await taskDefinitions.put(leave);
  await page.goto(`${site.url}#/definitions/task-types/leave?scope=tenant`);
  // The calendar has an Edit button too.
  await see(details(page).getByRole('heading', { name: 'Leave' }));
  await press(page, 'Edit');
  await page.getByRole('textbox', { name: 'Name' }).fill('Time off');
  await taskDefinitions.put({ ...leave, defaultPriority: 'high' });
  await press(page, 'Save');
  await see(dialog, 'Their changes are filled in: Priority.');
  await taskDefinitions.remove('leave');
  await press(page, 'Save');
  await see(dialog, 'Someone else has removed this.');
  await save();
  expect(await taskDefinitions.get('leave')).toMatchObject({ name: 'Time off', defaultPriority: 'high' });

  const note = (title) => ({ name: 'note', jsonSchema: { type: 'object', title } });
  await forms.publish(note('First'));
  await page.goto(`${site.url}#/definitions/publish/form/note?scope=tenant&version=1`);
  await (await showView(page, 'Text')).fill(JSON.stringify(note('Mine')));
  await forms.publish(note('Theirs'));
  await see(await openPublishing(page), 'What they changed');
  expect((await forms.get('note')).version).toBe(2);
  await confirm(page, 'Replace it with mine');
  await confirm(page, 'Publish');
  await see(details(page).getByRole('heading', { name: 'Mine', level: 2 }));
});
