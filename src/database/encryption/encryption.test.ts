import { randomBytes } from 'node:crypto';
import { inspect } from 'node:util';
import { BatonflowError, call, defineService, defineWorkflow, dispatch, PermanentError } from 'batonflow';
import { createTestEngine } from 'batonflow/testing';
import pg from 'pg';
import { expect, onTestFinished } from 'vitest';
import { z } from 'zod';
import { day, failureOf, pureTest, second, serverTest, startApp, test } from '../../../test/support/app.ts';
import { composeBuild } from '../../cli/commands/check/build.ts';
import { openDatabaseSource } from '../../cli/commands/check/database-source.ts';
import { checkRun } from '../../cli/commands/check/faults.ts';
import { readOptions } from '../../engine/options.ts';
import { digestOf } from '../../runs/storage/start-writer.ts';

const [older, newer] = ['older', 'newer'].map((id) => ({ id, key: randomBytes(32).toString('base64') }));
const using = (...keys) => ({ encryption: { keys } });
const workflow = (id, run, more = {}) =>
  defineWorkflow({ id, version: 1, signals: { go: true, spare: true }, run, ...more });

const secret = 'NL91ABNA0417164300';
const bank = defineService('bank', {
  echo: { handle: async (payload) => payload },
  refuse: { handle: async (payload) => Promise.reject(new Error(`No account ${payload}`)) },
});
const actions = {
  echo: call(bank.echo),
  refuse: call(bank.refuse, { retry: { maxAttempts: 1 }, onExhausted: 'fail' }),
  post: dispatch(bank.refuse, { retry: { maxAttempts: 1 } }),
};
const relayed = workflow(
  'relayed',
  async (context) => {
    const answer = await context.actions.echo(context.input);
    return [answer, (await context.events.waitFor('go')).payload];
  },
  { actions },
);

/** Leaves the secret in every place where a payload can be. */
async function withSecretEverywhere(options) {
  let isAccepted = true;
  const workflows = [
    relayed,
    workflow('again', async (context) =>
      context.input.round ? context.input : context.continueAsNew({ ...context.input, round: 2 }),
    ),
    workflow('fails', (context) => context.actions.refuse(context.input), { actions }),
    workflow('stalls', async ({ input }) => Promise.reject(new TypeError(`Bad ${input}`))),
    workflow('picky', async () => {}, { input: z.string().refine(() => isAccepted, `${secret} is closed`) }),
    workflow(
      'waits',
      async (context) => {
        context.logger.info('Waiting', { reason: 'my own' });
        context.data.set('copy', await context.child('again', { account: context.input }));
        await context.actions.post(context.input, { headers: { 'x-account': context.input } });
        await context.events.waitFor('go');
        return context.events.waitFor('go');
      },
      { actions, signals: { go: true, spare: z.string().trim() } },
    ),
  ];
  const app = await startApp({ services: [bank], workflows, ...options }, { own: true });
  const { runs, outbox, schedules } = app.engine.asDelivery({
    tenant: 'acme',
    actor: { kind: 'service', serviceId: 'bank' },
    context: { bank: { account: secret } },
  });
  const runId = await app.started('waits', secret, { idempotencyKey: 'once' });
  await runs.signal(runId, 'go', secret);
  await runs.signal(runId, 'spare', ` ${secret} `);
  await runs.cancel(await app.started('relayed', secret), { reason: secret });
  for (const id of ['fails', 'stalls']) await app.started(id, secret);
  await outbox.enqueue(bank.refuse, secret, { headers: { 'x-account': secret } });
  await schedules.create({ id: 'daily', workflow: 'picky', every: day, input: secret });
  isAccepted = false;
  await app.advance(day);
  await expect.poll(async () => (await schedules.get('daily')).counts.refused).toBe(1);
  await app.idle();
  return { app, runId, workflows };
}

async function columnsWith(app, ...texts) {
  const found = new Set();
  for (const table of Object.keys(await app.dump())) {
    for (const { row } of await app.sql(`select to_json(t) as row from batonflow.${table} t`)) {
      for (const [name, value] of Object.entries(row))
        if (texts.some((text) => JSON.stringify(value).includes(text))) found.add(`${table}.${name}`);
    }
  }
  return [...found].sort();
}

const logsWithSecret = (app) =>
  [
    ...new Set(
      app.logs
        .filter((line) => inspect(line, { depth: null }).includes(secret))
        .map(({ message }) => message),
    ),
  ].sort();

const payloadColumns = [
  'commands.body',
  'commands.context',
  'history.events',
  'outbox.envelope',
  'outbox.last_error',
  'outbox.payload',
  'request_notifications.reason',
  'runs.cancellation',
  'runs.data',
  'runs.error',
  'runs.input',
  'runs.input_digest',
  'runs.result',
  'schedules.input',
  'schedules.last_error',
];

async function expectReadable(app, runId) {
  expect(await app.runs.get(runId)).toMatchObject({
    input: secret,
    data: { copy: { account: secret, round: 2 } },
    deadLetters: [{ payload: secret, error: { message: `No account ${secret}` } }],
  });
  expect((await app.runs.history(runId)).items[0].input).toBe(secret);
  expect((await app.runs.signals(runId)).items.map(({ fate }) => fate)).toEqual(['applied', 'parked']);
  expect(await app.runs.start('waits', secret, { idempotencyKey: 'once' })).toEqual({
    runId,
    duplicate: true,
  });
  expect((await failureOf(app.runs.start('waits', 'other', { idempotencyKey: 'once' }))).code).toBe(
    'idempotency_conflict',
  );
  expect(await app.as('erin').schedules.get('daily')).toMatchObject({
    input: secret,
    lastError: { message: expect.stringContaining(secret) },
  });
}

async function exported(app) {
  const records = [];
  for await (const record of app.engine.exportTenant('acme')) records.push(record);
  return records;
}

test('with keys, no payload is in the database or the logs, and all can be read', async () => {
  const { app, runId, workflows } = await withSecretEverywhere(using(older));
  expect(await columnsWith(app, secret, digestOf(secret), older.key)).toEqual([]);
  expect(await columnsWith(app, 'aes-256-gcm')).toEqual(payloadColumns);
  expect(logsWithSecret(app)).toEqual([]);
  expect(app.logs).toContainEqual(
    expect.objectContaining({ message: 'A run failed', code: 'action_failed' }),
  );
  expect(app.logs).toContainEqual(expect.objectContaining({ message: 'Waiting', reason: 'my own' }));
  await expectReadable(app, runId);

  await app.engine.close();
  const storage = { database: app.database, dataDir: app.dataDir ?? 'unused' };
  const buildWith = (keys) => composeBuild(readOptions({ services: [bank], workflows, ...keys }));
  const [build, keyless] = [await buildWith(using(older)), await buildWith({})];
  expect((await failureOf(openDatabaseSource(storage, keyless.vault))).message).toContain('"older"');
  const source = await openDatabaseSource(storage, build.vault);
  onTestFinished(source.close);
  const items = [];
  for await (const item of source.items) items.push(item);
  const run = items.find((item) => item.runId === runId);
  expect(JSON.stringify(items)).not.toContain(secret);
  expect(await checkRun(build, run)).toBeUndefined();
  expect(await checkRun(keyless, run)).toMatchObject({ code: 'history_unreadable' });
});

test('a plain database is encrypted, and its key is rotated and dropped', async () => {
  const { app, runId } = await withSecretEverywhere({});
  expect(await columnsWith(app, secret, digestOf(secret))).toEqual(payloadColumns);
  expect(logsWithSecret(app)).toEqual([
    'A dispatch failed for good, and is kept as a dead letter',
    'A run failed',
    'A run stalled',
    'A schedule could not start its run',
    'An attempt failed, and will be repeated',
  ]);
  expect((await failureOf(app.engine.reencrypt())).code).toBe('invalid_configuration');
  const records = await exported(app);
  expect(records.find(({ kind }) => kind === 'command').fields.body).toMatchObject({
    payload: secret,
    given: ` ${secret} `,
  });

  const idle = { start: false };
  await app.restart(using(older), idle);
  await expectReadable(app, runId);
  const first = await app.engine.reencrypt();
  expect(await exported(app)).toEqual(records);
  expect(first).toMatchObject({ complete: true, busy: 0, undecryptable: 0, requiredKeys: ['older'] });
  expect(await columnsWith(app, secret, digestOf(secret))).toEqual([]);

  await app.restart(using(newer, older), idle);
  await app.engine.close();
  for (const [options, fault] of [
    [{}, 'encrypted with the key "newer", so the option encryption must include'],
    [using(newer), 'encrypted with the key "older"'],
    [using(newer, { id: 'older', key: newer.key }), 'key "older" differs'],
  ])
    expect((await failureOf(app.open(options))).message).toContain(fault);
  await app.restart(using(newer, older), idle);
  expect(await app.engine.reencrypt()).toEqual({ ...first, requiredKeys: ['newer'] });
  expect(await app.engine.reencrypt()).toMatchObject({ complete: true, rewritten: 0 });
  expect(await columnsWith(app, 'older')).toEqual(['encryption_keys.key_id']);

  await app.restart(using(newer));
  await expectReadable(app, runId);
  await app.runs.signal(runId, 'go', 'last');
  expect(await app.runs.result(runId)).toMatchObject({ payload: 'last' });
});

/** A started engine in which each kind of row exists twice: `whole`, and `hurt`, which names a key that is absent. */
async function startWithAbsentKey() {
  const [delivered, undone] = [[], []];
  const handler = { canRead: false };
  const post = defineService('post', {
    send: { handle: (payload) => void delivered.push(payload) },
    undo: { handle: ({ payload }) => void undone.push(payload) },
    read: { handle: () => handler.canRead || Promise.reject(new BatonflowError('undecryptable', 'No key.')) },
    lose: { handle: () => Promise.reject(new PermanentError('Lost')) },
  });
  const reads = workflow('reads', (context) => context.actions.read(), {
    actions: { read: call(post.read, { retry: { maxAttempts: 1 }, compensate: post.undo }) },
  });
  const app = await startApp({ services: [bank, post], workflows: [relayed, reads], ...using(older) });
  const [hurt, whole] = [await app.started('relayed', 'hurt'), await app.started('relayed', 'whole')];
  const reading = await app.started('reads');
  for (const payload of ['hurt', 'whole']) await app.as('erin').outbox.enqueue(post.lose, payload);
  await app.idle();

  await app.restart({}, { start: false });
  const { outbox, schedules } = app.as('erin');
  const unstarted = (await app.runs.start('relayed', 'unstarted')).runId;
  for (const runId of [hurt, whole]) await app.runs.signal(runId, 'go', 'on');
  const { entryId } = await outbox.enqueue(post.send, 'hurt');
  await outbox.enqueue(post.send, 'whole');
  for (const id of ['hurt', 'whole'])
    await schedules.create({ id, workflow: 'relayed', every: day, input: id });
  const [letter] = (await outbox.deadLetters()).items;
  const relabel = async (from, to) => {
    for (const [table, column, condition] of [
      ['history', 'events', `run_id = '${hurt}'`],
      ['runs', 'input', `run_id = '${unstarted}'`],
      ['outbox', 'payload', `entry_id in ('${entryId}', '${letter.entryId}')`],
      ['schedules', 'input', `schedule_id = 'hurt'`],
    ])
      await app.sql(
        `update batonflow.${table} set ${column} = replace(${column}, '"${from}"', '"${to}"') where ${condition}`,
      );
  };
  await relabel('older', 'absent');
  await app.advance(day);
  await app.engine.start();

  return {
    app,
    outbox,
    schedules,
    hurt,
    whole,
    unstarted,
    reading,
    entryId,
    delivered,
    undone,
    handler,
    relabel,
  };
}

test('what cannot be decrypted waits, harms nothing else, and continues once it can be', async () => {
  const {
    app,
    outbox,
    schedules,
    hurt,
    whole,
    unstarted,
    reading,
    entryId,
    delivered,
    undone,
    handler,
    relabel,
  } = await startWithAbsentKey();
  expect(await app.runs.result(whole)).toEqual(['whole', 'on']);
  await expect.poll(async () => (await schedules.get('whole')).counts.started).toBe(1);
  await app.idle();
  for (const runId of [hurt, unstarted])
    expect(await failureOf(app.runs.result(runId))).toMatchObject({
      code: 'run_stalled',
      cause: { code: 'undecryptable' },
    });
  expect([delivered, undone]).toEqual([['whole'], []]);
  expect((await app.runs.get(reading)).status).toBe('running');
  expect((await schedules.list()).items[0]).toMatchObject({
    lastError: { code: 'undecryptable' },
    counts: { started: 0, refused: 0 },
  });
  expect((await outbox.deadLetters()).items.map(({ payload, error }) => payload ?? error.code)).toEqual([
    'undecryptable',
    'whole',
  ]);
  expect(await app.sql('select attempts, failures from batonflow.outbox where dead_at is null')).toEqual(
    Array(2).fill({ attempts: 0, failures: 0 }),
  );
  expect(app.logs.find((line) => line.entryId === entryId).error.message).toContain('"absent"');
  await app.runs.terminate(unstarted);

  await app.restart(using(newer, older), { start: false });
  expect(await app.engine.reencrypt()).toMatchObject({
    complete: false,
    undecryptable: 6,
    requiredKeys: ['newer', 'older'],
  });
  await relabel('absent', 'older');
  handler.canRead = true;
  await app.advance(10 * second);
  await app.engine.start();
  expect(await app.runs.result(hurt)).toEqual(['hurt', 'on']);
  expect(await app.runs.result(reading)).toBe(true);
  await expect.poll(async () => (await app.as('erin').schedules.get('hurt')).counts.started).toBe(1);
  await app.idle();
  expect([delivered, undone]).toEqual([['whole', 'hurt'], []]);
});

serverTest('a key is rotated while workers run, and is kept while anything needs it', async () => {
  const app = await startApp({ services: [bank], workflows: [relayed], ...using(older, newer) });
  const runIds = await Promise.all(
    Array.from({ length: 400 }, async (_, index) => (await app.runs.start('relayed', index)).runId),
  );
  const next = await app.open(using(newer, older));
  expect((await failureOf(next.reencrypt())).message).toContain(
    'A live worker encrypts with the key "older"',
  );
  await app.idle();
  await app.engine.close();
  app.engine = next;

  const holder = new pg.Client(app.database);
  await holder.connect();
  onTestFinished(() => holder.end());
  await holder.query(
    `begin; select from batonflow.history where tenant = 'acme' and run_id = '${runIds[0]}' and first_position = 0 for update`,
  );
  const finish = async (runId) => {
    await app.runs.signal(runId, 'go', 'on');
    return app.runs.result(runId);
  };
  const [, results] = await Promise.all([next.reencrypt(), Promise.all(runIds.map(finish))]);
  expect(results).toEqual(runIds.map((_, index) => [index, 'on']));
  expect(await next.reencrypt()).toMatchObject({
    complete: false,
    busy: 1,
    requiredKeys: ['newer', 'older'],
  });
  await holder.query('rollback');
  expect(await next.reencrypt()).toMatchObject({ complete: true, rewritten: 1, requiredKeys: ['newer'] });

  await app.restart(using(newer));
  expect(await Promise.all(runIds.map((runId) => app.runs.result(runId)))).toEqual(results);
});

pureTest('the test kit takes keys, and says why a run stalled', async () => {
  const broken = workflow('broken', async ({ input }) => input.missing.field);
  const engine = await createTestEngine({ workflows: [broken], ...using(older) });
  onTestFinished(() => engine.close());
  const error = await failureOf(engine.asSystem('acme').runs.start('broken', {}));
  expect(error.message).toContain("reading 'field'");
});
