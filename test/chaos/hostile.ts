import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { heldLocks, waves } from '../support/hostile/acts.ts';
import { holdersOf, plantedCrash } from '../support/hostile/definitions.ts';
import { hostileIdentity } from '../support/hostile/host.ts';
import { playWave } from '../support/hostile/wave.ts';
import { checkAtRest } from './at-rest.ts';
import { rules } from './check.ts';
import { remote } from './hostile-neighbour.ts';
import { Plays } from './plays.ts';
import { longScenarios, shortScenarios } from './scenarios.ts';
import { withScene } from './scene.ts';

export const actNames = Object.values(waves).flatMap(Object.keys);

/** A quiet run that needs the hostile tenant's service, recorder, directory and channels, and a task's deadline. */
const bystanderWith = (endpoints) => ({
  async play(caller) {
    const { tenant, ticket } = caller;
    const role = `reader${ticket}-1`;
    const [reader] = holdersOf(role);
    await caller.as(reader, 'notifications', 'setWebhook', [{ url: endpoints.webhookOf(tenant, reader) }]);
    await caller.start('bystander', { role });
    for (const channel of ['mail', 'webhook'])
      while (!endpoints.hasReceived(channel, tenant, reader)) await delay(50, undefined, { ref: false });
    await caller.signal('stop');
  },
  judge: ({ run }) => assert.deepEqual(run.result, { value: run.input.ticket, outcome: 'expired' }),
});

async function describeOpenRuns(fleet) {
  const { runs } = remote(fleet, 'session', hostileIdentity());
  const describe = async ({ runId }) => {
    const { workflow, status, error, waitingFor } = await runs.get(runId);
    return `${workflow} ${runId} is ${status}: ${JSON.stringify(error ?? waitingFor.slice(0, 3))}`;
  };
  const described = runs
    .list({ status: ['running', 'stalled'], limit: 5 })
    .then(({ items }) => Promise.all(items.map(describe)))
    .catch(String);
  return `Its newest open runs: ${await Promise.race([described, delay(10_000, 'no worker answers')])}`;
}

/**
 * Plays the hostile tenant's `acts` beside the quiet tenants' workflows, with no other fault, and checks the outcome of
 * both. A wave of acts has `patienceMs`, and the trial stops after the first that fails.
 */
export function runHostile({ size, acts = actNames, patienceMs = 300_000, onWave, ...options }) {
  const began = Date.now();
  return withScene({ ...options, hostile: true, failsOneIn: 0 }, async (scene) => {
    const { fleet, causes, endpoints } = scene;
    const wanted = acts.filter((name) => options.on !== 'embedded' || !heldLocks[name]);
    const unplanned = () => fleet.crashes.filter((errors) => !errors.includes(plantedCrash));
    const plays = new Plays(scene, options.seed);
    const [longPlays, done, failures] = [[], [], []];

    const quietScenarios = Object.entries({ ...shortScenarios, bystander: bystanderWith(endpoints) });
    const playEach = (scenarios) => Promise.all(scenarios.map((scenario) => plays.begin(scenario)));
    // Those who ask while a round is under way share the next, which begins after they have asked.
    let [current, next] = [];
    const quietWork = () => {
      next ??= Promise.resolve(current).then(() => {
        [current, next] = [playEach(quietScenarios), undefined];
        return current;
      });
      return next;
    };

    for (const [wave, ofWave] of Object.entries(waves)) {
      const chosen = Object.entries(ofWave).filter(([name]) => wanted.includes(name));
      if (chosen.length === 0 || failures.length > 0) continue;
      const since = Date.now();
      // These would make every round longer, so they are played once beside each wave.
      longPlays.push(playEach(Object.entries(longScenarios)));
      const played = await playWave(chosen, {
        sessionOf: (userId) => remote(fleet, 'session', hostileIdentity(userId)),
        host: remote(fleet, 'host'),
        isLost: () => unplanned().length > 0,
        causes,
        endpoints,
        size,
        quietWork,
        patienceMs,
      });
      done.push(...played.done);
      failures.push(...played.failures);
      onWave?.(wave, Date.now() - since);
    }

    if (failures.length > 0) failures.push(await describeOpenRuns(fleet));
    else await Promise.race([Promise.all(longPlays), delay(patienceMs, undefined, { ref: false })]);

    const { breaches, ...counts } = await checkAtRest(scene, {
      plays,
      began,
      crashes: unplanned,
      patienceMs: failures.length > 0 ? 0 : patienceMs,
    });
    if (failures.length > 0) breaches[rules.hostile] = failures;
    return {
      ...counts,
      breaches,
      acts: done,
      missing: wanted.filter((name) => !done.includes(name)),
      plantedCrashes: fleet.crashes.length - unplanned().length,
      seconds: Math.round((Date.now() - began) / 1000),
    };
  });
}
