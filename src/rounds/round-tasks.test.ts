import { call, defineService, defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { day, test } from '../../test/support/app.ts';
import { refusalOf, startInbox, yes } from '../../test/support/inbox.ts';

const assignTo = { roles: ['manager'] };
const approval = { taskType: 'approval', assignTo };
const stages = ['First', 'Second'].map((name) => ({ name, assignTo, taskType: 'hooked' }));
const byHand = {
  form: { jsonSchema: { type: 'object', properties: { done: { type: 'string' } } } },
  assignTo,
};

const functions = {
  async raced(context) {
    await Promise.race([context.actions.askPerson(approval), context.sleep('1 day')]);
    await context.actions.pay();
    await context.sleep('9 days');
  },
  async racedPolicy(context) {
    await Promise.race([context.actions.requestApproval({ stages }), context.sleep('1 day')]);
    await context.actions.pay();
    await context.sleep('9 days');
  },
  async racedHelper({ actions, sleep }) {
    const ask = async () => (await actions.askPerson(approval)).outcome;
    await Promise.race([ask(), sleep('1 day')]);
    await actions.pay();
    await sleep('9 days');
  },
  async askedAfterHelper({ actions, sleep }) {
    const linger = async () => void (await sleep('9 days'));
    await Promise.race([linger(), sleep('1 day')]);
    await actions.pay();
    await actions.askPerson(approval);
  },
  async expired({ actions }) {
    await actions.askPerson({ ...approval, expireAfter: '1 day' });
    await actions.pay();
    await actions.askPerson(approval);
  },
  async askedAgain({ actions }) {
    await actions.pay();
    await actions.askPerson({ ...approval, expireAfter: '1 day' });
    await actions.askPerson(approval);
  },
  async byHand({ actions }) {
    await actions.askPerson(approval);
    await actions.askPerson(byHand);
    await actions.askPerson(approval);
  },
  async hooked(context) {
    context.setState(`${(await context.actions.queryHumanTasks()).items.length} tasks`);
    await context.actions.requestApproval({ stages });
    await context.actions.askPerson(approval);
  },
};

test('an amendment repeats nothing that silence, a person or a hook has paid', async () => {
  const bank = defineService('bank', { pay: { handle() {} } });
  const app = await startInbox({
    services: [bank],
    workflows: Object.entries(functions).map(([id, run]) =>
      defineWorkflow({ id, version: 1, amendable: true, actions: { pay: call(bank.pay) }, run }),
    ),
    taskDefinitions: ['approval', 'hooked'].map((taskType) => ({
      taskType,
      name: taskType,
      form: 'approval',
    })),
    taskHooks: { hooked: { onAnswer() {} } },
  });
  const ids = {};
  for (const id of Object.keys(functions)) ids[id] = await app.started(id, {});
  const amend = (runId) => app.runs.amend(runId, {});
  const answer = async (runId, userId, data = yes) => {
    const tasks = app.tasksOf(userId, 'manager');
    await tasks.complete((await tasks.list({ runId })).items[0].taskId, data);
    await app.idle();
  };

  await app.advance(day);
  await app.idle();
  expect(await refusalOf(amend(ids.raced))).toMatch(/^request_closed/);
  expect(await refusalOf(app.runs.withdraw(ids.raced))).toMatch(/^request_closed/);
  expect(await refusalOf(app.runs.withdraw(ids.racedHelper))).toMatch(/^request_closed/);
  await app.runs.withdraw(ids.askedAfterHelper);
  expect(await refusalOf(amend(ids.racedPolicy))).toMatch(/^request_closed/);
  expect(await refusalOf(amend(ids.expired))).toMatch(/gone on without a decision/);
  expect(await amend(ids.askedAgain)).toMatchObject({ round: 2 });

  await answer(ids.byHand, 'ann');
  await answer(ids.byHand, 'ann', {});
  expect(await refusalOf(amend(ids.byHand))).toMatch(/work has begun/);

  // One stage of two grants nothing, and the new round does not find its vote.
  await answer(ids.hooked, 'ann');
  await amend(ids.hooked);
  await app.idle();
  expect(await app.runs.get(ids.hooked)).toMatchObject({ round: 2, state: '0 tasks' });
  await answer(ids.hooked, 'ann');
  await answer(ids.hooked, 'max');
  expect(await refusalOf(amend(ids.hooked))).toMatch(/work has begun/);
});
