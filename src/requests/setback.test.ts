import { defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { day, test } from '../../test/support/app.ts';
import { no, refusalOf, startInbox, yes } from '../../test/support/inbox.ts';

const assignTo = { roles: ['manager'] };
const stages = [
  { name: 'First', assignTo },
  { name: 'Beside', assignTo, parallel: true },
];
const part = defineWorkflow({
  id: 'part',
  version: 1,
  run: ({ actions }) => actions.requestApproval({ stages: stages.slice(0, 1) }),
});

const functions = {
  async timedOut(context) {
    await context.race([() => context.actions.requestApproval({ stages }), () => context.sleep('1 day')]);
  },
  async wentOn(context) {
    await Promise.race([context.actions.requestApproval({ stages }), context.sleep('1 day')]);
    await context.sleep('9 days');
  },
  async reminded(context) {
    const approval = context.actions.requestApproval({ stages });
    await Promise.race([approval, context.sleep('1 day')]);
    await approval;
  },
  async parent(context) {
    await context.child(part, {});
  },
  async overruled(context) {
    await context.child(part, {});
    await context.actions.askPerson({ taskType: 'approval', assignTo });
  },
};

test('a request that got no yes never reads as a success, and one that went on is closed', async () => {
  const workflows = Object.entries(functions).map(([id, run]) =>
    defineWorkflow({ id, version: 1, amendable: true, run }),
  );
  const app = await startInbox({ workflows: [part, ...workflows] });
  const ids = {};
  for (const id of Object.keys(functions)) ids[id] = await app.started(id, {});
  const [erin, ann, max] = [app.as('erin'), app.tasksOf('ann', 'manager'), app.tasksOf('max', 'manager')];
  const open = async (runId) => (await ann.list({ runId })).items;
  for (const { taskId, workflow } of await open())
    if (workflow === 'part') await ann.complete(taskId, { ...no, reason: 'Too much' });
  await app.idle();
  await app.advance(day);
  await app.idle();

  expect(await erin.requests.get(ids.wentOn)).toMatchObject({ actions: [] });
  expect(await refusalOf(app.runs.withdraw(ids.wentOn))).toMatch(/^request_closed/);
  const lost = await open(ids.wentOn);
  expect(lost).toHaveLength(2);
  for (const { taskId } of lost)
    expect(await refusalOf(ann.complete(taskId, yes))).toMatch(/^task_deadline_passed/);

  const [first, beside] = await open(ids.reminded);
  await ann.complete(first.taskId, yes);
  await max.complete(beside.taskId, yes);
  await ann.complete((await open(ids.overruled))[0].taskId, yes);
  await app.idle();
  await app.advance(9 * day);
  await app.idle();
  const statuses = (await erin.requests.list()).items.map(({ workflow, status }) => [workflow, status]);
  expect(Object.fromEntries(statuses)).toMatchObject({
    timedOut: 'expired',
    wentOn: 'expired',
    reminded: 'approved',
    parent: 'rejected',
    overruled: 'approved',
  });
  expect((await erin.notifications.list()).items).toContainEqual(
    expect.objectContaining({ runId: ids.parent, outcome: 'rejected' }),
  );
});
