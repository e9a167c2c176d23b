import { expect } from 'vitest';
import { expectAccessible, expectNoOverflow, press, see } from '../../../../../test/support/browser.ts';
import { startSite, test } from '../../../../../test/support/site.ts';

const days = `Date,Holiday Name,Jurisdiction
03/04/2030,Founders' Day,vic
05/11/2030,<b>Cup</b> Day,vic
06/11/2030,Show Day,vic
07/11/2030,Half-day fair,vic
soon,Picnic Day,vic
03/06/2030,Western Day,wa
`;

test('holidays are imported from a file, after its questions and a look at what it holds', async () => {
  const site = await startSite();
  const { calendar } = site.sessionOf('cora');
  await calendar.set({ holidays: ['2030-01-01'] });
  const page = await site.visit('cora', '#/definitions/calendar/business', {
    expectedErrors: /status of 422/,
  });
  const dialog = page.getByRole('dialog', { name: 'Import holidays' });
  const list = page.getByRole('textbox', { name: 'Holidays' });
  const choose = async (text) => {
    const [chooser] = await Promise.all([
      page.waitForEvent('filechooser'),
      press(page, 'Import from a file'),
    ]);
    await chooser.setFiles({ name: 'days.csv', mimeType: 'text/csv', buffer: Buffer.from(text) });
  };
  await press(page, 'Edit');
  await choose('Name\nChristmas');
  await see(dialog, 'No dates were found');
  await page.keyboard.press('Escape');
  await dialog.waitFor({ state: 'detached' });

  await choose(days);
  await dialog.getByLabel('Which comes first in “03/04/2030”?').selectOption('The day');
  await dialog.getByLabel('Which region').selectOption('vic');
  await see(dialog, '<b>Cup</b> Day');
  await see(dialog, 'Line 6: soon · Picnic Day');
  await see(dialog, 'only part of a day');
  await dialog.getByRole('checkbox', { name: /Show Day/ }).uncheck();
  await expectAccessible(page);
  await expectNoOverflow(page);
  await press(dialog, 'Add to the list');
  await expect.poll(() => list.inputValue()).toBe('2030-01-01\n2030-04-03\n2030-11-05');

  await choose('20301225');
  await dialog.getByRole('radio', { name: 'Remove them' }).check();
  await press(dialog, 'Replace the list');
  await expect.poll(() => list.inputValue()).toBe('2030-12-25');
  expect((await calendar.get()).holidays).toEqual(['2030-01-01']);
  await press(page, 'Save');
  await expect.poll(async () => (await calendar.get()).holidays).toEqual(['2030-12-25']);
});
