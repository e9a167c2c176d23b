import {
  createEngine,
  defineWorkflow,
  type Engine,
  type EngineOptions,
  type Logger,
} from '../../dist/index.js';
import { type Setup, tenant } from '../setup.ts';
import type { Step, Worker } from './system.ts';

const ignore = (): void => {};

/** For workloads whose runs fail or stall on purpose. */
export const silent: Logger = { debug: ignore, info: ignore, warn: ignore, error: ignore };

/** With default settings, and not yet started. */
export function engineOn(setup: Setup, options: EngineOptions): Promise<Engine> {
  return createEngine({ database: setup.databaseUrl, dataDir: setup.directory, ...options });
}

function engineWith(setup: Setup, step: Step): Promise<Engine> {
  const steps = defineWorkflow({
    id: 'steps',
    version: 1,
    actions: { step },
    async run({ input, actions }) {
      return actions.step(await actions.step(await actions.step(input as number)));
    },
  });
  const approval = defineWorkflow({
    id: 'approval',
    version: 1,
    actions: { step },
    signals: { go: true },
    async run({ input, actions, events }) {
      const first = await actions.step(input as number);
      const { payload } = await events.waitFor('go');
      return actions.step(first + (payload as number));
    },
  });
  const child = defineWorkflow({
    id: 'child',
    version: 1,
    actions: { step },
    run: async ({ input, actions }) => actions.step(input as number),
  });
  const parent = defineWorkflow({
    id: 'parent',
    version: 1,
    async run(context) {
      const { first, count } = context.input as { first: number; count: number };
      return Promise.all(Array.from({ length: count }, (_, index) => context.child('child', first + index)));
    },
  });
  return engineOn(setup, { workflows: [steps, approval, child, parent] });
}

export async function open(setup: Setup, step: Step): Promise<Worker> {
  const engine = await engineWith(setup, step);
  await engine.start();
  return callersOf(engine);
}

function callersOf(engine: Engine): Worker {
  const { runs } = engine.asSystem(tenant);
  const resultOf = (id: string): Promise<number> => runs.result<number>(id);
  return {
    signal: (id, value) => runs.signal(id, 'go', value),
    close: () => engine.close(),
    resultOf,
    async runSteps(input, ofTenant) {
      const own = ofTenant === tenant ? runs : engine.asSystem(ofTenant).runs;
      return (await own.result((await own.start('steps', input)).runId)) as number;
    },
    runChildren: async (first, count) =>
      (await runs.result((await runs.start('parent', { first, count })).runId)) as number[],
    async startApproval(input) {
      const { runId } = await runs.start('approval', input);
      return { id: runId, result: () => resultOf(runId) };
    },
  };
}

/** Its engine is never started, so another process must do the work. */
export async function connect(setup: Setup): Promise<Worker> {
  return callersOf(await engineWith(setup, () => Promise.reject(new Error('A client executes nothing.'))));
}
