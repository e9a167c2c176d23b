import { expect, inject, test } from 'vitest';
import { long } from './support/long.ts';
import { projectRoot, startProcess } from './support/processes.ts';
import { emptyDatabase } from './support/storage.ts';

// Only a hang takes this long.
const timeout = long ? 1_800_000 : 180_000;
const serverTest = test.skipIf(!inject('serverUrl'));

/** Runs a program of `limits/` on an empty database, and gives what it reports. It dies if it outgrows its heap. */
async function reportOf(program, heapMiB) {
  const { code, output } = await startProcess(
    process.execPath,
    [`--max-old-space-size=${heapMiB}`, '--import=jiti/register', `test/limits/${program}.ts`],
    { cwd: projectRoot, env: { DATABASE_URL: await emptyDatabase() } },
  ).exited;
  expect(code, output).toBe(0);
  return JSON.parse(output.trim().split('\n').at(-1));
}

serverTest('each limit holds just under it, at it, just over it and far over it', { timeout }, async () => {
  const { tried, faults } = await reportOf('try-limits', long ? 768 : 256);
  expect(faults).toEqual([]);
  expect(tried).toBeGreaterThan(70);
});

serverTest(
  'floods are refused while the database is away, and no accepted call is lost',
  { timeout },
  async () => {
    const { small, large, others, stored } = await reportOf('flood', 384);
    expect(small).toEqual({ accepted: 10_000, overloaded: long ? 990_000 : 20_000 });
    expect(large).toEqual({ accepted: expect.any(Number), overloaded: 1000 - large.accepted });
    expect(large.accepted).toBeGreaterThan(20);
    expect(others).toEqual({ accepted: 100 });
    expect(stored).toEqual({ small: small.accepted, large: large.accepted, others: others.accepted });
  },
);

// The inputs together are several times the heap.
serverTest.runIf(long)(
  'a worker holds no backlog in memory when starts outpace handlers',
  { timeout },
  async () => {
    expect(await reportOf('backlog', 256)).toEqual({ started: 20_000, handled: 20_000 });
  },
);
