import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createDatabase } from '../support/databases.ts';
import { Causes } from '../support/hostile/causes.ts';
import { startEndpoints } from '../support/hostile/endpoints.ts';
import { startProxy } from '../support/proxy.ts';
import { queryOnce } from '../support/query.ts';
import { Fleet, leaseMs } from './fleet.ts';
import { randomFrom } from './random.ts';
import { startReplicated } from './replicated.ts';
import { sabotages } from './sabotage.ts';

const workers = 3;

/**
 * Calls `use` with a database with its workers, each behind a proxy of its own. `on` is 'server', 'embedded', or the URL
 * of a server that is not ours to crash. `pace` has the engine's options for leases and polls, and `sabotage` is the name of one.
 * With `hostile` the workers have the hostile tenant's code too. The host's own code fails in one call of `failsOneIn`, if not 0.
 * With `hasCallerProcess`, a server also has a process that makes calls and executes nothing.
 * With `keepsEvidence`, the directory and the database stay if `use` throws, is interrupted or reports `breaches`.
 */
export async function withScene(options, use) {
  const cleanUps = [];
  let keeps = options.keepsEvidence;
  const cleanUp = async () => {
    while (cleanUps.length > 0) await cleanUps.pop()(keeps);
  };
  // The servers run apart from this process, and would outlive it.
  const onInterrupt = () =>
    cleanUp().then(() => process.listenerCount('SIGINT') === 0 && setTimeout(process.exit, 2000, 130));
  process.once('SIGINT', onInterrupt);
  try {
    const report = await use(await setScene(options, cleanUps));
    keeps &&= Object.keys(report.breaches).length > 0;
    return report;
  } finally {
    process.off('SIGINT', onInterrupt);
    await cleanUp();
  }
}

const tellKept = (what, where) => console.log(`  Kept ${what}: ${where}`);

async function setScene(
  {
    on,
    seed,
    sabotage,
    hostile,
    hasCallerProcess,
    keepsEvidence,
    failsOneIn = 12,
    pace = { lease: leaseMs, pollInterval: 200 },
  },
  cleanUps,
) {
  const directory = mkdtempSync(join(tmpdir(), 'batonflow-chaos-'));
  cleanUps.push((keeps) =>
    keeps ? tellKept('the records and the log', directory) : rmSync(directory, { recursive: true }),
  );
  mkdirSync(join(directory, 'mended'));
  const scene = { directory, random: randomFrom(seed, 'faults') };
  let storages = [{ dataDir: join(directory, 'data') }];
  scene.storage = () => storages[0];
  if (on !== 'embedded') {
    const given = on === 'server' ? undefined : await createDatabase(on, 'batonflow_chaos');
    scene.servers = given ? undefined : await startReplicated(sabotages[sabotage]?.serverSettings);
    cleanUps.push(async (keeps) => {
      await scene.servers?.stop();
      if (keeps)
        tellKept('the database', given ? new URL(given.url).pathname.slice(1) : scene.servers.directory());
      else await (given?.drop ?? scene.servers.remove)();
    });
    const url = () => given?.url ?? scene.servers.url();
    const target = () => ({ host: new URL(url()).hostname, port: Number(new URL(url()).port || 5432) });
    scene.storage = () => ({ database: url() });
    scene.proxies = await Promise.all(
      Array.from({ length: workers + Number(!!hasCallerProcess) }, () => startProxy(target)),
    );
    cleanUps.push(...scene.proxies.map((proxy) => proxy.close));
    storages = scene.proxies.map((proxy) => ({ database: proxy.urlOf(url()) }));
  }
  if (hostile) {
    scene.causes = new Causes(directory);
    scene.endpoints = await startEndpoints(scene.causes);
    cleanUps.push(scene.endpoints.close);
  }
  const settings = storages.map((storage, index) => ({
    executes: index < workers,
    failsOneIn,
    keepsEvidence,
    storage,
    pace,
    sabotage,
    hostile: hostile && { directory, hosts: scene.endpoints.hosts },
    directory,
    release: 1,
  }));
  scene.fleet = new Fleet(settings, randomFrom(seed, 'fleet'));
  cleanUps.push(() => scene.fleet.retire());
  await scene.fleet.whenReady();
  await scene.fleet.call('prepare');
  // A server that loses commits must not lose its tables.
  if (sabotages[sabotage]?.serverSettings) await queryOnce(scene.servers.url(), 'checkpoint');
  return scene;
}
