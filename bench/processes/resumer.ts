import type { Setup } from '../setup.ts';
import { openCounted } from '../systems/counted-worker.ts';
import { readInput } from './spawn.ts';

// A worker that starts up, signals one waiting run, and sends its result to its parent.

const { setup, id } = readInput<{ setup: Setup; id: string }>();
const worker = await openCounted(setup);
await worker.signal(id, 1);
process.send?.(await worker.resultOf(id));
