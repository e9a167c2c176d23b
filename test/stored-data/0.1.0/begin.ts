import { document, oddValue, people } from './program.ts';

const inlineForm = { jsonSchema: { type: 'object', properties: { size: { type: 'integer' } } } };

/** Leaves work at every kind of wait, and gives the facts that `finish` needs. */
export async function begin(engine, { atHour, idle, world, stopWorking }) {
  const { erin, ann, sam } = people(engine);
  await atHour(0);
  await engine.start();
  await erin.documents.publish(document);
  await engine.systemDocuments.publish(document.replace('id: order', 'id: built-in'));
  await erin.schedules.create({
    id: 'nightly',
    workflow: 'echo',
    input: 'scheduled',
    cron: '0 3 * * *',
    timeZone: 'Europe/Berlin',
  });

  const asks = {
    pending: {},
    claimed: {},
    delegated: {},
    quorum: { quorum: 2 },
    inline: { title: 'Size', form: inlineForm },
    alarms: {
      dueDate: '3 hours',
      remindAfter: '2 hours',
      escalate: { after: '4 hours', to: { roles: ['director'] } },
      expireAfter: '2 days',
    },
  };
  const withoutInput =
    'hang flaky lastTry lane timeout parked sleep race fork parent patched compensating bug';
  const starts = {
    ...Object.fromEntries(withoutInput.split(' ').map((id) => [id, [id]])),
    ...Object.fromEntries(Object.entries(asks).map(([name, request]) => [name, ['ask', request]])),
    ended: ['echo', 'ended', { idempotencyKey: 'once' }],
    signal: ['signal', oddValue],
    beatsTimeout: ['timeout'],
    again: ['again', 0],
    document: ['order', { amount: 12.5 }],
    systemDocument: ['built-in', { amount: 7 }],
  };
  const runs = {};
  for (const [name, start] of Object.entries(starts)) runs[name] = (await erin.runs.start(...start)).runId;
  const delivered = (name) => world.deliveries.find((delivery) => delivery.name === name);
  do await idle(['bank.hang']);
  while (!delivered('hang'));

  const { items } = await ann.tasks.list();
  const tasks = Object.fromEntries(
    Object.keys(asks).map((name) => [name, items.find(({ runId }) => runId === runs[name]).taskId]),
  );
  await ann.tasks.claim(tasks.claimed);
  await ann.tasks.saveDraft(tasks.claimed, { note: 'Half done' });
  await ann.tasks.comment(tasks.claimed, '@max, is this the price?');
  const { reference } = await ann.attachments.upload(tasks.claimed, {
    field: 'proof',
    name: 'proof.txt',
    body: Buffer.from('Paid in full'),
  });
  await ann.tasks.delegate(tasks.delegated, 'sam');
  await sam.notifications.markRead(
    (await sam.notifications.list()).items.map(({ notificationId }) => notificationId),
  );
  await sam.notifications.setPreferences({ overdue: { inbox: false } });
  await ann.tasks.complete(tasks.quorum, { approved: true, note: 'First' });
  await ann.people.setAbsence({ substitute: 'sue', until: '30 days' });
  await erin.calendar.set({ holidays: ['2030-12-25'] });
  await erin.receipts.once('message-1', async () => {});
  await erin.runs.signal(runs.parked, 'early', 'parked', { dedupKey: 'once' });
  const { secret } = await engine.apiKeys.create({ tenant: 'acme', name: 'ci', rights: ['tasks:admin'] });
  await idle(['bank.hang']);
  const { chance } = (await erin.runs.get(runs.signal)).data;

  // No worker sees these.
  const later = people(await stopWorking()).erin;
  runs.unstarted = (await later.runs.start('echo', oddValue)).runId;
  await later.runs.signal(runs.beatsTimeout, 'go', 'in time');
  return { runs, tasks, reference, secret, chance, hungKey: delivered('hang').idempotencyKey };
}
