import { openExpenses } from '../measurements/expenses.ts';
import { cpuMs } from '../measurements/meter.ts';
import { openCounted } from '../systems/counted-worker.ts';
import type { WorkerInput, WorkerState } from '../systems/separate-worker.ts';
import { readInput } from './spawn.ts';

// The worker of the split set-up. It tells its parent its state when it is ready, and at each message.

const { setup, workflows } = readInput<WorkerInput>();
const counted = workflows === 'counted' ? await openCounted(setup) : undefined;
if (workflows === 'expenses') await openExpenses(setup);

function report(): void {
  process.send?.({ stepsRun: counted?.stepsRun() ?? 0, cpuMs: cpuMs() } satisfies WorkerState);
}

process.on('message', report);
report();
