import { expect } from 'vitest';
import { details, follow, openAs, panel, press, see, test } from './support/browser.ts';
import { projectRoot, startDev } from './support/processes.ts';
import { emptyDataDir } from './support/storage.ts';

const config = `${projectRoot}test/fixtures/browser/batonflow.config.ts`;
const startFixture = () => startDev({ config, dataDir: emptyDataDir() });

async function start(dev, workflow, input = {}) {
  return (await dev.request('acme/ida', '/runs', { workflow, input })).body.runId;
}

test('a form submits what the person sees, in any locale and time zone', async () => {
  const dev = await startFixture();
  const runId = await start(dev, 'inspection');
  const ida = await openAs(dev, 'Ida', { locale: 'de-DE', timezoneId: 'America/New_York' });
  await follow(ida, 'Inspect the site');

  await ida.getByLabel('Cost').pressSequentially('2000');
  await press(ida, 'Submit');
  await see(ida, 'Must be at most 1000');
  await ida.getByLabel('Cost').clear();
  await ida.getByLabel('Cost').pressSequentially('19,05');

  await ida.getByLabel('Damage was found').check();
  await ida.getByLabel('What is broken?').fill('Hidden again, so never sent');
  await ida.getByLabel('Damage was found').uncheck();
  await ida.getByRole('combobox', { name: 'Grade' }).click();
  await ida.getByRole('option', { name: 'Poor' }).click();
  await ida.getByLabel('Day').fill('2031-03-01');
  await ida.getByLabel('Arrival').fill('08:15');
  await ida.getByLabel('Next visit').fill('2031-03-02T09:30');
  await ida
    .locator('input[type=file]')
    .setInputFiles({ name: 'gate.txt', mimeType: 'text/plain', buffer: Buffer.from('hi') });
  await see(ida, 'gate.txt');
  await press(ida, 'Submit');

  await see(panel(ida, 'Answer'), '2031-03-01');
  await expect
    .poll(async () => (await dev.request('acme/ida', `/runs/${runId}`)).body.result)
    .toEqual({
      site: 'North yard',
      damaged: false,
      grade: 2,
      cost: 19.05,
      day: '2031-03-01',
      arrival: expect.stringMatching(/^08:15:00-0[45]:00$/),
      nextVisit: '2031-03-02T14:30:00.000Z',
      photo: 'data:text/plain;name=gate.txt;base64,aGk=',
    });
});

test("the server's objection shows at its field, and a lost reply starts one run", async () => {
  const dev = await startFixture();
  const ida = await openAs(dev, 'Ida', { expectedErrors: /422|net::ERR_FAILED/ });
  await follow(ida, 'Start a request');
  await ida.getByLabel('Kind of request').selectOption('Booking');
  await ida.getByLabel('Room').fill('Attic');
  await press(ida, 'Send request');
  await see(ida, 'Is closed');
  expect(await ida.getByLabel('Room').getAttribute('aria-invalid')).toBe('true');

  await ida.getByLabel('Room').fill('Library');
  await ida.route('**/v1/runs', (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await press(ida, 'Send request');
  await see(ida, 'The server cannot be reached');
  await press(ida, 'Send request');
  await see(panel(ida, 'Result'), 'Booked');
  expect((await dev.request('acme/ida', '/runs')).body.items).toHaveLength(1);
});

test('a workflow without a schema starts from JSON, and an untouched required box answers no', async () => {
  const ida = await openAs(await startFixture(), 'Ida');
  await follow(ida, 'Start a request');
  await ida.getByLabel('Kind of request').selectOption('Inspection');
  await ida.getByLabel('Input, as JSON').fill('{ nope');
  await press(ida, 'Send request');
  await see(ida, 'This is not JSON');
  await ida.getByLabel('Input, as JSON').fill('{ "dueDate": "2020-01-01T00:00:00Z" }');
  await press(ida, 'Send request');
  await see(details(ida), 'In progress');

  await follow(ida, 'Inbox');
  await follow(ida, 'Overdue');
  await press(ida, 'Submit');
  await see(panel(ida, 'Answer'), /^No$/);
});

test('an operator pages through runs, reads a fault, and retries, terminates and cancels', async () => {
  const dev = await startFixture();
  await start(dev, 'broken');
  await Promise.all(Array.from({ length: 49 }, () => start(dev, 'booking', { room: 'Hall' })));
  await start(dev, 'inspection');
  const olga = await openAs(dev, 'Olga');

  await press(olga, 'Show more');
  await follow(olga, 'Stalled');
  await see(details(olga), 'The price list is missing');
  await press(olga, 'Retry');
  await press(olga, 'Terminate…');
  await press(olga, 'Terminate run');
  await see(panel(olga, 'History'), 'Terminated by you');

  await follow(olga, 'Inspection');
  await see(panel(olga, 'History'), 'Created the task “Inspect the site”');
  await press(olga, 'Cancel…');
  await olga.getByLabel('Reason').fill('Site was sold');
  await press(olga, 'Cancel run');
  await see(panel(olga, 'History'), 'Canceled by you');
  await see(panel(olga, 'History'), 'Site was sold');
});

test('an operator finds runs by status and by key', async () => {
  const dev = await startFixture();
  await start(dev, 'broken');
  await dev.request('acme/ida', '/runs', { workflow: 'inspection', key: 'SITE-7' });
  const olga = await openAs(dev, 'Olga');
  const rows = () => olga.getByRole('main').getByRole('link').allInnerTexts();

  await olga.getByLabel('Status').selectOption('Stalled');
  await expect.poll(rows).toEqual([expect.stringContaining('Broken')]);
  await olga.getByLabel('Status').selectOption('No worker');
  await see(olga, 'No run matches');
  await olga.getByLabel('Status').selectOption('Any status');
  await olga.getByLabel('Key').fill(' SITE-7 ');
  await expect.poll(rows).toEqual([expect.stringContaining('SITE-7')]);
});
