import { defineService } from 'batonflow';
import { expect } from 'vitest';
import { z } from 'zod';
import { expectAccessible, panel, press, see } from '../../../../test/support/browser.ts';
import { openPublishing, problems } from '../../../../test/support/designer.ts';
import { startSite, test } from '../../../../test/support/site.ts';

test('someone who has never seen YAML builds a two-stage approval with its own form, tries it and publishes it', async () => {
  const booked = [];
  const courses = defineService('courses', {
    book: {
      openToTenants: true,
      payload: z.object({ subject: z.string(), cost: z.number() }),
      handle: async (payload) => void booked.push(payload),
    },
  });
  const site = await startSite({
    services: [courses],
    people: {
      erin: { name: 'Erin Hale', manager: 'ann', rights: ['runs:start'] },
      fay: { name: 'Fay Lund', roles: ['finance'], rights: ['tasks:work'] },
    },
  });
  const { documents } = site.sessionOf('cora');
  await documents.publish({ id: 'training', version: 1, steps: [{ id: 'end', type: 'complete' }] });
  const page = await site.visit('cora', '#/definitions/publish/workflow', {
    viewport: { width: 1440, height: 900 },
  });
  const settings = panel(page, 'Settings');
  const hasFocus = (locator) => see(locator.and(page.locator(':focus')));
  async function add(after, kind) {
    await page.getByRole('button', { name: `Add a step after ${after}` }).click();
    await page.getByRole('menuitem', { name: kind }).click();
    await hasFocus(settings.getByLabel('Name of the step'));
  }

  // A template leads to a role where the directory has none that fits.
  await page.getByRole('radio', { name: 'Access request' }).click();
  await press(page, 'Start designing');
  await see(page, 'Choose a role or a person.');
  await page.getByRole('radio', { name: 'Blank workflow' }).click();
  await page.getByLabel('Name of the workflow').fill('Course');
  await press(page, 'Start designing');
  await settings.getByLabel('Name of the workflow').fill('Training');

  await press(page, 'Edit the form');
  const form = page.getByRole('dialog', { name: 'Request form' });
  await press(form, 'Money');
  await form.getByLabel('Label', { exact: true }).fill('Cost');
  expect(await form.getByLabel('Required', { exact: true }).inputValue()).toBe('yes');
  await press(form, 'Done');

  await add('Request', 'Ask for approval');
  await press(settings, 'Add a stage');
  await settings.getByRole('textbox', { name: 'Name of the stage' }).last().fill('Finance');
  const stage = settings.getByRole('listitem', { name: 'Finance', exact: true });
  await stage.getByRole('combobox', { name: 'Who is asked' }).fill('fin');
  await page.getByRole('option', { name: /^Finance/ }).click();
  await press(stage, 'Add a condition');
  await stage.getByRole('combobox', { name: 'Field', exact: true }).selectOption({ label: 'Cost' });
  await stage.getByRole('textbox', { name: 'Value' }).fill('1000');

  // What a step lacks is a problem that leads to its field.
  await add('Approval: Approved', 'Call a service');
  await page.keyboard.press('Escape');
  await hasFocus(page.getByRole('button', { name: /^Action/, pressed: true }));
  await page.getByRole('button', { name: /^Request\b/ }).click();
  await problems(page)
    .getByRole('button', { name: /Action/ })
    .first()
    .click();
  await hasFocus(settings.getByLabel('What to do'));
  await settings.getByLabel('What to do').selectOption({ label: 'Courses: Book' });
  await see(problems(page), 'No problems found');
  await expectAccessible(page);

  await press(page, 'Try it');
  const trial = page.getByRole('dialog', { name: 'Try it' });
  await trial.getByLabel('Who sends the request?').fill('Erin');
  await page.getByRole('option', { name: 'Erin Hale' }).click();
  await trial.getByLabel('Subject').fill('First aid');
  await trial.getByLabel('Cost').fill('1200');
  await press(trial, 'Send request');
  await see(panel(trial, 'Manager'), '$1,200.00');
  await press(panel(trial, 'Manager'), 'Approve');
  await see(panel(trial, 'Finance'), 'Fay Lund');
  await press(trial, 'Close');

  await press(await openPublishing(page), 'Publish');
  const idsOf = async () => (await documents.list()).items.map(({ id }) => id).sort();
  await expect.poll(idsOf).toEqual(['training', 'training-2']);

  const erin = site.sessionOf('erin');
  const input = { subject: 'First aid', cost: 1200 };
  async function decide(answers) {
    const { runId } = await erin.runs.start('training-2', input);
    for (const [userId, answer] of Object.entries(answers)) {
      await site.idle();
      const { tasks } = site.sessionOf(userId);
      const [{ taskId }] = (await tasks.list({ runId })).items;
      await tasks.complete(taskId, answer);
    }
    await site.idle();
    return erin.requests.get(runId);
  }
  const yes = { approved: true };
  expect(await decide({ ann: yes, fay: { approved: false, reason: 'Too dear' } })).toMatchObject({
    status: 'rejected',
    reason: 'Too dear',
  });
  expect(await decide({ ann: yes, fay: yes })).toMatchObject({ status: 'approved', title: 'First aid' });
  expect(booked).toEqual([input]);
});
