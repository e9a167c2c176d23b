import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';

export const sleepMs = 200;

/** Unlike `Date`, this clock is never skewed. */
const trueNow = () => performance.timeOrigin + performance.now();

/**
 * What a worker of this release runs. Each payload names its scenario's `ticket` and its step's `label`, and holds
 * values that another try at the same transition would not repeat. `log` is told of every attempt.
 */
export function definitions({ call, defineService, defineWorkflow, dispatch, PermanentError }, release, log) {
  async function handle(payload, { idempotencyKey: key, attempt, tenant }) {
    const receipt = randomUUID();
    const isDown = payload.label === 'fragile' && trueNow() < payload.at.getTime() + sleepMs;
    const fails = isDown || (payload.label !== 'fragile' && payload.ticket % 7 === 0 && attempt === 1);
    log({ key, tenant, payload, receipt, fails });
    // Long enough for a fault to find some attempts in flight.
    if (payload.ticket % 4 === 0) await delay(40);
    if (fails) throw new Error('Not this time');
    if (payload.label === 'declined') throw new PermanentError('Declined');
    return receipt;
  }
  const retry = { initialDelay: 50, maxDelay: 200 };
  const shop = defineService('shop', {
    work: { handle, retry },
    tell: { retry, handle: async (payload, delivery) => void (await handle(payload, delivery)) },
    undo: {
      retry,
      async handle({ payload }, delivery) {
        await handle({ ...payload, label: `undo ${payload.label}` }, delivery);
      },
    },
  });

  const bodies = {
    async calls({ work }) {
      const first = await work('first');
      const second = await work('second', first);
      return { first, second, third: await work('third', second) };
    },
    async dispatches({ tell }) {
      for (const label of ['first', 'second', 'third']) await tell(label);
    },
    async signals({ work }, { events }) {
      const ticks = [];
      for (;;) {
        const { name, payload } = await events.waitFor(['tick', 'stop']);
        if (name === 'stop') return ticks;
        await work(`tick ${ticks.push(payload)}`);
      }
    },
    async timers({ work }, { events, sleep }) {
      const signalled = await events.waitFor('tick', { timeout: sleepMs }).then(
        () => true,
        () => false,
      );
      await sleep(sleepMs);
      await work('awake');
      return signalled;
    },
    async branches({ work, tell }, { fork, race, events }) {
      const joined = await fork('both', {
        east: async () => work('east again', await work('east')),
        west: () => tell('west'),
      });
      const winner = await race([
        () => work('racer').then(() => 'racer'),
        () => events.waitFor('tick').then(() => 'tick'),
      ]);
      return { 'east again': joined.east, winner };
    },
    async saga({ work, undoable }, { input }) {
      await undoable('ship', await undoable('charge'));
      await work(input.declined ? 'declined' : 'confirmed');
    },
    async outage({ undoable, fragile }, { input }) {
      const charge = await undoable('charge');
      if (input.awaits) return { charge, fragile: await fragile('fragile') };
      fragile('fragile');
      return { charge };
    },
    async task({ work }, { actions, input }) {
      const { outcome, actor, data } = await actions.askPerson({
        taskType: 'approval',
        assignTo: { roles: ['manager'] },
        ...(input.expires && { expireAfter: `${sleepMs} ms` }),
      });
      if (outcome === 'approved') await work('pay');
      return { outcome, by: data && actor.userId, note: data?.note };
    },
    async purchase({ work, undoable }, { actions, input, compensate }) {
      await undoable(`reserve ${input.edition}`);
      const { outcome, votes } = await actions.requestApproval({ policy: 'purchase', contextData: input });
      if (outcome === 'approved') await work(`pay ${input.edition}`, input);
      else await compensate();
      return { outcome, votes: votes.map(({ taskId, actor }) => ({ taskId, userId: actor.userId })) };
    },
    family: (_steps, { child, input }) => child('calls', input),
  };

  const workflowOf = (id, version) =>
    defineWorkflow({
      id,
      version,
      amendable: id === 'purchase',
      signals: { tick: true, stop: true },
      actions: {
        work: call(shop.work),
        tell: dispatch(shop.tell),
        undoable: call(shop.work, { compensate: shop.undo }),
        fragile: call(shop.work, { compensate: shop.undo, retry: { maxAttempts: 1 } }),
      },
      async run(context) {
        const { ticket, edition = 1 } = context.input;
        const step = (action) => (label, after) =>
          context.actions[action]({ ticket, label, after, chance: context.uuid(), at: context.now() });
        // A run that met another version's code would diverge here.
        if (version % 2 === 0) await step('work')(`prelude of ${id} ${edition}`);
        return bodies[id](
          { work: step('work'), tell: step('tell'), undoable: step('undoable'), fragile: step('fragile') },
          context,
        );
      },
    });

  const versions = Array.from({ length: release }, (_, index) => index + 1);
  const properties = { approved: { type: 'boolean' }, note: { type: 'string' } };
  return {
    services: [shop],
    workflows: Object.keys(bodies).flatMap((id) => versions.map((version) => workflowOf(id, version))),
    forms: [{ name: 'approval', jsonSchema: { type: 'object', required: ['approved'], properties } }],
    taskDefinitions: [{ taskType: 'approval', name: 'Approval', form: 'approval' }],
  };
}
