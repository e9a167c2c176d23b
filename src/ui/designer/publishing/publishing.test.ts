import { expect } from 'vitest';
import {
  details,
  expectAccessible,
  follow,
  markup,
  panel,
  press,
  see,
} from '../../../../test/support/browser.ts';
import { openPublishing, showView, textIn } from '../../../../test/support/designer.ts';
import { startSite, test } from '../../../../test/support/site.ts';

const flow = ({
  id = 'leave',
  version = 1,
  title = 'Leave',
  wait = '1 day',
  result = 'Done',
}) => `# Ask HR first
id: ${id}
version: ${version}
title: ${title}
steps:
  - id: cool-off
    type: timer
    duration: ${wait}
  - id: end
    label: "${markup}"
    type: complete
    result: ${result}
`;
const choose = (dialog, name) => dialog.getByRole('button', { name, exact: true }).click();

test('a draft outlives its page, is merged with a colleague’s change, and is gone back on', async () => {
  const site = await startSite({
    people: { cora: { name: 'Cora Diaz', rights: ['documents:publish', 'runs:operate'] } },
  });
  const { documents, schedules } = site.sessionOf('max');
  const { definitionDrafts } = site.sessionOf('cora');
  const saved = async () => (await definitionDrafts.get('workflow', 'leave'))?.text;
  const expectSaved = (text) => expect.poll(saved).toBe(text);
  await documents.publish(flow({}));
  await schedules.create({ id: 'nightly', workflow: 'leave', every: '1 day' });
  const page = await site.visit('cora', '#/definitions/workflows/leave', {
    expectedErrors: /status of 409|ERR_FAILED/,
  });
  await follow(page, 'Edit as a new version');
  let editor = await showView(page, 'Text');
  expect(await textIn(editor)).toBe(flow({ version: 2 }));

  await page.route('**/definition-drafts/workflow/*', (route) => route.abort());
  await editor.fill('not: [valid');
  await see(page, 'Your latest changes are not saved yet.');
  await page.unrouteAll();
  await expectSaved('not: [valid');

  await definitionDrafts.save('workflow', 'leave', { text: 'from: another tab' });
  const mine = flow({ version: 2, wait: '3 days' });
  await editor.fill(mine);
  await see(page, 'You changed this draft in another window');
  expect(await saved()).toBe('from: another tab');
  await press(page, 'Keep this one');
  await expectSaved(mine);
  await press(page, 'Back');
  await press(page, 'Continue “Leave”');
  await see(page, 'This is your draft');
  expect(await textIn(await showView(page, 'Text'))).toBe(mine);

  let dialog = await openPublishing(page);
  await see(dialog, 'will be published as version 2');
  const getInFirst = (route) =>
    documents.publish(flow({ version: 2, wait: '2 days', result: 'Granted' })).then(() => route.continue());
  await page.route(/v1\/documents\?revision/, getInFirst, { times: 1 });
  await choose(dialog, 'Publish');
  await see(dialog, /version 2 \(Max Berg, .*\) came into use/);
  await see(dialog, `Step “${markup}”`);
  await see(dialog, 'Theirs: 2 days');
  expect(await dialog.getByRole('button', { name: 'Merge both' }).isDisabled()).toBe(true);
  await dialog.getByRole('radio', { name: 'Yours: 3 days' }).check();
  await expectAccessible(page);
  await choose(dialog, 'Merge both');
  await see(dialog, /Duration: 2 days\s+3 days/);
  await dialog.getByText('Compare the texts').click();
  await see(panel(page, 'Changed lines'), 'duration: 3 days');
  await expectAccessible(page);
  await choose(dialog, 'Publish');
  await see(panel(page, 'What changed'), 'Step “Cool off”');
  expect((await documents.get('leave')).text).toBe(flow({ version: 3, wait: '3 days', result: 'Granted' }));
  await expect.poll(() => definitionDrafts.list()).toEqual([]);

  await follow(page, 'Edit as a new version');
  const same = flow({ version: 4, wait: '3 days', result: 'Agreed' });
  await (await showView(page, 'Text')).fill(same);
  await expectSaved(same);
  await documents.publish(same);
  dialog = await openPublishing(page);
  await see(dialog, 'Their version already has all of your changes');
  await choose(dialog, 'Continue with theirs');
  await expect.poll(() => definitionDrafts.list()).toEqual([]);
  await press(page, 'Back');
  await see(details(page).getByRole('link', { name: /^Version 4 In use/ }));

  await documents.publish(flow({ version: 5, wait: '3 days' }));
  await follow(details(page), /^Version 1/);
  await see(details(page).getByRole('link', { name: /^Version 5 In use Your organization’s/ }));
  await see(
    details(page)
      .getByRole('link', { name: /^Version 1/ })
      .and(page.locator('[aria-current]')),
  );
  await page.getByRole('combobox', { name: 'Versions to compare' }).selectOption('tenant 3');
  await see(panel(page, 'What changed'), /1 day\s+3 days/);
  await press(page, 'Go back to this version');
  dialog = page.getByRole('dialog');
  await see(dialog, 'open ones carry on as they began');
  await see(dialog, 'undoes all changes since version 1, up to version 5 (Max Berg');
  await choose(dialog, 'Go back to this version');
  await see(
    details(page)
      .getByRole('link', { name: /^Version 6 In use/ })
      .and(page.locator('[aria-current]')),
  );
  expect((await documents.get('leave')).text).toBe(flow({ version: 6 }));
  await press(page, 'Retire');
  await see(dialog, 'New runs will take version 5. So will these schedules: “nightly”.');
  await choose(dialog, 'Cancel');

  await follow(page, 'New workflow');
  editor = await showView(page, 'Text');
  await editor.fill(flow({ title: 'Other' }));
  dialog = await openPublishing(page);
  await see(dialog, 'the name “leave” is taken by “Leave”');
  await choose(dialog, 'Keep both');
  await choose(dialog, 'Publish');
  await see(details(page).getByRole('heading', { name: 'Other', level: 2 }));
  expect((await documents.get('leave-2')).text).toBe(flow({ id: 'leave-2', title: 'Other' }));
  expect(await documents.get('leave')).toMatchObject({ version: 6 });
  await expect.poll(() => definitionDrafts.list()).toEqual([]);

  await follow(page, 'Edit as a new version');
  await showView(page, 'Text');
  await documents.retire('leave-2');
  dialog = await openPublishing(page);
  await see(dialog, 'it is now out of use');
  await choose(dialog, 'Put mine in use');
  await choose(dialog, 'Publish');
  await expect.poll(() => documents.get('leave-2')).toMatchObject({ version: 2, retiredAt: null });
});
