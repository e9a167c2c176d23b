import { Webhook } from 'standardwebhooks';
import { expect } from 'vitest';
import { harness } from '../harness.ts';
import { people } from './program.ts';

const yes = { approved: true };

/** Finishes what the killed processes left, with features that they did not have, and checks each result. */
export async function finish(
  engine,
  { deliveries, mail, receiver },
  { runs, tasks, reference, secret, keys },
) {
  const { erin, ann, max, sam, admin } = people(engine);
  const { atHour, idle, undelivered } = harness(engine);
  const idsOf = ({ items }) => items.map(({ runId }) => runId);

  expect(idsOf(await admin.runs.list({ search: 'ABOUT withdr' }))).toEqual([runs.withdrawn]);
  expect(idsOf(await admin.runs.list({ search: 'key-quorum' }))).toEqual([runs.quorum]);
  expect(idsOf(await ann.tasks.list({ search: 'buy drafted' }))).toEqual([runs.drafted]);
  expect(idsOf(await erin.requests.list({ search: 'amended' }))).toEqual([runs.amended]);
  await expect(erin.runs.withdraw(runs.withdrawn)).rejects.toThrow('a worker has yet to look at it');

  await atHour(1);
  await engine.start();
  await expect.poll(async () => (await erin.requests.get(runs.amended)).actions).toContain('amend');
  await idle();
  await expect(erin.runs.withdraw(runs.answered)).rejects.toMatchObject({ code: 'request_closed' });
  await erin.runs.withdraw(runs.withdrawn, { reason: 'Changed my mind' });
  await erin.runs.amend(runs.amended, { name: 'amended again' });
  runs.restarted = (await admin.runs.restart(runs.failed, { reason: 'Open again' })).runId;
  await ann.tasks.sendBack(tasks.forResult, { reason: 'Why?' });
  await erin.tasks.reply(tasks.forResult, { text: 'Because.' });
  await expect(sam.tasks.complete(tasks.quorum, yes)).rejects.toMatchObject({
    code: 'task_already_answered',
  });
  expect(await ann.tasks.getDraft(tasks.drafted)).toMatchObject({
    data: { note: 'From Ann', proof: reference },
  });
  await ann.tasks.complete(tasks.drafted, { ...yes, proof: reference });
  await ann.tasks.complete(tasks.byHand, yes);
  for (const name of ['quorum', 'forResult', 'order']) await max.tasks.complete(tasks[name], yes);
  await admin.outbox.retry((await admin.outbox.deadLetters({ runId: runs.dead })).items[0].entryId);
  await idle();
  await max.tasks.complete((await max.tasks.list({ runId: runs.amended })).items[0].taskId, yes);
  for (const name of ['openChild', 'openDetached'])
    await erin.runs.signal({ workflow: 'child', key: `${name}-child` }, 'go', 'told');
  for (const name of Object.keys(runs).filter((each) => /Child|Detached|order/.test(each)))
    await erin.runs.signal(runs[name], 'go', 'too');
  await idle();
  await atHour(49);
  await idle();

  const outcomes = {};
  for (const [name, runId] of Object.entries(runs)) {
    const { status, result, error } = await admin.runs.get(runId);
    outcomes[name] = status === 'completed' ? result : [status, error?.code].join(' ').trim();
  }
  expect(outcomes).toEqual({
    failed: 'failed action_failed',
    restarted: ['approved', 'ann'],
    withdrawn: 'canceled',
    amended: ['approved', 'max'],
    answered: ['approved', 'ann'],
    drafted: ['approved', 'ann'],
    taskCanceled: ['canceled'],
    quorum: ['approved', 'mia', 'max'],
    hang: 'hang',
    lane: undefined,
    dead: undefined,
    nativeRace: 'slept',
    byHand: 'completed',
    forResult: 'approved',
    order: 'approved told',
    closing: 'canceled',
    canceled: 'canceled',
    signaled: 'unread',
    withStart: 'with start',
    late: 'failed run_deadline_passed',
    openChild: ['told', 'too'],
    openDetached: ['told', 'too'],
    endedChild: ['at once', 'too'],
    endedDetached: ['at once', 'too'],
    unstartedChild: ['at once', 'too'],
    refusedChild: ['child_failed', 'too'],
  });
  expect(idsOf(await admin.runs.list({ outcome: 'withdrawn' }))).toEqual([runs.withdrawn]);
  expect(idsOf(await admin.runs.list({ outcome: 'approved' }))).toEqual(
    expect.arrayContaining([runs.answered, runs.quorum, runs.restarted]),
  );

  // No child has begun again, and what was cut short is repeated once, under its key.
  expect(deliveries.map(([payload]) => payload).sort()).toEqual(
    [
      ...['hang', 'lane 1', 'lane 2', 'dead', 'daily', 'unstartedChild', 'failed', 'amended again'],
      ...['closing', 'withdrawn', 'amended'].map((name) => `undo ${name}`),
      ...['failed', 'amended again', 'answered', 'drafted', 'quorum'].map((name) => `pay ${name}`),
    ].sort(),
  );
  const { hang, dead, 'lane 1': lane } = keys;
  expect(Object.fromEntries(deliveries)).toMatchObject({ hang, dead, 'lane 1': lane });

  const verified = ({ body, headers }) => new Webhook(secret).verify(body, headers).data;
  const sentTo = (path) => receiver.requests.filter((request) => request.path === path);
  expect(sentTo('/webhook').map(verified)[0]).toMatchObject({ userId: 'ann' });
  expect(sentTo('/push')).not.toEqual([]);
  expect(
    mail.accepted
      .filter(({ recipients }) => recipients === 'ann@acme.test')
      .map(({ text }) => text)
      .join(),
  ).toContain('Buy withdrawn');
  await expect.poll(undelivered).toEqual([]);

  for (const { runId } of (await erin.requests.list({ limit: 100 })).items) await erin.requests.get(runId);
  const audit = await new Response(
    await admin.tasks.exportAudit({ format: 'csv', taskId: tasks.quorum }),
  ).text();
  expect(audit).toMatch(/created.*sam.*max/s);
  const exported = [];
  for await (const record of engine.exportTenant('acme')) exported.push(JSON.stringify(record));
  for (const text of [...Object.values(runs), ...Object.values(tasks), 'is this all?', 'Closed'])
    expect(
      exported.some((record) => record.includes(text)),
      text,
    ).toBe(true);
}
