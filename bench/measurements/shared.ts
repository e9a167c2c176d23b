import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { defineWorkflow, type Engine, type TaskSummary } from '../../dist/index.js';
import { type Setup, scaled, tenant } from '../setup.ts';
import { engineOn } from '../systems/batonflow.ts';
import { fromCallers } from './callers.ts';
import type { Point } from './growth.ts';
import { type Costs, startMeter } from './meter.ts';
import { timeMs } from './rounds.ts';

export interface SharedPoint extends Omit<Point, 'replays'> {
  ms: number;
  /** How far the heap rose above where it stood before. */
  heapBytes: number;
  /** What another tenant's shared tasks took meanwhile, from the start of a run to its result. */
  quietMs: number[];
}

export interface SharedCurve {
  name: string;
  /** One for each size. */
  points: SharedPoint[];
}

const callers = 64;
const taskType = 'repair';

const waiter = defineWorkflow({
  id: 'waiter',
  version: 1,
  run: async ({ actions, input }) => (await actions.askPerson({ taskType, key: input as string })).data,
});

/** Runs that wait on one task, in one tenant. */
class Crowd {
  readonly #engine: Engine;
  readonly #tenant: string;
  readonly #runIds: string[] = [];
  readonly #key = crypto.randomUUID();
  #taskId = '';

  constructor(engine: Engine, tenant: string) {
    this.#engine = engine;
    this.#tenant = tenant;
  }

  async join(size: number): Promise<void> {
    const { runs, tasks } = this.#engine.asSystem(this.#tenant);
    await fromCallers(callers, size, async (index) => {
      const key = `INV-${index}-${this.#key.slice(0, 8)}`;
      this.#runIds.push((await runs.start('waiter', this.#key, { key })).runId);
    });
    const task = await until(
      async () => (await tasks.list()).items[0],
      ({ waiters }) => waiters === size,
    );
    this.#taskId = task.taskId;
  }

  async leave(): Promise<void> {
    const { runs, tasks } = this.#engine.asSystem(this.#tenant);
    await this.#forEach((runId) => runs.cancel(runId));
    const task = await until(
      () => tasks.get(this.#taskId),
      ({ status }) => status === 'canceled',
    );
    assert.equal(task.waiters, 0);
  }

  async answer(): Promise<void> {
    const { runs, tasks } = this.#engine.as({ tenant: this.#tenant, userId: 'clerk', roles: ['clerk'] });
    const answer = { item: this.#key };
    await tasks.complete(this.#taskId, answer);
    await this.#forEach(async (runId) => assert.deepEqual(await runs.result(runId), answer));
  }

  #forEach(work: (runId: string) => Promise<unknown>): Promise<void> {
    return fromCallers(callers, this.#runIds.length, (index) => work(this.#runIds[index] as string));
  }
}

async function until(
  read: () => Promise<TaskSummary | undefined>,
  isDone: (task: TaskSummary) => boolean,
): Promise<TaskSummary> {
  for (; ; await delay(20)) {
    const task = await read();
    if (task && isDone(task)) return task;
  }
}

/** Joins, leaves and answers a task with each number of waiters. `withQuiet` adds another tenant, whose costs then count too. */
export async function measure(
  setup: Setup,
  { sizes, withQuiet }: { sizes: number[]; withQuiet?: boolean },
): Promise<SharedCurve[]> {
  const engine = await engineOn(setup, {
    workflows: [waiter],
    forms: [{ name: taskType, jsonSchema: { type: 'object', properties: { item: { type: 'string' } } } }],
    taskDefinitions: [{ taskType, name: 'Repair', form: taskType, defaultAssignment: { roles: ['clerk'] } }],
  });
  await engine.start();

  const pointOf = async (size: number, work: () => Promise<void>): Promise<SharedPoint> => {
    globalThis.gc?.();
    const before = process.memoryUsage().heapUsed;
    let heapBytes = 0;
    const sample = (): void => {
      heapBytes = Math.max(heapBytes, process.memoryUsage().heapUsed - before);
    };
    const sampler = setInterval(sample, 20);
    const costsOf = await startMeter(setup);
    const done = new AbortController();
    const [ms, quietMs] = await Promise.all([
      timeMs(work).finally(() => done.abort()),
      withQuiet ? quietTimes(engine, done.signal) : [],
    ]);
    clearInterval(sampler);
    sample();
    const { nodeCpuMs, postgresCpuMs, statements, walBytes } = (await costsOf(1)) as Costs;
    return { size, ms, cpuMs: nodeCpuMs + postgresCpuMs, statements, walBytes, heapBytes, quietMs };
  };
  const play = async (size: number): Promise<Record<string, SharedPoint>> => {
    const [first, second] = [new Crowd(engine, tenant), new Crowd(engine, tenant)];
    const joining = await pointOf(size, () => first.join(size));
    const leaving = await pointOf(size, () => first.leave());
    await second.join(size);
    return { joining, leaving, answering: await pointOf(size, () => second.answer()) };
  };

  const names = Object.keys(await play(scaled(setup, 300)));
  const played: Record<string, SharedPoint>[] = [];
  for (const size of sizes) played.push(await play(scaled(setup, size)));
  await engine.close();
  return names.map((name) => ({ name, points: played.map((points) => points[name] as SharedPoint) }));
}

async function quietTimes(engine: Engine, done: AbortSignal): Promise<number[]> {
  const times: number[] = [];
  do {
    const crowd = new Crowd(engine, 'quiet');
    times.push(await timeMs(() => crowd.join(1).then(() => crowd.answer())));
    await delay(100);
  } while (!done.aborted);
  return times;
}
