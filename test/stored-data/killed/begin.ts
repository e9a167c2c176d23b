// A process of the released build, which does one part of the scenario, prints the facts and is killed.

import { writeFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { harness } from '../harness.ts';
import { document, people, program } from './program.ts';
import { readAll } from './read-all.ts';

const { part, release, storage, channels, subscription, facts, factsFile } = JSON.parse(process.argv[2]);
const library = await import(`${release}/dist/index.js`);
const { options, deliveries } = program(library, { isDown: true, ...channels });
const engine = await library.createEngine({ ...options, ...storage });
const { atHour } = harness(engine);
const { erin, ann, max, mia, sam, admin } = people(engine);
const sql = (text) => engine.transaction(async (tx) => (await tx.query(text)).rows);
const yes = { approved: true };

async function until(what, holds) {
  for (const giveUpAt = Date.now() + 60_000; !(await holds()); await delay(10))
    if (Date.now() > giveUpAt) throw new Error(`Still waiting for ${what}`);
}
const rows = (count, from) =>
  until(from, async () => (await sql(`select from batonflow.${from}`)).length >= count);
const rest = () =>
  until('rest', async () => {
    const busy = await sql(`select from batonflow.runs where ready_at is not null and status <> 'stalled'
      union all select from batonflow.outbox where target ~ 'echo|pay|report' and dead_at is null`);
    return busy.length === 0;
  });

/** Is killed with leases held. */
async function worker() {
  const [runs, tasks] = [{}, {}];
  const start = async (name, workflow, input = {}, more = {}) => {
    runs[name] = (await erin.runs.start(workflow, { name, ...input }, { key: `key-${name}`, ...more })).runId;
  };
  await atHour(0);
  await engine.start();
  await rows(3, 'notification_channels');
  const { secret } = await ann.notifications.setWebhook({ url: `http://${channels.host}/webhook` });
  await ann.notifications.addPushSubscription(subscription);
  await ann.notifications.setPreferences({ assignment: { email: true, push: true, webhook: true } });
  await admin.documents.publish(document);
  await admin.forms.publish({
    name: 'own',
    jsonSchema: { type: 'object', properties: { size: { type: 'integer' } } },
  });
  await admin.taskDefinitions.put({ taskType: 'own', name: 'Own', form: 'own' });
  for (const id of ['daily', 'paused'])
    await erin.schedules.create({ id, workflow: 'child', input: { name: id }, every: '2 days' });
  await erin.schedules.pause('paused');

  const purchases = {
    ...{ failed: {}, withdrawn: {}, amended: {}, answered: {}, drafted: {}, taskCanceled: {} },
    quorum: { quorum: 2, assignTo: { users: ['mia', 'max'] } },
  };
  for (const [name, more] of Object.entries(purchases)) await start(name, 'purchase', more);
  for (const name of ['hang', 'lane', 'dead', 'nativeRace', 'byHand', 'forResult', 'order'])
    await start(name, name);
  await start('closing', 'hang');
  for (const name of ['signaled', 'canceled']) await start(name, 'wait');
  await start('late', 'wait', {}, { deadline: '1 day' });
  await rows(10, 'workflow_tasks');
  for (const { runId, taskId } of (await admin.tasks.list()).items)
    tasks[Object.keys(runs).find((name) => runs[name] === runId)] = taskId;

  await ann.tasks.complete(tasks.failed, yes);
  await mia.people.setAbsence({ substitute: 'sam', until: '30 days' });
  await sam.tasks.complete(tasks.quorum, yes);
  const { reference } = await ann.attachments.upload(tasks.drafted, {
    field: 'proof',
    name: 'proof.txt',
    body: Buffer.from('Paid'),
  });
  await ann.tasks.saveDraft(tasks.drafted, { approved: true, note: 'From Ann', proof: reference });
  await until(
    'the calls',
    () => deliveries.filter(([each]) => /^(hang|closing|lane 1)$/.test(each)).length === 3,
  );
  await erin.runs.cancel(runs.closing, { reason: 'Not needed' });

  // Holds each child's start at the moment after its commit, when its receipt is written and its entry still leased.
  await sql(`create function public.hold() returns trigger language plpgsql as $$ begin return null; end $$;
    create trigger hold before delete on batonflow.outbox for each row when (old.target ~ '\\.start$') execute function public.hold()`);
  await start('openChild', 'parent', { waits: true });
  await start('endedChild', 'parent');
  await start('openDetached', 'parent', { waits: true, detached: true });
  await start('endedDetached', 'parent', { detached: true });
  await start('refusedChild', 'parent', { workflow: 'missing' });
  await rows(5, 'receipts');
  await rest();
  // This start commits nothing, so its entry has no receipt.
  await sql(
    'create trigger hold before insert on batonflow.receipts for each row execute function public.hold()',
  );
  await start('unstartedChild', 'parent');
  await rows(6, `outbox where target ~ '\\.start$'`);

  // The first messages are under way, and the next batch is gathering.
  await rows(3, 'notification_batches');
  await atHour(0.02);
  await rows(2, `outbox where target in ('batonflow:webhook', 'batonflow:push') and lease_token is not null`);
  await max.tasks.comment(tasks.drafted, '@ann, is this all?');
  await rows(1, 'notification_batches');
  await rest();
  return { runs, tasks, reference, secret, keys: Object.fromEntries(deliveries) };
}

/** Has no worker, so all that it records stays unread. */
async function server() {
  const { runs, tasks } = facts;
  await sql('drop function public.hold cascade');
  await ann.tasks.complete(tasks.answered, yes);
  await ann.tasks.claim(tasks.byHand);
  await admin.tasks.cancel(tasks.taskCanceled, { reason: 'Twice' });
  await erin.runs.signal(runs.signaled, 'go', 'unread');
  await erin.runs.cancel(runs.canceled, { reason: 'Not needed' });
  const started = await erin.runs.signalWithStart({ workflow: 'wait', key: 'key-new' }, 'go', 'with start', {
    input: { name: 'new' },
  });
  runs.withStart = started.runId;
  await ann.tasks.comment(tasks.forResult, '@max, yours');
  return { ...facts, seen: await readAll(engine, people(engine)) };
}

writeFileSync(factsFile, JSON.stringify(await { worker, server }[part]()));
process.kill(process.pid, 'SIGKILL');
