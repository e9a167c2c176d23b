import { expect } from 'vitest';
import {
  expectAccessible,
  expectNoOverflow,
  follow,
  panel,
  press,
  see,
} from '../../../../test/support/browser.ts';
import { startSite, test } from '../../../../test/support/site.ts';

const other = `Other \${thing}`;
const desks = [{ value: 'd1', label: 'Standing desk' }];
const lookups = { catalogue: { openToTenants: true, search: () => ({ items: desks }), find: () => desks } };

async function drag(page, from, gap) {
  await from.hover();
  await page.mouse.down();
  let nudge = 0;
  // A drag begins and finds its place over several frames.
  await expect
    .poll(async () => {
      const { x, y } = await gap.boundingBox();
      await page.mouse.move(x + 30 + (nudge++ % 2), y + 1, { steps: 2 });
      return gap.getAttribute('data-over');
    })
    .toBe('true');
  await page.mouse.up();
  // dnd-kit swallows clicks until a timer of 50 ms, and this one runs after that.
  await page.evaluate(() => new Promise((resolve) => setTimeout(resolve, 50)));
}

test('an approval form is built from the palette, tried in the preview and published', async () => {
  const site = await startSite({ lookups });
  const page = await site.visit('cora', '#/definitions/forms', {
    viewport: { width: 1440, height: 1000 },
  });
  await follow(page, 'New form');
  const [palette, list, settings, preview] = ['Add a field', 'Fields', 'Field settings', 'Preview'].map(
    (name) => panel(page, name),
  );
  const setting = (name) => settings.getByLabel(name, { exact: true });
  const row = (name) => list.getByRole('button', { name });
  const rows = () => list.getByRole('listitem').getByRole('button').allTextContents();
  /** Typing replaces the new field's label, which has the focus. */
  async function name(label) {
    await see(setting('Label').and(page.locator(':focus')));
    await page.keyboard.insertText(label);
    await see(row(label));
  }
  async function add(kind, label) {
    await press(palette, kind);
    await name(label);
  }
  await page.getByLabel('Name of the form').fill('purchase');

  await add('Money', 'Total cost');
  await setting('Required').selectOption('Yes');
  await setting('Currency').selectOption('EUR');
  await settings.getByText('More', { exact: true }).click();
  await setting('Highest').fill('-1');
  await page.keyboard.press('Enter');
  await see(settings, /Enter 0[.,]01 or more/);
  await setting('Highest').fill('10.000,50');
  await page.keyboard.press('Enter');

  await add('One choice', 'Kind');
  await setting('Option 1').fill('Laptop');
  await setting('Option 2').fill(other);
  await add('Long text', 'Описание');
  await setting('Required').selectOption('Yes');
  await setting('Shown').selectOption('Only when…');
  await setting('Value').selectOption(other);
  await add('File', 'Quote');
  await setting('Required').selectOption('Only when…');
  await setting('Field').selectOption('Total cost');
  await setting('Value').fill('500');
  await page.keyboard.press('Enter');

  // Into a group by dragging, and out of it and back by keyboard and buttons.
  await add('Group', 'Accounting');
  await settings.getByRole('combobox', { name: 'Who sees it' }).fill('finance');
  await page.keyboard.press('Enter');
  await drag(
    page,
    palette.getByRole('button', { name: 'Person' }),
    row('Accounting').locator('xpath=following-sibling::div/div[last()]'),
  );
  await name('Budget holder');
  await setting('Required').selectOption('Yes');
  await drag(page, row('Kind'), row('Total cost').locator('xpath=preceding-sibling::div'));
  await expect.poll(rows).toEqual(['Kind', 'Total cost', 'Описание', 'Quote', 'Accounting', 'Budget holder']);
  await row('Budget holder').press('Alt+ArrowUp');
  await expect.poll(async () => (await rows()).slice(-2)).toEqual(['Budget holder', 'Accounting']);
  await see(row('Budget holder').and(page.locator(':focus')));
  await press(settings, 'Move to a group');
  await page.getByRole('menuitem', { name: 'Into Accounting' }).click();
  await press(list, 'The whole form');
  await add('List of rows', 'Items');
  await add('Look-up', 'Article');
  await press(list, 'Make it an approval');
  await see(preview.getByRole('button', { name: 'Reject' }));
  await see(preview, 'Article');

  // The preview selects what is clicked. Deleting names what depends on the field.
  await preview.getByText('Kind', { exact: true }).click();
  await expect.poll(() => setting('Label').inputValue()).toBe('Kind');
  await press(settings, 'Delete the field');
  await see(settings, 'The conditions on it are removed from: Описание.');
  await press(settings, 'Keep it');
  await see(preview, 'Budget holder');
  await preview.getByLabel('View as').selectOption('Someone with none of these roles');
  await preview.getByText('Budget holder').waitFor({ state: 'detached' });
  await preview.getByLabel('Total cost').fill('600');
  await press(preview, 'Reject');
  await expect
    .poll(() =>
      preview.locator('[data-invalid][data-key]').evaluateAll((all) => all.map((each) => each.dataset.key)),
    )
    .toEqual(['quote', 'reason']);
  await preview
    .locator('input[type=file]')
    .setInputFiles({ name: 'quote.pdf', mimeType: 'application/pdf', buffer: Buffer.from('%PDF') });
  await see(preview.getByRole('button', { name: 'Remove quote.pdf' }));
  await preview.getByLabel('Reason').fill('Too dear');
  await press(preview, 'Reject');
  await see(preview, 'This answer would reject.');
  await expectAccessible(page);
  await page.setViewportSize({ width: 800, height: 800 });
  await expectNoOverflow(page);

  await press(page, 'Publish');
  await see(page.getByRole('dialog'), 'No one has the role "finance"');
  await page.getByLabel('want to publish anyway').check();
  await page
    .getByRole('dialog')
    .getByRole('button', { name: /^Publish/ })
    .click();
  const { forms } = site.sessionOf('cora');
  await expect.poll(() => forms.get('purchase').then(Boolean, () => false)).toBe(true);
  const { jsonSchema, uiSchema } = await forms.get('purchase');
  expect(Object.keys(jsonSchema.properties)).toEqual([
    'kind',
    'totalCost',
    'описание',
    'quote',
    'accounting',
    'items',
    'reason',
    'approved',
  ]);
  expect(jsonSchema.properties.totalCost).toEqual({
    type: 'number',
    title: 'Total cost',
    minimum: 0.01,
    maximum: 10000.5,
  });
  expect(jsonSchema.properties.accounting.required).toEqual(['budgetHolder']);
  expect(uiSchema).toMatchObject({
    описание: { 'ui:displayIf': { field: 'kind', value: 'otherThing' } },
    accounting: { 'ui:visibleTo': ['finance'], budgetHolder: { 'ui:widget': 'person' } },
    items: { items: { article: { 'ui:lookup': 'catalogue' } } },
  });
});

const written = `name: trip
jsonSchema:
  type: object
  properties:
    # Payroll reads this
    days: { type: integer, title: Days, x-unit: day }
    city: { type: string, maximum: 3 }
`;

test('a written form shows each problem at its field, and keeps its keys and comments', async () => {
  const site = await startSite();
  const page = await site.visit('cora', '#/definitions/forms', { viewport: { width: 1440, height: 900 } });
  await follow(page, 'New form');
  const [list, settings] = [panel(page, 'Fields'), panel(page, 'Field settings')];
  await see(list);
  await page
    .locator('input[type=file]')
    .setInputFiles({ name: 'trip.yaml', mimeType: 'application/yaml', buffer: Buffer.from(written) });
  await press(list, 'Days');
  await see(settings, 'x-unit');
  await settings.getByLabel('Label').fill('Nights');
  await press(list, 'City Has a problem');
  await see(settings, /no effect/);
  await press(settings, 'Show in the text');
  await see(page.getByRole('textbox', { name: 'Text of the form' }), '# Payroll reads this');
  await see(
    page.getByRole('textbox', { name: 'Text of the form' }),
    'days: { type: integer, title: Nights, x-unit: day }',
  );
});
