import { expect } from 'vitest';
import { day, hour } from '../../../../test/support/app.ts';
import {
  expectAccessible,
  expectNoOverflow,
  follow,
  markup,
  panel,
  phone,
  see,
} from '../../../../test/support/browser.ts';
import { yes } from '../../../../test/support/inbox.ts';
import { startSite, test } from '../../../../test/support/site.ts';

test('an administrator reads the charts by key and pointer, and narrows them to a person', async () => {
  const site = await startSite({
    taskDefinitions: [{ taskType: 'approval', name: markup, form: 'approval' }],
    people: { max: { name: markup, roles: ['manager'] } },
  });
  const [early, late] = [await site.ask(), await site.ask({ dueDate: '4h' }), await site.ask()];
  await site.advance(2 * hour);
  await site.sessionOf('ann').tasks.complete(early.taskId, yes);
  await site.advance(day);
  await site.sessionOf('max').tasks.complete(late.taskId, yes);

  const page = await site.visit('ada', '#/insight?days=7');
  await see(page, '1 on time, 1 missed');
  await see(panel(page, 'By task type'), markup);
  await see(panel(page, 'Completion time'), 'Jan 8, 2030');
  const byPerson = panel(page, 'By person');
  await see(byPerson.getByRole('columnheader', { name: 'Received' }));
  await byPerson.getByLabel('Compare by').selectOption('Answered on time');
  await expect
    .poll(() => byPerson.getByRole('listitem').allTextContents())
    .toEqual(['Ann Okafor100%', `${markup}0%`]);
  const backlog = page.getByRole('slider', { name: 'Backlog' });
  await backlog.press('ArrowLeft');
  expect(await backlog.getAttribute('aria-valuetext')).toBe('Jan 7, 2030: Open: 2');
  await panel(page, 'Throughput').hover();
  await see(panel(page, 'Throughput'), 'Jan 5, 2030');
  await panel(page, 'Throughput').getByText('Show as a table').click();
  await see(page.getByRole('row', { name: 'Jan 7, 2030 3 1' }));
  await expectAccessible(page);

  await follow(page, 'Ann Okafor');
  await see(page, '1 on time, 0 missed');
  await see(panel(page, 'Completion time'), 'Jan 7, 2030');
  expect(page.url()).toContain('days=7&userId=ann');
  await page.getByRole('combobox', { name: 'Period' }).selectOption('Choose dates');
  await page.getByLabel('First day').fill('2031-01-01');
  await see(page, 'Choose a first day');

  // The tasks were created on the 6th there.
  const small = await site.visit('ada', '#/insight?from=2030-01-06&to=2030-01-06', {
    ...phone,
    colorScheme: 'dark',
    timezoneId: 'Pacific/Honolulu',
  });
  await see(small, '3 were created');
  await see(panel(small, 'By person'), markup);
  await expectAccessible(small);
  await expectNoOverflow(small);
});
