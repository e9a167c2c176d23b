import { setTimeout as delay } from 'node:timers/promises';
import { begin as beginEarlier } from '../0.1.0/begin.ts';
import { harness } from '../harness.ts';
import { startMailServer } from '../mail-server.ts';
import { document, mailOptions, olderTenant, people, tenant } from './program.ts';

const yes = { approved: true };

/** Leaves work at every kind of wait, and gives the facts that `finish` needs. */
export async function begin(_first, { world, stopWorking }) {
  const older = await olderRuns(stopWorking);
  const { link, batched } = await mailed(stopWorking, older);
  let engine = await stopWorking();
  const { atHour, idle: idleBut } = harness(engine);
  const idle = (hanging = []) => idleBut([...hanging, 'shop.text']);
  const { erin, ann, fay, admin } = people(engine);
  await engine.start();
  await admin.approvalPolicies.publish(
    '{ name: own, stages: [{ name: Legal, assignTo: { roles: [legal] } }] }',
  );
  await admin.documents.publish(document);

  const upload = async (name) =>
    (await erin.intake.upload('purchase', { field: 'quote', name, body: Buffer.from(`In ${name}`) }))
      .reference;
  const files = { sent: await upload('sent.txt') };
  const starts = {
    ...Object.fromEntries(
      'desk chair stool pen lamp'.split(' ').map((item) => [item, ['purchase', { item, amount: 10 }]]),
    ),
    ...Object.fromEntries(
      'resumed shared limited unanswerable budget single large many leave'.split(' ').map((id) => [id, [id]]),
    ),
    van: ['purchase', { item: 'van', amount: 5000, quote: files.sent }],
    sharedToo: ['shared', null, { key: 'invoice-2' }],
    queued: ['single'],
    permitted: ['throttled', 'first'],
    throttled: ['throttled', 'second'],
  };
  const runs = {};
  for (const [name, start] of Object.entries(starts)) {
    runs[name] = (await erin.runs.start(...start)).runId;
    await (name === 'permitted' ? idleBut() : idle());
  }
  // A task reaches the requester's manager a moment after it was created.
  const taskOf = async ({ tasks }, name) => {
    for (const giveUpAt = Date.now() + 60_000; Date.now() < giveUpAt; await idle()) {
      const [task] = (await tasks.list({ runId: runs[name] })).items;
      if (task) return task.taskId;
    }
    throw new Error(`No task for ${name}`);
  };

  for (const name of ['van', 'lamp']) await ann.tasks.complete(await taskOf(ann, name), yes);
  await ann.tasks.sendBack(await taskOf(ann, 'desk'), { reason: 'Which desk?' });
  await erin.runs.amend(
    runs.chair,
    { item: 'armchair', amount: 20 },
    { idempotencyKey: 'once', reason: 'Softer' },
  );
  await erin.runs.amend(runs.stool, { item: 'bench', amount: 20 });
  await admin.runs.terminate(runs.resumed, { reason: 'By mistake' });
  await idle();
  await fay.tasks.complete(await taskOf(fay, 'van'), yes);
  runs.resumedAgain = (await admin.runs.restart(runs.resumed, { reason: 'Go on' })).runId;
  await erin.runs.ask(runs.leave, 'status');
  await erin.runs.ask(runs.budget, 'ask', null, { dedupKey: 'answered' });
  await erin.runs.ask(runs.budget, 'ask', null, { dedupKey: 'open', timeout: '1 second' }).catch(() => {});

  files.unsent = await upload('unsent.txt');
  await erin.intake.saveDraft('purchase', { item: 'shelf', quote: files.unsent });
  await ann.definitionDrafts.save('workflow', 'trip', { text: 'id: trip\nsteps: [', title: 'Trip' });
  await fay.people.addAbsence({ substitute: 'sam', from: '10 days', until: '20 days' });
  const signInId = '00000000-0000-7000-8000-000000000001';
  await engine.signIns.create({ tenant, signInId, userId: 'ann', content: 'sealed', lifetimeMs: 3_600_000 });
  const { entryId } = await admin.outbox.enqueue('bank.refuse', 'discarded');
  await idle();
  await admin.outbox.discard(entryId);

  const earlier = await beginEarlier(engine, {
    ...{ atHour, idle, world },
    stopWorking: async () => (engine = await stopWorking()),
  });

  // No worker sees these.
  const later = people(engine);
  await later.erin.runs.withdraw(runs.pen, { reason: 'Found one' });
  runs.lampAgain = (await later.admin.runs.restart(runs.lamp, { reason: 'Open again' })).runId;
  const audit = { taskType: 'review', title: 'Audit', assignTo: { roles: ['auditor'] } };
  const unreviewed = (await later.erin.tasks.create(audit)).taskId;
  return { ...earlier, added: { runs, files, link, signInId, older, batched, unreviewed } };
}

async function until(what, read) {
  for (const giveUpAt = Date.now() + 60_000; Date.now() < giveUpAt; await delay(10)) {
    const found = await read();
    if (found) return found;
  }
  throw new Error(`Still waiting for ${what}`);
}

/** Three hours before the rest, one run ends and another gets stuck. */
async function olderRuns(stopWorking) {
  const engine = await stopWorking();
  const { atHour, idle } = harness(engine);
  const { erin, ann, admin } = people(engine, olderTenant);
  await atHour(-3);
  await engine.start();
  const { runId } = await erin.runs.start('filed');
  const { taskId } = await until('the task', async () => (await ann.tasks.list()).items[0]);
  await ann.tasks.complete(taskId, yes);
  await erin.runs.start('unanswerable');
  const stuck = await until(
    'attention',
    async () => (await admin.tasks.list({ view: 'attention' })).items[0],
  );
  await idle();
  return { removed: { runId, taskId }, stuckTaskId: stuck.taskId };
}

/** Has the older runs removed and reported. Leaves a mailed link, a webhook, and a batch that is still gathering. */
async function mailed(stopWorking, { removed }) {
  const mail = await startMailServer();
  const mailTo = (userId) =>
    until(`mail to ${userId}`, () => mail.received.find(({ to }) => to.startsWith(`${userId}@`)));
  try {
    const { notifications, administrators } = mailOptions(mail.smtp);
    const engine = await stopWorking({ notifications: { ...notifications, webhook: true }, administrators });
    const { atHour, idle, hasBatch } = harness(engine);
    const { erin, wes, admin } = people(engine, olderTenant);
    await atHour(-0.1);
    await engine.start();
    await mailTo('ada');
    await until('the removal', () =>
      admin.runs.get(removed.runId).then(
        () => false,
        ({ code }) => code === 'run_not_found',
      ),
    );
    // He is told of nothing, so nothing is ever sent there.
    await wes.notifications.setWebhook({ url: 'https://hooks.initech.test/wes' });

    const request = { taskType: 'linked', title: 'Refund', assignTo: { users: ['lin'] } };
    const { taskId } = await erin.tasks.create(request, { idempotencyKey: 'once' });
    await until('the first batch', () => hasBatch('lin'));
    await idle();
    await atHour(0);
    const { text } = await mailTo('lin');

    const batched = await erin.tasks.create({
      taskType: 'review',
      title: 'Stock',
      assignTo: { users: ['kim'] },
    });
    await until('the second batch', () => hasBatch('kim'));
    await idle();
    return { link: { taskId, request, token: /token=(\S+)/.exec(text)[1] }, batched: batched.taskId };
  } finally {
    mail.close();
  }
}
