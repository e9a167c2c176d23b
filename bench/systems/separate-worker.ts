import { profiling, spawnScript } from '../processes/spawn.ts';
import type { Setup } from '../setup.ts';

export interface WorkerInput {
  setup: Setup;
  workflows: 'counted' | 'expenses';
}

export interface WorkerState {
  stepsRun: number;
  cpuMs: number;
}

export interface SeparateWorker {
  state(): Promise<WorkerState>;
  end(): Promise<void>;
}

/** Batonflow's worker in a process of its own, for callers that execute nothing. */
export async function spawnWorker(
  setup: Setup,
  workflows: WorkerInput['workflows'],
): Promise<SeparateWorker> {
  const child = spawnScript(
    new URL('../processes/worker.js', import.meta.url),
    { setup, workflows } satisfies WorkerInput,
    { nodeOptions: profiling(setup.profile, '-worker') },
  );
  await child.answer();
  return {
    state() {
      child.send('state');
      return child.answer<WorkerState>();
    },
    end: () => child.end(),
  };
}
