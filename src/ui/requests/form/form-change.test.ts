import { expect } from 'vitest';
import { press, see } from '../../../../test/support/browser.ts';
import { startSite, test } from '../../../../test/support/site.ts';

const text = (title) => ({ type: 'string', title });
const course = (version, properties, message = 'Payroll is closed') => ({
  id: 'course',
  version,
  title: 'Training',
  startableBy: 'anyone',
  inputForm: { jsonSchema: { type: 'object', properties } },
  steps: [{ id: 'end', type: 'fail', message }],
});

test('a form that has changed is shown before anything is sent, and an administrator finds what then fails', async () => {
  const site = await startSite({
    people: {
      erin: { name: 'Erin Hale', rights: ['runs:start'] },
      olga: { name: 'Olga Berg', rights: ['runs:operate'] },
    },
  });
  const { documents } = site.sessionOf('cora');
  await documents.publish(course(1, { name: text('Course'), note: text('Why') }));
  const page = await site.visit('erin', '#/requests/new?kind=course', { expectedErrors: /409/ });
  await page.getByRole('textbox', { name: 'Course' }).fill('Welding');
  await page.getByRole('textbox', { name: 'Why' }).fill('For the new line');
  const fields = { name: text('Course'), place: text('Place') };
  await documents.publish(course(2, fields));
  await press(page, 'Send request');
  await see(page, 'This form has changed since you began');
  await see(page, 'For the new line');
  expect(await page.getByRole('textbox', { name: 'Course' }).inputValue()).toBe('Welding');
  expect((await site.runs.list()).items).toEqual([]);

  // A new version with the same form asks nothing.
  await page.getByRole('textbox', { name: 'Place' }).fill('Kiel');
  await documents.publish(course(3, fields, 'Payroll has moved'));
  await press(page, 'Send request');
  await see(page, 'An administrator can see why');
  const [{ runId, version }, ...others] = (await site.runs.list()).items;
  expect([version, others]).toEqual([3, []]);
  expect((await site.runs.get(runId)).data).toEqual({ name: 'Welding', place: 'Kiel' });

  const admin = await site.visit('olga', '#/attention');
  await see(admin.getByRole('region', { name: 'Runs that failed in the last 7 days' }), 'Payroll has moved');
});
