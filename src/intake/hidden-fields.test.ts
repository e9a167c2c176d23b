// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Batonflow's expressions
import { defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { test } from '../../test/support/app.ts';
import { approvalForm, directoryWith, idsOf, startInbox, yes } from '../../test/support/inbox.ts';

const forHr = { 'ui:visibleTo': ['hr'] };
const text = { type: 'string' };
const assignTo = { roles: ['manager'] };
const inputForm = {
  jsonSchema: {
    type: 'object',
    properties: {
      name: text,
      grade: text,
      contract: { type: 'string', format: 'data-url' },
      items: { type: 'array', items: { type: 'object', properties: { grade: text, cost: text } } },
    },
  },
  uiSchema: { grade: forHr, contract: forHr, items: { items: { cost: forHr } } },
};
const part = defineWorkflow({
  id: 'part',
  version: 1,
  run: ({ actions, input }) =>
    actions.askPerson({ taskType: 'approval', assignTo, contextData: { request: input } }),
});
const condition = "${contextData.grade != 'none'}";
const hire = defineWorkflow({
  id: 'hire',
  version: 1,
  startableBy: 'anyone',
  amendable: true,
  inputForm,
  async run(context) {
    const { actions, input } = context;
    const stages = [
      { name: 'Manager', assignTo, when: condition, eligibleIf: "${contextData.grade == 'secret-2'}" },
    ];
    await actions.requestApproval({ stages, contextData: input });
    await Promise.all([
      context.child(part, input),
      actions.askPerson({ taskType: 'note', key: 'one', assignTo, contextData: input }),
    ]);
  },
});

test("a request's field that is limited by role stays hidden in its tasks", async () => {
  const app = await startInbox({
    workflows: [hire, part],
    forms: [approvalForm, { name: 'note', jsonSchema: { type: 'object', properties: { note: text } } }],
    taskDefinitions: ['approval', 'note'].map((name) => ({ taskType: name, name, form: name })),
    directory: directoryWith({ erin: ['hr'], ann: ['manager'], max: ['manager', 'hr'] }),
  });
  const [erin, ann, max] = [
    app.as('erin', ['hr']),
    app.as('ann', ['manager']),
    app.as('max', ['manager', 'hr']),
  ];
  const body = Buffer.from('%PDF-1.4');
  const { reference } = await erin.intake.upload('hire', { field: 'contract', name: 'secret.pdf', body });
  const inputOf = (name, grade) => ({
    name,
    grade,
    contract: reference,
    items: [{ grade: 'open', cost: grade }],
  });
  const { runId } = await erin.runs.start('hire', inputOf('Kim', 'secret-1'));
  await app.idle();
  const [closed] = await idsOf(app.admin().tasks.list({ view: 'all' }));
  await erin.runs.amend(runId, inputOf('Kit', 'secret-2'));
  await app.idle();
  expect(await app.admin().tasks.get(closed)).toMatchObject({ status: 'canceled', closure: 'amended' });

  const [taskId] = await idsOf(ann.tasks.list());
  const shown = { name: 'Kit', items: [{ grade: 'open' }] };
  const task = await ann.tasks.get(taskId);
  expect(task.contextData).toEqual(shown);
  expect(Object.keys(task.contextForm.jsonSchema.properties)).toEqual(['name', 'items']);
  const progress = await ann.tasks.progress(taskId);
  expect(progress.amendments).toMatchObject([{ changes: [{ path: 'name' }], hasHiddenChanges: true }]);
  await expect(ann.attachments.get(reference, { taskId })).rejects.toMatchObject({
    code: 'attachment_not_found',
  });
  expect(await max.attachments.get(reference, { taskId })).toMatchObject({ name: 'secret.pdf' });
  expect((await max.tasks.get(taskId)).contextData).toMatchObject({ grade: 'secret-2' });

  await max.tasks.complete(taskId, yes);
  await app.idle();
  const later = await Promise.all((await ann.tasks.list()).items.map((each) => ann.tasks.get(each.taskId)));
  expect(later.map(({ contextData }) => contextData)).toEqual(
    expect.arrayContaining([{ request: shown }, shown]),
  );
  await ann.tasks.complete(later[0].taskId, later[0].isDeciding ? yes : {});
  const ownAnswer = await app.engine.asSystem('acme').tasks.history(later[0].taskId);
  const history = await app.admin().tasks.history(taskId);
  const audit = await new Response(await app.admin().tasks.exportAudit()).text();
  expect(audit).toContain('Kit');
  expect(JSON.stringify([task, progress, later, ownAnswer, history, audit])).not.toContain('secret');
});
