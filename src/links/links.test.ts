import { randomBytes } from 'node:crypto';
import { createEngine, defineWorkflow, directoryOf, InvalidAnswerError } from 'batonflow';
import { expect } from 'vitest';
import { day, pureTest, serverTest, startApp, test } from '../../test/support/app.ts';
import { startMailServer } from '../../test/support/channels.ts';
import { serveEngine } from '../../test/support/serve-engine.ts';

const form = {
  name: 'review',
  jsonSchema: {
    type: 'object',
    required: ['approved'],
    properties: {
      approved: { type: 'boolean' },
      note: { type: 'string', title: 'Note' },
      cap: { type: 'integer' },
    },
  },
  uiSchema: { 'ui:contextVisibleTo': { salary: ['hr'] } },
};
const sensitive = { ...form, name: 'secret', uiSchema: { note: { 'ui:sensitive': true } } };
const encryption = { keys: [{ id: 'one', key: randomBytes(32).toString('base64') }] };
const plain = { taskType: 'plain', name: 'Review', form: 'review', defaultAssignment: { roles: ['boss'] } };
const linked = { ...plain, taskType: 'linked', decideByLink: true };
const asking = defineWorkflow({
  id: 'asking',
  version: 1,
  run: ({ actions, input }) => actions.askPerson({ taskType: 'linked', ...input }),
});
const purchase = defineWorkflow({
  id: 'purchase',
  version: 1,
  amendable: true,
  run: ({ actions, input }) => actions.requestApproval({ policy: 'purchase', contextData: input }),
});
const policy = {
  name: 'purchase',
  overridable: true,
  stages: [{ name: 'Boss', assignTo: { roles: ['boss'] }, decideByLink: true }],
};
const [approve, reject] = [{ field0: '0' }, { field0: '1' }];

async function startLinks(more = {}) {
  const mail = await startMailServer();
  const origin = await serveEngine(() => app.engine, { authenticate: () => undefined, basePath: '/work' });
  const ann = { userId: 'ann', name: 'Ann Lee', roles: ['boss'], email: 'ann@acme.test' };
  const others = directoryOf(['bob', 'erin'].map((userId) => ({ tenant: 'acme', userId, roles: ['boss'] })));
  const directory = {
    ...others,
    find: (tenant, userId) => (userId === 'ann' ? ann : others.find(tenant, userId)),
    holdersOf: (tenant, role) => [
      ...others.holdersOf(tenant, role),
      ...(ann.roles.includes(role) ? [ann] : []),
    ],
  };
  const app = await startApp({
    workflows: [asking, purchase],
    approvalPolicies: [policy],
    forms: [form],
    taskDefinitions: [plain, linked],
    directory,
    notifications: {
      inboxUrl: `${origin}/work/`,
      email: { smtp: mail.smtp, from: 'tasks@acme.test' },
      batchWindow: 0,
      texts: { de: { linkApprove: 'Genehmigen' } },
    },
    ...more,
  });
  const reply = async (response) => ({
    status: response.status,
    headers: response.headers,
    text: await response.text(),
  });
  return Object.assign(app, {
    ann,
    ask: async (input = {}, workflow = 'asking') => app.linkOf(await app.started(workflow, input)),
    /** The run's open task, with the link in Ann's mail. */
    async linkOf(runId) {
      const { taskId } = (await app.as('bob', ['boss']).tasks.list({ runId })).items[0];
      await expect
        .poll(() => mail.accepted.some(({ text }) => text.includes(taskId)), { interval: 5 })
        .toBe(true);
      const { text, html } = mail.accepted.find(({ text }) => text.includes(taskId));
      // One mail may be about several tasks.
      const url = text
        .match(/\S+\/decide\?\S+/g)
        ?.find((each) => Buffer.from(each.split('.').at(-2), 'base64url').includes(taskId));
      const token = url && new URL(url).searchParams.get('token');
      const post = (fields = approve) =>
        fetch(`${origin}/work/decide`, {
          method: 'POST',
          body: new URLSearchParams({ token, ...fields }),
        }).then(reply);
      return { runId, taskId, url, token, html, post, get: (at = url) => fetch(at).then(reply) };
    },
  });
}

test('a link in a mail shows its task, and decides it once, by POST alone', async () => {
  const onAnswer = ({ data, channel }) => {
    if (data.note === 'down') throw new Error('password=hunter2');
    if (data.cap > 100)
      throw new InvalidAnswerError([{ path: 'cap', message: `<b>Too high</b> by ${channel}` }]);
  };
  const app = await startLinks({ taskHooks: { linked: { onAnswer } } });
  const contextData = { supplierName: '<script>alert(1)</script>', salary: 98765 };
  const { runId, taskId, url, token, html, get, post } = await app.ask({
    title: 'A "desk" <i>',
    contextData,
  });
  expect(html).toContain(`href="${url}"`);
  await app.idle();
  const before = await app.dump();
  expect(JSON.stringify(before)).not.toContain(token);

  const page = await get(`${url}&field0=0`);
  expect(page.status).toBe(200);
  expect(page.headers.get('referrer-policy')).toBe('no-referrer');
  expect(page.headers.get('cache-control')).toBe('no-store');
  for (const shown of [
    'A &quot;desk&quot; &lt;i&gt;',
    'Supplier name',
    '&lt;script&gt;',
    'Ann Lee',
    'Requested by erin',
    '>Approve<',
  ])
    expect(page.text).toContain(shown);
  expect(page.text).not.toMatch(/<script|<i>|98765/);
  await fetch(url, { method: 'HEAD' });

  const [keyId, payload, signature] = token.split('.');
  const asBob = Buffer.from(Buffer.from(payload, 'base64url').toString().replace('"ann"', '"bob"'));
  for (const altered of ['', token.slice(0, -1), [keyId, asBob.toString('base64url'), signature].join('.')])
    expect((await post({ ...approve, token: altered })).status).toBe(404);
  expect((await post({ field1: 'No decision' })).status).toBe(422);
  const invalid = await post({ ...approve, field1: '"Kept"', field2: '500' });
  expect(invalid.status).toBe(422);
  expect(invalid.text).toMatch(/&lt;b&gt;Too high&lt;\/b&gt; by link.*value="&quot;Kept&quot;"/s);
  const failed = await post({ ...approve, field1: 'down' });
  expect(failed).toMatchObject({ status: 503, text: expect.stringContaining('value="down"') });
  expect(failed.text).not.toContain('hunter2');
  expect(await app.dump()).toEqual(before);

  const clicks = await Promise.all([1, 2].map(() => post({ ...reject, field1: ' Too dear ', field2: '50' })));
  expect(clicks.map(({ status }) => status).sort()).toEqual([200, 410]);
  expect((await get()).text).toContain('You have already answered');
  const data = { approved: false, note: 'Too dear', cap: 50 };
  expect(await app.runs.result(runId)).toMatchObject({ outcome: 'rejected', data });
  expect((await app.as('ann', ['boss']).tasks.history(taskId)).items.at(-1)).toMatchObject({
    userId: 'ann',
    details: { channel: 'link', bulk: false },
  });
  expect(JSON.stringify(app.logs)).not.toContain(signature);
});

serverTest('a link is refused once its task, its person or its time has changed', async () => {
  const app = await startLinks();
  const [admin, bob] = [app.engine.asSystem('acme').tasks, app.as('bob', ['boss']).tasks];
  const expectRefused = async ({ get, post }, reason) => {
    for (const page of [await get(), await post()]) {
      expect(page).toMatchObject({ status: 410, text: expect.stringContaining(reason) });
      expect(page.text).not.toContain('<form');
    }
  };
  const reassigned = await app.ask();
  await admin.reassign(reassigned.taskId, { users: ['bob'], roles: ['boss'] });
  await expectRefused(reassigned, 'has changed');

  const replied = await app.ask();
  await bob.sendBack(replied.taskId, { reason: 'Why?' });
  await app.as('erin').tasks.reply(replied.taskId, { text: 'Because' });
  await expectRefused(replied, 'has changed');

  const amended = await app.ask({ amount: 5 }, 'purchase');
  await app.runs.amend(amended.runId, { amount: 5000 });
  await app.idle();
  await expectRefused(amended, 'replaced');
  const fresh = await app.linkOf(amended.runId);
  expect((await fresh.get()).text).toMatch(/has been changed.*5000/s);
  expect((await fresh.post()).status).toBe(200);
  expect(await app.runs.result(amended.runId)).toMatchObject({ outcome: 'approved' });

  const voted = await app.ask({ quorum: 2 });
  expect((await voted.post()).status).toBe(200);
  await expectRefused(voted, 'already answered');

  const kept = await app.ask();
  app.ann.roles = [];
  await expectRefused(kept, 'cannot answer');
  Object.assign(app.ann, { roles: ['boss'], canAnswer: false });
  await expectRefused(kept, 'cannot answer');
  Object.assign(app.ann, { canAnswer: true, locale: 'de_AT' });
  await app.engine.rotateIdentityKey();
  await app.advance(3 * day - 1);
  expect((await kept.get()).text).toMatch(/lang="de-AT".*>Genehmigen</s);
  await app.advance(1);
  await expectRefused(kept, 'three days');
  expect((await bob.get(kept.taskId)).status).toBe('pending');
});

serverTest(
  'links are off by default, for sensitive forms, and for what a tenant makes of a system type',
  async () => {
    const app = await startLinks({ encryption, forms: [form, sensitive] });
    const { taskDefinitions, approvalPolicies } = app.engine.asSystem('acme');
    await expect(approvalPolicies.publish({ ...policy, overridable: undefined })).rejects.toThrow(
      'decideByLink',
    );
    expect((await app.ask({ taskType: 'plain' })).url).toBeUndefined();
    await expect(taskDefinitions.put({ ...plain, decideByLink: true })).rejects.toThrow(
      'system definition has it off',
    );
    await expect(taskDefinitions.put({ ...linked, form: 'secret' })).rejects.toThrow('ui:sensitive');
    await taskDefinitions.put({ ...linked, taskType: 'ours' });
    expect((await app.ask({ taskType: 'ours' })).url).toBeDefined();
    await app.engine.systemForms.publish({ ...sensitive, name: 'review' });
    expect((await app.ask()).url).toBeUndefined();
  },
);

pureTest('a configuration with a link to a sensitive form is refused', async () => {
  const options = { encryption, forms: [sensitive], taskDefinitions: [{ ...linked, form: 'secret' }] };
  await expect(createEngine(options)).rejects.toThrow(/"linked".*decideByLink.*ui:sensitive/);
});

serverTest("a substitute's link decides for the absent person, and only while they are away", async () => {
  const app = await startLinks();
  const bob = app.as('bob', ['boss']);
  await bob.people.addAbsence({ substitute: 'ann', until: '2 days' });
  const forBob = { assignTo: { users: ['bob'] } };
  const [first, second] = [await app.ask(forBob), await app.ask(forBob)];
  expect((await first.post()).status).toBe(200);
  expect(await app.runs.result(first.runId)).toMatchObject({
    outcome: 'approved',
    actor: { userId: 'ann', onBehalfOf: 'bob' },
  });
  await bob.people.clearAbsence();
  expect((await second.post()).status).toBeGreaterThanOrEqual(400);
  expect((await bob.tasks.get(second.taskId)).status).toBe('pending');
});
