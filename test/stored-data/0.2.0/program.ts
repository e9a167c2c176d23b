// A user's program, as it stood when the rows were written. It is frozen with its release.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the policy's own expressions

import { call, defineService, defineWorkflow, directoryOf, PermanentError } from '../../../src/index.ts';
import { program as earlierProgram } from '../0.1.0/program.ts';

/** The scenario of 0.1.0 is played too, in its own tenant, so that its rows are here in today's forms. */
export const tenant = 'globex';

/** Has what began hours before the rest: a removed run, and stuck work that was reported. */
export const olderTenant = 'initech';

export const document = `
id: leave
version: 1
signals: { status: true }
steps:
  - { id: asked, type: wait, signal: status }
  - { id: answer, type: reply, to: asked, result: begun }
  - { id: approve, type: approval, policy: own, onRejection: rejected }
  - { id: approved, type: complete, result: approved }
  - { id: rejected, type: complete, result: rejected }
`;

const staff = {
  acme: { erin: [], ann: ['manager'], max: ['manager'], sam: [], sue: [], dora: ['director'] },
  [tenant]: { erin: [], ann: ['manager'], fay: ['finance'], finn: ['finance'], lee: ['legal'], sam: [] },
  [olderTenant]: { erin: [], ann: [], ada: ['admin'], kim: [], lin: [], wes: [] },
};

/** Few, so that each mail can be foreseen. */
const withMail = ['ada', 'kim', 'lin'];

export const mailOptions = (smtp) => ({
  notifications: { inboxUrl: 'https://tasks.globex.test/', email: { smtp, from: 'tasks@globex.test' } },
  administrators: { roles: ['admin'] },
});

/** More waits than a run's own row lists. */
export const branches = Array.from({ length: 51 }, (_, index) => `b${index}`);

const policy = {
  name: 'purchase',
  stages: [
    { name: 'Manager', assignTo: { requesterManager: true } },
    { name: 'Finance', when: '${contextData.amount >= 1000}', assignTo: { roles: ['finance'] }, quorum: 2 },
    { name: 'Legal', when: '${contextData.amount >= 1000}', assignTo: { roles: ['legal'] }, parallel: true },
  ],
};

const requestForm = {
  jsonSchema: {
    type: 'object',
    required: ['item', 'amount'],
    properties: {
      item: { type: 'string' },
      amount: { type: 'number' },
      quote: { type: 'string', format: 'attachment' },
    },
  },
};

/** While the world `isDown`, the shop takes no payment for a lamp, and cannot release a stool. */
export function program({ isDown, smtp }) {
  const { options, world } = earlierProgram({ isDown });
  const shop = [];
  const operation = (name, whenDown?) => ({
    handle(payload) {
      const item = payload.payload ?? payload;
      if (isDown) whenDown?.(item);
      shop.push(`${name} ${item}`);
      return item;
    },
  });
  const refuses = (refused, Kind) => (item) => {
    if (item === refused) throw new Kind('Closed');
  };
  const service = defineService('shop', {
    reserve: operation('reserve'),
    release: operation('release', refuses('stool', Error)),
    pay: operation('pay', refuses('lamp', PermanentError)),
    text: { ...operation('text'), rateLimit: { limit: 1, per: '10 hours' } },
  });
  const actions = {
    reserve: call(service.reserve, { compensate: service.release }),
    pay: call(service.pay),
    text: call(service.text),
  };
  const go = async ({ events }) => (await events.waitFor('go')).payload;
  const workflows = {
    purchase: {
      amendable: true,
      inputForm: requestForm,
      attributes: ({ item }) => ({ item }),
      async run({ actions, input }) {
        await actions.reserve(input.item);
        const { outcome, votes } = await actions.requestApproval({
          policy: 'purchase',
          title: input.item,
          contextData: input,
        });
        if (outcome === 'approved') await actions.pay(input.item);
        return [outcome, input.item, ...votes.map(({ actor }) => actor.userId).sort()];
      },
    },
    resumed: {
      async run(context) {
        await context.actions.reserve('rug');
        await context.keep();
        return go(context);
      },
    },
    shared: {
      run: async ({ actions }) => (await actions.askPerson({ taskType: 'mapping', key: 'hosting' })).data,
    },
    limited: {
      async run({ actions }) {
        const request = { taskType: 'review', assignTo: { roles: ['finance'] } };
        return (await actions.askPerson({ ...request, eligibleIf: '${person.attributes.limit >= 500}' }))
          .actor.userId;
      },
    },
    unanswerable: {
      run: async ({ actions }) =>
        (await actions.askPerson({ taskType: 'review', assignTo: { roles: ['auditor'] } })).outcome,
    },
    budget: {
      async run(context) {
        (await context.events.waitFor('ask')).reply('first');
        const { reply } = await context.events.waitFor('ask');
        reply(await go(context));
      },
    },
    filed: {
      run: async ({ actions }) =>
        (await actions.askPerson({ taskType: 'review', assignTo: { users: ['ann'] } })).outcome,
    },
    many: {
      run: (context) =>
        context.fork('all', Object.fromEntries(branches.map((branch) => [branch, () => go(context)]))),
    },
    single: { concurrency: 1, run: go },
    throttled: { run: ({ actions, input }) => actions.text(input) },
    large: {
      async run(context) {
        context.data.set('large', 'x'.repeat(2100));
        await context.actions.pay('large');
        context.data.set('small', 1);
        await Promise.all(Array.from({ length: 51 }, () => context.sleep('1 day')));
        return [context.data.get('large').length, context.data.get('small')];
      },
    },
  };
  const mapping = {
    name: 'mapping',
    jsonSchema: { type: 'object', properties: { item: { type: 'string' } } },
  };
  const hooked = [];
  return {
    world: { ...world, shop, hooked },
    options: {
      ...options,
      ...(smtp && mailOptions(smtp)),
      retention: { workflows: { filed: '1 hour' }, decisions: '4 hours' },
      services: [...options.services, service],
      workflows: [
        ...options.workflows,
        ...Object.entries(workflows).map(([id, workflow]) =>
          defineWorkflow({ id, version: 1, signals: { go: true, ask: true }, actions, ...workflow }),
        ),
      ],
      forms: [...options.forms, mapping],
      taskDefinitions: [
        ...options.taskDefinitions,
        { taskType: 'mapping', name: 'Mapping', form: 'mapping', defaultAssignment: { roles: ['finance'] } },
        { taskType: 'linked', name: 'Linked', form: 'review', decideByLink: true },
      ],
      taskHooks: { linked: { onAnswer: ({ outcome, channel }) => void hooked.push([outcome, channel]) } },
      approvalPolicies: [policy],
      directory: directoryOf(
        Object.entries(staff).flatMap(([tenant, own]) =>
          Object.entries(own).map(([userId, roles]) => ({
            tenant,
            userId,
            roles,
            email: withMail.includes(userId) ? `${userId}@${tenant}.test` : undefined,
            manager: userId === 'ann' ? null : 'ann',
            attributes: { limit: userId === 'fay' ? 1000 : 100 },
          })),
        ),
      ),
    },
  };
}

export function people(engine, own = tenant) {
  const sessions = Object.entries(staff[own]).map(([userId, roles]) => [
    userId,
    engine.as({ tenant: own, userId, roles }),
  ]);
  return { ...Object.fromEntries(sessions), admin: engine.asSystem(own) };
}
