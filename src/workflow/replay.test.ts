import { defineWorkflow, dispatch, PermanentError } from 'batonflow';
import fc from 'fast-check';
import { expect } from 'vitest';
import { latch, minute, startApp, test } from '../../test/support/app.ts';

const signalNames = Array.from({ length: 200 }, (_, index) => `s${index}`);

const { node: programs } = fc.letrec((tie) => ({
  leaf: fc.record({
    kind: fc.constantFrom('call', 'call', 'fail', 'dispatch', 'sleep', 'signal', 'signalOrTimeout', 'throw'),
    minutes: fc.integer({ min: 0, max: 3 }),
    // Microtasks between steps, which tell apart orders that only look alike.
    hops: fc.integer({ min: 0, max: 3 }),
  }),
  group: fc.record({
    kind: fc.constantFrom('sequence', 'sequence', 'all', 'all', 'race', 'contextRace', 'allSettled', 'catch'),
    parts: fc.array(tie('part'), { minLength: 2, maxLength: 3 }),
  }),
  part: fc.oneof({ maxDepth: 3, depthSize: 'large' }, tie('leaf'), tie('group')),
  node: fc.record({
    kind: fc.constantFrom('all', 'allSettled'),
    parts: fc.array(tie('group'), { minLength: 2, maxLength: 2 }),
  }),
}));

/** Runs the program in its input. `trace` gets everything that the function can observe, in order. */
function interpret(context, trace) {
  let leaves = 0;
  const step = ({ kind, minutes }, id) => {
    if (kind === 'call' || kind === 'fail') return context.actions.work({ id, fails: kind === 'fail' });
    if (kind === 'dispatch') return context.actions.tell();
    if (kind === 'sleep') return context.sleep(minutes * minute);
    if (kind === 'throw') return Promise.reject(new Error(`thrown ${id}`));
    return context.events.waitFor(`s${id}`, { timeout: kind === 'signal' ? undefined : minutes * minute });
  };
  const leaf = async (node) => {
    const id = leaves++;
    for (let hop = 0; hop < node.hops; hop++) await null;
    const note = (outcome) => trace.push({ id, outcome, now: context.now(), random: context.random() });
    try {
      note(await step(node, id));
      return id;
    } catch (error) {
      note(error.message);
      throw error;
    }
  };
  const sequence = async (parts) => {
    const results = [];
    for (const part of parts) results.push(await run(part));
    return results;
  };
  const groups = {
    sequence,
    all: (parts) => Promise.all(parts.map(run)),
    race: (parts) => Promise.race(parts.map(run)),
    contextRace: (parts) => context.race(parts.map((part) => () => run(part))),
    allSettled: async (parts) => (await Promise.allSettled(parts.map(run))).map(({ status }) => status),
    catch: ([first, ...rest]) => run(first).catch(() => sequence(rest)),
  };
  const run = async (node) => {
    const result = await (node.parts ? groups[node.kind](node.parts) : leaf(node));
    trace.push({ finished: node.kind, result });
    return result;
  };
  return run(context.input).catch(({ message }) => message);
}

test('replay after any event agrees with the live run', async () => {
  /** For each run, the trace of each time that its function was started. */
  const traces = new Map();
  const calls = [];
  const generated = defineWorkflow({
    id: 'generated',
    version: 1,
    signals: Object.fromEntries(signalNames.map((name) => [name, true])),
    actions: {
      tell: dispatch(async () => {}),
      async work({ id, fails }) {
        const { open, opened } = latch();
        calls.push({ id, open });
        await opened;
        if (fails) throw new PermanentError(`failed ${id}`);
        return { id, at: new Date(id), missing: undefined };
      },
    },
    run(context) {
      const trace = [];
      traces.set(context.runId, [...(traces.get(context.runId) ?? []), trace]);
      return interpret(context, trace);
    },
  });
  const evict = defineWorkflow({ id: 'evict', version: 1, run: ({ sleep }) => sleep('99000 hours') });
  const app = await startApp({ workflows: [generated, evict], maxCachedRuns: 1, lease: '1 hour' });

  /** Waits until the only entries left are those of the calls that the test is holding. */
  async function settled() {
    const state = `select (select count(*)::int from batonflow.outbox) as entries,
      (select count(*)::int from batonflow.runs where status <> 'stalled' and least(ready_at, timer_at) <= batonflow.now()) as ready`;
    const isQuiet = async () => {
      const [{ entries, ready }] = await app.sql(state);
      return ready === 0 && entries === calls.length;
    };
    await expect.poll(isQuiet, { interval: 1 }).toBe(true);
  }

  /** Feeds a run one outside event at a time, in the order that `choices` picks. */
  async function play(program, choices, { replaying }) {
    const { runId } = await app.runs.start('generated', program);
    for (let turn = 0; ; turn++) {
      await settled();
      const { status, waitingFor, result, error } = await app.runs.get(runId);
      if (status !== 'running') {
        for (const call of calls.splice(0)) call.open();
        return { status, result, error, turns: turn, traces: traces.get(runId) };
      }
      if (replaying) await app.runs.start('evict');
      const moves = [
        ...calls
          .toSorted((a, b) => a.id - b.id)
          .map((call) => () => calls.splice(calls.indexOf(call), 1)[0].open()),
        ...waitingFor.flatMap(({ kind, names }) =>
          kind === 'event' ? () => app.runs.signal(runId, names[0], turn) : [],
        ),
        ...(waitingFor.some(({ until }) => until) ? [() => app.advance(minute)] : []),
      ];
      await moves[choices[turn % choices.length] % moves.length]();
    }
  }

  const withoutRunFacts = (trace) =>
    trace.map(({ now, random, outcome, ...rest }) => ({
      ...rest,
      outcome: outcome?.name ? outcome.payload : outcome,
    }));
  let replays = 0;
  let neverReplayed = 0;
  await fc.assert(
    fc.asyncProperty(
      programs,
      fc.array(fc.nat(), { minLength: 8, maxLength: 8 }),
      async (program, choices) => {
        const live = await play(program, choices, { replaying: false });
        const replayed = await play(program, choices, { replaying: true });
        expect([live.status, live.error]).toEqual(['completed', null]);
        expect([replayed.status, replayed.result, replayed.turns]).toEqual([
          'completed',
          live.result,
          live.turns,
        ]);

        // Each replay saw exactly what the function before it had seen, and the last saw what the live run did.
        const whole = replayed.traces.at(-1);
        for (const trace of replayed.traces) expect(whole.slice(0, trace.length)).toStrictEqual(trace);
        expect(withoutRunFacts(whole)).toStrictEqual(withoutRunFacts(live.traces.at(-1)));
        replays += replayed.traces.length - 1;
        neverReplayed += Number(live.traces.length === 1);
      },
    ),
    { seed: Number(process.env.TEST_SEED ?? 20_300_107), numRuns: 60, endOnFailure: true },
  );
  expect(replays).toBeGreaterThan(200);
  // The cache may miss now and then, but the comparison means nothing unless most runs stayed live.
  expect(neverReplayed).toBeGreaterThan(50);
});
