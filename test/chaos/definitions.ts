import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';

export const sleepMs = 200;
/** Marks each write of a handler's result on its way to the database, however the engine stores the rest. */
export const receiptPrefix = 'receipt-';

/** By operation, and by workflow. Each is low enough for the mix to reach it. */
export const rateLimits = {
  metered: { limit: 4, per: 150 },
  meteredEach: { limit: 1, per: 150, perTenant: true },
};
export const concurrencies = { line: { limit: 2 }, lineEach: { limit: 1, perTenant: true } };

/** No run stays open through this many deploys. With more, each start of a worker would cost more than the last. */
const keptVersions = 6;

/** Unlike `Date`, this clock is never skewed. */
const trueNow = () => performance.timeOrigin + performance.now();

/**
 * What a worker of this release runs. Each payload names its scenario's `ticket` and its step's `label`, and holds
 * values that another try at the same transition would not repeat. `log` is told of every attempt. A sabotage may stand
 * between each limit and the engine, as `limited`.
 */
export function definitions(
  { call, defineService, defineWorkflow, dispatch, PermanentError },
  { release, log, isMended, limited = (limit) => limit },
) {
  async function handle(payload, { idempotencyKey: key, attempt, tenant }, operation) {
    const receipt = `${receiptPrefix}${randomUUID()}`;
    const isDown = payload.label === 'fragile' && trueNow() < payload.at.getTime() + sleepMs;
    const fails = isDown || (payload.label !== 'fragile' && payload.ticket % 7 === 0 && attempt === 1);
    log({ key, attempt, tenant, operation, payload, receipt, fails });
    // Long enough for a fault to find some attempts in flight.
    if (payload.ticket % 4 === 0) await delay(40);
    // A worker that wakes from a pause then finds the repeat of its attempt still under way.
    if (payload.label === 'slow') await delay(attempt === 1 ? 400 : 1500);
    if (fails) throw new Error('Not this time');
    if (payload.label === 'declined') throw new PermanentError('Declined');
    if (payload.label === 'bank' && !isMended(payload.ticket)) throw new PermanentError('Wrong address');
    return receipt;
  }
  const retry = { initialDelay: 50, maxDelay: 200 };
  const metered = (name) => ({
    retry,
    rateLimit: limited(rateLimits[name]),
    handle: (payload, delivery) => handle(payload, delivery, name),
  });
  const shop = defineService('shop', {
    work: { retry, handle: (payload, delivery) => handle(payload, delivery) },
    metered: metered('metered'),
    meteredEach: metered('meteredEach'),
    tell: { retry, handle: async (payload, delivery) => void (await handle(payload, delivery)) },
    undo: {
      retry,
      async handle({ payload }, delivery) {
        await handle({ ...payload, label: `undo ${payload.label}` }, delivery);
      },
    },
  });

  const inLine =
    (workflow) =>
    async ({ work }, { input, sleep }) => {
      await work('enter', workflow);
      await sleep(50);
      if (!input.mayBeCanceled) await work('leave', workflow);
    };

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
    /** It fails before or after its payment, until the bank is mended. */
    async restarted({ work, undoable }, { actions, input }) {
      await undoable('reserve 1');
      const { outcome } = await actions.requestApproval({ policy: 'purchase', contextData: input });
      if (outcome !== 'approved') return { outcome };
      if (!input.paysFirst) await work('bank');
      const receipt = await work('pay 1', input);
      if (input.paysFirst) await work('bank');
      return { outcome, receipt };
    },
    async replies({ work }, { events, uuid }) {
      const replies = [];
      for (;;) {
        const { name, payload, reply } = await events.waitFor(['tick', 'stop']);
        if (name === 'stop') return replies;
        const receipt = payload === 2 ? await work('between') : null;
        replies.push({ tick: payload, place: replies.length, chance: uuid(), receipt });
        reply(replies.at(-1));
      }
    },
    async burst({ metered, meteredEach }, { input }) {
      const labels = Array.from({ length: input.perTenant ? 2 : 5 }, (_, index) => `call ${index}`);
      const receipts = await Promise.all(
        labels.map((label) => (input.perTenant ? meteredEach : metered)(label)),
      );
      return Object.fromEntries(labels.map((label, index) => [label, receipts[index]]));
    },
    line: inLine('line'),
    lineEach: inLine('lineEach'),
    slow: async ({ work }) => ({ slow: await work('slow') }),
    family: (_steps, { child, input }) => child('calls', input),
  };

  const workflowOf = (id, version) =>
    defineWorkflow({
      id,
      version,
      amendable: id === 'purchase',
      concurrency: concurrencies[id] && limited(concurrencies[id]),
      signals: { tick: true, stop: true },
      actions: {
        work: call(shop.work),
        tell: dispatch(shop.tell),
        metered: call(shop.metered),
        meteredEach: call(shop.meteredEach),
        undoable: call(shop.work, { compensate: shop.undo }),
        fragile: call(shop.work, { compensate: shop.undo, retry: { maxAttempts: 1 } }),
      },
      async run(context) {
        const { ticket, edition = 1 } = context.input;
        // A restart may repeat a step under its earlier key, and in another version, so that step must stay the same.
        const isSteady = id === 'restarted';
        const step = (action) => (label, after) =>
          context.actions[action]({
            ticket,
            label,
            after,
            chance: context.uuid(),
            at: isSteady ? null : context.now(),
          });
        // A run that met another version's code would diverge here.
        if (version % 2 === 0 && !isSteady) await step('work')(`prelude of ${id} ${edition}`);
        const actions = ['work', 'tell', 'undoable', 'fragile', 'metered', 'meteredEach'];
        return bodies[id](Object.fromEntries(actions.map((action) => [action, step(action)])), context);
      },
    });

  const versions = Array.from({ length: release }, (_, index) => index + 1).slice(-keptVersions);
  const properties = { approved: { type: 'boolean' }, note: { type: 'string' } };
  return {
    services: [shop],
    workflows: Object.keys(bodies).flatMap((id) => versions.map((version) => workflowOf(id, version))),
    forms: [{ name: 'approval', jsonSchema: { type: 'object', required: ['approved'], properties } }],
    taskDefinitions: [{ taskType: 'approval', name: 'Approval', form: 'approval' }],
  };
}
