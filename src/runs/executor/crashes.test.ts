import { call, defineWorkflow, dispatch, PermanentError } from 'batonflow';
import fc from 'fast-check';
import { expect } from 'vitest';
import { latch, minute, serverTest, startApp } from '../../../test/support/app.ts';
import { crashingPool } from '../../../test/support/crashing-pool.ts';
import {
  anySignals,
  basicSteps,
  idsOfChildren,
  interpret,
  programsOf,
} from '../../../test/support/generated.ts';
import { long } from '../../../test/support/long.ts';

const seed = Number(process.env.TEST_SEED ?? 20_300_107);
const steps = [...basicSteps, 'undoable', 'undoable', 'task', 'child'];
const definitions = {
  forms: [{ name: 'check', jsonSchema: {} }],
  taskDefinitions: [{ taskType: 'check', name: 'Check', form: 'check' }],
};

/** The world outside, which outlives a crash: the keys that it has seen, and the calls that it has answered. */
function newWorld() {
  return { effects: new Map(), answered: new Set(), held: [] };
}

function generatedIn(current) {
  const note = (what, { idempotencyKey, headers }) =>
    current.world.effects.set(idempotencyKey, `${what} ${headers['x-workflow-step-sequence']}`);
  // Every answer waits for the test, since steps that ended by themselves could do so in either order.
  async function work({ id, fails }, delivery, kind = 'call') {
    const { world } = current;
    note(`${kind} ${id}`, delivery);
    if (!world.answered.has(id)) {
      const { open, opened } = latch();
      world.held.push({ id, open, key: delivery.idempotencyKey });
      await opened;
    }
    if (fails) throw new PermanentError(`failed ${id}`);
    return id;
  }
  return defineWorkflow({
    id: 'generated',
    version: 1,
    signals: anySignals,
    actions: {
      work,
      tell: dispatch(async ({ id }, delivery) => void note(`tell ${id}`, delivery)),
      undoable: call((step, delivery) => work(step, delivery, 'do'), {
        compensate: async ({ payload }, delivery) => void note(`undo ${payload.id}`, delivery),
      }),
    },
    async run(context) {
      const trace = [];
      await interpret(context, trace);
      context.data.set(
        'trace',
        trace.map(({ random: _random, ...seen }) => seen),
      );
      if (context.input.endsBadly) throw new Error('It ends badly');
    },
  });
}

/** Without what differs between any two runs: their ids, and the time at which they began. */
function comparable(trace, began) {
  return JSON.parse(JSON.stringify(trace), (_, value) => {
    if (/^\d{4}-\d\d-\d\dT/.test(value)) return Date.parse(value) - began;
    return typeof value === 'string' ? value.replaceAll(/[\da-f-]{36}/g, 'id') : value;
  });
}

/**
 * A call that the run leaves unanswered is withdrawn, which races with its attempt even when nothing crashes. Either
 * may win, but a failed run must undo what was done.
 */
function certainEffects(effects, trace, status) {
  const isCertain = (effect) =>
    effect.startsWith('tell') || trace.some(({ id }) => id === effect.split(' ')[1] % idsOfChildren);
  const idsOf = (kind) =>
    effects.flatMap((effect) => (effect.startsWith(`${kind} `) ? effect.split(' ')[1] : []));
  expect(idsOf('undo')).toEqual(status === 'failed' ? expect.arrayContaining(idsOf('do')) : []);
  return effects.filter(isCertain);
}

/** The one worker, which is replaced when it crashes. */
class CrashingWorker {
  constructor(app, current) {
    Object.assign(this, { app, current });
  }

  async stop() {
    await this.engine?.close({ grace: 0 });
    await this.process?.pool.end();
  }

  async replace() {
    await this.stop();
    if (this.current.world) this.current.world.held = [];
    // Moving the clock past the leases would move the timers too.
    await this.app.sql(
      'update batonflow.outbox set available_at = batonflow.now_v2() where lease_token is not null',
    );
    await this.app.sql(
      'update batonflow.runs set claimed_until = batonflow.now_v2() where claimed_by is not null',
    );
    this.process = crashingPool(this.app.database);
    this.engine = await this.app.open({ database: this.process.pool });
    this.process.watch(this.engine);
  }

  /** Makes a write, and repeats it on a new worker if this one crashes. */
  write(identity, write) {
    return write(this.engine.as(identity)).catch(async (error) => {
      if (!this.process.crashed) throw error;
      await this.replace();
      return write(this.engine.as(identity));
    });
  }

  /** Waits until all that is left is what the test holds back, and replaces a worker that crashes meanwhile. */
  async settled() {
    const {
      app,
      current: { world },
    } = this;
    const isQuiet = async () => {
      if (this.process.crashed) await this.replace();
      const { entries, ready } = await app.backlog();
      // A crash spares a withdrawn call its repeat, so its answer is not one of the moves.
      const withdrawn = await app.sql('select entry_id as key from batonflow.outbox where withdrawn');
      const isWanted = (held) => !withdrawn.some(({ key }) => key === held.key);
      for (const held of world.held) if (!isWanted(held)) held.open();
      world.held = world.held.filter(isWanted);
      if (withdrawn.length > 0) return false;
      return !this.process.crashed && ready === 0 && entries === world.held.length;
    };
    await expect.poll(isQuiet, { interval: 1 }).toBe(true);
  }
}

/** The outside events that could come next: a call's answer, a signal, a task's answer, or time passing. */
async function movesOf(worker, ann, { runId, waitingFor }, turn) {
  const {
    app,
    current: { world },
  } = worker;
  const answerCall = (held) => () => {
    world.answered.add(held.id);
    world.held.splice(world.held.indexOf(held), 1)[0].open();
  };
  const signal = (name) => () =>
    worker.write(ann, ({ runs }) => runs.signal(runId, name, turn, { dedupKey: name }));
  const answerTask =
    ({ taskId }) =>
    () =>
      worker
        .write(ann, ({ tasks }) => tasks.complete(taskId, {}, { idempotencyKey: 'once' }))
        .catch((error) => {
          // A task that has lost a native race takes no answer.
          if (error.code !== 'task_deadline_passed') throw error;
          return app.engine.asSystem(ann.tenant).tasks.cancel(taskId);
        });
  const { items: tasks } = await app.engine.as(ann).tasks.list({ runId });
  return [
    ...world.held.toSorted((a, b) => a.id - b.id).map(answerCall),
    ...waitingFor.flatMap(({ kind, names: [name] }) =>
      kind === 'event' && name in anySignals ? signal(name) : [],
    ),
    ...tasks.toSorted((a, b) => a.title - b.title).map(answerTask),
    ...(waitingFor.some(({ until }) => until) ? [() => app.advance(minute)] : []),
  ];
}

/** Runs the program in a tenant of its own, with one outside event at a time, in the order that `choices` picks. */
async function play(worker, program, choices, plan) {
  const { app, current } = worker;
  const ann = { tenant: `play-${++current.plays}`, userId: 'ann' };
  const [world, began] = [newWorld(), app.now()];
  current.world = world;
  worker.process.plan = plan;
  const { runId } = await worker.write(ann, ({ runs }) =>
    runs.start('generated', program, { idempotencyKey: 'once' }),
  );
  for (let turn = 0; ; turn++) {
    await worker.settled();
    const run = await app.engine.as(ann).runs.get(runId);
    const moves = await movesOf(worker, ann, run, turn);
    if (moves.length > 0) {
      await moves[choices[turn % choices.length] % moves.length]();
      continue;
    }
    worker.process.plan = undefined;
    const [{ count }] = await app.sql('select count(*)::int from batonflow.runs where tenant = $1', [
      ann.tenant,
    ]);
    const effects = certainEffects([...world.effects.values()], run.data.trace, run.status);
    return {
      status: run.status,
      trace: comparable(run.data.trace, began),
      turns: turn,
      runs: count,
      effects: effects.toSorted(),
      undos: effects.filter((effect) => effect.startsWith('undo')),
    };
  }
}

serverTest(
  'a generated workflow has the same outcome with a crash before or after any one commit',
  long ? { timeout: 3_600_000 } : {},
  async () => {
    const current = { plays: 0 };
    const options = { ...definitions, workflows: [generatedIn(current)], lease: '1 hour' };
    const worker = new CrashingWorker(await startApp(options, { start: false }), current);
    await worker.replace();
    let crashes = 0;

    async function survivesEachCrash([group, endsBadly], choices) {
      const program = { ...group, endsBadly };
      const straight = await play(worker, program, choices);
      expect(straight.status).toBe(endsBadly ? 'failed' : 'completed');
      for (const moment of ['before', 'after']) {
        for (let [commits, struck] = [0, true]; struck; commits++) {
          const plan = { commits, moment };
          const outcome = await play(worker, program, choices, plan);
          expect(outcome, `a crash ${moment} commit ${commits + 1}`).toEqual(straight);
          struck = plan.commits < 0;
          crashes += Number(struck);
        }
      }
    }

    const programs = fc.tuple(programsOf(steps, long ? 1 : 0).group, fc.boolean());
    const choices = fc.array(fc.nat(), { minLength: 8, maxLength: 8 });
    await fc.assert(fc.asyncProperty(programs, choices, survivesEachCrash), {
      seed,
      numRuns: long ? 60 : 3,
      endOnFailure: true,
    });
    if (long) console.log(`${crashes} crashes in 60 workflows`);
    expect(crashes).toBeGreaterThan(long ? 500 : 20);
    await worker.stop();
  },
);
