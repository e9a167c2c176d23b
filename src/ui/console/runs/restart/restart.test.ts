import { call, defineService, defineWorkflow, dispatch, PermanentError } from 'batonflow';
import { expect } from 'vitest';
import {
  details,
  expectAccessible,
  follow,
  markup,
  panel,
  press,
  see,
} from '../../../../../test/support/browser.ts';
import { startSite, test } from '../../../../../test/support/site.ts';

test('an operator restarts failed runs, one by one, beside a colleague and in bulk', async () => {
  const effects = [];
  let isBroken = true;
  const noting = (name) => ({ handle: ({ item }) => void effects.push(`${name} ${item}`) });
  const shop = defineService('shop', {
    book: noting('book'),
    hold: noting('hold'),
    release: { handle() {} },
    pay: {
      handle({ item }) {
        if (isBroken) throw new PermanentError('The account number has 21 digits, and needs 22');
        effects.push(`pay ${item}`);
      },
    },
  });
  const purchase = defineWorkflow({
    id: 'purchase',
    version: 1,
    runTitle: ({ item }) => item,
    actions: {
      book: call(shop.book),
      hold: call(shop.hold, { compensate: shop.release }),
      pay: call(shop.pay),
      apologize: dispatch(shop.release),
    },
    async run({ input, actions }) {
      await actions.askPerson({
        taskType: 'approval',
        title: `Buy: ${input.item}`,
        assignTo: { users: ['ann'] },
      });
      await actions.book(input);
      await actions.hold(input);
      await actions.pay(input).catch(async (error) => {
        if (input.item !== 'Sofa') throw error;
        await actions.apologize(input);
        throw new Error('It was not paid');
      });
    },
  });
  const people = { otto: { name: 'Otto Rey', rights: ['runs:operate', 'runs:start', 'tasks:admin'] } };
  const site = await startSite({ workflows: [purchase], services: [shop], people });
  const ids = {};
  for (const item of ['Desk', 'Lamp', 'Chair', 'Shelf', 'Rug', 'Sofa'])
    ids[item] = (await site.sessionOf('otto').runs.start('purchase', { item }, { key: item })).runId;
  await site.idle();
  const { tasks } = site.sessionOf('ann');
  for (const { taskId } of (await tasks.list()).items) await tasks.complete(taskId, { approved: true });
  await site.idle();
  isBroken = false;
  effects.length = 0;

  // So wide that no toast covers a dialog's buttons.
  const viewport = { width: 1600, height: 1000 };
  const page = await site.visit('otto', '#/attention', { viewport, expectedErrors: /status of 409/ });
  const dialog = page.getByRole('dialog');
  const row = (item) => page.getByRole('main').getByRole('listitem').filter({ hasText: item });
  const goTo = (hash) => page.evaluate((to) => location.assign(to), hash);
  await see(row('Desk'), 'needs 22');
  await press(row('Desk'), 'Restart from a step');
  await see(panel(dialog, 'Kept'), 'Approved by Ann Okafor. No one is asked again.');
  await see(panel(dialog, 'Done again'), 'It was undone when the run ended.');
  await dialog.getByLabel('Restart from').selectOption({ index: 1 });
  await see(panel(dialog, 'Done again'), 'People are asked again.');
  await see(dialog, '1 step has already had its effect');
  await expectAccessible(page);
  await dialog.getByLabel('Restart from').selectOption({ label: 'Where it stopped' });
  await see(panel(dialog, 'Kept'));
  await press(dialog, 'Restart run');
  await see(dialog, 'Say why');
  await dialog.getByLabel('Reason').fill(markup);
  await press(dialog, 'Restart run');
  await row('Desk').waitFor({ state: 'detached' });
  await site.idle();
  expect(effects).toEqual(['hold Desk', 'pay Desk']);

  // The colleague is quicker by a moment, and chooses otherwise.
  await press(row('Lamp'), 'Restart from a step');
  await dialog.getByLabel('Reason').fill('Fixed');
  await page.route(`**/${ids.Lamp}/restart`, async (route) => {
    await site.sessionOf('olga').runs.restart(ids.Lamp, { reason: 'Mine', ifChanged: 'keep' });
    await route.continue();
  });
  await press(dialog, 'Restart run');
  await see(dialog, 'no second run was started');
  await press(dialog, 'Done');

  await goTo(`#/runs/${ids.Desk}`);
  await see(details(page), 'This run was restarted');
  await follow(details(page), 'Open the new run');
  await see(details(page), 'This is a restart of an earlier run');
  const line = (hasText) => panel(page, 'Timeline').getByRole('listitem').filter({ hasText });
  await see(line('Restarted from an earlier run Otto Rey'), markup);
  await see(line('Pay'), 'Done');
  expect(await line('Kept').allTextContents()).toEqual(
    [/Buy: Desk/, /Book/].map((text) => expect.stringMatching(text)),
  );
  await goTo(`#/requests/${ids.Desk}`);
  await see(details(page), 'You need not send it again.');
  await press(page, 'See how it goes on');
  await see(panel(page, 'Progress'), 'Ann Okafor approved');
  await goTo('#/activity');
  await see(page, 'Otto Rey restarted the request');

  await site.runs.cancel(await site.started('purchase', { item: 'Chair, by mistake' }));
  await site.idle();
  await goTo('#/runs?search=chair');
  await press(page, 'Repair all that match');
  await page.getByRole('menuitem', { name: 'Restart all' }).click();
  await dialog.getByLabel('Reason').fill('Fixed');
  await press(dialog, 'Restart 1 run');
  await press(dialog, 'Done');

  await site.started('purchase', { item: 'Other rug' }, { key: 'Rug' });
  await goTo('#/attention');
  await see(page.getByRole('main'), '3 in all');
  await press(page, 'Restart all');
  await see(dialog, '2 runs will be restarted. 1 is skipped.');
  await see(panel(dialog, 'Skipped'), 'Another run with the same key is open.');
  await see(panel(dialog, 'Kept'), '2 in all');
  await see(dialog, /1 run would fail again.*this was sent: Apologize/);
  await press(dialog, 'Try “Pay” again');
  await see(panel(dialog, 'Done again'), 'Pay · 2 in all');
  await dialog.getByLabel('Reason').fill('Fixed');
  await press(dialog, 'Restart 2 runs');
  await see(dialog, 'Restarted 2 runs.');
  await site.idle();
  expect(effects.toSorted()).toEqual(
    ['hold', 'pay'].flatMap((name) =>
      ['Chair', 'Desk', 'Lamp', 'Shelf', 'Sofa'].map((item) => `${name} ${item}`),
    ),
  );
  expect((await tasks.list({ view: 'actionable' })).items).toMatchObject([{ title: 'Buy: Other rug' }]);
});
