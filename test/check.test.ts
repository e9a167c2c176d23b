import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createEngine } from 'batonflow';
import { expect, inject, onTestFinished, test } from 'vitest';
import { billingConfig, ordersConfig } from './fixtures/check/orders.config.ts';
import { cli, projectRoot, startProcess } from './support/processes.ts';
import { queryOnce } from './support/query.ts';
import { emptyDatabase, emptyDataDir, scratchDirectory } from './support/storage.ts';

const serverTest = test.skipIf(!inject('serverUrl'));
const config = `${projectRoot}test/fixtures/check/orders.config.ts`;
const logger = { debug() {}, info() {}, warn() {}, error() {} };
const greeting = {
  id: 'greeting',
  version: 1,
  signals: { done: true },
  steps: [
    { id: 'greet', type: 'call', target: 'shop.greet' },
    { id: 'done', type: 'wait', signal: 'done' },
  ],
};

function batonflow(parameters, env = {}) {
  return startProcess(process.execPath, [cli, ...parameters, '--config', config], { env }).exited;
}

/** The report alone, without what goes to standard error. */
async function checkAsJson(parameters, env = {}) {
  const command = ['-c', '"$@" 2>/dev/null', 'sh', process.execPath, cli, 'check', '--json', '-c', config];
  const { code, output } = await startProcess('sh', [...command, ...parameters], { env }).exited;
  const report = JSON.parse(output);
  expect(code).toBe(report.ok ? 0 : 1);
  return report;
}

/** Leaves waiting runs of "order" v2 in two tenants, some continued as new, a document's, and an ended run. */
async function seed(storage, count = 2) {
  const engine = await createEngine({ ...ordersConfig('only-2'), ...storage, pollInterval: 20 });
  onTestFinished(() => engine.close());
  await engine.start();
  const waiting = async (tenant, workflow, input) => {
    const { runs } = engine.asSystem(tenant);
    const { runId } = await runs.start(workflow, input);
    await expect.poll(async () => (await runs.get(runId)).waitingFor[0]?.kind).toBe('event');
    return runId;
  };
  const acme = engine.asSystem('acme');
  await acme.documents.publish(greeting);
  await acme.runs.terminate(await waiting('acme', 'order'));
  const documentRun = await waiting('acme', 'greeting');
  const orders = await Promise.all(
    Array.from({ length: count }, (_, index) =>
      index % 2 ? waiting('globex', 'order', 'continue') : waiting('acme', 'order'),
    ),
  );
  return { engine, orders, documentRun };
}

async function dump(database) {
  const tables = await queryOnce(database, `select tablename from pg_tables where schemaname = 'batonflow'`);
  const rowsOf = ({ tablename }) =>
    `select '${tablename}', t.xmin::text, t::text from batonflow.${tablename} t`;
  const all = tables.map(rowsOf).join(' union all ');
  return queryOnce(database, `select * from (${all}) as rows (name, writer, content) order by 1, 3`);
}

serverTest('a harmless change passes over several pages of runs, with no write and no handler', async () => {
  const database = await emptyDatabase();
  const { engine } = await seed({ database }, 210);
  await engine.close();
  const idle = await createEngine({ ...ordersConfig('only-2'), database });
  await idle.asSystem('acme').runs.start('order');
  await idle.close();
  const before = await dump(database);
  const handlerLog = join(scratchDirectory(), 'handlers');

  expect(
    await checkAsJson([], { DATABASE_URL: database, CHANGE: 'harmless', HANDLER_LOG: handlerLog }),
  ).toEqual({
    ok: true,
    notices: [expect.objectContaining({ code: 'not_startable', workflow: 'order' })],
    runs: 212,
    faults: [],
    faultCount: 0,
    stalled: 0,
    versions: [
      { workflow: 'order', version: 1, openRuns: 0, outboxEntries: 0, verdict: 'removable' },
      { workflow: 'order', version: 2, openRuns: 211, outboxEntries: 0, verdict: 'needed' },
      { workflow: 'order', version: 3, openRuns: 0, outboxEntries: 0, verdict: 'newest' },
    ],
  });
  expect(await dump(database)).toEqual(before);
  expect(existsSync(handlerLog)).toBe(false);
});

serverTest('a build that would strand runs fails, naming each run and the cause', async () => {
  const database = await emptyDatabase();
  const { orders, documentRun } = await seed({ database });
  const env = (CHANGE) => ({ DATABASE_URL: database, CHANGE });
  const [diverging, noVersion, noGreet, noRefund] = await Promise.all([
    batonflow(['check'], env('extra-step')),
    ...['no-2', 'no-greet', 'no-refund'].map((change) => checkAsJson([], env(change))),
  ]);

  expect(diverging.code).toBe(1);
  expect(diverging.output).toContain('Checking open runs: 0 of 3\n');
  expect(diverging.output).toContain(`history_diverged: run ${orders[1]} of "order" v2, tenant "globex"`);
  expect(diverging.output).toContain('a wait for "paid" as step 2 where the code makes a call of "audit"');
  expect(diverging.output).toContain('order v1: 0 open runs, can be removed');
  expect(diverging.output).toContain('Checked 3 open runs: 2 faults.');
  expect(noVersion.faults).toMatchObject(orders.map((runId) => ({ runId, code: 'workflow_not_found' })));
  expect(noVersion.versions).toContainEqual({
    workflow: 'order',
    version: 2,
    openRuns: 2,
    outboxEntries: 0,
    verdict: 'missing',
  });
  expect(noGreet.faults).toMatchObject([
    { runId: documentRun, message: expect.stringContaining('shop.greet') },
  ]);
  expect(noRefund.faults).toMatchObject(
    orders.map(() => ({ message: expect.stringContaining('shop.refund') })),
  );
});

/** Leaves a run in a call, entries that outlast their run, and schedules of code and of documents. */
async function seedBilling() {
  const database = await emptyDatabase();
  const engine = await createEngine({ ...billingConfig('billing-1'), database, pollInterval: 20, logger });
  onTestFinished(() => engine.close());
  await engine.start();
  const { runs } = engine.asSystem('acme');
  await runs.result((await runs.start('subscription')).runId);
  const { runId } = await runs.start('reminder');
  const tried = 'select target from batonflow.outbox where last_error is not null order by 1';
  await expect
    .poll(() => queryOnce(database, tried))
    .toEqual([{ target: 'mail.send' }, { target: 'subscription@1.invoice' }]);
  await engine.close();

  const idle = await createEngine({ ...billingConfig('billing-1'), database });
  onTestFinished(() => idle.close());
  const document = (id) => ({ id, version: 1, steps: [{ id: 'end', type: 'complete' }] });
  const [acme, globex] = [idle.asSystem('acme'), idle.asSystem('globex')];
  await idle.systemDocuments.publish(document('shared'));
  await acme.documents.publish(document('own'));
  await globex.documents.publish(document('own'));
  for (const workflow of ['subscription', 'shared', 'own'])
    await acme.schedules.create({ id: workflow, workflow, every: '1 day' });
  await globex.schedules.create({ id: 'paused', workflow: 'subscription', every: '1 day' });
  await globex.schedules.pause('paused');
  return { database, acme, runId, env: (CHANGE) => ({ DATABASE_URL: database, CHANGE }) };
}

serverTest('entries in the outbox and schedules need their code', async () => {
  const { database, runId, env } = await seedBilling();
  const [kept, renamed, callOnly] = await Promise.all([
    batonflow(['check'], env('billing')),
    checkAsJson([], env('billing-renamed')),
    checkAsJson([], env('billing-gone')),
  ]);
  expect(kept).toMatchObject({
    code: 0,
    output: expect.stringContaining('subscription v1: 0 open runs, 2 outbox entries, still needed'),
  });
  expect(renamed.faults).toEqual([]);
  expect(callOnly.faults).toMatchObject([
    { runId },
    { code: 'invalid_target', target: 'subscription@1.invoice', entries: 2 },
    { code: 'workflow_not_found', tenant: 'acme', scheduleId: 'subscription', workflow: 'subscription' },
  ]);

  await queryOnce(
    database,
    `update batonflow.schedules set min_version = 9 where schedule_id = 'subscription'`,
  );
  expect((await checkAsJson([], env('billing'))).faults).toContainEqual(
    expect.objectContaining({
      scheduleId: 'subscription',
      message: expect.stringContaining('created for v9'),
    }),
  );
});

serverTest('an export has the same faults in its outbox and schedules as its database', async () => {
  const { acme, runId, env } = await seedBilling();
  await acme.outbox.enqueue('mail.send', 'hello');
  await acme.documents.retire('own', 1);
  const file = join(scratchDirectory(), 'histories.jsonl');
  await batonflow(['export-histories', file], env('billing'));
  const [gone, exported, text] = await Promise.all([
    checkAsJson([], env('billing-gone')),
    checkAsJson(['--histories', file], { CHANGE: 'billing-gone' }),
    batonflow(['check', '--histories', file], { CHANGE: 'billing-gone' }),
  ]);
  expect(gone.faults).toMatchObject([
    { runId },
    { code: 'invalid_target', target: 'mail.send', entries: 1 },
    { target: 'subscription@1.invoice' },
    { code: 'workflow_not_found', tenant: 'acme', scheduleId: 'own' },
    { scheduleId: 'subscription' },
  ]);
  expect(gone.versions).toContainEqual({
    workflow: 'subscription',
    version: 1,
    openRuns: 0,
    outboxEntries: 2,
    verdict: 'missing',
  });
  // An export holds no system documents to give notice of.
  expect(exported).toEqual({
    ...gone,
    notices: gone.notices.filter(({ workflow }) => workflow !== 'shared'),
  });
  expect(text.output).toContain(
    'invalid_target: the outbox\n  The outbox has 1 entry for the operation "mail.send"',
  );
  expect(text.output).toContain('workflow_not_found: schedule "own" of "own", tenant "acme"');
});

serverTest('a history that cannot be read to its end is a fault of its run alone', async () => {
  const database = await emptyDatabase();
  const { orders } = await seed({ database }, 5);
  const damages = [
    'delete from batonflow.history where run_id = $1 and first_position = 0',
    'delete from batonflow.history where run_id = $1 and first_position > 0',
    'update batonflow.history set events = left(events, 20) where run_id = $1',
    `update batonflow.history set events = left(events, -2) || ',"type":"novelty"}]' where run_id = $1`,
  ];
  for (const [index, damage] of damages.entries()) await queryOnce(database, damage, [orders[index]]);

  const { faults, runs } = await checkAsJson([], { DATABASE_URL: database });
  expect(runs).toBe(6);
  expect(Object.fromEntries(faults.map(({ runId, code }) => [runId, code]))).toEqual(
    Object.fromEntries(orders.slice(0, 4).map((runId) => [runId, 'history_unreadable'])),
  );
});

serverTest('a database that Batonflow has never used is refused, and not migrated', async () => {
  const database = await emptyDatabase();
  expect(await batonflow(['check'], { DATABASE_URL: database })).toMatchObject({
    code: 2,
    output: expect.stringContaining('has never run on this database'),
  });
  expect(await queryOnce(database, `select from pg_namespace where nspname = 'batonflow'`)).toEqual([]);
});

test('an embedded database is exported once it is free, and the file is checked with no database', async () => {
  const [dataDir, scratch] = [emptyDataDir(), scratchDirectory()];
  const [file, absent] = [join(scratch, 'histories.jsonl'), join(scratch, 'absent')];
  const { engine } = await seed({ dataDir });
  const [inUse, missing] = await Promise.all(
    [dataDir, absent].map((directory) => batonflow(['check', '--data-dir', directory])),
  );
  expect(inUse).toMatchObject({ code: 4, output: expect.stringMatching(/is in use.*Stop that process/) });
  expect(missing).toMatchObject({
    code: 2,
    output: expect.stringContaining('There is no embedded database'),
  });
  expect(existsSync(absent)).toBe(false);

  await engine.close();
  expect(await batonflow(['export-histories', file, '--data-dir', dataDir])).toMatchObject({
    code: 0,
    output: expect.stringContaining('Wrote 3 open runs'),
  });
  const text = readFileSync(file, 'utf8');
  const lines = text.trim().split('\n');
  const checkText = (name, content, env) => {
    writeFileSync(join(scratch, name), content);
    return checkAsJson(['--histories', join(scratch, name)], env);
  };
  const [windows, diverging, cut, thinned, empty] = await Promise.all([
    checkText('windows', `\uFEFF${lines.join('\r\n\r\n')}`),
    checkText('diverging', text, { CHANGE: 'extra-step' }),
    checkText('cut', text.slice(0, -40)),
    checkText('thinned', lines.toSpliced(1, 1).join('\n')),
    checkText('empty', ''),
  ]);
  const messagesOf = ({ faults }) => faults.map(({ message }) => message).join('\n');

  expect(windows).toMatchObject({ ok: true, runs: 3 });
  expect(diverging.faults.map(({ code }) => code)).toEqual(['history_diverged', 'history_diverged']);
  expect(messagesOf(cut)).toMatch(/line 4 is not JSON.\n.*is cut short/);
  expect(cut.versions.map(({ verdict }) => verdict)).not.toContain('removable');
  expect(messagesOf(thinned)).toContain('counts 3 records, but 2 are there');
  expect(messagesOf(empty)).toContain('is empty');
});
