import { call, defineService, defineWorkflow } from 'batonflow';
import { createTestEngine } from 'batonflow/testing';
import { expect, onTestFinished } from 'vitest';
import { z } from 'zod';
import {
  day,
  hour,
  latch,
  minute,
  pureTest,
  serverTest,
  startApp,
  startTime,
  test,
} from '../../test/support/app.ts';

import { onFaultPoint } from '../../test/support/fault-points.ts';
import { fallbacksOf } from '../../test/support/isolation.ts';

/** An operation whose attempts are noted, each with the minute of the database's clock in which it began. */
function limited(options, handle = (_payload, _delivery) => {}, name = 'send') {
  const begun = [];
  const clock = { now: () => startTime };
  const mail = defineService('mail', {
    [name]: {
      ...options,
      handle(payload, delivery) {
        begun.push({ payload, tenant: delivery.tenant, minute: (clock.now() - startTime) / minute });
        return handle(payload, delivery);
      },
    },
  });
  const send = mail[name];
  const notify = defineWorkflow({
    id: 'notify',
    version: 1,
    actions: { send: call(send) },
    run: ({ actions, input }) => actions.send(input),
  });
  const settings = { services: [mail], workflows: [notify] };
  async function start(more = {}, mode = {}) {
    const app = await startApp({ ...settings, ...more }, mode);
    clock.now = app.now;
    return app;
  }
  const enqueue = async (app, count, tenant = 'acme') => {
    for (let index = 0; index < count; index++) await app.engine.asSystem(tenant).outbox.enqueue(send, index);
  };
  /** Waits until this many attempts have begun, and the database knows when. */
  const untilBegun = async (app, count) => {
    await expect.poll(() => begun.length).toBe(count);
    const open = 'select 1 from batonflow.rate_permits where begun_by > batonflow.now_v2()';
    await expect.poll(() => app.sql(open)).toEqual([]);
  };
  return { begun, settings, start, enqueue, untilBegun, minutes: () => begun.map((each) => each.minute) };
}

const deliveryOf = async (runs, runId) => (await runs.pending(runId)).deliveries[0];

/** A run whose call waits for a permit. */
async function throttledRun(app, runs = app.runs) {
  const { runId } = await runs.start('notify', 0);
  await expect.poll(async () => (await deliveryOf(runs, runId))?.standing).toBe('throttled');
  return runId;
}

serverTest(
  'several workers begin the limit in each sliding window, and no more, while their handlers hang',
  async () => {
    const gate = latch();
    onTestFinished(() => gate.open());
    const { start, enqueue, untilBegun, minutes } = limited(
      { rateLimit: { limit: 3, per: '2m' } },
      () => gate.opened,
    );
    const app = await start({ lease: '1 hour' });
    await Promise.all([app.open(), app.open()]);
    await enqueue(app, 1);
    await untilBegun(app, 1);
    await app.advance(minute);
    await enqueue(app, 8);
    await untilBegun(app, 3);
    for (const count of [4, 6, 7, 9]) {
      await app.advance(minute);
      await untilBegun(app, count);
    }
    expect(minutes()).toEqual([0, 1, 1, 2, 3, 3, 4, 5, 5]);
  },
);

test('a waiting call shows why, uses no attempt, is not rewritten, and can be canceled at once', async () => {
  const { begun, start, untilBegun } = limited({
    rateLimit: { limit: 1, per: '1h' },
    retry: { maxAttempts: 1 },
  });
  const app = await start();
  await app.resultOf('notify', 0);
  const [waiting, canceled] = [await throttledRun(app), await throttledRun(app)];
  const version = () => app.sql('select xmin::text from batonflow.outbox where run_id = $1', [waiting]);
  const written = await version();
  expect(await deliveryOf(app.runs, waiting)).toMatchObject({
    attempts: 0,
    nextAt: new Date(startTime + hour),
  });
  await app.advance(hour - 1);
  const metrics = await app.engine.metrics();
  expect(metrics).toContain('batonflow_outbox_throttled 2\n');
  expect(metrics).toContain('batonflow_outbox_lag_seconds 0\n');

  await app.runs.cancel(canceled);
  await expect.poll(async () => (await app.runs.get(canceled)).status).toBe('canceled');
  expect(await version()).toEqual(written);
  expect(begun).toHaveLength(1);
  await app.advance(1);
  await app.runs.result(waiting);
  await untilBegun(app, 2);
});

serverTest('tenants take turns at a shared limit of one, and erasing one frees none of it', async () => {
  const { begun, start, enqueue, untilBegun } = limited({ rateLimit: { limit: 1, per: '1m' } });
  const app = await start({}, { start: false });
  for (const tenant of ['acme', 'globex', 'initech']) await enqueue(app, 3, tenant);
  await app.engine.start();
  await untilBegun(app, 1);
  for (let count = 2; count <= 6; count++) {
    await app.advance(minute);
    await untilBegun(app, count);
  }
  const tenants = begun.map(({ tenant }) => tenant);
  expect(new Set(tenants.slice(0, 3)).size).toBe(3);
  expect(tenants.slice(3)).toEqual(tenants.slice(0, 3));
  // The sweep may have taken the earlier permits.
  const latest = 'select taker from batonflow.rate_permits order by begun_by desc limit 1';
  await app.engine.eraseTenant(tenants[4]);
  expect(await app.sql(latest)).toEqual([{ taker: expect.any(Number) }]);
  await app.engine.eraseTenant(tenants[5]);
  expect(await app.sql(latest)).toEqual([{ taker: null }]);
  await throttledRun(app, app.engine.asSystem('hooli').runs);
});

serverTest("a worker knows whose turn has been at another's", async () => {
  const { begun, start, enqueue, untilBegun } = limited({ rateLimit: { limit: 2, per: '1h' } });
  const app = await start();
  await app.resultOf('notify', 0);
  await app.restart({}, { start: false });
  await enqueue(app, 1);
  await app.advance(minute);
  await enqueue(app, 1, 'globex');
  await app.engine.start();
  await untilBegun(app, 2);
  expect(begun[1].tenant).toBe('globex');
});

serverTest('a tenant at its own limit delays no other, and concurrency holds too', async () => {
  const gate = latch();
  const options = { rateLimit: { limit: 2, per: '1h', perTenant: true }, concurrency: 1 };
  const { begun, start, enqueue, untilBegun } = limited(options, () => gate.opened);
  const app = await start();
  await enqueue(app, 4);
  await untilBegun(app, 1);
  expect(await app.count('rate_permits')).toBe(1);
  gate.open();
  // While the clock stands still, the run's call is as old as those that wait, and could take the last permit.
  await untilBegun(app, 2);
  await throttledRun(app);
  const { runs } = app.engine.asSystem('globex');
  for (let index = 0; index < 2; index++) await runs.result((await runs.start('notify', 0)).runId);
  await throttledRun(app, runs);
  expect(begun.map(({ tenant }) => tenant)).toEqual(['acme', 'acme', 'globex', 'globex']);
});

test('attempts go on counting when perTenant changes, and an app whose entries wait for permits is idle', async () => {
  const build = (limit, perTenant) => limited({ rateLimit: { limit, per: '1h', perTenant } });
  const [shared, own, sharedAgain] = [build(2, false), build(3, true), build(6, false)];
  const app = await shared.start();
  await shared.enqueue(app, 5);
  await app.idle();
  expect(shared.begun).toHaveLength(2);

  await app.restart(own.settings);
  await own.enqueue(app, 2, 'globex');
  await app.idle();
  expect(own.begun.map(({ tenant }) => tenant).sort()).toEqual(['acme', 'globex', 'globex']);

  await app.restart(sharedAgain.settings);
  await app.idle();
  expect(sharedAgain.begun).toHaveLength(1);
  await app.advance(hour);
  await app.idle();
  expect(sharedAgain.begun).toHaveLength(2);
});

test('a high limit keeps few rows, and each of their attempts counts for its whole window', async () => {
  const { start, enqueue, untilBegun, minutes } = limited({ rateLimit: { limit: 3001, per: '10h' } });
  const app = await start();
  await app.sql(`
    insert into batonflow.rate_permits (tenant, permit_id, operation, begun_by, expires_at)
    select '', gen_random_uuid(), 'mail.send', at, at + interval '10 hours'
      from generate_series(0, 2999) n, lateral (select batonflow.now_v2() - n / 3 * interval '1 second' as at) began`);
  await enqueue(app, 1);
  await untilBegun(app, 1);
  expect(await app.count('rate_permits')).toBeLessThan(250);
  const runId = await throttledRun(app);
  const { nextAt } = await deliveryOf(app.runs, runId);
  const lateMs = nextAt - (startTime + 10 * hour - 999_000);
  expect(lateMs).toBeGreaterThanOrEqual(0);
  expect(lateMs).toBeLessThan((10 * hour) / 500);
  await app.advance(nextAt - startTime);
  await app.runs.result(runId);
  expect(minutes()).toEqual([0, (nextAt - startTime) / minute]);
});

/** A schema that can hold its check, which comes between a claim and its handler. */
function pausingSchema() {
  const [reached, released] = [latch(), latch()];
  let isArmed = false;
  const payload = z.number().refine(async () => {
    if (isArmed) {
      reached.open();
      await released.opened;
    }
    return true;
  });
  onTestFinished(() => released.open());
  return { payload, arm: () => (isArmed = true), reached: reached.opened, release: released.open };
}

serverTest('a permit counts from when its handler began, and not from its claim', async () => {
  const { payload, arm, reached, release } = pausingSchema();
  const { start, enqueue, untilBegun, minutes } = limited({ payload, rateLimit: { limit: 1, per: '2m' } });
  const app = await start({ lease: '1 hour' }, { start: false });
  await enqueue(app, 1);
  arm();
  await app.engine.start();
  await reached;
  await app.advance(5 * minute);
  const runId = await throttledRun(app);
  release();
  await untilBegun(app, 1);
  expect((await deliveryOf(app.runs, runId)).nextAt).toEqual(new Date(startTime + 7 * minute));
  await app.advance(2 * minute);
  await app.runs.result(runId);
  expect(minutes()).toEqual([5, 7]);
});

serverTest(
  'a worker that was paused until its permit had passed to another does not call the handler',
  async () => {
    const { begun, start, enqueue, untilBegun, minutes } = limited({
      oneWay: true,
      rateLimit: { limit: 1, per: '1m' },
    });
    const app = await start({ workflows: [] }, { start: false });
    await enqueue(app, 2);
    const paused = await app.open({}, { start: false });
    const [reached, released] = [latch(), latch()];
    onTestFinished(() => released.open());
    onFaultPoint(paused, 'database.afterCommit', async () => {
      if ((await app.count('rate_permits')) === 0) return;
      reached.open();
      await released.opened;
    });
    await paused.start();
    await reached.opened;
    await app.advance(2 * minute);
    await app.engine.start();
    await untilBegun(app, 1);
    released.open();
    await expect.poll(() => fallbacksOf(paused, 'permit_lapsed')).toBe(1);
    expect(begun).toHaveLength(1);
    await app.advance(minute);
    await untilBegun(app, 2);
    expect(minutes()).toEqual([2, 3]);
  },
);

serverTest(
  'an entry that has lost its worker twice needs a permit, and gets one beside a backlog',
  async () => {
    const { begun, start, enqueue, untilBegun } = limited({ rateLimit: { limit: 1, per: '1m' } });
    const app = await start();
    await enqueue(app, 1);
    await untilBegun(app, 1);
    await app.restart({}, { start: false });
    await enqueue(app, 1, 'globex');
    await app.sql(
      `update batonflow.outbox set interruptions = 2, lost_worker = '00000000-0000-0000' where tenant = 'globex'`,
    );
    await enqueue(app, 20);
    await app.engine.start();
    await throttledRun(app);
    expect(begun).toHaveLength(1);
    while (begun.at(-1).tenant !== 'globex' && begun.length < 20) {
      const count = begun.length;
      await app.advance(minute);
      await untilBegun(app, count + 1);
    }
    expect(begun.at(-1).tenant).toBe('globex');
  },
);

serverTest(
  'earlier attempts count after a rename, a deploy changes the limit, and old permits are removed',
  async () => {
    const before = limited({ rateLimit: { limit: 1, per: '1h' } });
    const app = await before.start();
    await app.resultOf('notify', 0);
    await before.enqueue(app, 3);
    const after = limited(
      { rateLimit: { limit: 3, per: '1h' }, formerIds: ['mail.send'] },
      undefined,
      'deliver',
    );
    await app.restart(after.settings);
    await after.untilBegun(app, 2);
    const runId = await throttledRun(app);
    const web = await app.open({ services: [], workflows: [] }, { start: false });
    expect(await deliveryOf(web.asSystem('acme').runs, runId)).toMatchObject({ standing: 'throttled' });
    expect(after.begun).toHaveLength(2);

    await app.advance(minute);
    await app.restart(limited({ formerIds: ['mail.send'] }, undefined, 'deliver').settings);
    await app.idle();
    expect([await app.count('rate_limits'), await app.count('rate_permits')]).toEqual([0, 3]);
    await app.advance(hour);
    await app.restart();
    await expect.poll(() => app.count('rate_permits')).toBe(0);
  },
);

pureTest("the test kit's time moves from permit to permit, and retries and undos take theirs", async () => {
  const { settings } = limited({ rateLimit: { limit: 1, per: '1h' } }, (_payload, { attempt }) => {
    if (attempt === 1) throw new Error('Busy');
  });
  const { send } = settings.services[0];
  const regret = defineWorkflow({
    id: 'regret',
    version: 1,
    actions: { send: call(send, { compensate: send }) },
    async run({ actions }) {
      await actions.send(0);
      throw new Error('Never mind');
    },
  });
  const kit = await createTestEngine({ services: settings.services, workflows: [regret] });
  onTestFinished(() => kit.close());
  const began = kit.now().getTime();
  await kit.asSystem('acme').runs.start('regret');
  await kit.advance(day);
  expect(kit.calls().map(({ at }) => (at.getTime() - began) / hour)).toEqual([0, 1, 2, 3]);
});

pureTest.each([
  [{ limit: 0, per: '1s' }, 'limit'],
  [{ limit: 1.5, per: '1s' }, 'limit'],
  [{ limit: 1_000_001, per: '1s' }, 'limit'],
  [{ limit: 1 }, 'per'],
  [{ limit: 1, per: 60 }, 'needs a unit'],
  [{ limit: 1, per: 0 }, 'from 10 ms to 31 days'],
  [{ limit: 1, per: '32 days' }, 'from 10 ms to 31 days'],
  [{ limit: 1, per: 'minute' }, 'is not a duration'],
  [{ limit: 1, per: '1s', burst: 2 }, 'burst'],
  [5, 'rateLimit'],
])('the rate limit %j is refused', (rateLimit, text) => {
  expect(() => limited({ rateLimit })).toThrow(
    expect.objectContaining({ code: 'invalid_configuration', message: expect.stringContaining(text) }),
  );
});
