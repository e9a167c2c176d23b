import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { call, defineWorkflow, dispatch, type Engine, type Session } from '../../dist/index.js';
import { range, sum } from '../../test/support/hostile/definitions.ts';
import { type Setup, scaled, tenant } from '../setup.ts';
import { engineOn, silent } from '../systems/batonflow.ts';
import { type Actions, type Context, inputOf, type Shape, shapes, taskType } from './growth/shapes.ts';
import { type Costs, startMeter } from './meter.ts';
import { inTurn, rounds } from './rounds.ts';

export interface Point {
  size: number;
  cpuMs: number;
  statements: number;
  walBytes: number;
  replays: number;
}

export interface Curve {
  name: string;
  /** At the smaller size, and at ten times that. */
  points: [Point, Point];
}

/** The workflows of all shapes, on a worker that can be replaced by one with nothing in memory. */
class Worker {
  /** How often the function of a shape has begun. */
  entries = 0;
  readonly #setup: Setup;
  readonly #tallied = new EventEmitter();
  #tally: number[] = [];
  #engine: Engine | undefined;

  constructor(setup: Setup) {
    this.#setup = setup;
  }

  get session(): Session {
    return (this.#engine as Engine).as({ tenant, userId: 'clerk', roles: ['clerk'] });
  }

  async restart(): Promise<void> {
    await this.close();
    const add = (value: number): void => void this.#tallied.emit('added', this.#tally.push(value));
    const actions: Actions = {
      echo: call((value: number) => value),
      tell: dispatch(add),
      undoable: call((value: number) => value, { compensate: ({ payload }) => add(payload) }),
      signalOwn: call(
        async ({ runId, value }: { runId: string; value: number }) =>
          void (await this.session.runs.signal(runId, 'go', value)),
      ),
      report: call(add),
    };
    const workflowOf = ({ run, replayed }: Shape, index: number) =>
      defineWorkflow({
        id: `shape-${index}`,
        version: 1,
        signals: { go: true, end: true },
        actions: { ...actions },
        run: async (context: Context) => {
          this.entries++;
          const total = await run(context, context.input.size);
          if (replayed) await Promise.all([context.actions.report(total), context.events.waitFor('end')]);
          return total;
        },
      });
    const child = defineWorkflow({ id: 'child', version: 1, run: async ({ input }) => input });
    this.#engine = await engineOn(this.#setup, {
      logger: { ...silent, error: console.error },
      workflows: [child, ...Object.values(shapes).map(workflowOf)],
      forms: [{ name: taskType, jsonSchema: { type: 'object', properties: { amount: { type: 'number' } } } }],
      taskDefinitions: [{ taskType, name: 'Amount', form: taskType }],
    });
    await this.#engine.start();
  }

  /** Takes a run to its end, or to the wait before its replay. */
  async play(shape: Shape, size: number): Promise<string> {
    const { session } = this;
    const tally = async (count: number): Promise<number> => {
      while (this.#tally.length < count) await once(this.#tallied, 'added');
      return sum(this.#tally);
    };
    this.#tally = [];
    const { runId } = await session.runs.start(
      `shape-${Object.values(shapes).indexOf(shape)}`,
      inputOf(shape, size),
    );
    const outside = { session, runId, size, tally };
    await shape.feed?.(outside);
    const total = shape.replayed ? tally(1) : (shape.outcome?.(outside) ?? session.runs.result(runId));
    assert.equal(await total, sum(range(size)));
    return runId;
  }

  async replay(runId: string, size: number): Promise<void> {
    const { runs } = this.session;
    const before = this.entries;
    await runs.signal(runId, 'end');
    assert.equal(await runs.result(runId), sum(range(size)));
    assert(this.entries > before, 'The run was not replayed');
  }

  async close(): Promise<void> {
    await this.#engine?.close();
  }
}

/** After a warm-up, the mean of a few runs at the smaller size, and one run at the larger. */
async function curveOf(
  setup: Setup,
  worker: Worker,
  smaller: number,
  work: (size: number) => Promise<unknown>,
): Promise<Curve['points']> {
  const pointAt = async (size: number, runs: number): Promise<Point> => {
    globalThis.gc?.();
    const [costsOf, entries] = [await startMeter(setup), worker.entries];
    await inTurn(runs, () => work(size));
    const { nodeCpuMs, postgresCpuMs, statements, walBytes } = (await costsOf(runs)) as Costs;
    const replays = (worker.entries - entries) / runs - 1;
    return { size, cpuMs: nodeCpuMs + postgresCpuMs, statements, walBytes, replays };
  };
  await work(smaller);
  return [await pointAt(smaller, rounds), await pointAt(10 * smaller, 1)];
}

export async function measure(setup: Setup): Promise<Curve[]> {
  const worker = new Worker(setup);
  const curves: Curve[] = [];
  const waiting: { name: string; size: number; runIds: string[] }[] = [];
  await worker.restart();
  // The engine's own code warms up first, or the first shape's smaller size would seem costly.
  await inTurn(rounds, () => worker.play(shapes.steps as Shape, scaled(setup, 300)));
  for (const [name, shape] of Object.entries(shapes)) {
    const size = scaled(setup, shape.size);
    const runIds: string[] = [];
    const points = await curveOf(setup, worker, size, async (each) =>
      runIds.push(await worker.play(shape, each)),
    );
    curves.push({ name, points });
    if (shape.replayed) waiting.push({ name, size, runIds });
  }

  await worker.restart();
  for (const { name, size, runIds } of waiting) {
    const points = await curveOf(setup, worker, size, (each) =>
      worker.replay(runIds.shift() as string, each),
    );
    for (const point of points) point.replays++;
    curves.push({ name: `cold replay of ${name}`, points });
  }
  await worker.close();
  return curves;
}
