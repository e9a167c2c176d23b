import { expect } from 'vitest';
import { oddValue, people } from './program.ts';

const yes = { approved: true };
const atTime = (text) => new Date(`2030-01-${text}:00Z`);

/** Reads what `begin` left, finishes all of it, and checks each result. */
export async function finish(
  engine,
  { atHour, idle, world },
  { runs, tasks, reference, secret, chance, hungKey },
) {
  const { erin, ann, max, sam, dora } = people(engine);
  const eachRun = async (read) =>
    Object.fromEntries(
      await Promise.all(Object.entries(runs).map(async ([name, id]) => [name, await read(id)])),
    );
  await atHour(0);

  expect(await eachRun(async (id) => (await erin.runs.get(id)).status)).toEqual({
    ...(await eachRun(() => 'running')),
    ended: 'completed',
    compensating: 'compensating',
    lastTry: 'stalled',
    bug: 'stalled',
  });
  for (const id of Object.values(runs)) await erin.runs.history(id);
  expect((await erin.runs.history(runs.signal)).items[0]).toMatchObject({
    type: 'run_started',
    input: oddValue,
  });
  expect(await erin.runs.start('echo', 'ended', { idempotencyKey: 'once' })).toEqual({
    runId: runs.ended,
    duplicate: true,
  });
  expect(await erin.runs.signal(runs.parked, 'early', 'twice', { dedupKey: 'once' })).toMatchObject({
    duplicate: true,
  });
  await erin.receipts.once('message-1', async () => expect.fail('The message was handled twice'));
  expect(await engine.apiKeys.verify(secret)).toMatchObject({
    tenant: 'acme',
    name: 'ci',
    rights: ['tasks:admin'],
  });
  expect(await ann.people.getAbsence()).toMatchObject({ substitute: 'sue' });
  expect(JSON.stringify(await erin.calendar.get())).toContain('2030-12-25');

  expect(await ann.tasks.get(tasks.claimed)).toMatchObject({ status: 'claimed', claimedBy: 'ann' });
  expect(await ann.tasks.getDraft(tasks.claimed)).toMatchObject({ data: { note: 'Half done' } });
  expect(JSON.stringify(await ann.tasks.history(tasks.claimed))).toContain('is this the price?');
  expect((await max.notifications.list({ unread: true })).items).toContainEqual(
    expect.objectContaining({ taskId: tasks.claimed, kind: 'mention' }),
  );
  expect((await sam.notifications.list()).items).not.toEqual([]);
  expect((await sam.notifications.list({ unread: true })).items).toEqual([]);
  expect(await sam.notifications.getPreferences()).toMatchObject({ overdue: { inbox: false } });
  expect(await new Response((await ann.attachments.download(reference)).body).text()).toBe('Paid in full');
  await expect(ann.tasks.complete(tasks.quorum, yes)).rejects.toMatchObject({
    code: 'task_already_answered',
  });
  await expect(ann.tasks.complete(tasks.inline, { size: 'big' })).rejects.toMatchObject({
    code: 'invalid_form_data',
  });

  await atHour(5);
  await engine.start();
  await idle();
  expect(await dora.tasks.get(tasks.alarms)).toMatchObject({ overdue: true, escalationLevel: 1 });
  await max.tasks.complete(tasks.pending, { approved: false });
  await ann.tasks.complete(tasks.claimed, { ...yes, proof: reference });
  await sam.tasks.complete(tasks.delegated, yes);
  await max.tasks.complete(tasks.quorum, yes);
  await max.tasks.complete(tasks.inline, { size: 3 });

  const { items: deadLetters } = await erin.outbox.deadLetters();
  const deadLetter = deadLetters.find(({ payload }) => payload === 'lane 1');
  expect(deadLetter).toMatchObject({ error: { message: 'Closed' } });
  await erin.outbox.retry(deadLetter.entryId);
  await erin.runs.retry(runs.lastTry);
  for (const name of ['lane', 'signal', 'parked', 'fork', 'again', 'patched'])
    await erin.runs.signal(runs[name], 'go', name);
  for (const runId of [runs.document, runs.systemDocument]) await erin.runs.signal(runId, 'shipped', 'post');
  await idle();
  await atHour(48);
  await idle();

  const outcomeOf = (id) =>
    erin.runs.result(id, { signal: AbortSignal.timeout(30_000) }).catch(({ message }) => message);
  expect(await eachRun(outcomeOf)).toEqual({
    ended: 'ended',
    unstarted: oddValue,
    hang: 'hung',
    flaky: 'backed off',
    lastTry: 'stalled',
    bug: 'mended',
    lane: 'lane',
    signal: [oddValue, atTime('07T09:00'), 'signal', chance],
    timeout: 'wait_timeout',
    beatsTimeout: 'in time',
    parked: ['parked', 'erin'],
    sleep: atTime('09T09:00'),
    race: 'slept',
    fork: { done: 'first', waiting: 'fork' },
    parent: ['child', atTime('09T09:00')],
    again: [2, 'again'],
    patched: [true, 'patched'],
    compensating: expect.stringContaining('failed: No visa'),
    document: '12.5 by post',
    systemDocument: '7 by post',
    pending: ['rejected', ['max', { approved: false }]],
    claimed: ['approved', ['ann', { ...yes, proof: reference }]],
    delegated: ['approved', ['sam', yes]],
    quorum: ['approved', ['ann', { ...yes, note: 'First' }], ['max', yes]],
    inline: ['completed', ['max', { size: 3 }]],
    alarms: ['expired'],
  });
  const { lastRunId, nextAt } = await erin.schedules.get('nightly');
  expect([await outcomeOf(lastRunId), nextAt]).toEqual(['scheduled', atTime('10T02:00')]);

  // What had been done is not done again, and the rest is done once and in order.
  const delivered = world.deliveries.map(({ payload }) =>
    payload.payload ? `undo ${payload.payload}` : payload,
  );
  expect(delivered.filter((each) => /^lane/.test(each))).toEqual(['lane 1', 'lane 2']);
  expect(delivered.filter((each) => /^undo/.test(each))).toEqual(['undo flight', 'undo room']);
  expect(delivered.filter((each) => !/^(lane|undo)/.test(each)).sort()).toEqual([
    oddValue,
    'backed off',
    'hung',
    'scheduled',
    'stalled',
  ]);
  expect(world.deliveries.find(({ name }) => name === 'hang')).toMatchObject({
    idempotencyKey: hungKey,
    actor: { onBehalfOf: 'erin' },
  });
  expect(world.events.filter(({ data }) => data.runId === runs.ended)).toMatchObject([
    { data: { payload: { result: 'ended' } } },
  ]);
}
