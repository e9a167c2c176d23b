import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { signedTokens } from 'batonflow/http';
import { build } from 'esbuild';
import { expect, inject, test } from 'vitest';
import { click, find, startFirefox } from '../../test/support/firefox.ts';
import { object } from '../../test/support/forms.ts';
import { startHost } from '../../test/support/host.ts';
import { projectRoot } from '../../test/support/processes.ts';
import { staff } from '../../test/support/site.ts';
import { scratchDirectory } from '../../test/support/storage.ts';

const { firefox } = inject('programs');

const form = {
  jsonSchema: object({
    day: { type: 'string', format: 'date', title: 'Day' },
    start: { type: 'string', format: 'date-time', title: 'Start' },
    amount: { type: 'number', title: 'Amount' },
    receipt: { type: 'string', format: 'attachment', title: 'Receipt' },
  }),
  uiSchema: { amount: { 'ui:widget': 'money', 'ui:options': { currency: 'EUR' } } },
};

const reactHost = `
import { createElement as h } from 'react';
import { createRoot } from 'react-dom/client';
import { BatonflowProvider, TaskBadge, TaskInbox } from './dist/react/react.js';

const baseUrl = new URLSearchParams(location.search).get('api');
const token = () => fetch('/token').then((response) => response.text());
createRoot(document.querySelector('main')).render(h(BatonflowProvider, { baseUrl, token }, h(TaskBadge), h(TaskInbox)));`;

/** A host with two pages: `/` has the elements and sends the cookie, and `/react` sends a token. */
async function startHosts() {
  const tokens = signedTokens({ secret: 'a secret of the tests, long enough' });
  const ann = { tenant: 'acme', userId: 'ann', ...staff.ann };
  const { outputFiles } = await build({
    stdin: { contents: reactHost, resolveDir: projectRoot },
    bundle: true,
    write: false,
    format: 'esm',
    define: { 'process.env.NODE_ENV': '"production"' },
  });
  return startHost({
    cors: { credentials: true },
    handler: {
      authenticate: async (request) =>
        request.headers.get('cookie') === 'session=ann' ? ann : tokens.authenticate(request),
    },
    body: '<batonflow-badge></batonflow-badge><batonflow-inbox credentials="include"></batonflow-inbox>',
    pages: {
      '/react': ['html', '<!doctype html><main></main><script type="module" src="react.js"></script>'],
      '/react.js': ['javascript', outputFiles[0].text],
      '/token': ['plain', await tokens.sign(ann)],
    },
  });
}

/** Key by key, from the first part of the field. */
const type = async (page, key, text) => (await find(page, `[data-key=${key}] input`)).type(text);
const submit = async (page) => (await find(page, 'button', 'Submit')).press('Enter');

test.skipIf(!firefox || !inject('serverUrl'))(
  'in Firefox, a person types dates and amounts and attaches a file, in the inbox and in pages of another origin',
  async () => {
    const site = await startHosts();
    const cookies = site.cookiesOf('ann');
    const receipt = join(scratchDirectory(), 'Taxi für Zoë.txt');
    writeFileSync(receipt, '12,50');
    /** The page is open before the task exists, so the task comes as a live update. */
    async function openNewTask(page, title) {
      await site.untilLive(1);
      const { taskId } = await site.ask({ title, form });
      await click(page, '[data-opener]', title);
      return taskId;
    }
    async function attachAndSubmit(page, taskId, expected) {
      await (await find(page, '[data-key=receipt] input')).uploadFile(receipt);
      await find(page, '[aria-label="Remove Taxi für Zoë.txt"]');
      await submit(page);
      await expect
        .poll(async () => (await site.admin().tasks.get(taskId)).responseData)
        .toEqual({ ...expected, amount: 1234.5, receipt: expect.stringMatching(/^attachment:/) });
    }

    const page = await startFirefox({ locale: 'en-US', timeZone: 'America/Los_Angeles', cookies });
    await page.goto(site.url);
    const trip = await openNewTask(page, 'Trip');
    await type(page, 'day', '0304');
    await type(page, 'start', '031420270230A');
    await type(page, 'amount', '1,234.5');
    await submit(page);
    await find(page, '[data-key=day]', 'Enter a complete date');
    await find(page, '[data-key=start]', 'The clocks skip this time');
    await type(page, 'day', '030427');
    await type(page, 'start', '7/4/2027 9:30P');
    await find(page, '[data-key=day]', 'Enter the whole year');
    await type(page, 'day', '3/4/2027');
    await attachAndSubmit(page, trip, { day: '2027-03-04', start: '2027-07-05T04:30:00.000Z' });
    await page.browser().close();

    const host = await startFirefox({ locale: 'de-DE', timeZone: 'Europe/Berlin', cookies });
    for (const path of ['/', `/react?api=${site.url}`]) {
      await host.goto(site.origin + path);
      await find(host, '[role=tab]');
      const taskId = await openNewTask(host, 'Reise');
      const row = await find(host, '[data-task]', 'Reise');
      expect(await row.evaluate((one) => one.textContent)).not.toMatch(/Tag|Stunde|Minuten/);
      await type(host, 'day', '03.04.2027');
      await type(host, 'start', '04.07.2027 21:30');
      await type(host, 'amount', '1.234,5');
      await attachAndSubmit(host, taskId, { day: '2027-04-03', start: '2027-07-04T19:30:00.000Z' });
    }
  },
);
