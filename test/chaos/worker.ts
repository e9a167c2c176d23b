// One worker's process. It makes the calls that its parent sends, and appends each delivery to the outside log.

import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import type { disableSafeguard } from '../../src/core/fault-points.ts';
import { hostileTenant } from '../support/hostile/causes.ts';
import { definitions } from './definitions.ts';
import { loggerIn } from './evidence.ts';
import { createMappings, hostOptions } from './host.ts';
import { loadPatched } from './patches.ts';
import { sabotages } from './sabotage.ts';

const {
  storage,
  release,
  directory,
  pace,
  hostile,
  executes,
  failsOneIn,
  keepsEvidence,
  sabotage: sabotageName,
} = JSON.parse(process.argv[2]);
const sabotage = sabotages[sabotageName] ?? {};
if (sabotage.patches) loadPatched(sabotage.patches);
// The engine runs from the build, so the safeguard is turned off in the build's copy of the module.
const disable: typeof disableSafeguard = (await import('../../dist/core/fault-points.js')).disableSafeguard;
if (sabotage.safeguard) disable(sabotage.safeguard);
const trueNow = Date.now;
let skewMs = 0;
const now = () => trueNow() + skewMs;
globalThis.Date = new Proxy(Date, {
  construct: (real, parameters) => new real(...(parameters.length > 0 ? parameters : [now()])),
  get: (real, name) => (name === 'now' ? now : real[name]),
});
process.on('disconnect', () => process.exit(1));

const seenAs = sabotage.delivery ?? ((delivery) => delivery);
// A kill can cut a write short, so each begins a line of its own.
const log = (delivery) =>
  appendFileSync(
    join(directory, `deliveries ${delivery.tenant}`),
    `\n${JSON.stringify({ ...seenAs(delivery), at: trueNow(), skewMs })}`,
  );
// Loaded only here, so that it sees the skewed clock.
const batonflow = await import('../../dist/index.js');
const isMended = (ticket) => existsSync(join(directory, 'mended', `${ticket}`));
const own = definitions(batonflow, { release, log, isMended, limited: sabotage.limited });
const outside = sabotage.hookWrite && {
  write: (_tx, ...statement) => sabotage.hookWrite(storage.database, statement),
};
for (const [name, value] of Object.entries(
  hostOptions(batonflow, failsOneIn || Infinity, { ...sabotage, ...outside }),
))
  own[name] = own[name]?.concat(value) ?? value;
const host = hostile && (await import('./hostile-worker.ts')).addHostile(own, hostile, () => engine);
const quiet = () => {};
const engine = await batonflow
  .createEngine({
    ...storage,
    ...own,
    ...pace,
    logger: keepsEvidence
      ? loggerIn(directory, trueNow)
      : { debug: quiet, info: quiet, warn: quiet, error: quiet },
  })
  .then(async (created) => {
    if (executes) await created.start();
    return created;
  })
  .catch((error) => {
    if (error.code !== 'database_unavailable') throw error;
    process.exit(4);
  });

const query = (...statement) => engine.transaction(async (tx) => (await tx.query(...statement)).rowCount);

const calls = {
  async measure() {
    globalThis.gc();
    const { heapUsed, rss } = process.memoryUsage();
    const sizes = `select (pg_total_relation_size('batonflow.outbox') + pg_total_relation_size('batonflow.commands'))::float8 as queues`;
    return { heap: heapUsed, rss, ...(await engine.transaction((tx) => tx.query(sizes))).rows[0] };
  },
  prepare: () => query(createMappings),
  backlog: () =>
    query(
      `select 1 where exists (select 1 from batonflow.outbox)
      or exists (select 1 from batonflow.runs where status = 'running' and tenant <> $1)`,
      [hostileTenant],
    ),
  hurryReview: (tenant, taskId) =>
    query(
      `update batonflow.task_reviews set due_at = batonflow.now_v2()
        where tenant = $1 and task_id = $2 and due_at > batonflow.now_v2()`,
      [tenant, taskId],
    ),
  session(identity, api, method, ...parameters) {
    const send = (...given) => engine.as(identity)[api][method](...given);
    if (sabotage.calls?.[method]) return sabotage.calls[method](send, ...parameters);
    if (method !== 'signal' || !sabotage.signal) return send(...parameters);
    const [to, name, payload, options] = parameters;
    return sabotage.signal((changed) => send(to, name, payload, changed), options);
  },
  host: (method, ...parameters) => host()[method](...parameters),
  /** A start and a message in the host's own transaction. */
  async transact(identity, ticket, commits) {
    const { runs, outbox, receipts } = engine.as(identity);
    const undone = new Error('Rolled back');
    return engine
      .transaction(async (tx) => {
        const started = await runs.start('calls', { ticket }, { tx, idempotencyKey: `${ticket}` });
        const send = () => outbox.enqueue('shop.tell', { ticket, label: 'message' }, { tx });
        await receipts.once(`${ticket}`, send, { tx });
        if (!commits) throw undone;
        return started;
      })
      .catch((error) => (error === undone ? null : Promise.reject(error)));
  },
};

process.on('message', async ({ id, name, parameters, skew }) => {
  if (skew !== undefined) {
    skewMs = skew;
    return;
  }
  try {
    process.send({ id, value: await calls[name](...parameters) });
  } catch (error) {
    const code = error instanceof batonflow.BatonflowError ? error.code : 'uncoded';
    process.send({ id, error: { code, message: code === 'uncoded' ? error.stack : error.message } });
  }
});
process.on('SIGTERM', () => engine.close({ grace: 500 }).then(() => process.exit(0)));
process.send({ ready: true });
