import { expect } from 'vitest';
import { expectAccessible, expectNoOverflow, phone, press, see } from '../../../test/support/browser.ts';
import { startSite, test } from '../../../test/support/site.ts';

test('someone goes away for whole days in their zone, comes back, and switches a notification off', async () => {
  const site = await startSite();
  const { people, notifications } = site.sessionOf('ann');
  const page = await site.visit('ann', '', { ...phone, colorScheme: 'dark', timezoneId: 'Europe/Berlin' });
  await press(page, 'Settings');
  await press(page, 'Set out of office');
  await see(page, 'Choose who stands in for you.');
  await page.getByLabel('Substitute').first().fill('Sam');
  await page.getByRole('option', { name: 'Sam Ito' }).click();
  // The clocks go forward on the last day.
  await page.getByLabel('Last day').fill('2040-03-25');
  await press(page, 'Set out of office');
  await see(page, 'You are away through Mar 25, 2040. Sam Ito stands in for you.');
  await see(page.getByRole('button', { name: 'Settings, you are away' }));
  expect(await people.getAbsence()).toMatchObject({
    substitute: 'sam',
    until: new Date('2040-03-25T22:00Z'),
  });
  await expectAccessible(page);
  await expectNoOverflow(page);

  await press(page, 'End it now');
  await see(page.getByRole('button', { name: 'Settings', exact: true }));
  expect(await people.getAbsence()).toBeNull();

  await page.getByRole('checkbox', { name: 'Due soon' }).uncheck();
  await expect
    .poll(() => notifications.getPreferences())
    .toMatchObject({ due_soon: { inbox: false, email: true }, overdue: { inbox: true } });
  await page.setViewportSize({ width: 1280, height: 800 });
  await page.emulateMedia({ colorScheme: 'light' });
  await expectAccessible(page);
});
