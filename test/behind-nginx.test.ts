import { createClient } from 'batonflow/client';
import { signedTokens } from 'batonflow/http';
import { request } from 'playwright-core';
import { expect, inject, onTestFinished, test } from 'vitest';
import { details, openPage, press, see } from './support/browser.ts';
import { startMailServer } from './support/channels.ts';
import { freePort } from './support/cluster.ts';
import { object } from './support/forms.ts';
import { startDocumentedNginx } from './support/nginx.ts';
import { startProvider } from './support/openid-provider.ts';
import { cli, projectRoot, startProcess } from './support/processes.ts';
import { queryOnce } from './support/query.ts';
import { emptyDatabase } from './support/storage.ts';

const { chromium, nginx } = inject('programs');
const secret = 'another secret of the tests, long enough';

/** What "Go to production" sets up: two processes behind nginx, an identity provider and a mail server. */
async function deploy() {
  const [database, mail, port] = await Promise.all([emptyDatabase(), startMailServer(), freePort()]);
  const url = `https://127.0.0.1:${port}`;
  const { options } = await startProvider(url, { ann: {} });
  const env = {
    DATABASE_URL: database,
    PUBLIC_URL: url,
    OIDC_ISSUER: options.issuer,
    OIDC_CLIENT_ID: options.clientId,
    OIDC_CLIENT_SECRET: options.clientSecret,
    COOKIE_SECRET: options.cookieSecret,
    SMTP_URL: mail.smtp,
    MAIL_FROM: 'Tasks <tasks@acme.test>',
    TOKEN_SECRET: secret,
  };
  const config = `${projectRoot}test/fixtures/proxied.config.ts`;
  const rights = ['runs:start', 'runs:operate', 'tasks:admin'];
  const token = () => signedTokens({ secret }).sign({ tenant: 'acme', userId: 'erin', rights });
  async function serve() {
    const parameters = [cli, 'serve', '--config', config, '--port', '0', '--monitor-port', '0'];
    const child = startProcess(process.execPath, parameters, { env });
    const ready = JSON.parse((await child.printed(/^.*"Ready".*$/m))[0]);
    return { ...child, url: ready.url, erin: createClient({ baseUrl: ready.url, token }) };
  }
  const servers = await Promise.all([serve(), serve()]);
  const logs = await startDocumentedNginx(
    port,
    servers.map((server) => server.url),
  );
  return { url, database, mail, servers, logs };
}

const form = {
  jsonSchema: object({
    approved: { type: 'boolean' },
    reason: { type: 'string', title: 'Reason' },
    quote: { type: 'string', format: 'attachment', title: 'Quote' },
  }),
};
const quote = { name: 'quote.txt', mimeType: 'text/plain', buffer: Buffer.alloc(2_000_000, 'a') };

test.skipIf(!chromium || !nginx || !inject('serverUrl'))(
  'behind nginx and two servers, a person signs in, outlasts a session and a server, and decides from a mail',
  async () => {
    const { url, database, mail, servers, logs } = await deploy();
    async function ask({ erin }, title, more = {}) {
      const { runId } = await erin.runs.start('ask', { title, form, assignTo: { users: ['ann'] }, ...more });
      const first = async () => (await erin.tasks.list({ runId, view: 'all' })).items[0];
      await expect.poll(first).toBeDefined();
      return (await first()).taskId;
    }
    const desks = await ask(servers[0], 'Two desks');

    // Signing in leads back to the task.
    const answered = [];
    const page = await openPage(`${url}/#/inbox/actionable/${desks}`, {
      ignoreHTTPSErrors: true,
      expectedErrors: /status of (401|404|502)|ERR_HTTP2_PROTOCOL_ERROR/,
      prepare: (context) =>
        context.on('response', (response) => {
          // nginx lists a dead server that it tried before the one that answered.
          const upstream = response.headers()['x-upstream']?.split(', ').at(-1);
          const server = servers.find((each) => each.url === `http://${upstream}`);
          if (server && response.ok()) answered.push({ server, response });
        }),
    });
    const context = page.context();
    await page.locator('[name=login]').fill('ann');
    await press(page, 'Go');
    await see(details(page), 'Two desks');
    await expect.poll(() => new Set(answered.map(({ server }) => server)).size).toBe(2);
    expect(await context.cookies(url)).toContainEqual(
      expect.objectContaining({ secure: true, httpOnly: true }),
    );

    // nginx alone would refuse this file.
    await page.getByLabel('Quote', { exact: true }).setInputFiles(quote);
    await see(page.getByRole('button', { name: 'Remove quote.txt' }));

    // The session ends before these words can be saved.
    const reason = page.getByLabel('Reason');
    const expire = () => queryOnce(database, `update batonflow.sign_ins set expires_at = '2000-01-01'`);
    const savesReason = (route) => route.request().postData()?.includes('Half a');
    let expired = null;
    await page.route('**/draft', async (route) => {
      if (savesReason(route)) expired ??= expire();
      await expired;
      await route.continue();
    });
    await reason.fill('Half a');
    await see(page.getByRole('alert'), 'You have been signed out');
    expect(await page.content()).not.toContain('Two desks');
    answered.length = 0;
    const [tab] = await Promise.all([
      context.waitForEvent('page'),
      page.getByRole('link', { name: 'Sign in' }).click(),
    ]);
    await see(tab.getByRole('banner'));
    await tab.close();
    expect(await reason.inputValue()).toBe('Half a');

    // A comment is written by the server that takes it, so this one has to cross to the other.
    // The other tab had a stream of its own.
    const isStream = ({ response }) =>
      new URL(response.url()).pathname === '/v1/changes' && response.frame() === page.mainFrame();
    const streamsServer = () => answered.findLast(isStream)?.server;
    await expect.poll(streamsServer).toBeDefined();
    const streaming = streamsServer();
    const other = servers.find((server) => server !== streaming);
    await other.erin.tasks.comment(desks, 'Oak, please');
    await see(details(page), 'Oak, please');

    await streaming.kill();
    await other.erin.tasks.comment(desks, 'Or ash');
    await see(details(page), 'Or ash');
    await expect.poll(streamsServer).toBe(other);
    await reason.fill(`${await reason.inputValue()} thought`);
    await press(page, 'Approve');
    await expect
      .poll(async () => (await other.erin.tasks.get(desks)).responseData)
      .toEqual({ approved: true, reason: 'Half a thought', quote: expect.stringMatching(/^attachment:/) });

    const chair = await ask(other, 'A chair for Zoë', { decideByLink: true });
    const row = page.locator('[data-opener]', { hasText: 'A chair for Zoë' });
    await see(row);
    const withLink = () => mail.accepted.find(({ text }) => text.includes('/decide?'));
    await expect.poll(withLink).toBeDefined();
    const { recipients, text, html } = withLink();
    expect(recipients).toBe('ann@example.com');
    const [link] = /\S+\/decide\?\S+/.exec(text);
    expect(link.startsWith(`${url}/decide?`)).toBe(true);

    const scanner = await request.newContext({ ignoreHTTPSErrors: true });
    onTestFinished(() => scanner.dispose());
    for (const method of ['HEAD', 'GET', 'GET'])
      expect((await scanner.fetch(link, { method })).status()).toBe(200);
    expect(await other.erin.tasks.get(chair)).toMatchObject({ status: 'pending' });

    // The reader has no session, and opens the mail's link twice.
    const reader = await openPage('about:blank', {
      ignoreHTTPSErrors: true,
      expectedErrors: /status of 410/,
    });
    await reader.setContent(html);
    await reader.getByRole('link', { name: 'Answer without signing in' }).click();
    await see(reader, 'A chair for Zoë');
    const again = await reader.context().newPage();
    await again.goto(link);
    await press(reader, 'Approve');
    await see(reader, 'Your answer is recorded');
    await press(again, 'Reject');
    await see(again, 'You have already answered this task');
    expect((await scanner.get(link)).status()).toBe(410);
    expect(await other.erin.tasks.get(chair)).toMatchObject({
      completedBy: 'ann',
      responseData: { approved: true },
    });
    await row.waitFor({ state: 'hidden' });
    expect(logs()).toContain('/v1/tasks');
    expect(logs()).not.toContain(new URL(link).searchParams.get('token'));
  },
);
