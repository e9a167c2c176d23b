import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { crashes, waves } from '../../test/support/hostile/acts.ts';
import { Causes } from '../../test/support/hostile/causes.ts';
import { startEndpoints } from '../../test/support/hostile/endpoints.ts';
import { hostileIdentity, hostOn } from '../../test/support/hostile/host.ts';
import { playWave, type WaveOptions } from '../../test/support/hostile/wave.ts';
import { spawnScript } from '../processes/spawn.ts';
import type { Setup } from '../setup.ts';
import { hostileEngineOn } from '../systems/hostile.ts';

export interface HostileReading {
  /** The quiet tenant's milliseconds from start to result. */
  alone: number[];
  /** The same during each wave of the hostile tenant's acts. */
  beside: Record<string, number[]>;
}

const perSecond = 60;
const warmUpMs = 3000;
const aloneMs = 17_000;
/** How long the hostile tenant keeps a hang, a lock or a slow replay going. */
const holdMs = 2000;
/** Of the chaos suite's floods and backlogs. */
const size = 0.25;
const patienceMs = 120_000;

/** This process is the hostile tenant's caller. The worker and the quiet tenant's caller each have their own. */
export async function measure(setup: Setup): Promise<HostileReading> {
  const causes = new Causes(setup.directory);
  const endpoints = await startEndpoints(causes);
  const given = { setup, hosts: endpoints.hosts };
  const engine = await hostileEngineOn(given);
  const script = (name: string): URL => new URL(`../processes/${name}.js`, import.meta.url);
  const worker = spawnScript(script('shared-worker'), given, { nodeOptions: ['--max-old-space-size=512'] });
  await worker.answer();
  const quiet = spawnScript(script('quiet-caller'), { ...given, perSecond });
  await quiet.answer();
  // The worker sends nothing more, so this rejects when it ends.
  const workerEnded = worker.answer<never>();
  const timesDuring = async (work: Promise<unknown>): Promise<number[]> => {
    await Promise.race([work, workerEnded]);
    quiet.send('times');
    return Promise.race([quiet.answer<number[]>(), workerEnded]);
  };

  await timesDuring(delay(warmUpMs * setup.scale));
  const reading: HostileReading = { alone: await timesDuring(delay(aloneMs * setup.scale)), beside: {} };
  const options: WaveOptions = {
    sessionOf: (userId) => engine.as(hostileIdentity(userId)),
    host: hostOn(engine, causes),
    causes,
    endpoints,
    size: size * setup.scale,
    quietWork: () => delay(holdMs * setup.scale),
    patienceMs,
  };
  for (const [wave, acts] of Object.entries(waves)) {
    if (acts === crashes) continue;
    const played = playWave(Object.entries(acts), options);
    reading.beside[wave] = await timesDuring(played.then(({ failures }) => assert.deepEqual(failures, [])));
  }
  await quiet.end();
  await Promise.all([worker.end(), engine.close()]);
  endpoints.close();
  return reading;
}
