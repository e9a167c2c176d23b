import assert from 'node:assert/strict';
import { Semaphore } from 'async-mutex';
import { hostileTenant } from './causes.ts';
import { holdersOf, largeText, range, slowStepMs, sum } from './definitions.ts';
import type { EndpointHosts } from './endpoints.ts';
import { findRuns } from './find-runs.ts';
import type { Stage } from './stage.ts';

// What the hostile tenant does. An act ends only once it has seen its misbehaviour take place, the quiet tenants have
// finished work beside it, and its own runs have ended as they should.

export type Act = (stage: Stage) => Promise<void>;

const maxHistoryBytes = 128 * 2 ** 20;
/** A slow replay would take this long, if nothing ended it. */
const slowReplayMs = 40_000;

function inParallel<Item, Result>(
  width: number,
  items: Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const slots = new Semaphore(width);
  return Promise.all(items.map((item) => slots.runExclusive(() => work(item))));
}

function untilReceived(stage: Stage, channel: keyof EndpointHosts, role: string): Promise<void> {
  const { endpoints } = stage.options;
  return stage.until(`the ${channel} for ${role}`, () =>
    holdersOf(role).every((userId) => endpoints.hasReceived(channel, hostileTenant, userId)),
  );
}

/** The cause stays for as long as the quiet tenants need. */
function hangs<Result>(stage: Stage, cause: string, provoke: () => Promise<Result>): Promise<Result> {
  return stage.options.causes.during(cause, async () => {
    stage.awaited = `the calls that lead to "${cause}"`;
    const result = await provoke();
    await stage.untilNoted(cause);
    await stage.quietWork();
    return result;
  });
}

const hangingSchema =
  (cause: string, input: string, result: string): Act =>
  async (stage) => {
    // The start's own turn may be the one that hangs, so it is not awaited before the cause has gone.
    const { started } = await hangs(stage, cause, async () => ({ started: stage.start('picky', input) }));
    await stage.recovers(await started, result);
  };

const hangingChannel =
  (channel: keyof EndpointHosts): Act =>
  async (stage) => {
    const { endpoints, sessionOf } = stage.options;
    const role = `${channel}-${stage.sized(400)}`;
    if (channel === 'webhook')
      await inParallel(8, holdersOf(role), (userId) =>
        sessionOf(userId).notifications.setWebhook({ url: endpoints.webhookOf(hostileTenant, userId) }),
      );
    const runId = await hangs(stage, channel, () => stage.start('asking', role));
    await untilReceived(stage, channel, role);
    await stage.stop(runId);
  };

const crashing =
  (cause: string, workflow: string, input: unknown): Act =>
  async (stage) => {
    const { causes } = stage.options;
    const runId = await causes.during(cause, () =>
      stage.beside(async () => {
        const started = await stage.start(workflow, input);
        await stage.stalls(started, 'interrupted');
        return started;
      }),
    );
    assert(causes.timesNoted(cause) > 0, 'It stalled without a crash');
    await stage.session.runs.retry(runId);
    await stage.completes(runId, 1);
  };

const slowReplay =
  (repair: 'cancel' | 'terminate'): Act =>
  async (stage) => {
    const { causes } = stage.options;
    const { runs } = stage.session;
    const cause = `replay before ${repair}`;
    const runId = await causes.during(`${cause} gate`, async () => {
      const started = await stage.start('slow-replay', { steps: slowReplayMs / slowStepMs, cause });
      await stage.stalls(started, 'action_failed');
      return started;
    });
    await causes.during(cause, async () => {
      await runs.retry(runId);
      await stage.untilNoted(cause);
      await stage.quietWork();
      await runs[repair](runId);
      await stage.endsAs(runId, repair === 'cancel' ? 'canceled' : 'terminated');
    });
    assert.equal(
      causes.timesNoted(`${cause} ended`),
      0,
      'The others, or the repair, waited for the whole replay',
    );
  };

const tooManySteps =
  (workflow: string, steps: number): Act =>
  (stage) =>
    stage.beside(async () => {
      const runId = await stage.start(workflow, steps);
      await stage.stalls(runId, 'history_too_long');
      const { items } = await stage.session.runs.history(runId);
      assert(!items.some(({ type }) => type === 'action_scheduled'), 'The excess was stored');
      await stage.terminate(runId);
    });

const hanging: Record<string, Act> = {
  'input schema hangs': hangingSchema('input schema', 'continue', 'input schema'),
  'payload schema hangs': hangingSchema('payload schema', 'call', 'result schema'),
  'mail server hangs': hangingChannel('mail'),
  'webhook hangs': hangingChannel('webhook'),

  async 'directory hangs'(stage) {
    const roles = range(stage.sized(100)).map((index) => `unlisted${index}-2`);
    const runIds = await hangs(stage, 'directory', () =>
      inParallel(16, roles, (role) => stage.start('asking', role)),
    );
    for (const role of roles) await untilReceived(stage, 'mail', role);
    await inParallel(16, runIds, (runId) => stage.stop(runId));
  },

  async 'handlers hang'(stage) {
    // More than three workers have slots for, whatever the size.
    const count = 400;
    const runId = await hangs(stage, 'handlers', async () => {
      const started = await stage.start('hanging', { count, cause: 'handlers' });
      await stage.untilNoted('handlers', 20);
      return started;
    });
    await stage.completes(runId, sum(range(count)));
  },

  async 'recorder hangs'(stage) {
    const runId = await stage.options.causes.during('recorder', () =>
      stage.beside(async () => {
        const started = await stage.start('recorded');
        await stage.stalls(started, 'too_slow');
        return started;
      }),
    );
    await stage.recovers(runId, 'recorded');
  },
};

/** The embedded database has one connection, so there a host's transaction holds up everything by design. */
export const heldLocks: Record<string, Act> = {
  async 'transaction holds a run'(stage) {
    const runId = await stage.start('held');
    await stage.taskOf(runId);
    const { stopped } = await hangs(stage, 'held run', async () => {
      await stage.options.host.holdSignal('held run', runId);
      return { stopped: Promise.allSettled([stage.stop(runId, 'held')]) };
    });
    await stage.untilNoted('held run committed');
    await stopped;
    await stage.stop(runId, 'held');
  },

  async 'transaction holds a comment while its run ends'(stage) {
    const { causes, host } = stage.options;
    const { runId, taskId } = await hangs(stage, 'held comment', () =>
      causes.during('last step', async () => {
        const started = await stage.start('ending', 'last step');
        const held = { runId: started, taskId: await stage.taskOf(started) };
        await stage.untilNoted('last step');
        await host.holdComment('held comment', held.taskId);
        return held;
      }),
    );
    await stage.untilNoted('held comment committed');
    await stage.completes(runId, 1);
    const { items } = await stage.session.tasks.comments(taskId);
    assert.deepEqual([items.length, (await stage.session.tasks.get(taskId)).status], [1, 'canceled']);
  },
};

/** Leaves time to set a flood up, so that all of it falls due at once. */
const soon = (stage: Stage): string => new Date(Date.now() + 500 + stage.sized(5000)).toISOString();

const floods: Record<string, Act> = {
  'flood of starts': (stage) =>
    stage.beside(async () => {
      const runIds = await inParallel(256, range(stage.sized(5000)), (input) => stage.start('steps', input));
      await inParallel(256, [...runIds.entries()], ([input, runId]) => stage.completes(runId, input + 3));
    }),

  'flood of timers': (stage) =>
    stage.beside(async () => {
      const at = soon(stage);
      const runIds = await inParallel(256, range(stage.sized(5000)), () => stage.start('sleeper', at));
      await inParallel(256, runIds, (runId) => stage.completes(runId, 'awake'));
    }),

  'flood of task deadlines': (stage) =>
    stage.beside(async () => {
      const input = { count: 50, at: soon(stage) };
      const runIds = await inParallel(16, range(stage.sized(40)), () => stage.start('expiring', input));
      await inParallel(16, runIds, (runId) => stage.completes(runId, input.count));
    }),

  'flood of notifications': (stage) =>
    stage.beside(async () => {
      const role = 'crowd-10';
      const runId = await stage.start('notifying', { count: stage.sized(1000), role });
      await untilReceived(stage, 'mail', role);
      await stage.stop(runId);
    }),

  'signals during steps': (stage) =>
    stage.beside(async () => {
      const signals = 30 + stage.sized(300);
      await stage.completes(await stage.start('entity', signals), sum(range(signals)));
      // Each worker that takes the run over replays it once.
      const replays = stage.options.causes.timesNoted('entity entered') - 1;
      assert(replays < signals / 4, `${signals} signals caused ${replays} replays`);
    }),

  'wide run': (stage) =>
    stage.beside(async () => {
      const branches = stage.sized(3000);
      await stage.completes(await stage.start('wide', branches), sum(range(branches)));
    }),

  async 'searches and live streams'(stage) {
    const { causes, host } = stage.options;
    const { runs, tasks } = stage.session;
    const streams = 2 + stage.sized(30);
    const runId = await stage.start('asking', 'sought-1', 'needle');
    const search = async (): Promise<void> => {
      for (const filter of [{ search: 'needle' }, { search: runId.slice(-12) }, { key: 'needle' }])
        assert.deepEqual(await findRuns(runs, filter), [runId]);
      const inVain = [{ search: 'a b c zz' }, { state: 'none' }, { parentRunId: runId }, { version: 9 }];
      for (const filter of inVain) assert.deepEqual(await findRuns(runs, filter), []);
      await tasks.count({ view: 'all', search: 'notice', groupBy: 'assignee' });
    };
    await causes.during('streams', async () => {
      for (const index of range(streams))
        await host.follow('streams', `idler${index}`, index % 2 ? 'own' : 'all');
      await stage.untilNoted('streams opened', streams);
      await stage.beside(() => inParallel(4, range(stage.sized(200)), search));
      await stage.stop(runId);
      await stage.untilNoted('streams changed');
    });
    assert.equal(causes.timesNoted('streams failed'), 0, 'A stream failed');
  },
};

const backlog: Act = (stage) =>
  stage.beside(async () => {
    const { causes } = stage.options;
    const { runs } = stage.session;
    const input = { each: 10, length: 500_000 };
    const count = stage.sized(60);
    const downloaded = causes.timesNoted('downloaded');
    const runIds = await causes.during('downloads', () =>
      causes.during('backlog', async () => {
        const started = await inParallel(16, range(count), () => stage.start('hoarder', input));
        for (const runId of started) await stage.stalls(runId, 'action_failed');
        return started;
      }),
    );
    const payload = largeText(input.length);
    await inParallel(4, runIds, async (runId) => {
      for (const index of range(input.each))
        await runs.signal(runId, 'go', payload, { dedupKey: `${index}` });
      await stage.until('the results', async () => (await runs.pending(runId)).deliveries.length <= 1);
    });
    await stage.untilNoted('downloaded', downloaded + count * input.each);
    assert.equal((await runs.repair('retry', { workflow: 'hoarder' })).repaired, count);
    for (const runId of runIds) await stage.completes(runId, 2 * input.each * input.length);
  });

const largeResults: Act = (stage) =>
  stage.beside(async () => {
    const { runs } = stage.session;
    const input = { count: stage.sized(700), length: 900_000 };
    const runId = await stage.start('downloader', input);
    if (input.count * input.length < maxHistoryBytes)
      return stage.completes(runId, input.count * input.length);
    await stage.stalls(runId, 'history_too_long');
    // The calls whose results would have no room are postponed.
    await stage.until('the results', async () =>
      (await runs.pending(runId)).deliveries.every(({ standing }) => standing !== 'running'),
    );
    // It meets all the results that were recorded while it stalled.
    await runs.retry(runId);
    await stage.stalls(runId, 'history_too_long');
    await stage.terminate(runId);
  });

export const crashes: Record<string, Act> = {
  'handler ends its process': crashing('handler crash', 'crashing-handler', 'handler crash'),
  'function ends its process after a timer': crashing('timer crash', 'crashing-function', {
    cause: 'timer crash',
    after: 'timer',
  }),
  'function ends its process after a call': crashing('call crash', 'crashing-function', {
    cause: 'call crash',
    after: 'call',
  }),
};

/** The waves follow each other, and the acts of one take place at once. */
export const waves: Record<string, Record<string, Act>> = {
  hangs: { ...hanging, ...heldLocks },
  floods,
  replays: {
    'slow replay, canceled': slowReplay('cancel'),
    'slow replay, terminated': slowReplay('terminate'),
  },
  steps: {
    'a million calls at once': tooManySteps('too-many-calls', 1_000_000),
    'too many dispatches in the last turn': tooManySteps('too-many-dispatches', 300_000),
  },
  backlog: { 'backlog of large signals and results': backlog },
  results: { 'large results of one run': largeResults },
  crashes,
};
