import { expect, inject, test } from 'vitest';
import { runChaos } from './chaos/chaos.ts';
import { actNames, runHostile } from './chaos/hostile.ts';
import { sabotages } from './chaos/sabotage.ts';
import { shortfalls } from './chaos/shortfalls.ts';
import { slowness } from './support/polls.ts';

const serverTest = test.skipIf(!inject('programs').initdb);
const seed = process.env.TEST_SEED ?? 1;

serverTest('three workers keep every guarantee through each kind of fault', async () => {
  const wanted = { on: 'server', runs: 360, faults: 9, acts: ['flood of timers'], seed };
  const report = await runChaos(wanted);
  expect([report.breaches, shortfalls(report, wanted)]).toEqual([{}, []]);
});

serverTest('the checker notices deliveries that do not wait for their commit', async () => {
  const sabotage = 'deliveries wait for their commit';
  const { breaches } = await runChaos({
    on: 'server',
    runs: 60,
    faults: 0,
    seed,
    sabotage,
    patienceMs: 2000,
  });
  expect(breaches).toHaveProperty([sabotages[sabotage].breaks]);
});

serverTest('a hostile tenant stops no other, and only its own runs are given up', async () => {
  // Each of these takes seconds, and is much like one that stays in.
  const acts = actNames.filter((name) => !/terminated|large results|function ends/.test(name));
  const report = await runHostile({
    on: inject('serverUrl'),
    size: 0.05,
    acts,
    seed,
    patienceMs: 120_000 * slowness,
  });
  expect([report.breaches, report.missing]).toEqual([{}, []]);
  expect(report.statuses.completed).toBeGreaterThan(50);
});
