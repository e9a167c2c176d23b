import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import type { Parked } from '../processes/parker.ts';
import { spawnScript } from '../processes/spawn.ts';
import { type Setup, scaled } from '../setup.ts';
import { median } from '../statistics.ts';
import { rounds } from './rounds.ts';

export interface ParkedReading {
  rssMb: number;
  heapMb: number;
  /** Of the system's own server, if it has one. */
  serverRssMb?: number;
  /** From spawning a worker, after the last was killed, to the result of one signalled run. */
  restartMs: number;
}

// A restart that takes longer is not repeated.
const slowRestartMs = 10_000;

function rssMbOf(pid: number): number {
  return Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}

export async function measure(
  given: Setup,
  { runs }: { runs: number },
  serverPid?: number,
): Promise<ParkedReading> {
  const setup = { ...given, longWaits: true };
  const parker = spawnScript(new URL('../processes/parker.js', import.meta.url), {
    setup,
    runs: scaled(setup, runs),
    keep: rounds,
  });
  const { kept, ...memory } = await parker.answer<Parked>();
  const serverRssMb = serverPid && rssMbOf(serverPid);
  await parker.end('SIGKILL');

  const times: number[] = [];
  for (const { id, input } of kept) {
    const began = performance.now();
    const resumer = spawnScript(new URL('../processes/resumer.js', import.meta.url), { setup, id });
    assert.equal(await resumer.answer(), input + 3);
    times.push(performance.now() - began);
    await resumer.end('SIGKILL');
    if (median(times) > slowRestartMs) break;
  }
  return { ...memory, serverRssMb, restartMs: median(times) };
}
