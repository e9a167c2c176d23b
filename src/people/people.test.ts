import { defineWorkflow, directoryOf } from 'batonflow';
import { expect, onTestFinished } from 'vitest';
import { failureOf, hour, latch, minute, serverTest, startApp } from '../../test/support/app.ts';
import { startMailServer } from '../../test/support/channels.ts';
import { startInbox, yes } from '../../test/support/inbox.ts';
import { fallbacksOf, setBudget } from '../../test/support/isolation.ts';

const tenants = ['acme', 'globex'];
const staff = directoryOf(
  tenants.map((tenant) => ({ tenant, userId: 'ann', roles: ['manager'], email: `ann@${tenant}.test` })),
);

/** A directory whose calls for acme wait for `state.gate`, while that is set. */
function gatedDirectory() {
  const state = { gate: undefined, waiting: 0 };
  const gated =
    (name) =>
    async (tenant, ...rest) => {
      if (tenant === 'acme' && state.gate) {
        state.waiting++;
        await state.gate.opened;
      }
      return staff[name](tenant, ...rest);
    };
  onTestFinished(() => state.gate?.open());
  return [{ find: gated('find'), holdersOf: gated('holdersOf'), search: gated('search') }, state];
}

serverTest(
  "a tenant's calls of the directory are bounded, and fail in one way until it answers again",
  async () => {
    const [directory, state] = gatedDirectory();
    const { engine } = await startApp({ directory }, { start: false });
    const { people } = engine.asSystem('acme');
    state.gate = latch();
    const flood = Array.from({ length: 100 }, () => people.search('ann'));
    expect(await engine.asSystem('globex').people.search('ann')).toHaveLength(1);
    expect(state.waiting).toBe(32);
    state.gate.open();
    expect((await Promise.all(flood)).flat()).toHaveLength(100);

    state.gate = latch();
    setBudget('directoryMs', 20);
    const calls = [
      people.find(['ann']),
      people.holdersOf('manager'),
      engine.findPerson('acme', 'ann'),
      ...Array.from({ length: 37 }, () => people.search('ann')),
    ];
    const codes = (await Promise.all(calls.map(failureOf))).map(({ code }) => code);
    expect(new Set(codes)).toEqual(new Set(['directory_unavailable']));
    expect(await fallbacksOf(engine, 'directory_unavailable')).toBe(40);
    // The calls that hang never return.
    state.gate = undefined;
    setBudget('directoryMs', minute);
    expect(await people.search('ann')).toHaveLength(1);
  },
);

serverTest(
  "a directory that hangs for one tenant delays nothing of another's, and loses nothing",
  async () => {
    setBudget('directoryMs', hour);
    const [directory, state] = gatedDirectory();
    const mail = await startMailServer();
    const report = defineWorkflow({ id: 'report', version: 1, startableBy: 'anyone', run: async () => {} });
    const app = await startInbox({
      workflows: [report],
      directory,
      notifications: { inboxUrl: 'https://tasks.test/', email: { smtp: mail.smtp, from: 'tasks@acme.test' } },
    });
    const ann = (tenant) => app.as('ann', ['manager'], { tenant });
    const mailed = () => mail.accepted.map(({ recipients }) => recipients);
    const fired = async (tenant) => (await ann(tenant).schedules.get('report')).counts.started;
    const ask = async (tenant, assignTo) => {
      await app.engine.asSystem(tenant).runs.start('ask', { assignTo });
      await app.idle({ reviews: !state.gate });
    };
    for (const tenant of tenants) {
      const schedule = { id: 'report', workflow: 'report', every: '1 hour' };
      await ann(tenant).schedules.create(schedule, { checkStartableBy: true });
    }
    // One notification hangs when its message is made, and the other when it is collected.
    await ask('acme', { users: ['ann'] });
    await app.advance(minute - 1);
    state.gate = latch();
    await app.advance(2);
    await ask('acme', { roles: ['manager'] });
    await ask('globex', { roles: ['manager'] });
    await ask('globex', { roles: ['no one'] });

    await app.advance(hour);
    await expect.poll(mailed).toEqual(['ann@globex.test']);
    await expect.poll(() => fired('globex')).toBe(1);
    await expect.poll(() => app.engine.metrics()).toContain('\nbatonflow_tasks_untakeable 1\n');
    const [{ taskId }] = (await ann('globex').tasks.list()).items;
    expect((await ann('globex').tasks.complete(taskId, yes)).status).toBe('completed');
    expect([state.waiting > 0, await fired('acme')]).toEqual([true, 0]);

    state.gate.open();
    await expect.poll(() => fired('acme')).toBe(1);
    const toAcme = () => mail.accepted.filter(({ recipients }) => recipients === 'ann@acme.test');
    await expect
      .poll(() => toAcme().flatMap(({ text }) => text.match(/#\/inbox\/actionable/g)))
      .toHaveLength(2);
  },
);
