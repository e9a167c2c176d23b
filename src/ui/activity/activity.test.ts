import { readFile } from 'node:fs/promises';
import { expect } from 'vitest';
import {
  details,
  expectAccessible,
  expectNoOverflow,
  markup,
  phone,
  press,
  see,
} from '../../../test/support/browser.ts';
import { startSite, test } from '../../../test/support/site.ts';

test('the feed and the bell tell of what a person may see, and the audit trail downloads', async () => {
  const site = await startSite();
  const { taskId } = await site.ask({ title: `Laptops ${markup}` });
  await site.ask({ title: 'Chairs' });
  await site.ask({ title: 'Salaries', assignTo: { users: ['max'] } });
  const page = await site.visit('ann', '#/activity');
  const [feed, dialog] = [page.getByRole('main'), page.getByRole('dialog')];
  await see(page.getByRole('button', { name: 'Notifications, 2 unread' }));
  await site.sessionOf('max').tasks.comment(taskId, `@Ann ${markup}`);
  await see(feed, `@Ann Okafor ${markup}`);
  await see(feed.getByRole('heading', { name: 'Today' }));
  expect(await feed.innerText()).not.toContain('Salaries');
  await expectAccessible(page);

  await press(page, 'Export the audit trail');
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('menuitem', { name: 'CSV' }).click(),
  ]);
  const csv = await readFile(await download.path(), 'utf8');
  expect(csv).toContain('Chairs');
  expect(csv).not.toContain('Salaries');

  await page.setViewportSize(phone.viewport);
  await page.emulateMedia({ colorScheme: 'dark' });
  await feed.getByLabel('Show').selectOption('Comments');
  await feed.getByRole('link', { name: 'Chairs' }).waitFor({ state: 'detached' });
  await press(page, 'Notifications, 3 unread');
  await see(dialog, 'Max Berg mentioned you in a comment.');
  await expectAccessible(page);
  await expectNoOverflow(page);
  await dialog.getByRole('button', { name: 'mentioned you' }).click();
  await see(details(page).getByRole('heading', { name: `Laptops ${markup}` }));
  await press(page, 'Notifications, 1 unread');
  await press(dialog, 'Mark all as read');
  await see(page.getByRole('button', { name: 'Notifications', exact: true }));
});
