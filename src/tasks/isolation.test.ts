import { defineWorkflow } from 'batonflow';
import { expect, inject, onTestFinished } from 'vitest';
import { day, hour, latch, minute, serverTest } from '../../test/support/app.ts';
import { approvalForm, idsOf, startInbox, yes } from '../../test/support/inbox.ts';
import { fallbacksOf } from '../../test/support/isolation.ts';
import { watchedPool } from '../../test/support/watched-pool.ts';

const request = { taskType: 'approval', assignTo: { roles: ['manager'] } };

const many = defineWorkflow({
  id: 'many',
  version: 1,
  signals: { end: true },
  async run({ actions, events, input: { count, ...more } }) {
    await Promise.all(Array.from({ length: count }, () => actions.createHumanTask({ ...request, ...more })));
    await events.waitFor('end');
  },
});

/** Runs `work` in a host's transaction, which stays open until the returned function is called. */
async function holdOpen(app, work) {
  const [done, release] = [latch(), latch()];
  const holding = app.engine.transaction(async (tx) => {
    await work(tx);
    done.open();
    await release.opened;
  });
  onTestFinished(() => release.open());
  await Promise.race([done.opened, holding]);
  return () => {
    release.open();
    return holding;
  };
}

const expiredRuns = async (app) =>
  (await app.sql(`select distinct execution_id as id from batonflow.workflow_tasks where status = 'expired'`))
    .map(({ id }) => id)
    .sort();

/** An engine that is no worker, and whose statements are recorded. */
async function watched(app) {
  const { pool, statements, count } = watchedPool(app.database);
  const engine = await app.open({ database: pool }, { start: false });
  const tasksIn = (tenant) => engine.as({ tenant, userId: 'ann', roles: ['manager'] }).tasks;
  const openTransactions = () => count(/^begin/) - count(/^(commit|rollback)$/);
  return { engine, statements, tasksIn, openTransactions };
}

serverTest(
  "deadlines wait neither for a locked run at the head, nor for another tenant's backlog",
  async () => {
    const app = await startInbox({ workflows: [many] });
    const startIn = async (tenant, input) =>
      (await app.engine.asSystem(tenant).runs.start('many', input)).runId;
    const crowded = await startIn('acme', { count: 510, expireAfter: '1 hour' });
    const behind = await startIn('acme', { count: 1, expireAfter: '2 hours' });
    const quiet = await startIn('globex', { count: 1, expireAfter: '3 hours' });
    await app.idle();
    await app.restart({}, { start: false });
    const release = await holdOpen(app, (tx) =>
      tx.query(`select from batonflow.runs where tenant = 'acme' and run_id = $1 for update`, [crowded]),
    );
    await app.advance(2 * hour);
    const worker = await app.open();
    await expect.poll(() => expiredRuns(app)).toEqual([behind]);
    expect(await fallbacksOf(worker, 'due_work_skipped')).toBeGreaterThan(0);

    await worker.close();
    await release();
    await app.advance(hour);
    app.logs.length = 0;
    await app.open();
    await app.idle();
    const order = app.logs.filter(({ action }) => action === 'expired').map(({ runId }) => runId);
    expect(order).toHaveLength(511);
    expect(order.indexOf(quiet)).toBeLessThanOrEqual(200);
  },
);

serverTest(
  "a comment in a host's open transaction delays its own run alone, and fails no batch",
  async () => {
    const app = await startInbox({ workflows: [many] });
    const input = { count: 1, expireAfter: '1 hour' };
    const [held, free] = [await app.ask(input, 'many'), await app.ask(input, 'many')];
    const [ending, endingToo] = [await app.ask({ count: 1 }, 'many'), await app.ask({ count: 1 }, 'many')];
    await app.restart({}, { start: false });
    for (const { runId } of [ending, endingToo]) await app.runs.signal(runId, 'end');
    const release = await holdOpen(app, async (tx) => {
      for (const { taskId } of [held, ending])
        await app.tasksOf('ann', 'manager').comment(taskId, 'Hm', { tx });
    });
    await app.advance(hour);
    const { engine, statements } = await watched(app);
    await engine.start();
    await expect.poll(() => expiredRuns(app)).toEqual([free.runId]);
    await app.runs.result(endingToo.runId);

    await release();
    await app.runs.result(ending.runId);
    await expect.poll(() => expiredRuns(app)).toEqual([held.runId, free.runId].sort());
    expect(statements.filter(({ text }) => text === 'rollback')).toEqual([]);
  },
);

serverTest("a task whose deadline cannot be applied blocks none of its tenant's others", async () => {
  const app = await startInbox({ workflows: [many] });
  const input = { count: 3, expireAfter: '1 hour' };
  const [bad, good] = [await app.ask({ ...input, count: 1 }, 'many'), await app.ask(input, 'many')];
  const setAlarms = (text) =>
    app.sql(`update batonflow.workflow_tasks set alarms = $1 where tenant = 'acme' and task_id = $2`, [
      text,
      bad.taskId,
    ]);
  await setAlarms('damaged');
  await app.advance(hour);
  await expect.poll(() => expiredRuns(app)).toEqual([good.runId]);
  await expect
    .poll(() => app.logs)
    .toContainEqual(expect.objectContaining({ fallback: 'due_work_postponed', key: bad.taskId }));
  await setAlarms('[]');
  await expect.poll(() => expiredRuns(app)).toHaveLength(2);
});

serverTest('an answer is checked, and a run replayed for it, outside any transaction', async () => {
  const seen = [];
  let look = () => {};
  const racing = defineWorkflow({
    id: 'racing',
    version: 1,
    signals: { note: true },
    async run({ actions, events }) {
      look('replay');
      const asked = actions.askPerson(request);
      while (!(await Promise.race([asked, events.waitFor('note')])).outcome);
    },
  });
  const app = await startInbox({ workflows: [racing] });
  const [plain, raced] = [await app.ask(), await app.ask({}, 'racing')];
  await app.restart({}, { start: false });
  await app.runs.signal(raced.runId, 'note');
  const { tasksIn, statements, openTransactions } = await watched(app);
  look = (moment) => seen.push(`${moment} in ${openTransactions()}`);
  const answer = {
    get approved() {
      look('check');
      return true;
    },
  };
  await tasksIn('acme').complete(raced.taskId, answer);
  expect(new Set(seen)).toEqual(new Set(['check in 0', 'replay in 0']));

  // The task; then, in a transaction, two locks and one write. On Citus each table has a write of its own.
  statements.length = 0;
  await tasksIn('acme').complete(plain.taskId, yes);
  const own = statements.filter(
    ({ text }) => !/discard plans|pg_relation_size|pg_backend_pid|pg_notify|event_sinks/.test(text),
  );
  expect(own.map(({ text }) => text.trim().split(/\s/)[0]).join(' ')).toBe(
    inject('hasCitus')
      ? 'select begin set select select with with with with with commit'
      : 'select begin select select with commit',
  );
});

serverTest("a tenant's costly answers take turns with another's", async () => {
  const app = await startInbox({ workflows: [many] });
  await app.started('many', { count: 40 });
  await app.engine.asSystem('globex').runs.start('many', { count: 1 });
  await app.idle();
  const { engine, tasksIn } = await watched(app);
  const [costly, [cheap]] = [await idsOf(tasksIn('acme').list()), await idsOf(tasksIn('globex').list())];
  let checked = 0;
  const begun = latch();
  // It takes as long as a large form does, until the other tenant has been served.
  let busyMs = 0;
  const answer = {
    get approved() {
      checked++;
      if (busyMs > 0) begun.open();
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, busyMs);
      return true;
    },
  };
  const answering = Promise.all(costly.map((taskId) => tasksIn('acme').complete(taskId, answer)));
  busyMs = 100;
  await begun.opened;
  await tasksIn('globex').complete(cheap, yes);
  const checkedBefore = checked;
  busyMs = 0;
  await answering;
  expect(checkedBefore).toBeLessThan(checked);
  expect(await fallbacksOf(engine, 'computation_paced')).toBeGreaterThan(0);
});

serverTest('large contexts are read a few at a time, and never in one statement', async () => {
  const large = defineWorkflow({
    id: 'large',
    version: 1,
    async run({ actions, sleep }) {
      const contextData = { text: 'x'.repeat(200_000) };
      await Promise.all(
        Array.from({ length: 12 }, () => actions.createHumanTask({ ...request, contextData })),
      );
      await sleep('1 day');
    },
  });
  const app = await startInbox({ workflows: [large] });
  await app.started('large');
  await app.restart({}, { start: false });
  const { pool } = watchedPool(app.database);
  const contexts = { read: 0, answered: 0, mostHeld: 0 };
  pool.on('connect', (client) =>
    client.connection.on('dataRow', ({ length }) => {
      if (length > 200_000)
        contexts.mostHeld = Math.max(contexts.mostHeld, ++contexts.read - contexts.answered);
    }),
  );
  const engine = await app.open({ database: pool }, { start: false });
  const { tasks } = engine.as({ tenant: 'acme', userId: 'ann', roles: ['manager'] });
  const taskIds = await idsOf(tasks.list());
  await Promise.all(taskIds.map((taskId) => tasks.complete(taskId, yes).then(() => contexts.answered++)));
  expect(contexts).toMatchObject({ read: 12, answered: 12 });
  expect(contexts.mostHeld).toBeLessThanOrEqual(2);
});

serverTest(
  'a store that hangs fails its calls in time, and holds up neither other tenants nor other sweeps',
  async () => {
    const files = new Map();
    const hanging = new Set();
    const call = async (name, { tenant }) => hanging.has(`${name} ${tenant}`) && new Promise(() => {});
    const store = {
      async put(key, content) {
        const pieces = [];
        for await (const piece of content) pieces.push(piece);
        files.set(key.attachmentId, pieces);
        await call('put', key);
      },
      async *get(key) {
        await call('get', key);
        yield* files.get(key.attachmentId);
      },
      delete: (key) => call('delete', key).then(() => void files.delete(key.attachmentId)),
    };
    const properties = { approved: { type: 'boolean' }, proof: { type: 'string', format: 'attachment' } };
    const app = await startInbox({
      forms: [{ ...approvalForm, jsonSchema: { type: 'object', properties } }],
      attachments: { store },
      pollInterval: 2,
    });
    const ann = (tenant) => app.as('ann', ['manager'], { tenant });
    const upload = async (tenant) => {
      const [taskId] = await idsOf(ann(tenant).tasks.list());
      return ann(tenant).attachments.upload(taskId, {
        field: 'proof',
        name: 'a.txt',
        body: Buffer.from('a'),
      });
    };
    for (const tenant of ['acme', 'globex']) await app.engine.asSystem(tenant).runs.start('ask', {});
    await app.idle();
    const [kept, stuck, gone] = [await upload('acme'), await upload('acme'), await upload('globex')];
    hanging.add('delete acme');
    await ann('acme').attachments.remove(stuck.reference);
    await app.advance(minute);
    await ann('globex').attachments.remove(gone.reference);
    await app.sql(
      `insert into batonflow.sign_ins values ('globex', gen_random_uuid(), 'ann', '', batonflow.now_v2())`,
    );
    await expect.poll(() => [...files.keys()]).toEqual([kept.attachmentId, stuck.attachmentId]);
    await expect.poll(() => app.count('sign_ins')).toBe(0);

    await app.restart({ attachments: { store, idleTimeout: 30 } }, { start: false });
    hanging.add('put acme').add('get acme');
    await expect(upload('acme')).rejects.toMatchObject({ code: 'too_slow' });
    const { body } = await ann('acme').attachments.download(kept.reference);
    await expect(body.getReader().read()).rejects.toMatchObject({ code: 'too_slow' });
    expect(await fallbacksOf(app.engine, 'store_too_slow')).toBe(2);

    hanging.clear();
    await app.advance(day);
    await app.restart();
    await expect.poll(() => [...files.keys()]).toEqual([kept.attachmentId]);
  },
);
