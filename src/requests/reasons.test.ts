// biome-ignore-all lint/suspicious/noTemplateCurlyInString: documents hold expressions
import { expect } from 'vitest';
import { failureOf, serverTest } from '../../test/support/app.ts';
import { startInbox } from '../../test/support/inbox.ts';

const text = { type: 'string' };
const told = { 'ui:reason': true };
const formWith = (uiSchema) => ({
  jsonSchema: {
    type: 'object',
    properties: {
      approved: { type: 'boolean' },
      why: text,
      reason: text,
      more: { type: 'object', properties: { why: text } },
    },
  },
  uiSchema,
});
const answer = { approved: false, why: 'Too dear', reason: 'Between us' };
const assignTo = { users: ['max'] };
const claim = (version, step) => ({
  id: 'claim',
  version,
  startableBy: 'anyone',
  steps: [
    { id: 'check', onRejection: 'end', ...step },
    { id: 'end', type: 'complete' },
  ],
});

serverTest('a requester is told the field that the form marks as the reason, and nothing else', async () => {
  const app = await startInbox();
  const { documents, forms, taskDefinitions } = app.engine.asSystem('acme');
  const [erin, max] = [app.as('erin'), app.as('max')];
  async function rejected() {
    const { runId } = await erin.runs.start('claim', {});
    await app.idle();
    await max.tasks.complete((await max.tasks.list()).items[0].taskId, answer);
    await app.idle();
    const request = await erin.requests.get(runId);
    const notice = (await erin.notifications.list()).items.find((each) => each.runId === runId);
    return { request, reasons: [request.reason, request.stages[0].votes[0].reason, notice.reason] };
  }

  await forms.publish({ name: 'review', ...formWith({ why: told }) });
  await taskDefinitions.put({ taskType: 'review', name: 'Review', form: 'review' });
  const staged = (stage) => ({ type: 'approval', stages: [{ name: 'Manager', assignTo, ...stage }] });
  for (const [index, [step, reason]] of [
    [{ type: 'task', form: formWith({ why: told }), assignTo }, 'Too dear'],
    [{ type: 'task', form: formWith({}), assignTo }, null],
    [staged({ taskType: 'review' }), 'Too dear'],
    [staged({}), 'Between us'],
  ].entries()) {
    const document = claim(index + 1, step);
    const moves = [{ type: 'answer', task: 1, userId: 'max', formData: answer }];
    const { events } = await documents.try(document, { requester: 'erin', input: {}, moves });
    expect(events.find(({ kind }) => kind === 'requester_told').text ?? null).toBe(reason);
    await documents.publish(document);
    const { request, reasons } = await rejected();
    expect(reasons).toEqual([reason, reason, reason]);
    expect(JSON.stringify(request).includes('Between us')).toBe(reason === 'Between us');
  }

  for (const [uiSchema, cause, defaultValues = {}] of [
    [{ why: told }, 'filled in from other values', { why: '${contextData.salary}' }],
    [{ why: { ...told, 'ui:visibleTo': ['hr'] } }, 'hidden from some roles'],
    [{ why: told, reason: told }, 'Only one field'],
    [{ approved: told }, 'Only text'],
    [{ more: { why: told } }, 'outside any group'],
    [{ 'ui:reason': 'why' }, 'must be true'],
  ])
    expect(
      (await failureOf(forms.publish({ name: 'bad', defaultValues, ...formWith(uiSchema) }))).message,
    ).toContain(cause);
});
