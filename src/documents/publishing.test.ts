import { defineService, defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { failureOf, startApp, startTime, test } from '../../test/support/app.ts';

const giving = (result, version = 1, id = 'flow') => ({
  id,
  version,
  steps: [{ id: 'end', type: 'complete', result }],
});
const waiting = (result, version) => ({
  ...giving(result, version),
  signals: { go: { type: 'integer' } },
  steps: [{ id: 'hold', type: 'wait', signal: 'go' }, ...giving(result).steps],
});
const notFound = { code: 'workflow_not_found' };
const coded = defineWorkflow({ id: 'coded', version: 3, overridable: true, run: async () => 'code' });

test('a version is immutable, and the same content again is a duplicate', async () => {
  const { documents } = (await startApp()).as('erin');
  const text = '# First\nversion: 1\nid: flow\nsteps: [{ type: complete, id: end, result: one }]\n';
  expect(await documents.publish(text)).toEqual({
    id: 'flow',
    version: 1,
    scope: 'tenant:acme',
    duplicate: false,
  });
  expect(await documents.publish(giving('one'))).toMatchObject({ duplicate: true });
  await expect(documents.publish(giving('two'))).rejects.toMatchObject({ code: 'version_conflict' });
  expect(await documents.get('flow')).toEqual({
    id: 'flow',
    version: 1,
    title: null,
    scope: 'tenant:acme',
    publishedBy: { kind: 'user', userId: 'erin' },
    publishedAt: new Date(startTime),
    retiredAt: null,
    text,
    revision: expect.any(String),
  });
});

test('of concurrent publications one content wins', async () => {
  const { documents } = (await startApp()).as('erin');
  const outcomes = await Promise.all(
    [...'ababab'].map((result) =>
      documents.publish(giving(result)).then(
        ({ duplicate }) => (duplicate ? 'duplicate' : 'new'),
        ({ code }) => code,
      ),
    ),
  );
  expect(outcomes.sort()).toEqual(['duplicate', 'duplicate', 'new', ...Array(3).fill('version_conflict')]);
});

test('a publication that rolls back leaves nothing behind, in the cache either', async () => {
  const app = await startApp();
  const { documents, runs } = app.as('erin');
  const undone = app.engine.transaction(async (tx) => {
    await documents.publish(giving('undone'), { tx });
    await runs.start('flow', null, { tx });
    throw new Error('Changed my mind');
  });
  await expect(undone).rejects.toThrow('Changed my mind');
  await expect(runs.start('flow')).rejects.toMatchObject(notFound);
  await documents.publish(giving('kept'));
  expect(await app.resultOf('flow')).toBe('kept');
});

test("a tenant's document overrides the system's and code, for that tenant alone", async () => {
  const app = await startApp({ workflows: [coded] });
  const [acme, globex] = [app.as('erin'), app.as('gil', [], { tenant: 'globex' })];
  const results = (id) =>
    Promise.all([acme, globex].map(async ({ runs }) => runs.result((await runs.start(id, 'x')).runId)));
  await app.engine.systemDocuments.publish({ ...giving('system', 5), overridable: true });
  await acme.documents.publish({ ...giving('own'), title: 'Ours', input: { type: 'string' } });
  await acme.documents.publish(giving('own', 1, 'coded'));

  expect(await results('flow')).toEqual(['own', 'system']);
  expect(await results('coded')).toEqual(['own', 'code']);
  const [, own] = await acme.documents.startable();
  expect(own).toMatchObject({ id: 'flow', version: 1, title: 'Ours', scope: 'tenant:acme' });
  expect(own.input['~standard'].jsonSchema.input()).toEqual({ type: 'string' });
  expect(await globex.documents.startable()).toEqual([{ id: 'flow', version: 5, scope: 'system' }]);

  await acme.documents.retire('flow');
  await acme.documents.retire('coded');
  expect([await results('flow'), await results('coded')]).toEqual([
    ['system', 'system'],
    ['code', 'code'],
  ]);
  expect((await failureOf(app.engine.systemDocuments.publish(giving('x', 9, 'coded')))).issues).toMatchObject(
    [{ path: 'id' }],
  );
});

test('a run stays on its version through a newer one, retirement and a restart', async () => {
  const app = await startApp();
  await app.engine.systemDocuments.publish({ ...waiting('system', 1), overridable: true });
  const runIds = [await app.started('flow')];
  for (const version of [1, 2]) {
    await app.as('erin').documents.publish(waiting(`v${version}`, version));
    runIds.push(await app.started('flow'));
  }
  await app.as('erin').documents.retire('flow', 2);
  runIds.push(await app.started('flow'));
  await app.as('erin').documents.retire('flow');
  await app.engine.systemDocuments.retire('flow');
  await expect(app.runs.start('flow')).rejects.toMatchObject(notFound);

  await app.restart();
  await expect(app.runs.signal(runIds[0], 'go', 'text')).rejects.toMatchObject({ code: 'invalid_payload' });
  for (const runId of runIds) await app.runs.signal(runId, 'go', 1);
  expect(await Promise.all(runIds.map((runId) => app.runs.result(runId)))).toEqual([
    'system',
    'v1',
    'v2',
    'v1',
  ]);
});

test("another scope's document is not found, and nothing changes", async () => {
  const app = await startApp();
  await app.as('erin').documents.publish(giving('secret'));
  await app.engine.systemDocuments.publish(giving('shared', 1, 'common'));
  const before = await app.dump();
  const { documents, runs } = app.as('gil', [], { tenant: 'globex' });
  for (const attempt of [
    () => documents.get('flow'),
    () => documents.retire('flow', 1),
    () => documents.retire('common'),
    () => runs.start('flow'),
    () => app.engine.systemDocuments.retire('flow'),
  ]) {
    await expect(attempt()).rejects.toMatchObject(notFound);
  }
  expect((await documents.list()).items).toEqual([]);
  expect(await app.dump()).toEqual(before);
});

test('the list is paged and filtered', async () => {
  const { documents } = (await startApp()).as('erin');
  for (const [id, version] of [
    ['b', 2],
    ['a', 1],
    ['b', 10],
  ])
    await documents.publish(giving(0, version, id));
  await documents.retire('b', 10);
  const keys = ({ items }) => items.map(({ id, version }) => id + version);
  const first = await documents.list({ limit: 2 });
  expect([keys(first), keys(await documents.list({ cursor: first.nextCursor }))]).toEqual([
    ['a1', 'b2'],
    ['b10'],
  ]);
  expect(keys(await documents.list({ id: 'b', retired: false }))).toEqual(['b2']);
  expect(await documents.get('b')).toMatchObject({ version: 2 });
  expect(await documents.get('b', 10)).toMatchObject({ retiredAt: new Date(startTime) });
  await expect(documents.get('b', 0.5)).rejects.toMatchObject({ code: 'invalid_argument' });
});

test('issues of composition come with the others, and a tenant reaches only what is open to it', async () => {
  const app = await startApp({ services: [defineService('vault', { open: { handle: () => 'gold' } })] });
  const head = 'id: flow\nversion: 1\nsteps:\n  - { id: a, type: call, target: vault.open }\n';
  const rest =
    '  - { id: b, type: dispatch, target: vault.gone, x: 1 }\n  - { id: c, type: task, taskType: none }\n';
  const { code, issues } = await failureOf(app.as('erin').documents.publish(head + rest));
  expect(code).toBe('invalid_document');
  expect(issues).toMatchObject([
    { path: 'steps[0].target', line: 4, message: expect.stringContaining('vault.open') },
    { path: 'steps[1].target', line: 5, message: expect.stringContaining('vault.gone') },
    { path: 'steps[1].x', line: 5 },
    { path: 'steps[2].taskType', line: 6, message: expect.stringContaining('none') },
  ]);
  expect(await app.count('workflow_documents')).toBe(0);

  await app.engine.systemDocuments.publish(head);
  expect(await app.runs.get(await app.started('flow'))).toMatchObject({ status: 'completed' });
});

test("an operation that is open as an undo serves a tenant only as that one's compensation", async () => {
  const refunds = [];
  const billing = defineService('billing', {
    charge: { openToTenants: true, handle: () => 'ch_1' },
    echo: { openToTenants: true, handle: (payload) => payload },
    refund: {
      openToTenants: { undoes: 'billing.charge' },
      handle: ({ result }) => void refunds.push(result),
    },
  });
  const app = await startApp({ services: [billing] });
  const { documents } = app.as('erin');
  const charge = { id: 'pay', type: 'call', target: 'billing.charge', compensate: 'billing.refund' };
  const flow = (...steps) => ({ id: 'flow', version: 1, steps: [charge, ...steps] });
  const misuses = [
    { id: 'a', type: 'call', target: 'billing.refund' },
    { id: 'b', type: 'dispatch', target: 'billing.refund' },
    { id: 'c', type: 'call', target: 'billing.echo', compensate: 'billing.refund' },
  ];
  expect((await failureOf(documents.publish(flow(...misuses)))).issues).toMatchObject(
    ['steps[1].target', 'steps[2].target', 'steps[3].compensate'].map((path) => ({
      path,
      message: expect.stringContaining('only as the compensation of "billing.charge"'),
    })),
  );
  await app.engine.systemDocuments.publish({ ...flow(...misuses), overridable: true });

  await documents.publish(flow({ id: 'end', type: 'fail', message: 'No stock' }));
  await expect(app.resultOf('flow')).rejects.toThrow('No stock');
  expect(refunds).toEqual(['ch_1']);
});

test('a document of exactly 1 MiB is published and runs', async () => {
  const app = await startApp();
  const text = `${JSON.stringify(giving('large'))}\n#`.padEnd(1024 * 1024, '-');
  await app.as('erin').documents.publish(text);
  expect(await app.resultOf('flow')).toBe('large');
  await expect(app.as('erin').documents.publish(`${text}-`)).rejects.toMatchObject({
    code: 'payload_too_large',
  });
});

test("an input is checked as its form is, and a schema's mistakes are reported", async () => {
  const { documents, runs } = (await startApp()).as('erin');
  const withField = (reason) => ({ type: 'object', required: ['reason'], properties: { reason } });
  const mistaken = {
    input: withField({ type: 'string', maximum: 9 }),
    signals: { go: withField({ maxlength: 9, format: 'datetime' }) },
  };
  const { issues } = await failureOf(documents.publish({ ...giving(1), ...mistaken }));
  expect(issues.map(({ path }) => path).sort()).toEqual([
    'input.properties.reason.maximum',
    'signals.go.properties.reason.format',
    'signals.go.properties.reason.maxlength',
  ]);

  await documents.publish({ ...giving(`\${input}`), input: withField({ type: 'string' }) });
  expect((await failureOf(runs.start('flow', { reason: ' ' }))).issues).toEqual([
    { path: 'reason', message: 'must not be empty' },
  ]);
  const { runId } = await runs.start('flow', { reason: 'Fair', iban: 'XX' });
  expect(await runs.result(runId)).toEqual({ reason: 'Fair' });
});
