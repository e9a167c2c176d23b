import { call, createEngine, defineService, defineWorkflow, dispatch } from 'batonflow';
import { expect } from 'vitest';
import { z } from 'zod';
import { failureOf, startApp, test } from '../../test/support/app.ts';
import { scratchDirectory } from '../../test/support/storage.ts';

const handle = async () => {};
const flow = (actions, run = handle) => defineWorkflow({ id: 'flow', version: 1, actions, run });

const warehouse = defineService('warehouse', {
  ship: { handle },
  ping: { oneWay: true, handle },
  count: { result: z.number(), handle: () => 1 },
  status: { payload: false, handle },
  move: { handle: (_from, _to, _delivery) => {} },
  remote: {},
});

const problems = {
  'warehouse.shp': "is in none of the engine's services",
  'warehouse.ping': 'is one-way',
  'warehouse.count': 'returns a result',
  'warehouse.status': 'does not take exactly one payload',
  'warehouse.move': 'does not take exactly one payload',
  'warehouse.remote': 'has no handler, and there is no destination for the service "warehouse"',
};

test('a wrong target aborts the start of a workflow in code, and refuses a document with the same text', async () => {
  const app = await startApp({ services: [warehouse] });
  for (const [target, problem] of Object.entries(problems)) {
    const uses = [
      [dispatch(target), { type: 'dispatch', target }],
      [
        call('warehouse.ship', { compensate: target }),
        { type: 'call', target: 'warehouse.ship', compensate: target },
      ],
    ];
    for (const [send, step] of uses) {
      const options = { dataDir: scratchDirectory(), services: [warehouse], workflows: [flow({ send })] };
      const { code, message } = await failureOf(createEngine(options));
      expect([code, message]).toEqual([
        'invalid_target',
        expect.stringContaining(`Workflow "flow" v1, step "send": the target "${target}" ${problem}`),
      ]);

      const refusal = await failureOf(
        app.engine.systemDocuments.publish({ id: 'flow', version: 1, steps: [{ id: 'send', ...step }] }),
      );
      expect(refusal.issues.map((issue) => issue.message)).toEqual([expect.stringContaining(message)]);
    }
  }
  expect((await app.engine.systemDocuments.list()).items).toEqual([]);
});

test('workflows that use no service need no handler, and a call may take a result', async () => {
  const counting = flow({ count: call(warehouse.count) }, ({ actions }) => actions.count());
  const plain = defineWorkflow({ id: 'plain', version: 1, run: async () => 'done' });
  const app = await startApp({ services: [warehouse], workflows: [counting, plain] });
  expect([await app.resultOf('flow'), await app.resultOf('plain')]).toEqual([1, 'done']);
});

test('a validator runs once for every workflow, at start and at publication, and can refuse it', async () => {
  const plans = [];
  const validators = [
    (plan) => void plans.push(plan),
    ({ id }) => (id.startsWith('test') ? 'Its id is reserved.' : undefined),
  ];
  const app = await startApp({
    services: [warehouse],
    validators,
    workflows: [flow({ ship: dispatch(warehouse.ship) })],
  });
  const { documents } = app.as('erin');
  const steps = [{ id: 'done', type: 'complete' }];
  await documents.publish({ id: 'own', version: 3, steps });
  await app.resultOf('own');
  await app.resultOf('flow');
  expect(plans).toEqual([
    {
      id: 'flow',
      version: 1,
      scope: 'system',
      source: 'code',
      uses: [{ step: 'ship', kind: 'dispatch', target: 'warehouse.ship' }],
      tasks: [],
    },
    { id: 'own', version: 3, scope: 'tenant:acme', source: 'document', uses: [], tasks: [] },
  ]);

  const objection = 'Workflow "test" v1: Its id is reserved.';
  await expect(documents.publish({ id: 'test', version: 1, steps })).rejects.toThrow(objection.slice(0, -1));
  await expect(app.restart({ workflows: [{ ...flow({}), id: 'test' }] })).rejects.toThrow(objection);
});

test('a target resolver, a service contributor and a destination each take part in a delivery', async () => {
  const sent = [];
  const app = await startApp({
    services: [defineService('crm', { lookUp: { result: z.object({ name: z.string() }) } })],
    destinations: {
      crm: { deliver: (target, payload, { tenant }) => ({ name: `${target} ${payload} ${tenant}` }) },
    },
    serviceContributors: [
      (engine) =>
        defineService('audit', {
          note: {
            handle: async (name, delivery) =>
              sent.push([name, (await engine().asDelivery(delivery).runs.list()).items.length]),
          },
        }),
    ],
    resolveTarget: (target) => ({ 'customers.find': 'crm.lookUp' })[target],
    workflows: [
      flow({ find: call('customers.find'), note: dispatch('audit.note') }, async ({ actions }) =>
        actions.note((await actions.find(7)).name),
      ),
    ],
  });
  await app.started('flow');
  expect(sent).toEqual([['crm.lookUp 7 acme', 1]]);
});

test("a recorder's rows commit with the transition or not at all, and it hears when their run ends", async () => {
  const holds = {
    name: 'holds',
    actions: ['placeHold'],
    prepare: ({ runId, payload, actor }) => ({ result: `held by ${actor.userId}`, effect: [runId, payload] }),
    async write(tx, effects) {
      for (const effect of effects) await tx.query('insert into holds values ($1, $2)', effect);
    },
    async closeRuns(tx, runs) {
      await tx.query('update holds set open = false where run_id = any($1)', [
        runs.map(({ runId }) => runId),
      ]);
    },
  };
  const run = async ({ actions, input, data, events }) => {
    data.set('hold', await actions.placeHold(input.amount));
    await (input.bug ? input.no.field : events.waitFor('go'));
  };
  const app = await startApp({
    recorders: [holds],
    workflows: [{ ...flow({}, run), signals: { go: true } }],
  });
  await app.sql('create table holds (run_id text, amount int check (amount > 0), open boolean default true)');
  const inputs = [{ amount: 5 }, { amount: 6, bug: true }, { amount: -1 }];
  const [good, ...bad] = await Promise.all(inputs.map((input) => app.started('flow', input)));

  expect(await app.sql('select * from holds')).toEqual([{ run_id: good, amount: 5, open: true }]);
  expect((await app.runs.get(good)).data.hold).toBe('held by erin');
  for (const runId of bad) expect((await app.runs.get(runId)).status).toBe('stalled');
  await app.engine.transaction((tx) => app.runs.terminate(good, { tx }));
  expect(await app.sql('select open from holds')).toEqual([{ open: false }]);
});
