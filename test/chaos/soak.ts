// npm run soak -- [--minutes N] [--rate N]
import { setTimeout as delay } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { checkAtRest } from './at-rest.ts';
import { untilOpen } from './chaos.ts';
import { HostileNeighbour } from './hostile-neighbour.ts';
import { Plays } from './plays.ts';
import { withScene } from './scene.ts';

const { values } = parseArgs({
  options: { minutes: { type: 'string', default: '20' }, rate: { type: 'string', default: '10' } },
});
const [durationMs, perSecond] = [values.minutes * 60_000, Number(values.rate)];
const samplesPerQuarter = 10;
const maxOpen = 50;
const patienceMs = 60_000;
const mebibyte = 2 ** 20;
/** How much each figure may grow from the second quarter to the last. The first is for warming up. */
const allowed = { heap: 2 * mebibyte, rss: 32 * mebibyte, queues: mebibyte };

/** Plays the chaos suite's mix at a steady rate and with no fault, and measures the largest process now and then. */
async function soak(scene) {
  const { fleet } = scene;
  const began = Date.now();
  const plays = new Plays(scene, 'soak');
  const hostile = new HostileNeighbour(scene, plays, { runs: (durationMs / 1000) * perSecond });
  const quarters = [[], [], [], []];
  for (let taken = 0; taken < 4 * samplesPerQuarter; await delay(100)) {
    const elapsedMs = Date.now() - began;
    while (plays.begun < (elapsedMs / 1000) * perSecond && plays.open.size < maxOpen) void plays.begin();
    if (elapsedMs < ((taken + 1) * durationMs) / (4 * samplesPerQuarter)) continue;
    const answers = await Promise.all(fleet.workers.map((worker) => worker.call('measure', [])));
    const refused = answers.find(({ error }) => error);
    if (refused)
      throw new Error(`A worker could not be measured: ${JSON.stringify(refused.error)} ${fleet.crashes}`);
    const largest = (figure) => [figure, Math.max(...answers.map(({ value }) => value[figure]))];
    quarters[Math.floor(taken++ / samplesPerQuarter)].push(
      Object.fromEntries(Object.keys(allowed).map(largest)),
    );
  }
  await untilOpen(plays, 0, patienceMs);
  return { ...(await checkAtRest(scene, { plays, began, patienceMs, hostile })), quarters };
}

function report(on, { runs, hostileActs, breaches, quarters }) {
  const verdict = (passes, line) => {
    console.log(`  ${passes ? 'ok  ' : 'FAIL'} ${line}`);
    if (!passes) process.exitCode = 1;
  };
  console.log(`${on}, ${values.minutes} minutes; the median of each quarter, in MiB`);
  verdict(
    runs >= (durationMs / 1000) * perSecond * 0.5,
    `${runs} runs, beside ${hostileActs.length} acts of the hostile tenant`,
  );
  for (const [rule, details] of Object.entries(breaches))
    verdict(false, `${rule}: ${details.length} breaches, such as ${details.slice(0, 3).join('; ')}`);
  if (Object.keys(breaches).length === 0) verdict(true, 'Every rule holds');
  for (const [figure, growth] of Object.entries(allowed)) {
    const medians = quarters.map(
      (samples) => samples.map((each) => each[figure]).sort((a, b) => a - b)[samplesPerQuarter / 2],
    );
    verdict(
      medians[3] - medians[1] <= growth,
      `${figure}: ${medians.map((bytes) => (bytes / mebibyte).toFixed(1)).join(', ')}`,
    );
  }
}

await Promise.all(
  ['server', 'embedded'].map(async (on) =>
    report(
      on,
      await withScene(
        { on, seed: 'soak', pace: {}, hostile: true, hasCallerProcess: true, keepsEvidence: true },
        soak,
      ),
    ),
  ),
);
process.exit();
