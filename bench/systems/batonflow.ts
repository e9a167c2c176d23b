import {
  createEngine,
  defineWorkflow,
  type Engine,
  type EngineOptions,
  type Logger,
} from '../../dist/index.js';
import { type Setup, tenant } from '../setup.ts';
import type { Client, Step, Worker } from './system.ts';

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
  return engineOn(setup, { workflows: [steps, approval] });
}

function clientOf(engine: Engine): Client {
  const { runs } = engine.asSystem(tenant);
  return { signal: (id, value) => runs.signal(id, 'go', value), close: () => engine.close() };
}

export async function open(setup: Setup, step: Step): Promise<Worker> {
  const engine = await engineWith(setup, step);
  await engine.start();
  const { runs } = engine.asSystem(tenant);
  const resultOf = (id: string): Promise<number> => runs.result<number>(id);
  return {
    ...clientOf(engine),
    resultOf,
    async runSteps(input, ofTenant) {
      const own = ofTenant === tenant ? runs : engine.asSystem(ofTenant).runs;
      return (await own.result((await own.start('steps', input)).runId)) as number;
    },
    async startApproval(input) {
      const { runId } = await runs.start('approval', input);
      return { id: runId, result: () => resultOf(runId) };
    },
  };
}

export async function connect(setup: Setup): Promise<Client> {
  return clientOf(await engineWith(setup, () => Promise.reject(new Error('A client executes nothing.'))));
}
