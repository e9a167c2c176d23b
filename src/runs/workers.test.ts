import { call, defineService, defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { day, hour, latch, serverTest, startApp, test } from '../../test/support/app.ts';
import { holdAt, onFaultPoint } from '../../test/support/fault-points.ts';
import { watchedPool } from '../../test/support/watched-pool.ts';

serverTest(
  'with three workers, every action runs once and every signal is taken once, in order',
  async () => {
    const keys = [];
    const busy = defineWorkflow({
      id: 'busy',
      version: 1,
      signals: { next: true },
      actions: {
        async double(value, { idempotencyKey }) {
          keys.push(idempotencyKey);
          return value * 2;
        },
      },
      async run({ actions, events, sleep }) {
        const doubled = [];
        while (doubled.length < 5) {
          const [{ payload }] = await Promise.all([events.waitFor('next'), actions.double(0), sleep(0)]);
          doubled.push(await actions.double(payload));
        }
        return doubled;
      },
    });
    const app = await startApp({ workflows: [busy] });
    const workers = [app.engine, await app.open(), await app.open()].map(
      (engine) => engine.asSystem('acme').runs,
    );

    const results = await Promise.all(
      Array.from({ length: 100 }, async (_, index) => {
        const { runId } = await workers[index % 3].start('busy');
        for (let value = 1; value <= 5; value++)
          await workers[(index + value) % 3].signal(runId, 'next', value);
        return workers[(index + 1) % 3].result(runId);
      }),
    );
    expect(results).toEqual(Array(100).fill([2, 4, 6, 8, 10]));
    expect([keys.length, new Set(keys).size]).toEqual([1000, 1000]);
    expect([await app.count('commands'), await app.count('outbox')]).toEqual([0, 0]);
    expect(app.logs).toEqual([]);
  },
);

serverTest('a result does not pass a command that was recorded before it', async () => {
  const slow = latch();
  const racing = defineWorkflow({
    id: 'racing',
    version: 1,
    signals: { stop: true },
    actions: { work: () => slow.opened.then(() => 'result') },
    run: ({ actions, events }) => Promise.race([actions.work(), events.waitFor('stop').then(() => 'signal')]),
  });
  const app = await startApp({ workflows: [racing], pollInterval: '1 hour' });
  const { runId } = await app.runs.start('racing');
  // A second engine on a transaction of this one's records the signal, and wakes no one until it is too late.
  const recorder = await app.open({}, { start: false });
  await app.engine.transaction(async (tx) => {
    await recorder.asSystem('acme').runs.signal(runId, 'stop', null, { tx });
    await recorder.close();
  });
  slow.open();
  expect(await app.runs.result(runId)).toBe('signal');
});

serverTest('notifications alone carry work and results between processes', async () => {
  const echo = defineWorkflow({ id: 'echo', version: 1, run: async ({ input }) => input });
  const app = await startApp({ workflows: [echo], pollInterval: '1 hour' });
  const session = (await app.open({ workflows: [] }, { start: false })).asSystem('acme');
  const { runs } = session;
  const changes = session.changes({ runs: 'all' })[Symbol.asyncIterator]();
  await changes.next();
  await app.listeners(2);

  expect(await runs.result((await runs.start('echo', 'there and back')).runId)).toBe('there and back');
  expect((await changes.next()).value).toEqual({ runs: true });
  await changes.return();
});

serverTest('a caller that was not listening as its run ended is told once it listens again', async () => {
  const finish = latch();
  const actions = { work: () => finish.opened };
  const held = defineWorkflow({ id: 'held', version: 1, actions, run: ({ actions }) => actions.work() });
  const app = await startApp({ workflows: [held], pollInterval: '1 hour' });
  const [worker] = await app.listeners(1);
  const { runs } = (await app.open({ workflows: [] }, { start: false })).asSystem('acme');
  const result = runs.result((await app.runs.start('held')).runId);
  const caller = (await app.listeners(2)).find((pid) => pid !== worker);
  await app.sql('select pg_terminate_backend($1, 30000)', [caller]);
  finish.open('done');
  expect(await result).toBe('done');
});

serverTest('a worker delivers only the operations that it has', async () => {
  const served = [];
  const serviceOf = (worker) =>
    defineService('mail', { send: { handle: () => served.push(worker), concurrency: 1 } });
  const mailing = defineWorkflow({
    id: 'mailing',
    version: 1,
    actions: { send: call('mail.send') },
    run: ({ actions }) => Promise.all(Array.from({ length: 30 }, () => actions.send())),
  });
  const app = await startApp({ workflows: [mailing], services: [serviceOf('first')] });
  await app.open({ workflows: [], services: [] });
  await app.open({ workflows: [], services: [serviceOf('second')] });
  expect(await app.resultOf('mailing')).toHaveLength(30);
  expect(served).toHaveLength(30);
  expect(app.logs).toEqual([]);
});

test('timers that fall due all at once do not starve a signal', async () => {
  const woken = [];
  const waiting = defineWorkflow({
    id: 'waiting',
    version: 1,
    signals: { go: true },
    async run({ input, events, sleep }) {
      await (input === 'signal' ? events.waitFor('go') : sleep('1 hour'));
      woken.push(input);
    },
  });
  const app = await startApp({ workflows: [waiting] });
  await Promise.all(Array.from({ length: 1500 }, () => app.runs.start('waiting', 'timer')));
  const runId = await app.started('waiting', 'signal');
  await app.restart({}, { start: false });
  await app.advance(hour + day);
  await app.runs.signal(runId, 'go');
  await app.engine.start();
  await app.idle();
  expect(woken).toHaveLength(1501);
  expect(woken.indexOf('signal')).toBeLessThan(250);
});

serverTest('a signal that is recorded just as its run goes to sleep still wakes it', async () => {
  const twice = defineWorkflow({
    id: 'twice',
    version: 1,
    signals: { go: true },
    run: async ({ events }) => [(await events.waitFor('go')).payload, (await events.waitFor('go')).payload],
  });
  const app = await startApp({ workflows: [twice] }, { start: false });
  const worker = await app.open();
  const runId = await app.started('twice');
  const commit = holdAt(worker, 'executor.beforeWrite');
  await app.runs.signal(runId, 'go', 1);
  await commit.reached;
  // It gets in, or finds the run locked and tries again.
  let tries = 0;
  onFaultPoint(app.engine, 'runs.beforeLock', () => tries++);
  let isRecorded = false;
  const second = app.runs.signal(runId, 'go', 2).then(() => {
    isRecorded = true;
  });
  await expect.poll(() => isRecorded || tries > 1).toBe(true);
  commit.release();
  await second;
  expect(await app.runs.result(runId)).toEqual([1, 2]);
});

serverTest('a run and a message that commit after later ones are not skipped', async () => {
  const delivered = [];
  const mail = defineService('mail', { send: { handle: (payload) => void delivered.push(payload) } });
  const echo = defineWorkflow({ id: 'echo', version: 1, run: async ({ input }) => input });
  const app = await startApp({ workflows: [echo], services: [mail] });
  const { runs, outbox, changes } = app.as('erin');
  const [written, commit] = [latch(), latch()];
  const slow = app.engine.transaction(async (tx) => {
    await outbox.enqueue(mail.send, 'early', { tx });
    written.open(await runs.start('echo', 'early', { tx }));
    await commit.opened;
  });
  const { runId } = await written.opened;
  await app.advance(hour);
  await outbox.enqueue(mail.send, 'late');
  await app.started('echo', 'late');
  const feed = changes()[Symbol.asyncIterator]();
  await feed.next();

  commit.open();
  await slow;
  expect(await runs.result(runId)).toBe('early');
  await app.idle();
  expect([delivered, (await feed.next()).value]).toEqual([['late', 'early'], { runs: true }]);
  await feed.return();
});

serverTest(
  'notifications are sent apart from the commits that they tell of, and many go as one',
  async () => {
    const echo = defineWorkflow({ id: 'echo', version: 1, run: async ({ input }) => input });
    const app = await startApp({ workflows: [echo] }, { start: false });
    const { pool, statements } = watchedPool(app.database);
    const engine = await app.open({ database: pool }, { start: false });
    await engine.transaction(async (tx) => {
      for (let run = 0; run < 20; run++) await engine.asSystem('acme').runs.start('echo', run, { tx });
    });
    await engine.close();

    const inTransaction = new Set();
    const notified = statements.flatMap(({ client, text }) => {
      if (/^begin/.test(text)) inTransaction.add(client);
      if (/^(commit|rollback)$/.test(text)) inTransaction.delete(client);
      return /notify\W/.test(text) ? { alone: !inTransaction.has(client) && !/batonflow\./.test(text) } : [];
    });
    expect(notified).toEqual([{ alone: true }]);
  },
);
