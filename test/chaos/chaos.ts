import { readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { createEngine } from '../../dist/index.js';
import { check } from './check.ts';
import { faultOrder, faults, kindsFor } from './faults.ts';
import { newPlay, perform, tenants } from './plays.ts';
import { randomFrom } from './random.ts';
import { sabotages } from './sabotage.ts';
import { withScene } from './scene.ts';
import { readStored } from './stored.ts';

const maxOpenPlays = 300;

/** Plays at least `runs` workflows through at least `faults` faults, and checks the outcome. */
export function runChaos({ patienceMs = 60_000, ...options }) {
  const began = Date.now();
  return withScene(options, async (scene) => {
    const { plays, struck } = await playThroughFaults(scene, options, patienceMs);
    const report = await checkAtRest(scene, { plays, began, patienceMs });
    return { ...report, faults: sum(struck), struck, seconds: Math.round((Date.now() - began) / 1000) };
  });
}

/** Retires the workers, and checks all that the plays have left. `crashes` gives those that count. */
export async function checkAtRest(scene, { plays, began, patienceMs, crashes = () => scene.fleet.crashes }) {
  const stored = await readAtRest(scene, patienceMs);
  const deliveries = readFileSync(scene.logFile, 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const runs = [...stored.runs.values()];
  const meantToPass = deliveries.filter(({ fails }) => !fails);
  return {
    breaches: check({ plays, deliveries, stored, crashes: crashes(), period: [began, Date.now()] }),
    runs: runs.length,
    statuses: tally(runs.map(({ status }) => status)),
    outcomes: tally(runs.flatMap(({ result }) => result?.outcome ?? [])),
    attempts: tally(
      plays.flatMap(({ caller }) =>
        caller.attempts.map(({ method, refusal }) => `${method} ${refusal ?? 'ok'}`),
      ),
    ),
    payments: new Set(
      meantToPass.filter(({ payload }) => /^pay \d/.test(payload.label)).map(({ key }) => key),
    ).size,
    sharedTasks: tally([...stored.sharedTasks.values()].flat().map(({ status }) => status)),
    deliveries: deliveries.length,
    repeatedDeliveries: meantToPass.length - new Set(meantToPass.map(({ key }) => key)).size,
    skewedDeliveries: deliveries.filter(({ skewMs }) => skewMs !== 0).length,
    repeatedCalls: scene.fleet.repeats,
  };
}

const sum = (counts) => Object.values(counts).reduce((total, count) => total + count);

function tally(names) {
  const counts = {};
  for (const name of names) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}

/** Workflows and faults take turns, so that each fault meets work in flight on a machine of any speed. */
async function playThroughFaults(scene, { runs, faults: wanted, seed, sabotage, onProgress }, patienceMs) {
  const kinds = sabotages[sabotage]?.faults ?? kindsFor(scene);
  const struck = Object.fromEntries(kinds.map((kind) => [kind, 0]));
  const [plays, open] = [[], new Set()];

  function addPlays(count) {
    for (let added = 0; added < count; added++) {
      const play = newPlay(scene.fleet, seed, plays.length);
      plays.push(play);
      open.add(play);
      void perform(play).then(() => open.delete(play));
    }
  }

  /** The patience begins anew whenever a play ends, which tells a slow machine from runs that are stuck. */
  async function untilOpen(most) {
    for (let [count, since] = [open.size, Date.now()]; open.size > most; await delay(10)) {
      if (open.size < count) [count, since] = [open.size, Date.now()];
      // Cold workers take longest over the first.
      const limitMs = open.size < plays.length ? patienceMs : Math.max(patienceMs, 60_000);
      if (Date.now() - since > limitMs) open.clear();
    }
  }

  const perFault = Math.ceil(runs / Math.max(wanted, 1));
  const order = faultOrder(kinds, randomFrom(seed, 'order'));
  const needsMore = () => sum(struck) < wanted || (wanted > 0 && Object.values(struck).includes(0));
  while (needsMore() && plays.length < 3 * runs) {
    await untilOpen(Math.max(maxOpenPlays - perFault, maxOpenPlays / 2));
    addPlays(perFault);
    await delay(scene.random.below(150));
    // Past the wanted number, only the kinds that have found nothing to strike are left.
    const kind = sum(struck) < wanted ? order.next().value : kinds.find((each) => struck[each] === 0);
    if ((await faults[kind].inject(scene)) !== false) struck[kind]++;
    onProgress?.(plays.length, sum(struck));
  }
  const lacking = () => runs - plays.filter(({ caller }) => !caller.rolledBack).length;
  do {
    addPlays(lacking());
    await untilOpen(0);
  } while (lacking() > 0);
  return { plays, struck };
}

/** Dispatches outlive their runs, so the workers get time to empty the outbox. */
async function readAtRest({ fleet, storage }, patienceMs) {
  const giveUpAt = Date.now() + patienceMs;
  while (Date.now() < giveUpAt && (await fleet.call('backlog')).value > 0) await delay(100);
  await fleet.retire();
  const engine = await createEngine(storage());
  try {
    return await readStored(engine, tenants);
  } finally {
    await engine.close();
  }
}
