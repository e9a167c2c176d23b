import { defineWorkflow } from 'batonflow';

const jsonSchema = {
  type: 'object',
  properties: { approved: { type: 'boolean' }, note: { type: 'string' } },
};

export const approvalTasks = {
  forms: [{ name: 'approval', jsonSchema }],
  taskDefinitions: [{ taskType: 'approval', name: 'Approval', form: 'approval' }],
};

export const asking = defineWorkflow({
  id: 'ask',
  version: 1,
  async run({ actions, events, input, setState }) {
    setState('asking');
    const request = { taskType: 'approval', assignTo: { roles: ['manager'] }, ...input };
    const { taskId } = await actions.createHumanTask(request);
    return (await events.waitFor(`Task:${taskId}:Complete`)).payload;
  },
});

/** Five events, in four commits. */
export const stepping = defineWorkflow({
  id: 'steps',
  version: 1,
  actions: { step: async () => {} },
  async run({ actions, setState }) {
    for (const state of ['one', 'two', 'three']) {
      setState(state);
      await actions.step();
    }
    return 'done';
  },
});

export const ofRun = (events, runId) => events.filter(({ data }) => data.runId === runId);
export const namesOf = (events, runId) =>
  ofRun(events, runId).map(({ type }) => type.replace('batonflow.', ''));
export const numbersOf = (events, runId) => ofRun(events, runId).map(({ sequence }) => Number(sequence));
