import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { createEngine } from '../../dist/index.js';
import { createDatabase } from '../support/databases.ts';
import { startProxy } from '../support/proxy.ts';
import { Caller } from './caller.ts';
import { check } from './check.ts';
import { faultOrder, faults, kindsFor } from './faults.ts';
import { Fleet } from './fleet.ts';
import { randomFrom } from './random.ts';
import { startReplicated } from './replicated.ts';
import { libraryFor } from './sabotage.ts';
import { scenarios } from './scenarios.ts';
import { readStored } from './stored.ts';

const tenants = ['acme', 'globex', 'initech', 'umbrella', 'hooli', 'wonka'];
const maxOpenPlays = 300;

/**
 * Plays at least `runs` workflows through at least `faults` faults, and checks the outcome. `on` is 'server',
 * 'embedded', or the URL of a server that is not ours to crash. The seed fixes the scenarios and the order of faults.
 */
export async function runChaos({
  on,
  runs,
  faults: faultCount,
  seed,
  sabotage = {},
  patienceMs = 60_000,
  onProgress,
}) {
  const cleanUps = [];
  try {
    const began = Date.now();
    const scene = await setScene(on, seed, sabotage, cleanUps);
    const kinds = sabotage.faults ?? kindsFor(scene);
    const struck = Object.fromEntries(kinds.map((kind) => [kind, 0]));
    const total = () => Object.values(struck).reduce((sum, count) => sum + count);
    const plays = [];
    let open = new Set();
    const untilOpen = async (most) => {
      // The wait begins anew whenever a play ends, so that it tells a slow machine from a run that is stuck.
      for (
        let [count, since] = [open.size, Date.now()];
        open.size > most && Date.now() - since < patienceMs;
        await delay(10)
      )
        if (open.size < count) [count, since] = [open.size, Date.now()];
      open = open.size > most ? new Set() : open;
    };
    const addPlays = (count) => {
      for (let added = 0; added < count; added++) {
        const play = newPlay(scene.fleet, seed, plays.length);
        plays.push(play);
        open.add(play);
        void perform(play).then(() => open.delete(play));
      }
    };

    const perFault = Math.ceil(runs / Math.max(faultCount, 1));
    const order = faultOrder(kinds, randomFrom(seed, 'order'));
    const isEnough = () =>
      total() >= faultCount && (faultCount === 0 || Object.values(struck).every((count) => count > 0));
    while (!isEnough() && plays.length < 3 * runs) {
      await untilOpen(maxOpenPlays - Math.min(perFault, maxOpenPlays / 2));
      addPlays(perFault);
      await delay(scene.random.below(150));
      const kind = order.next().value;
      if ((await faults[kind].inject(scene)) !== false) struck[kind]++;
      onProgress?.(plays.length, total());
    }
    for (
      let started = () => plays.filter(({ caller }) => !caller.rolledBack).length;
      started() < runs;
      await untilOpen(0)
    )
      addPlays(runs - started());
    await untilOpen(0);

    const stored = await readAtRest(scene, patienceMs);
    const deliveries = readFileSync(scene.logFile, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const breaches = check({
      plays,
      deliveries,
      stored,
      crashes: scene.fleet.crashes,
      period: [began, Date.now()],
    });
    const statuses = {};
    for (const { status } of stored.runs.values()) statuses[status] = (statuses[status] ?? 0) + 1;
    return {
      breaches,
      runs: stored.runs.size,
      statuses,
      faults: total(),
      struck,
      deliveries: deliveries.length,
      repeatedDeliveries: deliveries.length - new Set(deliveries.map(({ key }) => key)).size,
      repeatedCalls: scene.fleet.repeats,
      seconds: Math.round((Date.now() - began) / 1000),
    };
  } finally {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  }
}

async function setScene(on, seed, sabotage, cleanUps) {
  const directory = mkdtempSync(join(tmpdir(), 'batonflow-chaos-'));
  cleanUps.push(() => rmSync(directory, { recursive: true }));
  const scene = { logFile: join(directory, 'deliveries'), random: randomFrom(seed, 'faults') };
  let storages = [{ dataDir: join(directory, 'data') }];
  scene.storage = () => storages[0];
  if (on !== 'embedded') {
    const given = on === 'server' ? undefined : await createDatabase(on, 'batonflow_chaos');
    scene.servers = given ? undefined : await startReplicated(sabotage.settings);
    cleanUps.push(given?.drop ?? scene.servers.remove);
    const url = () => given?.url ?? scene.servers.url();
    const target = () => ({ host: new URL(url()).hostname, port: Number(new URL(url()).port || 5432) });
    scene.storage = () => ({ database: url() });
    scene.proxies = await Promise.all([1, 2, 3].map(() => startProxy(target)));
    cleanUps.push(...scene.proxies.map((proxy) => proxy.close));
    storages = scene.proxies.map((proxy) => ({ database: proxy.urlOf(url()) }));
  }
  const library = libraryFor(sabotage.edit, directory);
  const settings = storages.map((storage) => ({ storage, library, logFile: scene.logFile, release: 1 }));
  scene.fleet = new Fleet(settings, randomFrom(seed, 'fleet'));
  cleanUps.push(() => scene.fleet.retire());
  await scene.fleet.whenReady();
  return scene;
}

function newPlay(fleet, seed, ticket) {
  const random = randomFrom(seed, ticket);
  return {
    name: random.pick(Object.keys(scenarios)),
    random,
    caller: new Caller(fleet, random, random.pick(tenants), ticket),
  };
}

async function perform(play) {
  try {
    play.told = await scenarios[play.name].play(play.caller, play.random);
    await play.caller.awaitEnding();
  } catch (error) {
    play.failure = error.message;
  }
  play.done = true;
}

/** Dispatches outlive their runs, so the workers get time to empty the outbox. */
async function readAtRest({ fleet, storage }, patienceMs) {
  const giveUpAt = Date.now() + patienceMs;
  while ((await fleet.call('backlog')).value > 0 && Date.now() < giveUpAt) await delay(100);
  await fleet.retire();
  const engine = await createEngine(storage());
  try {
    return await readStored(engine, tenants);
  } finally {
    await engine.close();
  }
}
