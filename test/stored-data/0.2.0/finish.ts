import { expect } from 'vitest';
import { finish as finishEarlier } from '../0.1.0/finish.ts';
import { branches, olderTenant, people, tenant } from './program.ts';

const yes = { approved: true };

/** Reads what `begin` left, finishes all of it, and checks each result. */
export async function finish(engine, { atHour, idle, world, mail }, facts) {
  const { runs, files, link, signInId, older, batched, unreviewed } = facts.added;
  const { erin, ann, fay, finn, lee, admin } = people(engine);
  const initech = people(engine, olderTenant);
  const idsOf = ({ items }) => items.map(({ runId }) => runId);
  // A task reaches the requester's manager a moment after it was created.
  const taskOf = async ({ tasks }, name) => {
    const listed = async () => (await tasks.list({ runId: runs[name] })).items;
    await expect.poll(listed).not.toEqual([]);
    return (await listed())[0].taskId;
  };
  const textOf = async (reference) => new Response((await erin.attachments.download(reference)).body).text();
  await atHour(0);

  for (const runId of Object.values(runs)) await admin.runs.history(runId);
  expect(await admin.runs.get(runs.queued)).toMatchObject({ queued: true, queuePosition: 1 });
  expect((await admin.runs.pending(runs.throttled)).deliveries).toMatchObject([{ standing: 'throttled' }]);
  expect(idsOf(await admin.runs.list({ attributes: { item: 'armchair' } }))).toEqual([runs.chair]);
  expect(idsOf(await admin.runs.list({ search: 'invoice-2' }))).toEqual([runs.sharedToo]);
  expect(idsOf(await erin.requests.list({ status: 'needs_reply' }))).toEqual([runs.desk]);
  expect(idsOf(await erin.notifications.list())).toContain(runs.desk);
  expect(await erin.runs.rounds(runs.chair)).toMatchObject([
    { input: { item: 'chair' } },
    { reason: 'Softer', entered: { data: { item: 'armchair' } } },
  ]);
  expect(
    await erin.runs.amend(runs.chair, { item: 'armchair', amount: 20 }, { idempotencyKey: 'once' }),
  ).toEqual({
    round: 2,
    duplicate: true,
  });
  expect(await admin.runs.restart(runs.lamp, { reason: 'Twice' })).toEqual({
    runId: runs.lampAgain,
    duplicate: true,
  });
  expect(await erin.runs.ask(runs.budget, 'ask', null, { dedupKey: 'answered' })).toBe('first');
  expect(await initech.erin.tasks.create(link.request, { idempotencyKey: 'once' })).toEqual({
    taskId: link.taskId,
    duplicate: true,
  });
  expect([await textOf(files.sent), await textOf(files.unsent)]).toEqual(['In sent.txt', 'In unsent.txt']);
  expect(await ann.definitionDrafts.get('workflow', 'trip')).toMatchObject({
    text: 'id: trip\nsteps: [',
    title: 'Trip',
  });
  expect(await fay.people.listAbsences()).toMatchObject([{ substitute: 'sam' }]);
  expect(await engine.signIns.read(tenant, signInId)).toBe('sealed');
  expect((await admin.outbox.discarded()).items).toMatchObject([{ target: 'bank.refuse' }]);
  expect(idsOf(await admin.tasks.list({ view: 'attention' }))).toEqual([runs.unanswerable]);
  await expect(finn.tasks.complete(await taskOf(admin, 'limited'), yes)).rejects.toMatchObject({
    code: 'not_eligible',
  });
  const { waitingFor } = await admin.runs.get(runs.many);
  expect(waitingFor.map(({ branch }) => branch.id)).toEqual(branches);
  expect(await initech.wes.notifications.getWebhook()).toEqual({ url: 'https://hooks.initech.test/wes' });
  await expect(initech.admin.runs.get(older.removed.runId)).rejects.toMatchObject({ code: 'run_not_found' });
  const removedRunsTask = () => initech.admin.tasks.get(older.removed.taskId).catch(({ code }) => code);
  expect(await removedRunsTask()).toMatchObject({ outcome: 'approved' });
  const { draft } = await erin.intake.get('purchase');
  runs.shelf = (await erin.runs.start('purchase', { ...draft.data, amount: 10 })).runId;

  const throughTheDay = {
    world,
    async idle() {
      // The clock must not jump while the stored batch is being sent, or it would be sent again.
      await expect.poll(() => mail).not.toEqual([]);
      await idle(['shop.text']);
    },
    atHour(hours) {
      expect(world.shop, 'The stored permit counts for ten hours').not.toContain('text second');
      return atHour(hours);
    },
  };
  await finishEarlier(engine, throughTheDay, facts);

  await expect
    .poll(removedRunsTask, { message: 'Its period counts from the end of its run' })
    .toBe('task_not_found');
  // Its review, which no worker had seen, finds that no one has the role.
  await expect
    .poll(async () => (await admin.tasks.list({ view: 'attention' })).items.map(({ taskId }) => taskId))
    .toContain(unreviewed);
  await admin.tasks.cancel(unreviewed);
  await initech.kim.tasks.complete(batched, yes);
  await initech.admin.tasks.cancel(older.stuckTaskId);
  await Promise.all(branches.map((branch) => erin.runs.signal(runs.many, 'go', branch, { branch })));

  await (await engine.decisionLinks.open(link.token)).decide(yes);
  expect([(await initech.erin.tasks.result(link.taskId)).outcome, world.hooked]).toEqual([
    'approved',
    [['approved', 'link']],
  ]);
  const [question] = (await erin.requests.get(runs.desk)).questions;
  await erin.tasks.reply(question.taskId, { text: 'The oak one.' });
  for (const name of ['desk', 'chair', 'stool', 'shelf'])
    await ann.tasks.complete(await taskOf(ann, name), yes);
  await finn.tasks.complete(await taskOf(finn, 'van'), yes);
  await fay.tasks.complete(await taskOf(fay, 'limited'), yes);
  for (const name of ['van', 'leave']) await lee.tasks.complete(await taskOf(lee, name), yes);
  await admin.tasks.cancel(await taskOf(admin, 'unanswerable'));
  expect(await admin.tasks.resolve({ taskType: 'mapping', key: 'hosting' }, { item: 'H-1' })).toEqual({
    resolved: true,
  });
  for (const name of ['queued', 'single', 'budget', 'resumedAgain'])
    await erin.runs.signal(runs[name], 'go', name);
  expect(await erin.runs.ask(runs.budget, 'ask', null, { dedupKey: 'open' })).toBe('budget');

  const outcomes = {};
  for (const [name, runId] of Object.entries(runs))
    outcomes[name] = await admin.runs
      .result(runId, { signal: AbortSignal.timeout(60_000) })
      .catch(({ code }) => code);
  expect(outcomes).toEqual({
    van: ['approved', 'van', 'ann', 'fay', 'finn', 'lee'],
    desk: ['approved', 'desk', 'ann'],
    chair: ['approved', 'armchair', 'ann'],
    stool: ['approved', 'bench', 'ann'],
    shelf: ['approved', 'shelf', 'ann'],
    pen: 'run_canceled',
    lamp: 'run_failed',
    lampAgain: ['approved', 'lamp', 'ann'],
    resumed: 'run_terminated',
    resumedAgain: 'resumedAgain',
    shared: { item: 'H-1' },
    sharedToo: { item: 'H-1' },
    limited: 'fay',
    unanswerable: 'canceled',
    single: 'single',
    queued: 'queued',
    permitted: 'first',
    throttled: 'second',
    large: [2100, 1],
    many: Object.fromEntries(branches.map((branch) => [branch, branch])),
    leave: 'approved',
  });

  // The batch is sent, and the administrator is not told again of the same stuck task.
  expect(mail).toMatchObject([{ to: 'kim@initech.test', subject: 'New task: Stock' }]);

  // What had been done is not done again, and the rest is done once.
  expect(world.shop.toSorted()).toEqual([
    ...['armchair', 'bench', 'desk', 'lamp', 'shelf', 'van'].map((item) => `pay ${item}`),
    ...['release pen', 'release stool', 'reserve bench', 'reserve lamp', 'reserve shelf', 'text second'],
  ]);
}
