import { directoryOf } from 'batonflow';
import { expect } from 'vitest';
import { day, hour, startTime, test } from '../../../test/support/app.ts';
import { idsOf, no, refusalOf, startInbox, yes } from '../../../test/support/inbox.ts';

const user = (userId, onBehalfOf = undefined) => ({
  kind: 'user',
  userId,
  ...(onBehalfOf && { onBehalfOf }),
});

test('a quorum completes once, with the deciding answer and every vote', async () => {
  const app = await startInbox();
  const [a, b, c] = ['a', 'b', 'c'].map((name) => app.tasksOf(name, 'manager'));
  const { runId, taskId } = await app.ask({ quorum: 2 });
  await a.claim(taskId);
  expect(await refusalOf(b.complete(taskId, yes))).toMatch(/^task_already_claimed/);
  expect(await refusalOf(a.complete(taskId, {}))).toMatch(/^invalid_form_data.*approved: is required/);
  const first = await a.complete(taskId, { ...yes, n: 1 }, { idempotencyKey: 'k' });
  expect(first).toMatchObject({ status: 'pending', outcome: 'approved', duplicate: false });
  expect(await refusalOf(a.complete(taskId, yes))).toMatch(/^task_already_answered.*of a\./);
  expect([await idsOf(a.list()), await idsOf(a.list({ view: 'done' })), await idsOf(b.list())]).toEqual([
    [],
    [taskId],
    [taskId],
  ]);
  expect(await b.get(taskId)).toMatchObject({
    approvals: 1,
    claimedBy: null,
    responseData: null,
    votes: [{ actor: user('a') }],
  });
  await app.advance(hour);
  await b.complete(taskId, { ...yes, n: 2 });

  const votes = [
    { actor: user('a'), outcome: 'approved', data: { ...yes, n: 1 }, at: new Date(startTime) },
    { actor: user('b'), outcome: 'approved', data: { ...yes, n: 2 }, at: new Date(startTime + hour) },
  ];
  expect(await app.runs.result(runId)).toEqual({ taskId, ...votes[1], votes });
  expect(await app.actionsIn(taskId)).toEqual(['created', 'claimed', 'unclaimed', 'voted', 'completed']);
  const before = await app.dump();
  expect(await a.complete(taskId, no, { idempotencyKey: 'k' })).toEqual({ ...first, duplicate: true });
  for (const [tasks, idempotencyKey] of [
    [a, 'other'],
    [b, 'k'],
    [c, 'k'],
  ])
    expect(await refusalOf(tasks.complete(taskId, yes, { idempotencyKey }))).toMatch(/^task_closed.*by b\./);
  expect(await app.dump()).toEqual(before);
});

test('a rejection is a veto, unless the task says otherwise', async () => {
  const app = await startInbox();
  const [a, b, c] = ['a', 'b', 'c'].map((name) => app.tasksOf(name, 'manager'));
  const outcomes = [
    [{ quorum: 2 }, [yes, no], 'rejected'],
    [{ quorum: 2 }, [no], 'rejected'],
    [{ quorum: 2, veto: false }, [no, yes, yes], 'approved'],
    [{ quorum: 2, veto: false }, [no, yes, no], 'rejected'],
    [{ quorum: 2, veto: false, assignTo: { users: ['a', 'b'] } }, [no], 'rejected'],
    [
      {
        quorum: 2,
        veto: false,
        assignTo: { users: ['a', 'b'] },
        expireAfter: '1 day',
        escalate: { after: '2 days', to: { users: ['c'] } },
      },
      [no],
      'rejected',
    ],
    [{ form: { jsonSchema: { type: 'object' } } }, [{}], 'completed'],
  ];
  for (const [request, answers, outcome] of outcomes) {
    const asked = await app.ask(request);
    for (const [index, answer] of answers.entries()) await [a, b, c][index].complete(asked.taskId, answer);
    expect(await app.runs.result(asked.runId)).toMatchObject({
      outcome,
      data: answers.at(-1),
      votes: answers.map((data) => ({ data })),
    });
  }
});

test('of votes that race, exactly the quorum counts', async () => {
  const app = await startInbox();
  const raced = await app.ask({ quorum: 3 });
  const racers = [...'aabbccddee'].map((name) => app.tasksOf(name, 'manager').complete(raced.taskId, yes));
  const counted = (await Promise.allSettled(racers)).flatMap(({ value }) => value?.actor.userId ?? []);
  expect(new Set(counted).size).toBe(3);
  expect((await app.runs.result(raced.runId)).votes.map(({ actor }) => actor.userId).sort()).toEqual(
    counted.sort(),
  );
});

test('an excluded person decides by no route', async () => {
  const app = await startInbox();
  const [erin, ann] = [app.as('erin', ['manager']), app.as('ann', ['manager'])];
  const hidden = (await app.ask({ exclude: ['erin'] })).taskId;
  const { taskId } = await app.ask({ excludeRequester: true, showToRequester: true });
  await ann.people.setAbsence({ substitute: 'erin', until: '1 day' });
  await erin.people.setAbsence({ substitute: 'sam', until: '1 day' });
  const before = await app.dump();

  expect(await refusalOf(erin.tasks.get(hidden))).toMatch(/^task_not_found/);
  expect((await erin.tasks.get(taskId)).actions).toEqual(['comment']);
  expect([await idsOf(erin.tasks.list()), await idsOf(erin.tasks.list({ view: 'requested' }))]).toEqual([
    [],
    [taskId],
  ]);
  const erinAsAdmin = app.admin('erin').tasks;
  for (const attempt of [
    () => erin.tasks.complete(taskId, yes),
    () => erin.tasks.claim(taskId),
    () => erin.tasks.delegate(taskId, 'sam'),
    () => erinAsAdmin.reassign(taskId, { users: ['sam'] }),
    () => erinAsAdmin.cancel(taskId),
    () => erinAsAdmin.unclaim(taskId),
  ])
    expect(await refusalOf(attempt())).toMatch(/^separation_of_duties: You are excluded/);
  expect(await erin.tasks.completeMany([{ taskId, formData: yes }])).toMatchObject([
    { error: { code: 'separation_of_duties' } },
  ]);
  expect(await refusalOf(app.tasksOf('sam').complete(taskId, yes))).toMatch(/^task_not_found/);
  expect(await refusalOf(ann.tasks.delegate(taskId, 'erin'))).toMatch(/^invalid_assignment.*is excluded/);
  expect(await refusalOf(app.admin().tasks.reassign(taskId, { users: ['erin'] }))).toMatch(
    /^invalid_assignment/,
  );
  expect(await app.dump()).toEqual(before);

  // Nor can she name a substitute for those who do decide.
  await app.admin().tasks.reassign(taskId, { users: ['max'] });
  await app.admin('erin').people.setAbsence({ substitute: 'pal', until: '1 day' }, { userId: 'max' });
  expect(await idsOf(app.tasksOf('pal').list({ view: 'all' }))).toEqual([]);
  expect(await refusalOf(app.tasksOf('pal').complete(taskId, yes))).toMatch(/^task_not_found/);
  await app.admin().people.setAbsence({ substitute: 'pal', until: '1 day' }, { userId: 'max' });
  await app.tasksOf('pal').delegate(taskId, 'dan');
  await app.tasksOf('pal').unclaim(taskId);
  await app.tasksOf('pal').complete(taskId, yes);
  expect((await app.admin().tasks.history(taskId)).items.at(-1).details.cover).toEqual({
    userId: 'max',
    setBy: 'olga',
  });
});

test('a task that no one could finish is refused', async () => {
  const app = await startInbox();
  for (const [request, reason] of [
    [{ assignTo: { users: ['erin'] }, excludeRequester: true }, /a user who may still vote/],
    [{ assignTo: { users: ['a', 'a'] }, quorum: 2 }, /2 users/],
    [{ exclude: [undefined] }, /exclude\[0\]/],
    [{ quorum: 2, form: { jsonSchema: { type: 'object' } } }, /which answer approves/],
    [{ escalate: { after: '1 day' } }, /must name people or a priority/],
  ])
    await expect(app.resultOf('ask', request)).rejects.toThrow(reason);
  const unowned = app.engine.asSystem('acme').runs;
  await expect(
    unowned.result((await unowned.start('ask', { excludeRequester: true })).runId),
  ).rejects.toThrow('would exclude no one');
  expect(await app.count('workflow_tasks')).toBe(0);
});

const people = ['ann', 'bob', 'cat', 'sam'].map((userId) => ({
  tenant: 'acme',
  userId,
  roles: userId === 'sam' ? [] : ['manager'],
}));

test('a substitute acts for the absent while that lasts, both are recorded, and each real person votes once', async () => {
  const app = await startInbox({ directory: directoryOf(people) });
  const [ann, bob, cat] = ['ann', 'bob', 'cat'].map((name) => app.as(name, ['manager']));
  const sam = app.tasksOf('sam');
  const [held, voted] = [
    await app.ask(),
    await app.ask({ quorum: 2, assignTo: { users: ['ann', 'bob', 'cat'] } }),
  ];
  await ann.tasks.claim(held.taskId);
  await ann.people.setAbsence({ substitute: 'sam', from: '1 day', until: '3 days' });
  await bob.people.setAbsence({ substitute: 'sam', from: '1 day', until: '3 days' });
  expect(await idsOf(sam.list())).toEqual([]);
  expect(await refusalOf(bob.people.getAbsence({ userId: 'ann' }))).toMatch(/^forbidden/);
  expect(await refusalOf(bob.people.clearAbsence({ userId: 'ann' }))).toMatch(/^forbidden/);
  expect(await refusalOf(cat.people.setAbsence({ substitute: 'cat', until: '1 day' }))).toMatch(
    /^invalid_assignment/,
  );
  expect(await refusalOf(cat.people.setAbsence({ substitute: 'sam', until: '2020-01-01T00:00Z' }))).toMatch(
    /must lie ahead/,
  );
  expect(await app.engine.asSystem('globex').people.getAbsence({ userId: 'ann' })).toBeNull();
  expect(await app.admin().people.getAbsence({ userId: 'ann' })).toMatchObject({
    substitute: 'sam',
    until: new Date(startTime + 3 * day),
  });

  await app.advance(day);
  expect((await sam.list({ view: 'covering' })).items).toMatchObject([
    { actingFor: 'ann' },
    { actingFor: 'ann' },
  ]);
  expect(await idsOf(app.engine.as({ tenant: 'globex', userId: 'sam' }).tasks.list())).toEqual([]);
  await sam.complete(held.taskId, yes);
  expect((await app.runs.result(held.runId)).actor).toEqual(user('sam', 'ann'));
  expect(await ann.tasks.get(held.taskId)).toMatchObject({ completedBy: 'sam', completedFor: 'ann' });
  expect(await refusalOf(ann.tasks.complete(held.taskId, no))).toMatch(/by sam for ann/);
  await sam.complete(voted.taskId, yes);
  expect(await refusalOf(sam.complete(voted.taskId, yes))).toMatch(/^task_already_answered/);
  expect(await refusalOf(ann.tasks.complete(voted.taskId, yes))).toMatch(/^task_already_answered/);
  await bob.tasks.complete(voted.taskId, yes);
  expect((await app.runs.result(voted.runId)).votes.map(({ actor }) => actor)).toEqual([
    user('sam', 'ann'),
    user('bob'),
  ]);

  const { taskId } = await app.ask();
  await sam.claim(taskId);
  await app.advance(2 * day);
  expect(await refusalOf(sam.complete(taskId, yes))).toMatch(/^forbidden/);
  expect(await refusalOf(cat.tasks.complete(taskId, yes))).toMatch(/^task_already_claimed/);
  expect((await ann.tasks.list({ view: 'mine' })).items).toMatchObject([
    { taskId, actions: expect.arrayContaining(['complete']) },
  ]);
  await ann.tasks.unclaim(taskId);
  expect(await ann.people.getAbsence()).toBeNull();
});

test('the directory says who exists, and which roles an absent person has today', async () => {
  const app = await startInbox({ directory: directoryOf(people) });
  const { taskId } = await app.ask();
  expect(await refusalOf(app.as('cat').people.setAbsence({ substitute: 'smu', until: '1 day' }))).toMatch(
    /no one with the id "smu"/,
  );
  await app.admin().people.setAbsence({ substitute: 'sam', until: '1 day' }, { userId: 'cat' });
  expect(await idsOf(app.tasksOf('sam').list())).toEqual([taskId]);
  expect(await refusalOf(app.admin().tasks.reassign(taskId, { roles: ['manger'] }))).toMatch(
    /No one has the role "manger"/,
  );
  expect(await app.as('sam').people.holdersOf('manager')).toHaveLength(3);
  expect(await app.as('sam').people.search(' CÄ')).toEqual([{ userId: 'cat' }]);
  expect(await app.engine.asSystem('globex').people.find(['cat'])).toEqual([]);
  await app.restart({ directory: directoryOf(people.map((person) => ({ ...person, roles: [] }))) });
  expect(await idsOf(app.tasksOf('sam').list())).toEqual([]);
});

test('a task is delegated, passed on, taken back and reassigned, all in its history', async () => {
  const app = await startInbox();
  const [ann, max, sam, tom] = [
    app.tasksOf('ann', 'manager'),
    app.tasksOf('max', 'manager'),
    app.tasksOf('sam'),
    app.tasksOf('tom'),
  ];
  const { runId, taskId } = await app.ask();
  await ann.delegate(taskId, 'sam', { reason: 'Yours' });
  expect([await idsOf(ann.list()), await idsOf(max.list()), await idsOf(sam.list({ view: 'mine' }))]).toEqual(
    [[], [], [taskId]],
  );
  expect(await refusalOf(ann.complete(taskId, yes))).toMatch(/delegated this task to sam/);
  await sam.delegate(taskId, 'tom');
  expect(await refusalOf(sam.complete(taskId, yes))).toMatch(/^forbidden.*not assigned to you/);
  for (const each of [ann, sam]) expect(await idsOf(each.list({ view: 'delegated' }))).toEqual([taskId]);
  await ann.unclaim(taskId);
  expect(await refusalOf(tom.complete(taskId, yes))).toMatch(/^task_not_found/);
  await ann.claim(taskId);
  expect(await refusalOf(ann.reassign(taskId, { users: ['tom'] }))).toMatch(/^forbidden.*tasks:admin/);
  await app.admin().tasks.reassign(taskId, { users: ['t"o\\m,{}'] }, { reason: 'Ann left' });
  expect(await refusalOf(ann.complete(taskId, yes))).toMatch(/^task_not_found/);
  await app.tasksOf('t"o\\m,{}').delegate(taskId, 'sam');
  await sam.complete(taskId, yes);
  expect((await app.runs.result(runId)).actor).toEqual(user('sam', 't"o\\m,{}'));
  expect((await sam.history(taskId)).items.slice(1, 8)).toMatchObject([
    {
      action: 'delegated',
      actor: user('ann'),
      details: { delegation: { from: 'ann', to: 'sam' }, reason: 'Yours' },
    },
    { action: 'delegated', actor: user('sam', 'ann'), details: { delegation: { from: 'ann', to: 'tom' } } },
    { action: 'unclaimed', userId: 'ann', details: { holder: 'tom' } },
    { action: 'delegation_ended', userId: 'ann' },
    { action: 'claimed', userId: 'ann' },
    { action: 'unclaimed', userId: 'olga' },
    { action: 'reassigned', details: { before: { assignment: { roles: ['manager'] } }, reason: 'Ann left' } },
  ]);
});

test('a delegate has one vote however many seats they hold, and an unused seat goes back', async () => {
  const app = await startInbox();
  const [ann, max, sam] = [app.tasksOf('ann', 'manager'), app.tasksOf('max', 'manager'), app.tasksOf('sam')];
  const shared = await app.ask({ quorum: 2, assignTo: { users: ['ann', 'max'] } });
  await ann.delegate(shared.taskId, 'sam');
  await max.delegate(shared.taskId, 'sam');
  await sam.complete(shared.taskId, yes);
  expect(await refusalOf(sam.complete(shared.taskId, yes))).toMatch(/^task_already_answered/);
  expect(await refusalOf(ann.complete(shared.taskId, yes))).toMatch(/^task_already_answered/);
  expect(await refusalOf(max.delegate(shared.taskId, 'ann'))).toMatch(/already voted/);
  await max.complete(shared.taskId, yes);
  expect((await app.runs.result(shared.runId)).outcome).toBe('approved');

  // Someone with a seat of their own votes from it, even on a task that was claimed and handed to them.
  const pair = await app.ask({ quorum: 2, assignTo: { users: ['ann', 'max'] } });
  await ann.claim(pair.taskId);
  await ann.delegate(pair.taskId, 'max');
  expect((await max.complete(pair.taskId, yes)).actor).toEqual(user('max'));
  expect((await app.actionsIn(pair.taskId)).slice(-2)).toEqual(['voted', 'delegation_ended']);
  expect((await ann.complete(pair.taskId, yes)).status).toBe('completed');
});

test('a task can forbid delegation, and an administrator can cancel it', async () => {
  const app = await startInbox();
  const ann = app.tasksOf('ann', 'manager');
  const own = await app.ask({ delegable: false });
  expect(await refusalOf(ann.delegate(own.taskId, 'sam'))).toMatch(/may not be delegated/);
  await app.admin().tasks.cancel(own.taskId, { reason: 'Twice' });
  expect(await app.runs.result(own.runId)).toMatchObject({ outcome: 'canceled', actor: user('olga') });
  expect(await refusalOf(ann.complete(own.taskId, yes))).toMatch(/canceled by olga/);
});

test('time reminds, escalates and expires a task, and being overdue ends nothing', async () => {
  const app = await startInbox();
  const [ann, dora] = [() => app.tasksOf('ann', 'manager'), () => app.tasksOf('dora', 'director')];
  const request = {
    dueDate: '90m',
    remindAfter: ['1 hour', 'P1D'],
    escalate: [
      { after: '2 days', to: { roles: ['director'] } },
      { after: '3 days', priority: 'urgent' },
    ],
    expireAfter: '5 days',
  };
  const [{ runId, taskId }, lasting] = [await app.ask(request), await app.ask({ dueDate: '90m' })];
  const after = async (ms) => {
    await app.advance(ms);
    await app.idle();
    return ann().get(taskId);
  };
  await ann().claim(taskId);
  expect(await after(hour)).toMatchObject({ overdue: false, expiresAt: new Date(startTime + 5 * day) });
  expect(await after(day - hour)).toMatchObject({ overdue: true, status: 'claimed' });
  expect(await idsOf(dora().list())).toEqual([]);
  expect(await after(day)).toMatchObject({ status: 'pending', escalationLevel: 1, priority: 'medium' });
  expect(await idsOf(dora().list())).toEqual([taskId]);
  expect(await after(day)).toMatchObject({ escalationLevel: 2, priority: 'urgent' });
  await app.admin().tasks.update(taskId, { dueDate: '1 day' });
  expect(await ann().get(taskId)).toMatchObject({ overdue: false, dueDate: new Date(startTime + 4 * day) });

  // Expiry holds from its moment, even while no worker is there to record it.
  const inTime = await app.ask({ expireAfter: '1 day' });
  await app.restart({}, { start: false });
  await ann().complete(inTime.taskId, yes);
  await app.advance(2 * day);
  expect(await refusalOf(ann().complete(taskId, yes))).toBe('task_closed: This task has expired.');
  expect(await idsOf(ann().list())).toEqual([lasting.taskId]);
  await app.engine.start();
  expect(await app.runs.result(runId)).toMatchObject({ outcome: 'expired' });
  expect(await app.runs.result(inTime.runId)).toMatchObject({ outcome: 'approved' });
  expect(await app.actionsIn(taskId)).toEqual([
    ...[
      'created',
      'claimed',
      'reminded',
      'reminded',
      'unclaimed',
      'escalated',
      'escalated',
      'updated',
      'expired',
    ],
  ]);
  expect(await refusalOf(app.admin().tasks.update(taskId, { dueDate: null }))).toMatch(/expired/);
  await after(400 * day);
  expect((await ann().complete(lasting.taskId, yes)).status).toBe('completed');
});
