import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { type HostileSetup, hostileEngineOn } from '../systems/hostile.ts';
import { readInput } from './spawn.ts';

// Starts the quiet tenant's runs at a steady rate, however long they take. It answers each message with the
// milliseconds from start to result of those that were due since the message before.

const given = readInput<HostileSetup & { perSecond: number }>();
const { runs } = (await hostileEngineOn(given)).asSystem('quiet');
let samples: Promise<number>[] = [];

async function sample(input: number, dueAt: number): Promise<number> {
  assert.equal(await runs.result((await runs.start('steps', input)).runId), input + 3);
  return performance.now() - dueAt;
}

process.on('message', async () => {
  const due = samples;
  samples = [];
  process.send?.(await Promise.all(due));
});
process.send?.('ready');

const began = performance.now();
for (let input = 0; ; input++) {
  const dueAt = began + (input * 1000) / given.perSecond;
  await delay(dueAt - performance.now());
  samples.push(sample(input, dueAt));
}
