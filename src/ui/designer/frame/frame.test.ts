import { readFile } from 'node:fs/promises';
import { expect } from 'vitest';
import { expectAccessible, expectNoOverflow, press, see } from '../../../../test/support/browser.ts';
import { problems, showView, textIn } from '../../../../test/support/designer.ts';
import { startSite, test } from '../../../../test/support/site.ts';

const travel = `# Agreed with Finance
name: travel
title:   'Travel'   # on every task
sample: { total: 1200 }
stages:
  # Always
  - name: Manager
    assignTo: { roles: [manager] }
`;

test('both views edit one text, with one history, and a problem leads to its place', async () => {
  const site = await startSite();
  await site.sessionOf('cora').approvalPolicies.publish(travel);
  const page = await site.visit('cora', '#/definitions/publish/policy/travel', {
    viewport: { width: 1440, height: 900 },
    // The sample request is refused while a stage is half written.
    expectedErrors: /status of 422/,
  });
  await see(problems(page), 'No problems found.');
  const editor = await showView(page, 'Side by side');
  const shown = () => expect.poll(() => textIn(editor));
  const title = page.getByRole('textbox', { name: 'Title', exact: true }).first();
  await title.press('End');
  await title.pressSequentially(': no');
  await shown().toBe(travel.replace("'Travel'", "'Travel: no'"));
  await title.press('Control+z');
  await shown().toBe(travel);
  await press(page, 'Redo');
  await see(page.getByRole('heading', { name: 'Travel: no', level: 1 }));

  // Typing reaches the visual view, and none of it is taken for a shortcut of the page.
  await editor.press('Control+End');
  await page.keyboard.type('  - name: Who?\nassi');
  await see(page.getByRole('option', { name: 'assignTo' }));
  await page.getByRole('option', { name: 'assignTo' }).click();
  await page.keyboard.type('{ roles: [');
  await see(page, 'The text has a mistake');
  await see(problems(page), /^Line \d+/);
  await page.keyboard.type('man');
  await page.getByRole('option', { name: /^manager/ }).click();
  await page.keyboard.type('] }\nquorum: 0');
  await see(problems(page), 'Stage “Who?” › How many must approve');
  await see(editor.locator('.cm-lintRange-error'), 'quorum');
  await editor.press('Control+f');
  await page.getByRole('textbox', { name: 'Find' }).pressSequentially('name');
  await press(problems(page), 'Show all');
  await expectAccessible(page);

  await showView(page, 'Text');
  await page.setViewportSize({ width: 800, height: 700 });
  await page.emulateMedia({ colorScheme: 'dark' });
  await press(problems(page), /How many must approve/);
  await see(editor.and(page.locator(':focus')));
  await page.keyboard.type('# ');
  await see(problems(page), 'No problems found.');
  await page.keyboard.press('Control+z');
  await see(problems(page), '1 problem');
  await page.keyboard.press('Tab');
  await see(problems(page).locator(':focus'));
  await expectAccessible(page);
  await expectNoOverflow(page);

  await press(page, 'File');
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('menuitem', { name: 'Download' }).click(),
  ]);
  expect(download.suggestedFilename()).toBe('travel.yaml');
  expect(await readFile(await download.path(), 'utf8')).toBe(
    `${travel.replace("'Travel'", "'Travel: no'")}  - name: Who?\n    assignTo: { roles: [manager] }\n    quorum: 0`,
  );
});
