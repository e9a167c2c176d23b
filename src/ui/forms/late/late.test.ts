import { defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { z } from 'zod';
import { follow, press, see } from '../../../../test/support/browser.ts';
import { startSite, test } from '../../../../test/support/site.ts';

const booking = defineWorkflow({
  id: 'booking',
  version: 1,
  title: 'Booking',
  startableBy: 'anyone',
  input: z.object({ code: z.string().regex(/^[0-9]+$/) }),
  run: async () => {},
});

const absence = defineWorkflow({
  id: 'vacation',
  version: 1,
  title: 'Absence',
  startableBy: 'anyone',
  run: async () => {},
});

const formWith = (code) => ({
  type: 'object',
  properties: { code: { type: 'string', title: 'Code', ...code } },
});

// The server would answer with 422, which fails the test, so the message is the browser's own.
async function expectPatternChecked(page, submit) {
  await page.getByRole('textbox', { name: 'Code' }).fill('abc');
  await press(page, submit);
  await see(page, 'Is not in the expected format');
}

test("a task's form loads only the libraries that it needs, and other forms have them from the start", async () => {
  const site = await startSite({
    workflows: [booking, absence],
    forms: [
      { name: 'approval', jsonSchema: formWith({}) },
      { name: 'coded', jsonSchema: formWith({ pattern: '^[0-9]+$' }) },
      { name: 'filed', jsonSchema: formWith({ format: 'attachment' }) },
    ],
    taskDefinitions: [
      { taskType: 'plain', name: 'Plain', form: 'approval' },
      { taskType: 'coded', name: 'Coded', form: 'coded' },
      { taskType: 'filed', name: 'Filed', form: 'filed' },
    ],
  });
  const plain = await site.ask({ title: 'Plain', taskType: 'plain' });
  const coded = await site.ask({ title: 'Coded', taskType: 'coded' });
  const filed = await site.ask({ title: 'Filed', taskType: 'filed' });

  let refusedPreloads = 0;
  const ann = await site.visit('ann', '', {
    expectedErrors: /net::ERR_FAILED/,
    prepare: (context) =>
      context.route('**/pickers-*.js', (route) => route.abort().then(() => refusedPreloads++)),
  });
  const libraries = [];
  ann.on('request', (request) => libraries.push(...(request.url().match(/patterns|markdown/) ?? [])));
  await ann.locator(`a[href*="${plain.taskId}"]`).click();
  await see(ann.getByRole('textbox', { name: 'Code' }));
  // A menu's script comes late too. Its first press opens it, and closing it returns the focus.
  await press(ann, 'Sort and group');
  await expect.poll(() => ann.getByRole('dialog').locator(':focus').count()).toBe(1);
  await ann.keyboard.press('Escape');
  await see(ann.getByRole('button', { name: 'Sort and group' }).and(ann.locator(':focus')));
  expect(libraries).toEqual([]);
  await ann.locator(`a[href*="${coded.taskId}"]`).click();
  await see(ann.getByRole('heading', { name: 'Coded' }));
  await expectPatternChecked(ann, 'Submit');
  expect(libraries).toEqual(['patterns']);

  // The pickers' preload fails, and the form that needs them asks again.
  await expect.poll(() => refusedPreloads).toBeGreaterThan(0);
  await ann.context().unroute('**/pickers-*.js');
  await ann.locator(`a[href*="${filed.taskId}"]`).click();
  await see(ann, 'Choose a file');

  const erin = await site.visit('erin', '#/requests');
  await follow(erin, 'New request');
  await erin.getByRole('radio', { name: 'Booking' }).click();
  expect(await erin.getByRole('radiogroup').innerText()).toMatch(/Absence.*Booking/s);
  await expectPatternChecked(erin, 'Send request');
});
