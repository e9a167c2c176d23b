import { randomBytes } from 'node:crypto';
import { defineWorkflow } from 'batonflow';
import { startApp } from './app.ts';

const text = { type: 'string' };
const form = {
  name: 'review',
  jsonSchema: {
    type: 'object',
    properties: {
      approved: { type: 'boolean' },
      note: text,
      salary: text,
      total: { type: 'number', readOnly: true, default: 5 },
      address: { type: 'object', properties: { street: text, city: text, doorCode: text } },
      tags: { type: 'array', items: text },
      lines: {
        type: 'array',
        items: { type: 'object', properties: { price: { type: 'number', readOnly: true }, remark: text } },
      },
    },
  },
  uiSchema: { salary: { 'ui:visibleTo': ['hr'] }, address: { doorCode: { 'ui:visibleTo': ['hr'] } } },
  defaultValues: { lines: [{ price: 10 }] },
};

const ask = defineWorkflow({
  id: 'ask',
  version: 1,
  async run({ actions, events, data, input }) {
    const request = { taskType: 'review', assignTo: { roles: ['manager'] }, dueDate: null, ...input };
    const { taskId } = await actions.createHumanTask(request);
    data.set('taskId', taskId);
    await events.waitFor(`Task:${taskId}:Complete`);
  },
});

/** Two managers, of whom only Hana may see `salary` and `address.doorCode`, on an engine that encrypts. */
export async function startOffice(options = {}) {
  const app = await startApp({
    workflows: [ask],
    forms: [form],
    taskDefinitions: [{ taskType: 'review', name: 'Review', form: 'review' }],
    encryption: { keys: [{ id: 'k', key: randomBytes(32).toString('base64') }] },
    ...options,
  });
  return {
    app,
    ask: async (request = {}) => (await app.runs.get(await app.started('ask', request))).data.taskId,
    hana: app.as('hana', ['manager', 'hr']),
    max: app.as('max', ['manager']),
  };
}
