import { defineWorkflow, directoryOf } from 'batonflow';
import { createTestEngine } from 'batonflow/testing';
import { expect, onTestFinished } from 'vitest';
import { expectAccessible, openPage, phone, test } from '../../test/support/browser.ts';
import { serveEngine } from '../../test/support/serve-engine.ts';

const form = {
  jsonSchema: {
    type: 'object',
    required: ['approved', 'reason'],
    properties: {
      approved: { type: 'boolean' },
      costCentre: { enum: ['Sales', 'Support'] },
      cap: { type: 'number', title: 'Approve up to', description: 'Leave it empty for the whole amount.' },
      reason: { type: 'string' },
    },
  },
  uiSchema: { reason: { 'ui:widget': 'textarea' } },
};
const request = {
  form,
  decideByLink: true,
  title: 'Two desks for the new office',
  description: 'Erin asks for your approval.',
  assignTo: { users: ['ann'] },
  contextData: {
    supplier: 'Oak & Sons',
    isUrgent: true,
    lines: [
      { item: 'Standing desk', amount: 640.5 },
      { item: 'Corner desk', amount: 410 },
    ],
  },
};

test('the page of a link works on a phone, with no script, and Enter in a field decides nothing', async () => {
  const origin = await serveEngine(() => engine, { authenticate: () => undefined });
  const engine = await createTestEngine({
    workflows: [defineWorkflow({ id: 'desk', version: 1, run: ({ actions }) => actions.askPerson(request) })],
    directory: directoryOf([{ tenant: 'acme', userId: 'ann', name: 'Ann Lee', email: 'ann@acme.test' }]),
    // The test kit captures mail, and connects to no server.
    notifications: {
      inboxUrl: origin,
      email: { smtp: origin.replace('http', 'smtp'), from: 'tasks@acme.test' },
    },
  });
  onTestFinished(() => engine.close());
  const { runs } = engine.as({ tenant: 'acme', userId: 'erin' });
  const { runId } = await runs.start('desk');
  await engine.advance('1 minute');
  const [url] = /\S+\/decide\?\S+/.exec(engine.messages()[0].text);

  const page = await openPage(url, { ...phone, expectedErrors: /422/ });
  const sent = [];
  page.on('request', (each) => sent.push([each.method(), each.url(), each.headers().referer || undefined]));
  await expectAccessible(page);
  await page.getByLabel('Approve up to').fill('900.5');
  await page.keyboard.press('Enter');
  await page.getByLabel('Cost centre').selectOption('Support');
  await page.getByRole('button', { name: 'Approve' }).click();
  await page.getByRole('alert').getByText('Fill this in.').waitFor();
  await page.emulateMedia({ colorScheme: 'dark' });
  await expectAccessible(page);
  await page.getByLabel('Reason').fill('Fine.\nGo ahead.');
  await page.getByRole('button', { name: 'Approve' }).click();
  await page.getByRole('heading', { name: 'Your answer is recorded' }).waitFor();

  expect(sent).toEqual(Array(2).fill(['POST', expect.stringMatching(/\/decide\??$/), undefined]));
  const data = { approved: true, costCentre: 'Support', cap: 900.5, reason: 'Fine.\nGo ahead.' };
  expect(await runs.result(runId)).toMatchObject({ data });
});
