import type { Setup } from '../setup.ts';
import { now } from '../systems/counted-worker.ts';
import { loadSystem } from '../systems/system.ts';
import { readInput } from './spawn.ts';

// Signals each run that its parent names, and answers with the time at which it began to.

const setup = readInput<Setup>();
const client = await (await loadSystem(setup)).connect(setup);
process.on('message', async (id: string) => {
  const sentAt = now();
  await client.signal(id, 1);
  process.send?.(sentAt);
});
process.send?.('ready');
