import { defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { hour, serverTest, startApp, test } from '../../test/support/app.ts';

const post = 'workflow.signals.post';
const [oldKey, newKey] = ['old', 'new'].map((name) => name.repeat(12));

const flow = defineWorkflow({
  id: 'flow',
  version: 1,
  signals: { go: true },
  actions: { who: async (_payload, { actor }) => actor },
  run: async ({ events, actions }) => ({
    signal: (await events.waitFor('go')).actor,
    steps: [await actions.who(), await actions.who()],
  }),
});

/** A run, and a signal for it that Erin has enqueued while no worker is running. */
async function pending(identity) {
  const app = await startApp({ workflows: [flow], identity }, { start: false });
  const { runId } = await app.runs.start('flow');
  await app
    .as('erin')
    .outbox.enqueue(post, { runId, name: 'go', payload: { actor: { kind: 'user', userId: 'mallory' } } });
  return { app, runId };
}

const relayFor = (onBehalfOf) => ({ kind: 'system', reason: post, onBehalfOf });

test('every command records its actor from the calling context', async () => {
  const app = await startApp({ workflows: [flow] }, { start: false });
  const { engine } = app;
  const { runId } = await engine.asService('acme', 'importer').runs.start('flow');
  await app.as('erin').runs.signal(runId, 'go');
  await engine.asService('acme', 'billing', { onBehalfOf: 'bob' }).runs.signal(runId, 'go');
  await engine.asDelivery({ tenant: 'acme', actor: { kind: 'none' } }).runs.signal(runId, 'go');
  await engine.asSystem('acme', { reason: 'nightly clean-up' }).runs.cancel(runId);

  expect((await app.runs.get(runId)).startedBy).toEqual({ kind: 'service', serviceId: 'importer' });
  expect(
    (await app.sql('select actor::json from batonflow.commands order by seq')).map(({ actor }) => actor),
  ).toEqual([
    { kind: 'user', userId: 'erin' },
    { kind: 'service', serviceId: 'billing', onBehalfOf: 'bob' },
    { kind: 'none' },
    { kind: 'system', reason: 'nightly clean-up' },
  ]);
  expect(() => engine.asDelivery({ tenant: 'acme', actor: { kind: 'user', userId: 'ann' } })).toThrow(
    /engine.as\(\)/,
  );
});

test('the relay is the system, with the target as its reason, on behalf of whoever wrote the entry', async () => {
  const { app, runId } = await pending();
  await app.restart();
  const step = { kind: 'system', reason: 'flow@1.who', onBehalfOf: 'erin' };
  expect(await app.runs.result(runId)).toEqual({ signal: relayFor('erin'), steps: [step, step] });
});

test('a service identity resolver names a service in its place', async () => {
  const { app, runId } = await pending({
    resolveService: ({ target }) => (target === post ? 'warehouse' : undefined),
  });
  await app.engine.start();
  const { signal, steps } = await app.runs.result(runId);
  expect([signal, steps[0].kind]).toEqual([
    { kind: 'service', serviceId: 'warehouse', onBehalfOf: 'erin' },
    'system',
  ]);
});

test('without identity propagation the actor is none', async () => {
  const { app, runId } = await pending(false);
  await app.engine.start();
  expect((await app.runs.result(runId)).signal).toEqual({ kind: 'none' });
});

const tamperings = {
  user: `envelope = replace(envelope, '"erin"', '"boss"')`,
  payload: `payload = replace(payload, 'mallory', 'other')`,
};

test.each(Object.keys(tamperings))(
  'an entry whose %s was changed is refused, and nothing is written',
  async (part) => {
    const { app } = await pending();
    await app.sql(`update batonflow.outbox set ${tamperings[part]}`);
    await app.engine.start();
    await app.idle();
    expect(await app.sql('select last_error from batonflow.outbox')).toEqual([
      { last_error: expect.stringContaining('unverifiable_identity') },
    ]);
    for (const table of ['commands', 'signal_keys', 'receipts']) expect(await app.count(table)).toBe(0);
  },
);

test('under CONTINUE_WITHOUT_IDENTITY it is logged as degraded, and acts for no one', async () => {
  const { app, runId } = await pending({ onUnverifiable: 'CONTINUE_WITHOUT_IDENTITY' });
  await app.sql(`update batonflow.outbox set ${tamperings.user}`);
  await app.engine.start();
  const { signal, steps } = await app.runs.result(runId);
  expect([signal, steps[0]]).toEqual([{ kind: 'degraded' }, { kind: 'system', reason: 'flow@1.who' }]);
  expect(app.logs).toMatchObject([{ level: 'warn', identity: 'DEGRADED' }]);
});

test('the stored key is generated once, and rotating it strands no entry', async () => {
  const { app, runId } = await pending();
  await app.restart({}, { start: false });
  expect(await app.count('identity_keys')).toBe(1);
  await app.engine.rotateIdentityKey();
  await app.as('erin').outbox.enqueue(post, { runId, name: 'go' });
  expect(
    await app.sql(`select distinct substring(envelope from '"keyId":"([^"]+)') from batonflow.outbox`),
  ).toHaveLength(2);
  await app.restart();
  expect((await app.runs.result(runId)).signal).toEqual(relayFor('erin'));
});

serverTest('a running worker accepts a key that another process has just rotated in', async () => {
  const app = await startApp({ workflows: [flow] });
  const runId = await app.started('flow');
  const other = await app.open({}, { start: false });
  await other.rotateIdentityKey();
  await other.as({ tenant: 'acme', userId: 'bob' }).outbox.enqueue(post, { runId, name: 'go' });
  expect([(await app.runs.result(runId)).signal, app.logs]).toEqual([relayFor('bob'), []]);
});

test.each([
  ['stored', undefined],
  [oldKey, { keys: [oldKey] }],
])('an entry signed by the key %s waits for a worker that lists it', async (key, identity) => {
  const { app, runId } = await pending(identity);
  await app.restart({ identity: { keys: [newKey] } });
  await app.idle();
  expect((await app.runs.signals(runId)).items).toEqual([]);
  await app.restart({ identity: { keys: [newKey, key] } });
  await app.advance(hour);
  expect((await app.runs.result(runId)).signal).toEqual(relayFor('erin'));
});
