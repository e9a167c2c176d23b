// What 0.1.0 leaves when it is killed. With TEST_RELEASE, the folder of that package, the build itself makes the data.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as library from 'batonflow';
import pg from 'pg';
import { expect, inject, onTestFinished, test } from 'vitest';
import { people as peopleOfFixture } from './stored-data/0.1.0/program.ts';
import { factsMark, fixtures, harness, variants } from './stored-data/harness.ts';
import { insertsOf } from './stored-data/inserts.ts';
import { finish } from './stored-data/killed/finish.ts';
import { people, program } from './stored-data/killed/program.ts';
import { differences, readAll } from './stored-data/killed/read-all.ts';
import { device, startMailServer, startReceiver, vapidKeys } from './support/channels.ts';
import { queryOnce } from './support/query.ts';
import { emptyDatabase, scratchDirectory } from './support/storage.ts';

const release = process.env.TEST_RELEASE;
const serverTest = test.skipIf(!inject('serverUrl'));
const releaseTest = test.runIf(release);
const read = (name) => readFileSync(join(fixtures, name), 'utf8');
/** Stands in the stored rows for the address of the test's own receiver. */
const receiverMark = 'receiver.invalid';

/** The differences that the changelog announces. */
const announced = [
  /\/actions: \[(.*)("comment".*)\] is now \[\1"sendBack",\2\]$/,
  /^\/tasks.getDraft .*\/shared: true is now false$/,
  /^\/notifications.list .*\/readAt: null is now/,
  /^\/taskDefinitions.*\/(defaultSlaDays: 3 is now null|defaultSla: null is now "3 business days"|updatedAt: .*)$/,
  // An attempt that was released when its worker closed counts for nothing.
  /^\/runs.pending .*\/maxAttempts: 3 is now 4$/,
];
const unannounced = (before, after) =>
  differences(before, after).filter((line) => !announced.some((pattern) => pattern.test(line)));

async function startChannels() {
  const [mail, receiver] = [await startMailServer(), await startReceiver()];
  return { mail, receiver, channels: { smtp: mail.smtp, host: receiver.host, push: vapidKeys() } };
}

async function openAndFinish(storage, { channels, ...servers }, facts) {
  const { options, deliveries } = program(library, { isDown: false, ...channels });
  const errors = [];
  const logger = { debug() {}, info() {}, warn() {}, error: (...line) => errors.push(line) };
  const engine = await library.createEngine({ ...options, ...storage, logger });
  onTestFinished(() => engine.close({ grace: 0 }));
  await harness(engine).atHour(0.02);
  expect.soft(unannounced(facts.seen, await readAll(engine, people(engine)))).toEqual([]);
  await finish(engine, { deliveries, ...servers }, facts);
  expect(errors).toEqual([]);
}

async function runAndKill(storage, { mail, receiver, channels }) {
  const factsFile = join(scratchDirectory(), 'facts.json');
  const { subscription } = device(`${receiver.url}/push`);
  mail.refusals['ann@acme.test'] = [451];
  receiver.beforeAnswer = () => new Promise(() => {});
  let facts = {};
  for (const part of ['worker', 'server']) {
    const settings = JSON.stringify({ part, release, storage, channels, subscription, facts, factsFile });
    const script = join(fixtures, 'killed/begin.ts');
    const child = spawn(process.execPath, ['--import=jiti/register', script, settings], { stdio: 'inherit' });
    onTestFinished(() => void child.kill('SIGKILL'));
    expect(await once(child, 'exit')).toEqual([null, 'SIGKILL']);
    facts = JSON.parse(readFileSync(factsFile, 'utf8'));
  }
  Object.assign(receiver, { beforeAnswer: undefined, requests: [] });
  mail.accepted.length = 0;
  return facts;
}

serverTest(
  'the rows that a killed 0.1.0 left read as they did then, and all their work finishes',
  async () => {
    const servers = await startChannels();
    const rows = read('killed/plain.sql').replaceAll(receiverMark, servers.receiver.host);
    const database = await emptyDatabase();
    await queryOnce(database, read('0.1.0/schema.sql') + rows);
    await openAndFinish({ database }, servers, JSON.parse(rows.split('\n')[1].slice(factsMark.length)));
  },
);

for (const [variant, keys] of Object.entries(variants)) {
  releaseTest(`the released build is killed in a data directory, ${variant}`, async () => {
    const [storage, servers] = [{ ...keys, dataDir: scratchDirectory() }, await startChannels()];
    await openAndFinish(storage, servers, await runAndKill(storage, servers));
  });

  releaseTest(`the released build is killed on a server, ${variant}`, async () => {
    const [storage, servers] = [{ ...keys, database: await emptyDatabase() }, await startChannels()];
    const facts = await runAndKill(storage, servers);
    if (variant === 'plain' && process.env.TEST_WRITE_FIXTURE) {
      const client = new pg.Client(storage.database);
      await client.connect();
      await client.query('begin');
      const rows = await insertsOf(client).finally(() => client.end());
      const heading = '-- Written by Batonflow 0.1.0 through test/killed-release.test.ts. Do not edit.';
      const text = [heading, factsMark + JSON.stringify(facts), ...rows, ''].join('\n');
      writeFileSync(join(fixtures, 'killed/plain.sql'), text.replaceAll(servers.receiver.host, receiverMark));
    }
    await openAndFinish(storage, servers, facts);
  });

  releaseTest(`both builds read the ${variant} fixture alike`, async () => {
    const database = await emptyDatabase();
    await queryOnce(database, read('0.1.0/schema.sql') + read(`0.1.0/${variant}.sql`));
    const seen = [];
    for (const { createEngine } of [await import(`${release}/dist/index.js`), library]) {
      const engine = await createEngine({ ...keys, database });
      await harness(engine).atHour(0);
      seen.push(await readAll(engine, peopleOfFixture(engine)).finally(() => engine.close()));
    }
    expect(unannounced(...seen)).toEqual([]);
  });
}
