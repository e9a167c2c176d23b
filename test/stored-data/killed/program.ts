// A user's program for 0.1.0. It is given the library, so that the released build and today's can both run it.

const review = {
  name: 'review',
  jsonSchema: {
    type: 'object',
    required: ['approved'],
    properties: {
      approved: { type: 'boolean' },
      note: { type: 'string' },
      proof: { type: 'string', format: 'attachment' },
    },
  },
};

export const document = `
id: order
version: 1
signals: { go: true }
steps:
  - { id: book, type: call, target: bank.echo, payload: document }
  - id: all
    type: fork
    branches:
      person:
        - { id: review, type: task, taskType: review, title: Order, assignTo: { roles: [manager] }, timeout: 9 days }
      clock:
        - { id: pause, type: timer, duration: 1 day }
      first:
        - id: either
          type: fork
          join: first_success
          branches:
            told: [{ id: told, type: wait, signal: go }]
            lapse: [{ id: lapse, type: timer, duration: 9 days }]
  - { id: done, type: complete, result: "\${steps.review.outcome} \${steps.either.branch}" }
`;

const roles = { erin: [], ann: ['manager'], max: ['manager'], mia: ['manager'], sam: [] };

export function people(engine) {
  const as = (userId) => engine.as({ tenant: 'acme', userId, roles: roles[userId] });
  return {
    ...Object.fromEntries(Object.keys(roles).map((id) => [id, as(id)])),
    admin: engine.asSystem('acme'),
  };
}

/** While the world `isDown`, `hang` never returns and `pay` is refused. */
export function program(library, { isDown, smtp, host, push }) {
  const { call, defineService, defineWorkflow, directoryOf, dispatch, PermanentError } = library;
  const deliveries = [];
  const operation = (whenDown?) => ({
    openToTenants: true,
    async handle(payload, { idempotencyKey }) {
      deliveries.push([payload.payload ? `undo ${payload.payload}` : payload, idempotencyKey]);
      if (isDown) await whenDown?.();
      return payload;
    },
  });
  const bank = defineService('bank', {
    echo: operation(),
    hang: operation(() => new Promise(() => {})),
    pay: operation(() => Promise.reject(new PermanentError('Closed'))),
  });
  const actions = {
    book: call(bank.echo, { compensate: bank.echo }),
    hang: call(bank.hang, { compensate: bank.echo }),
    post: dispatch(bank.hang),
    postRefused: dispatch(bank.pay),
    pay: call(bank.pay),
  };
  const request = { taskType: 'review', assignTo: { roles: ['manager'] }, excludeRequester: true };
  const go = async ({ events }) => (await events.waitFor('go')).payload;
  const functions = {
    hang: ({ actions, input }) => actions.hang(input.name),
    async lane({ actions }) {
      await actions.post('lane 1');
      await actions.post('lane 2');
    },
    dead: ({ actions }) => actions.postRefused('dead').then(() => {}),
    wait: go,
    nativeRace: (context) => Promise.race([go(context), context.sleep('1 day').then(() => 'slept')]),
    async child(context) {
      await context.actions.book(context.input.name);
      return context.input.waits ? go(context) : 'at once';
    },
    async parent(context) {
      const { name, waits, detached, workflow = 'child' } = context.input;
      const result = context.child(workflow, { name, waits }, { key: `${name}-child`, detached });
      return [await result.catch(({ code }) => code), await go(context)];
    },
    async purchase({ actions, input: { name, ...more } }) {
      await actions.book(name);
      const { outcome, votes = [] } = await actions.askPerson({ ...request, title: `Buy ${name}`, ...more });
      if (outcome === 'approved') await actions.pay(`pay ${name}`);
      return [outcome, ...votes.map(({ actor }) => actor.onBehalfOf ?? actor.userId)];
    },
    async byHand({ actions, events }) {
      const { taskId } = await actions.createHumanTask(request);
      await events.waitFor(`Task:${taskId}:Claimed`);
      await actions.updateHumanTask({ taskId, priority: 'high' });
      await events.waitFor(`Task:${taskId}:Complete`);
      return (await actions.getHumanTask({ taskId })).status;
    },
    forResult: async ({ actions }) => (await actions.createTaskAndWaitForResult(request)).outcome,
  };
  const common = { version: 1, signals: { go: true }, actions, runTitle: ({ name }) => `About ${name}` };
  // The released build does not know this setting.
  const added = isDown ? {} : { amendable: true };
  return {
    deliveries,
    options: {
      services: [bank],
      workflows: Object.entries(functions).map(([id, run]) =>
        defineWorkflow({ ...common, ...added, id, run }),
      ),
      forms: [review],
      taskDefinitions: [{ taskType: 'review', name: 'Review', form: 'review' }],
      directory: directoryOf(
        Object.keys(roles).map((userId) => ({
          tenant: 'acme',
          userId,
          roles: roles[userId],
          email: `${userId}@acme.test`,
        })),
      ),
      notifications: {
        inboxUrl: 'https://tasks.acme.test/',
        email: { smtp, from: 'tasks@acme.test' },
        push,
        webhook: true,
        allowedHosts: [host],
      },
      pollInterval: 20,
    },
  };
}
