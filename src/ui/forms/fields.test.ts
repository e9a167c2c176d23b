// biome-ignore-all lint/suspicious/noTemplateCurlyInString: forms' templates
import { expect } from 'vitest';
import { z } from 'zod';
import {
  expectAccessible,
  expectNoOverflow,
  panel,
  phone,
  press,
  see,
} from '../../../test/support/browser.ts';
import { list, object } from '../../../test/support/forms.ts';
import { startSite, test } from '../../../test/support/site.ts';

const text = (title, more = {}) => ({ type: 'string', title, ...more });
const field = (page, name) => page.getByLabel(name, { exact: true });
const optionsOf = (page, name) => page.getByRole('combobox', { name }).locator('option').allTextContents();

const review = {
  name: 'approval',
  jsonSchema: object(
    {
      alert: text('Mind'),
      total: text('Total'),
      setup: text('Setup'),
      guide: text('Guide'),
      address: text('Address', { readOnly: true }),
      size: { type: ['string', 'null'], title: 'Size', enum: ['s', 'l', null] },
      kind: { ...z.toJSONSchema(z.enum(['a', 'b']).nullable()), $schema: undefined, title: 'Kind' },
      unit: text('Unit', { enum: ['kg', 'l'], enumNames: ['Kilograms', 'Litres'] }),
      days: { ...list(text('Day', { enum: ['mo'], enumNames: ['Monday'] })), uniqueItems: true },
      account: text('Account'),
      agent: { anyOf: [object({ name: text('Agent') }, { required: ['name'] }), { type: 'null' }] },
      delivery: object(
        { street: text('Street'), country: text('Country', { default: 'DE' }), paid: { type: 'boolean' } },
        { title: 'Delivery', required: ['street', 'country', 'paid'] },
      ),
      lines: {
        ...list(object({ tags: { ...list(text('Tag')), title: 'Tags' } }, { title: 'Line' })),
        title: 'Lines',
      },
      receipt: text('Receipt', { format: 'attachment' }),
      approved: { type: 'boolean' },
      reason: text('Reason'),
    },
    { required: ['approved', 'reason', 'size', 'kind', 'agent'] },
  ),
  uiSchema: {
    alert: { 'ui:widget': 'AlertWidget', 'ui:options': { alertType: 'warning' } },
    total: { 'ui:widget': 'HighlightWidget' },
    setup: { 'ui:widget': 'ButtonLinkWidget', 'ui:options': { buttonText: 'Set up ${contextData.company}' } },
    guide: { 'ui:widget': 'RichTextViewerWidget' },
    account: { 'ui:optionsFrom': '${contextData.accounts}' },
    reason: { 'ui:displayIf': { field: 'approved', value: false } },
  },
  defaultValues: {
    alert: 'No mapping',
    total: '12 items',
    setup: '/settings',
    guide: 'Read **this**',
    address: 'Main Street 1\nBerlin',
    lines: [{}, {}],
  },
};

test('a form shows each kind of field as it was meant, and sends only what was chosen', async () => {
  const site = await startSite({ forms: [review] });
  const numbers = (count) => Array.from({ length: count }, (_, index) => `No. ${index}`);
  const contextData = {
    company: 'Acme',
    accounts: numbers(3000),
    orders: numbers(40),
    log: 'word '.repeat(900),
  };
  const { taskId } = await site.ask({ title: 'Review', contextData });
  const page = await site.visit('ann', `#/inbox/actionable/${taskId}`);

  const context = panel(page, 'About this request');
  await see(context, 'Show more (30 left)');
  expect(await context.innerText()).not.toContain('Accounts');
  expect((await context.innerText()).length).toBeLessThan(600);

  await see(page.locator('[data-key="alert"]'), 'No mapping');
  await see(page.locator('[data-key="total"]'), '12 items');
  expect(await page.locator('[data-frame="display"] :is(input, textarea)').count()).toBe(0);
  expect(await page.getByRole('link', { name: 'Set up Acme' }).getAttribute('href')).toBe(
    `${site.url}settings`,
  );
  expect(await page.locator('[data-key="guide"] strong').innerText()).toBe('this');
  expect(await field(page, 'Address').inputValue()).toBe('Main Street 1\nBerlin');
  expect(await optionsOf(page, 'Size')).toEqual(['Choose…', 's', 'l']);
  expect(await optionsOf(page, 'Kind')).toEqual(['Choose…', 'a', 'b']);
  expect(await optionsOf(page, 'Unit')).toEqual(['Choose…', 'Kilograms', 'Litres']);
  await see(field(page, 'Monday'));

  await press(page, 'Add to Tags in Lines, Line 2');
  await field(page, 'Tag 1').fill('urgent');
  await see(page.getByRole('button', { name: 'Remove item 1 of Tags in Lines, Line 2' }));
  await field(page, 'Receipt').setInputFiles({
    name: 'none.pdf',
    mimeType: 'application/pdf',
    buffer: Buffer.of(),
  });
  await see(page, 'none.pdf is empty.');

  await press(page, 'Reject');
  await see(page.locator('[data-key="reason"]'), 'This is required');
  await press(page, 'Choose differently');
  await field(page, 'Reason').waitFor({ state: 'detached' });
  await expect
    .poll(async () => (await site.sessionOf('ann').tasks.getDraft(taskId)).data)
    .toEqual({
      lines: [{}, { tags: ['urgent'] }],
    });

  await field(page, 'Country').fill('FR');
  await press(page, 'Approve');
  await see(page.locator('[data-key="delivery.street"]'), 'This is required');
  await field(page, 'Country').fill('DE');
  await press(page, 'Approve');
  await expect.poll(async () => (await site.admin().tasks.get(taskId)).status).toBe('completed');
  const { responseData } = await site.admin().tasks.get(taskId);
  expect(responseData).toMatchObject({ approved: true, size: null, kind: null, agent: null });
  expect(responseData).not.toHaveProperty('delivery');
});

const products = Array.from({ length: 45 }, (_, index) => ({
  value: `p${index}`,
  label: `Product ${index}`,
}));

const order = {
  name: 'approval',
  jsonSchema: object({
    main: text('Main item'),
    extras: { ...list({ type: 'string' }), title: 'Extras' },
    lines: { ...list(object({ item: text('Item'), cost: text('Cost') }, { title: 'Line' })), title: 'Lines' },
    urgent: { type: 'boolean', title: 'Urgent' },
  }),
  uiSchema: {
    main: { 'ui:lookup': 'products' },
    extras: { 'ui:lookup': 'products' },
    lines: {
      items: {
        item: { 'ui:lookup': 'products' },
        cost: { 'ui:widget': 'money', 'ui:options': { currency: 'EUR' } },
      },
    },
  },
};

async function startShop() {
  const shop = { isDown: false, stock: products, finds: 0 };
  const lookup = {
    search({ text: wanted, cursor = '0', limit }) {
      if (shop.isDown) throw new Error('Down');
      const found = shop.stock.filter(({ label }) => label.toLowerCase().includes(wanted.toLowerCase()));
      const end = Number(cursor) + limit;
      return { items: found.slice(Number(cursor), end), nextCursor: end < found.length ? String(end) : null };
    },
    find({ values }) {
      shop.finds += 1;
      return shop.stock.filter(({ value }) => values.includes(value));
    },
  };
  return { shop, site: await startSite({ forms: [order], lookups: { products: lookup } }) };
}

test('a look-up is searched and paged by keyboard, and its labels last from the draft to the answer', async () => {
  const { shop, site } = await startShop();
  const { taskId } = await site.ask({ title: 'Order' });
  const page = await site.visit('ann', `#/inbox/actionable/${taskId}`, { expectedErrors: /503|400|422/ });
  const picker = (name) => page.getByRole('combobox', { name, exact: true });
  const option = (name) => page.getByRole('option', { name, exact: true });
  const keys = async (...names) => {
    for (const name of names) await page.keyboard.press(name);
  };

  shop.isDown = true;
  await picker('Main item').press('ArrowDown');
  await see(page, 'The list could not be loaded.');
  shop.isDown = false;
  await keys('ArrowDown', 'Enter');
  await see(option('Product 19'));
  await keys('ArrowUp', 'Enter');
  await see(option('Product 20').and(page.locator('[data-combobox-selected]')));
  await expectAccessible(page);
  await keys('ArrowDown', 'Enter');
  expect(await picker('Main item').inputValue()).toBe('Product 21');

  await picker('Extras').fill('nothing');
  await see(page, 'Nothing matches');
  await keys('Tab');
  await see(page, 'Choose from the list, or clear the text');
  for (const name of ['Product 3', 'Product 4', 'Product 5']) {
    await picker('Extras').fill(name);
    await option(name).click();
  }
  await press(page, 'Remove Product 4');
  await press(page, 'Add to Lines');
  await picker('Item').fill('product 7');
  await field(page, 'Cost').fill('1234.5');
  await expect
    .poll(async () => (await site.sessionOf('ann').tasks.getDraft(taskId)).data)
    .toEqual({
      main: 'p21',
      extras: ['p3', 'p5'],
      lines: [{ item: 'p7', cost: '1234.50' }],
    });

  shop.finds = 0;
  await page.setViewportSize(phone.viewport);
  await page.reload();
  await expect.poll(() => picker('Item').inputValue()).toBe('Product 7');
  await see(page.locator('[data-key="extras"]'), 'Product 5');
  expect(shop.finds).toBe(1);
  await expectNoOverflow(page);

  shop.stock = products.filter(({ value }) => value !== 'p3');
  await press(page, 'Submit');
  await see(page.locator('[data-key="extras"]'), 'This cannot be chosen');
  await press(page, 'Remove Product 3');
  await press(page, 'Submit');
  await expect.poll(async () => (await site.admin().tasks.get(taskId)).status).toBe('completed');

  // The page leaves the task once it has the reply, which would undo an earlier visit.
  await expect.poll(() => page.url()).not.toContain(taskId);
  shop.stock = [];
  await page.goto(`${site.url}#/inbox/completed/${taskId}`);
  await page.reload();
  await see(panel(page, 'Answer'), 'Product 21');
  await see(panel(page, 'Answer'), 'Product 5');
  await expect
    .poll(() => panel(page, 'Answer').getByRole('cell').allTextContents())
    .toEqual(['Product 7', '€1,234.50']);
});

test('a draft that was typed and emptied joins a bulk answer, which can use look-ups', async () => {
  const { site } = await startShop();
  const { tasks } = site.sessionOf('ann');
  const [emptied, begun] = [await site.ask({ title: 'Emptied' }), await site.ask({ title: 'Begun' })];
  await site.ask({ title: 'Fresh' });
  for (const { taskId } of [emptied, begun]) await tasks.saveDraft(taskId, { main: 'p1', urgent: true });
  await tasks.saveDraft(emptied.taskId, { main: null, urgent: false, lines: [{ item: null }] });
  const page = await site.visit('ann', '#/inbox/actionable');
  for (const title of ['Emptied', 'Begun', 'Fresh'])
    await page.getByRole('checkbox', { name: title }).check();
  await press(page, 'Answer…');
  const dialog = page.getByRole('dialog');
  await see(dialog, 'Your answer goes to these 2 tasks');
  await see(dialog.getByRole('status').filter({ hasText: 'a draft' }), 'Begun');
  await dialog.getByRole('combobox', { name: 'Main item' }).fill('uct 9');
  await see(dialog.getByRole('option', { name: 'Product 9' }));
  await page.keyboard.press('Enter');
  await dialog.getByRole('button', { name: 'Answer 2 tasks' }).click();
  await expect.poll(async () => (await tasks.get(emptied.taskId)).responseData).toEqual({ main: 'p9' });
});
