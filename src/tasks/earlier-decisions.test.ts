import { randomBytes } from 'node:crypto';
import { defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { test } from '../../test/support/app.ts';
import { approvalForm, no, startInbox, yes } from '../../test/support/inbox.ts';

const approval = { taskType: 'approval', assignTo: { roles: ['manager'] } };
const both = defineWorkflow({
  id: 'both',
  version: 1,
  run: ({ actions }) => Promise.all([actions.askPerson(approval), actions.askPerson(approval)]),
});

test('the tasks of version 0.1.0 give their runs an outcome, and let them be withdrawn', async () => {
  const encryption = { keys: [{ id: 'k', key: randomBytes(32).toString('base64') }] };
  const app = await startInbox({ workflows: [both], encryption });
  const inline = (jsonSchema) => app.ask({ taskType: undefined, form: { jsonSchema } });
  const [rejected, later, split] = [await app.ask(), await app.ask(), await app.ask({}, 'both')];
  const [open, plain] = [await inline(approvalForm.jsonSchema), await inline({ type: 'object' })];
  const ann = app.tasksOf('ann', 'manager');
  await app.advance(1000);
  for (const [{ taskId }, data] of [
    [rejected, no],
    [plain, {}],
    [split, yes],
  ])
    await ann.complete(taskId, data);
  await ann.complete((await ann.list({ runId: split.runId })).items[0].taskId, no);
  await ann.delegate(open.taskId, 'bob');
  await app.idle();

  await app.restart({}, { start: false });
  // As the migration leaves them.
  await app.sql('update batonflow.workflow_tasks set is_deciding = null');
  await app.sql('update batonflow.runs set outcome = null');
  await app.sql(`update batonflow.workflow_tasks set lookup_keys = '{}' where task_id = '${open.taskId}'`);
  await app.engine.start();
  await expect
    .poll(() => app.sql('select from batonflow.workflow_tasks where is_deciding is null'))
    .toEqual([]);
  expect((await app.tasksOf('ann', 'manager').count({ view: 'delegated' })).total).toBe(1);
  await app.runs.withdraw(open.runId);
  await app.tasksOf('ann', 'manager').complete(later.taskId, yes);
  await app.idle();
  const runs = await Promise.all(
    [rejected, later, split, open, plain].map(({ runId }) => app.runs.get(runId)),
  );
  expect(runs.map(({ outcome }) => outcome)).toEqual(['rejected', 'approved', 'rejected', 'withdrawn', null]);
});

test('a request is not amended while its payment rests on a task of 0.1.0 that no worker has looked at', async () => {
  const twice = defineWorkflow({
    id: 'twice',
    version: 1,
    amendable: true,
    actions: { pay: () => {} },
    async run({ actions }) {
      await actions.askPerson(approval);
      await actions.pay();
      await actions.askPerson(approval);
    },
  });
  const app = await startInbox({ workflows: [twice] });
  const { runId, taskId } = await app.ask({}, 'twice');
  await app.tasksOf('ann', 'manager').complete(taskId, yes);
  await app.idle();
  await app.restart({}, { start: false });
  await app.sql(`update batonflow.workflow_tasks set is_deciding = null where task_id = '${taskId}'`);
  await expect(app.runs.amend(runId, {})).rejects.toThrow('a worker has yet to look at it');
});
