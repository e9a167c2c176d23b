import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineService, defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { z } from 'zod';
import { serverTest, startApp } from '../../../../test/support/app.ts';
import { commandLine } from '../../../../test/support/command-line.ts';
import { onFaultPoint } from '../../../../test/support/fault-points.ts';
import { scratchDirectory } from '../../../../test/support/storage.ts';

const order = defineWorkflow({
  id: 'order',
  version: 1,
  signals: { done: true },
  async run({ input: { child, detached }, startChild, events }) {
    await startChild(child, { item: 'a secret lamp' }, { detached });
    await events.waitFor('done');
  },
});
const pack = (more) => defineWorkflow({ id: 'pack', version: 2, run: async () => {}, ...more });
const shop = defineService('shop', { greet: { openToTenants: true, handle() {} } });

serverTest('a child whose start is still in the outbox needs a workflow that takes its input', async () => {
  const encryption = { keys: [{ id: 'key', key: randomBytes(32).toString('base64') }] };
  const config = { workflows: [order, pack()], services: [shop], encryption };
  const app = await startApp(config);
  onFaultPoint(app.engine, 'child.beforeStartCheck', () => Promise.reject(new Error('Down')));
  const [acme, globex] = [app.engine.asSystem('acme'), app.engine.asSystem('globex')];
  const steps = [{ id: 'greet', type: 'call', target: 'shop.greet' }];
  await acme.documents.publish({ id: 'greeting', version: 1, steps });
  const start = async ({ runs }, child, detached) => (await runs.start('order', { child, detached })).runId;
  const [retrying, greeting] = [await start(acme, 'pack'), await start(acme, 'greeting')];
  const [dead, unwanted, detached] = [
    await start(globex, 'pack'),
    await start(globex, 'pack'),
    await start(globex, 'pack', true),
  ];
  await app.idle();
  for (const runId of [unwanted, detached]) await globex.runs.terminate(runId);
  await app.idle();
  await app.sql('update batonflow.outbox set available_at = null, dead_at = now() where run_id = $1', [dead]);

  const withChanges = (changes) => commandLine({ ...config, ...changes, database: app.database });
  const faultsOf = async (changes, ...more) =>
    (await withChanges(changes)('check --json', ...more)).json.faults;
  const ofPacks = (code, text) =>
    [retrying, dead, detached].map((parentRunId) => ({
      parentRunId,
      workflow: 'pack',
      code,
      message: expect.stringContaining(text),
    }));
  const withPack = (more) => ({ workflows: [order, pack(more)] });
  const inputForm = { jsonSchema: { type: 'object', required: ['size'], properties: { size: {} } } };
  const stricter = withPack({ input: z.object({ size: z.number() }) });

  expect(await faultsOf(withPack({ version: 3, input: z.object({ item: z.string() }) }))).toEqual([]);
  expect(await faultsOf(withPack({ version: 1 }))).toMatchObject(ofPacks('workflow_not_found', 'v2'));
  expect(await faultsOf(stricter)).toMatchObject(ofPacks('invalid_input', 'size'));
  expect(await faultsOf(withPack({ inputForm }))).toMatchObject(ofPacks('invalid_input', 'size'));
  expect(await faultsOf({ services: [] })).toMatchObject([{ parentRunId: greeting, code: 'invalid_target' }]);
  expect(await withChanges({ workflows: [order] })('check')).toMatchObject({
    code: 1,
    out: expect.stringContaining(`of "pack", by run ${retrying}, tenant "acme"\n  Workflow "pack" is not in`),
  });

  const file = join(scratchDirectory(), 'open.jsonl');
  expect((await withChanges({ encryption: undefined })('export-histories', file)).code).toBe(0);
  expect(readFileSync(file, 'utf8')).not.toContain('secret lamp');
  expect(await faultsOf(stricter, '--histories', file)).toMatchObject(ofPacks('invalid_input', 'size'));
});

serverTest('a queued run has no history yet, but needs its version', async () => {
  const waiting = (version) => pack({ version, concurrency: 1, run: ({ sleep }) => sleep('1 day') });
  const app = await startApp({ workflows: [waiting(1)] });
  await app.runs.start('pack');
  await app.idle();
  await app.restart({ workflows: [waiting(1), waiting(2)] });
  const { runId } = await app.runs.start('pack');
  await app.idle();
  const check = async (...versions) =>
    (await commandLine({ workflows: versions.map(waiting), database: app.database })('check --json')).json;

  expect(await app.runs.get(runId)).toMatchObject({ queued: true, version: 2 });
  expect(await check(1, 2, 3)).toMatchObject({
    ok: true,
    versions: [{ verdict: 'needed' }, { verdict: 'needed', openRuns: 1 }, { verdict: 'newest' }],
  });
  expect((await check(1, 3)).faults).toMatchObject([{ runId, code: 'workflow_not_found' }]);
});
