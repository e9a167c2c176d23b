import { expect } from 'vitest';
import { details, expectAccessible, press, see } from '../../../test/support/browser.ts';
import { startSite, test } from '../../../test/support/site.ts';

const comeBackTo = (page) => page.evaluate(() => dispatchEvent(new Event('focus')));
/** So that this very request is the first to meet the change. */
const justBefore = (page, url, change) =>
  page.route(url, (route) => change().then(() => route.continue()), { times: 1 });
const typedOn = (page) =>
  page.locator('input, textarea').evaluateAll((all) => all.map(({ value }) => value).join());

test('a 401 clears the page, the same person finds what they typed, and the next one neither sees it nor acts from it', async () => {
  const site = await startSite();
  const { taskId } = await site.ask({ title: 'Secret payout' });
  const route = `#/inbox/actionable/${taskId}?search=payout`;
  const page = await site.visit('ann', route, {
    expectedErrors: /401/,
    prepare: (context) => context.clock.install({ time: site.now() }),
  });
  const context = page.context();
  const dialog = page.getByRole('dialog');
  await details(page).getByRole('textbox', { name: 'Comment' }).fill('Half a thought');
  await press(details(page), 'Delegate');
  await dialog.getByLabel('Reason').fill('Off to Oslo');
  await dialog.getByRole('combobox').fill('Sam');
  await page.getByRole('option', { name: 'Sam Ito' }).click();

  await justBefore(page, '**/delegate', () => context.clearCookies());
  await press(dialog, 'Delegate');
  await see(page.getByRole('alert'), 'You have been signed out');
  expect(await page.content()).not.toMatch(/Secret|Oslo|thought|Okafor/);
  await expectAccessible(page);

  // Long enough for a cache to drop what nothing shows.
  await page.clock.fastForward('06:00');
  await context.addCookies(site.cookiesOf('ann'));
  await comeBackTo(page);
  await see(dialog, 'this did not go through');
  await expect.poll(() => typedOn(page)).toMatch(/Half a thought.*Sam Ito,Off to Oslo/);
  await press(dialog, 'Cancel');

  // Max may comment on this task too, but these words are Ann's.
  await justBefore(page, '**/comments', () => context.addCookies(site.cookiesOf('max')));
  await Promise.all([
    page.waitForResponse((reply) => reply.status() === 401),
    press(details(page), 'Add comment'),
  ]);
  await see(page.getByRole('banner'), 'Max Berg');
  await see(details(page).getByRole('textbox', { name: 'Comment' }));
  expect(await site.actionsIn(taskId)).not.toContain('commented');
  expect(await typedOn(page)).not.toMatch(/thought|payout/);

  await context.addCookies(site.cookiesOf('ann'));
  await comeBackTo(page);
  await expect.poll(() => typedOn(page)).toContain('Half a thought');
});
