import { defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { day, test } from '../../../test/support/app.ts';
import { directoryWith, idsOf, refusalOf, startInbox, yes } from '../../../test/support/inbox.ts';

const staff = { ann: ['manager'], max: ['manager'], cat: ['manager'], ivan: [], iris: [], fay: ['Finance'] };
const directory = directoryWith(staff);
const away = (app, userId, substitute) =>
  app.as(userId, staff[userId]).people.setAbsence({ substitute, until: '30 days' });

async function expectKeptOut(app, userId, taskId) {
  const { tasks, notifications } = app.as(userId);
  expect(await idsOf(tasks.list({ view: 'all' }))).not.toContain(taskId);
  expect(await idsOf(notifications.list())).not.toContain(taskId);
  expect(await refusalOf(tasks.complete(taskId, yes))).toMatch(/^task_not_found/);
}

test('a requester does not decide their own request, unless the task says that they may', async () => {
  const parent = defineWorkflow({ id: 'parent', version: 1, run: (context) => context.child('ask', {}) });
  const app = await startInbox({ workflows: [parent] });
  const erin = app.tasksOf('erin', 'manager');
  await app.ask();
  await app.started('parent');
  await app.engine.asService('acme', 'erp', { onBehalfOf: 'erin' }).runs.start('ask', {});
  await app.idle();
  const taskIds = await idsOf(app.tasksOf('ann', 'manager').list());
  expect([taskIds.length, await idsOf(erin.list())]).toEqual([3, []]);
  for (const taskId of taskIds) {
    expect(await refusalOf(erin.complete(taskId, yes))).toMatch(/^task_not_found.*excludeRequester/);
    expect(await refusalOf(app.tasksOf('Erin', 'manager').complete(taskId, yes))).toMatch(
      /^separation_of_duties.*excludeRequester/,
    );
  }

  const own = { assignTo: { users: ['erin'] } };
  expect(await refusalOf(app.resultOf('ask', own))).toMatch(
    /^run_stalled: .*unless excludeRequester is false/,
  );
  for (const request of [
    { ...own, excludeRequester: false },
    { ...own, form: { jsonSchema: { type: 'object' } } },
  ])
    expect((await erin.complete((await app.ask(request)).taskId, yes)).status).toBe('completed');

  // A tenant's form that leaves the decision out does not lift the rule.
  const { forms, taskDefinitions } = app.as('cora');
  await forms.publish({ name: 'loose', jsonSchema: { type: 'object' } });
  await taskDefinitions.put({ taskType: 'approval', name: 'Approval', form: 'loose' });
  await app.ask();
  await app.engine.asSystem('acme').runs.start('ask', {});
  await app.idle();
  expect(await idsOf(erin.list())).toHaveLength(1);
});

test('a task that is not delegable has no substitute either', async () => {
  const app = await startInbox({ directory });
  await away(app, 'ann', 'ivan');
  for (const assignTo of [{ roles: ['manager'] }, { users: ['ann'] }]) {
    await expectKeptOut(app, 'ivan', (await app.ask({ assignTo, delegable: false })).taskId);
    await app.tasksOf('ivan').complete((await app.ask({ assignTo })).taskId, yes);
  }
});

test('only holders of the role meet a quorum on it', async () => {
  const app = await startInbox({ directory });
  const [ann, max, cat] = ['ann', 'max', 'cat'].map((userId) => app.tasksOf(userId, 'manager'));
  await away(app, 'max', 'iris');
  const { runId, taskId } = await app.ask({ quorum: 2 });
  await expectKeptOut(app, 'iris', taskId);
  expect(await refusalOf(ann.delegate(taskId, 'ivan'))).toMatch(
    /^invalid_assignment: .*needs the role manager/,
  );

  // A substitute who holds the role gets past the absent person's claim, and votes for themselves.
  await away(app, 'max', 'cat');
  await max.claim(taskId);
  await cat.complete(taskId, yes);
  await ann.complete(taskId, yes);
  expect((await app.runs.result(runId)).votes.map(({ actor }) => [actor.userId, actor.onBehalfOf])).toEqual([
    ['cat', undefined],
    ['ann', undefined],
  ]);

  // Without a directory the delegate's roles show only when they come, so the task stays with its owner too.
  await app.restart({ directory: undefined });
  const second = (await app.ask({ quorum: 2 })).taskId;
  const [owner, intern] = [app.tasksOf('ann', 'manager'), app.tasksOf('ivan')];
  await owner.claim(second);
  await owner.delegate(second, 'ivan');
  expect(await refusalOf(intern.complete(second, yes))).toMatch(/^forbidden: .*needs the role manager/);
  expect([await idsOf(intern.list()), await idsOf(owner.list())]).toEqual([[], [second]]);
  expect((await owner.complete(second, yes)).status).toBe('pending');
});

test('without a directory, an absence covers only the tasks that name the person', async () => {
  const app = await startInbox();
  await away(app, 'ann', 'ivan');
  await app.advance(day);
  await expectKeptOut(app, 'ivan', (await app.ask()).taskId);
  const named = await app.ask({ assignTo: { users: ['ann'] } });
  expect((await app.tasksOf('ivan').complete(named.taskId, yes)).actor.onBehalfOf).toBe('ann');
});

test('a task that reaches no one is logged and counted, and such a definition is refused', async () => {
  const app = await startInbox({ directory });
  await app.ask();
  await app.ask({ assignTo: { roles: ['finance'] } });
  await app.ask({ assignTo: { roles: ['manager'], users: ['anne'] } });
  await app.ask({ quorum: 3, exclude: ['max'] });
  const problems = () => app.logs.flatMap(({ problem }) => problem ?? []);
  await expect
    .poll(problems)
    .toEqual([
      'No one has the role "finance". Did you mean "Finance"?',
      'There is no one with the id "anne".',
      expect.stringContaining('It needs 3 more to approve, and 2 can.'),
    ]);
  for (const reason of ['unknown_role', 'unknown_user', 'too_few_people'])
    expect(await app.engine.metrics()).toContain(`batonflow_task_unreachable_total{reason="${reason}"} 1`);

  const { taskDefinitions, documents } = app.as('cora');
  const definition = {
    taskType: 'bill',
    name: 'Bill',
    form: 'approval',
    defaultAssignment: { roles: ['finanse'] },
  };
  expect(await refusalOf(taskDefinitions.put(definition))).toMatch(
    /^invalid_task_definition: .*defaultAssignment.roles\[0\]: No one has the role "finanse"/,
  );
  const step = {
    id: 'look',
    type: 'task',
    form: { jsonSchema: { type: 'object' } },
    assignTo: { roles: ['Finance', 'Manager'] },
    escalate: { after: '1 day', to: { users: ['Ann Okafor'] } },
  };
  expect((await documents.check({ id: 'bill', version: 1, steps: [step] })).issues).toEqual([
    { path: 'steps[0].assignTo.roles[1]', message: 'No one has the role "Manager". Did you mean "manager"?' },
    { path: 'steps[0].escalate.to.users[0]', message: 'There is no one with the id "Ann Okafor".' },
  ]);
});

test('a delegate cannot answer for someone who has since left or lost the role', async () => {
  const people = { ann: ['manager'], max: ['manager'], cat: ['manager'], ivan: [] };
  const app = await startInbox({
    directory: { ...directory, find: (...who) => directoryWith(people).find(...who) },
  });
  const taskIds = [];
  for (const manager of ['ann', 'max', 'cat']) {
    taskIds.push((await app.ask()).taskId);
    await app.tasksOf(manager, 'manager').delegate(taskIds.at(-1), 'ivan');
  }
  delete people.ann;
  people.max = [];
  const ivan = app.tasksOf('ivan');
  for (const taskId of taskIds.slice(0, 2))
    expect(await refusalOf(ivan.complete(taskId, yes))).toMatch(/^forbidden: .*can no longer answer/);
  expect((await ivan.complete(taskIds[2], yes)).actor).toMatchObject({ userId: 'ivan', onBehalfOf: 'cat' });
});

test('no one stands in for a person who has since lost the right to answer', async () => {
  const barred = new Set();
  const find = async (tenant, userId) => ({
    ...(await directory.find(tenant, userId)),
    canAnswer: !barred.has(userId),
  });
  const app = await startInbox({ directory: { ...directory, find } });
  const [delegated, covered] = [await app.ask(), await app.ask()];
  await app.tasksOf('ann', 'manager').delegate(delegated.taskId, 'ivan');
  await away(app, 'max', 'iris');
  expect(await idsOf(app.tasksOf('iris').list())).toContain(covered.taskId);
  await app.idle();

  barred.add('ann').add('max');
  expect
    .soft(await refusalOf(app.tasksOf('ivan').complete(delegated.taskId, yes)))
    .toMatch(/^forbidden: .*can no longer answer/);
  await expectKeptOut(app, 'iris', covered.taskId);
  await app.advance(day);
  await expect.poll(() => idsOf(app.tasksOf('cat', 'manager').list())).toContain(delegated.taskId);
});
