// A user's program, as it stood when the rows were written. It is frozen with its release.

import { once } from 'node:events';
import { call, defineService, defineWorkflow, dispatch, PermanentError } from '../../../src/index.ts';

/** Every kind of value that has a stored form of its own. */
export const oddValue = { z: new Date(0), a: 12n, text: 'nul \0 "é" \\ 😀', list: [null, 0.1] };

export const document = `
id: order
version: 1
signals: { shipped: true }
steps:
  - { id: charge, type: call, target: bank.echo, payload: { amount: "\${input.amount}" } }
  - { id: delivery, type: wait, signal: shipped, timeout: 10 days }
  - { id: done, type: complete, result: "\${steps.charge.amount} by \${steps.delivery.payload}" }
`;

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

/** While the world `isDown`, every operation but `echo` fails or hangs, and so does the sink. */
export function program({ isDown }) {
  const world = { deliveries: [], events: [] };
  const operation = (name, whenDown) => ({
    async handle(payload, { idempotencyKey, actor, signal }) {
      world.deliveries.push({ name, payload, idempotencyKey, actor });
      if (isDown) await whenDown?.(signal);
      return payload;
    },
  });
  const bank = defineService('bank', {
    echo: { ...operation('echo'), openToTenants: true },
    hang: operation('hang', (signal) => once(signal, 'abort').then(() => signal.throwIfAborted())),
    fail: operation('fail', () => Promise.reject(new Error('Down'))),
    refuse: operation('refuse', () => Promise.reject(new PermanentError('Closed'))),
  });
  const actions = {
    echo: call(bank.echo),
    hang: call(bank.hang),
    flaky: call(bank.fail),
    lastTry: call(bank.fail, { retry: { maxAttempts: 1 }, onExhausted: 'stall' }),
    post: dispatch(bank.echo),
    postRefused: dispatch(bank.refuse),
    book: call(bank.echo, { compensate: bank.echo }),
    bookWithFlakyUndo: call(bank.echo, { compensate: bank.fail }),
  };
  const go = async ({ events }, options) => (await events.waitFor('go', options)).payload;
  const functions = {
    echo: ({ actions, input }) => actions.echo(input),
    hang: ({ actions }) => actions.hang('hung'),
    flaky: ({ actions }) => actions.flaky('backed off'),
    lastTry: ({ actions }) => actions.lastTry('stalled'),
    async lane(context) {
      await context.actions.postRefused('lane 1');
      await context.actions.post('lane 2');
      return go(context);
    },
    async signal(context) {
      const before = [await context.actions.echo(context.input), context.now()];
      context.data.set('chance', [context.uuid(), context.random()]);
      await context.actions.echo(context.data.get('chance'));
      return [...before, await go(context), context.data.get('chance')];
    },
    timeout: (context) => go(context, { timeout: '2 days' }).catch(({ code }) => code),
    async parked(context) {
      await go(context);
      const { payload, actor } = await context.events.waitFor('early');
      return [payload, actor.userId];
    },
    sleep: (context) => context.sleep('2 days').then(() => context.now()),
    race: (context) => context.race([() => go(context), () => context.sleep('2 days').then(() => 'slept')]),
    fork: (context) =>
      context.fork('both', { done: () => context.actions.echo('first'), waiting: () => go(context) }),
    parent: async (context) => ['child', await context.child('sleep')],
    again: async (context) =>
      context.input < 2 ? context.continueAsNew(context.input + 1) : [context.input, await go(context)],
    patched: async (context) => [context.patched('second-look'), await go(context)],
    async compensating({ actions }) {
      await actions.book('room');
      await actions.bookWithFlakyUndo('flight');
      throw new Error('No visa');
    },
    async bug() {
      if (isDown) throw new TypeError('A bug that the next deploy mends');
      return 'mended';
    },
    async ask({ actions, input }) {
      const type = input.form ? {} : { taskType: 'review' };
      const { outcome, votes = [] } = await actions.askPerson({
        ...type,
        assignTo: { roles: ['manager'] },
        ...input,
      });
      return [outcome, ...votes.map(({ actor, data }) => [actor.userId, data])];
    },
  };
  const sink = (event) => (isDown ? Promise.reject(new Error('Down')) : world.events.push(event));
  return {
    world,
    options: {
      services: [bank],
      workflows: Object.entries(functions).map(([id, run]) =>
        defineWorkflow({ id, version: 1, signals: { go: true, early: true }, actions, run }),
      ),
      forms: [review],
      taskDefinitions: [{ taskType: 'review', name: 'Review', form: 'review' }],
      events: { audit: { handle: sink, types: ['batonflow.run.completed'], payloads: true } },
    },
  };
}

export function people(engine) {
  const as = (userId, roles = []) => engine.as({ tenant: 'acme', userId, roles });
  return {
    erin: as('erin'),
    ann: as('ann', ['manager']),
    max: as('max', ['manager']),
    sam: as('sam'),
    dora: as('dora', ['director']),
  };
}
