import { once } from 'node:events';
import { simpleParser } from 'mailparser';
import { SMTPServer } from 'smtp-server';
import { begin as beginEarlier } from '../0.1.0/begin.ts';
import { harness } from '../harness.ts';
import { document, people, tenant } from './program.ts';

const yes = { approved: true };

/** Leaves work at every kind of wait, and gives the facts that `finish` needs. */
export async function begin(_first, { world, stopWorking }) {
  const link = await mailedLink(stopWorking);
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
      'resumed shared limited unanswerable budget single large leave'.split(' ').map((id) => [id, [id]]),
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
  return { ...earlier, added: { runs, files, link, signInId } };
}

/** A task with no workflow, and the token of the link in its mail. */
async function mailedLink(stopWorking) {
  const server = new SMTPServer({
    disabledCommands: ['STARTTLS', 'AUTH'],
    disableReverseLookup: true,
    closeTimeout: 1,
    async onData(stream, _session, done) {
      server.emit('mail', await simpleParser(stream));
      done();
    },
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const email = { smtp: `smtp://127.0.0.1:${server.server.address().port}`, from: 'tasks@globex.test' };
  const engine = await stopWorking({
    notifications: { inboxUrl: 'https://tasks.globex.test/', email, batchWindow: 0 },
  });
  const { atHour, idle } = harness(engine);
  await atHour(0);
  await engine.start();
  const mailed = once(server, 'mail', { signal: AbortSignal.timeout(60_000) });
  const request = { taskType: 'linked', title: 'Refund', assignTo: { users: ['lee'] } };
  const { taskId } = await people(engine).erin.tasks.create(request, { idempotencyKey: 'once' });
  const [{ text }] = await mailed;
  await idle();
  server.close();
  return { taskId, request, token: /token=(\S+)/.exec(text)[1] };
}
