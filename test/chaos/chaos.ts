import { setTimeout as delay } from 'node:timers/promises';
import { checkAtRest } from './at-rest.ts';
import { note } from './evidence.ts';
import { faultOrder, faults, kindsFor } from './faults.ts';
import { HostileNeighbour } from './hostile-neighbour.ts';
import { Plays } from './plays.ts';
import { randomFrom } from './random.ts';
import { sabotages } from './sabotage.ts';
import { withScene } from './scene.ts';

const maxOpenPlays = 200;
const minOpenPlays = 10;
const progressEveryMs = 20_000;

/**
 * Plays at least `runs` workflows through at least `faults` faults, and checks the outcome. Unless it has a `sabotage`,
 * the hostile tenant plays its `acts` meanwhile, and some calls go to a process with no worker. After `maxMs` it
 * begins nothing more, and checks what it has.
 */
export function runChaos({ patienceMs = 60_000, ...options }) {
  const began = Date.now();
  const isWhole = !options.sabotage;
  return withScene({ ...options, hostile: isWhole, hasCallerProcess: isWhole }, async (scene) => {
    const sabotage = sabotages[options.sabotage];
    const plays = new Plays(scene, options.seed, sabotage?.scenarios);
    const struck = Object.fromEntries((sabotage?.faults ?? kindsFor(scene)).map((kind) => [kind, 0]));
    const hostile = isWhole
      ? new HostileNeighbour(scene, plays, {
          acts: options.acts,
          runs: options.runs,
          faults: () => sum(struck),
        })
      : undefined;
    const progress = setInterval(
      () => options.onProgress?.(plays, sum(struck), hostile),
      progressEveryMs,
    ).unref();
    await playThroughFaults(scene, plays, struck, { ...options, patienceMs });
    const report = await checkAtRest(scene, { plays, began, patienceMs, hostile });
    clearInterval(progress);
    return { ...report, faults: sum(struck), struck, seconds: Math.round((Date.now() - began) / 1000) };
  });
}

const sum = (counts) => Object.values(counts).reduce((total, count) => total + count);

/** False if the plays are stuck. The patience begins anew whenever one ends, which allows for a slow machine. */
export async function untilOpen(plays, most, patienceMs) {
  for (let [ended, since] = [plays.ended, Date.now()]; plays.open.size > most; await delay(10)) {
    if (plays.ended > ended) [ended, since] = [plays.ended, Date.now()];
    // Cold workers take longest over the first.
    if (Date.now() - since > (ended > 0 ? patienceMs : Math.max(patienceMs, 60_000))) return false;
  }
  return true;
}

/** A deploy outlasts the plays that were open, and its last workers should have work too. */
async function amidPlays(striking, plays, maxRuns) {
  const topUp = () => plays.open.size < minOpenPlays && plays.runs < maxRuns && void plays.begin();
  const timer = setInterval(topUp, 50);
  try {
    return await striking;
  } finally {
    clearInterval(timer);
  }
}

/** Each fault follows its share of the runs, so that it meets work in flight on a machine of any speed. */
async function playThroughFaults(
  scene,
  plays,
  struck,
  { runs, faults: wanted, seed, patienceMs, maxMs = Infinity },
) {
  const endAt = Date.now() + maxMs;
  const kinds = Object.keys(struck);
  async function add(isEnough) {
    while (!isEnough()) {
      if (Date.now() > endAt) return untilOpen(plays, 0, patienceMs).then(() => false);
      if (!(await untilOpen(plays, maxOpenPlays, Math.max(patienceMs, 60_000)))) return false;
      void plays.begin();
    }
    return true;
  }

  const order = faultOrder(kinds, randomFrom(seed, 'order'));
  const needsMore = () => sum(struck) < wanted || (wanted > 0 && Object.values(struck).includes(0));
  for (let misses = 0; needsMore() && misses < 2 * wanted; ) {
    const due = (runs * Math.min(sum(struck) + 1, wanted)) / wanted;
    // A fault that is made up for, or that follows more runs than were expected, needs fresh work too.
    const fewestBegun = plays.begun + runs / wanted / 2;
    if (!(await add(() => plays.runs >= due && plays.begun >= fewestBegun))) return;
    await delay(scene.random.below(150));
    // Past the wanted number, only the kinds that have found nothing to strike are left.
    const kind = sum(struck) < wanted ? order.next().value : kinds.find((each) => struck[each] === 0);
    note(scene.directory, `Fault begins: ${kind}`);
    const hasStruck = (await amidPlays(faults[kind].inject(scene), plays, due + runs / wanted)) !== false;
    note(scene.directory, `Fault ${hasStruck ? 'has struck' : 'found nothing to strike'}: ${kind}`);
    if (hasStruck) struck[kind]++;
    else misses++;
  }
  while ((await add(() => plays.runs >= runs)) && (await untilOpen(plays, 0, patienceMs)))
    if (plays.runs >= runs) return;
}
