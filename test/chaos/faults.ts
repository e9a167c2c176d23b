import { setTimeout as delay } from 'node:timers/promises';
import { receiptPrefix } from './definitions.ts';
import { leaseMs } from './fleet.ts';

const hour = 3_600_000;

async function someWorker({ fleet, random }) {
  for (;;) {
    const worker = random.pick(fleet.workers.filter(({ ready, paused }) => ready && !paused));
    if (worker) return worker;
    await delay(20);
  }
}

/** Whichever worker next sends `text` hears nothing back. After another fault, that can be seconds away. */
async function loseReply({ proxies }, text) {
  const lost = await Promise.race([
    ...proxies.map((proxy) => proxy.loseReplyTo(text).then(() => true)),
    delay(10_000, false, { ref: false }),
  ]);
  for (const proxy of proxies) proxy.disarm();
  return lost;
}

/** `share` is how many of each round's faults are of the kind. `inject` gives false if it found nothing to strike. */
export const faults = {
  SIGKILL: { share: 5, inject: async (scene) => (await someWorker(scene)).end('SIGKILL') },
  'pause past the lease': {
    share: 3,
    needs: 'proxies',
    inject: async (scene) => void (await someWorker(scene)).pause(leaseMs * 2),
  },
  'database crash': { share: 2, needs: 'servers', inject: ({ servers }) => servers.crash() },
  'promotion of the standby': { share: 1, needs: 'servers', inject: ({ servers }) => servers.promote() },
  'cut connections': {
    share: 3,
    needs: 'proxies',
    inject: ({ proxies, random }) => random.pick(proxies).cutAll() > 0,
  },
  'lost reply to COMMIT': { share: 3, needs: 'proxies', inject: (scene) => loseReply(scene, 'commit\0') },
  'lost reply to a transition': {
    share: 2,
    needs: 'proxies',
    inject: (scene) => loseReply(scene, receiptPrefix),
  },
  // The embedded database's clock is its process's.
  'skewed clock': {
    share: 2,
    needs: 'proxies',
    inject: async (scene) => (await someWorker(scene)).skew(scene.random.pick([-26, -1, 1, 26]) * hour),
  },
  'rolling deploy': {
    share: 1,
    async inject({ fleet }) {
      for (const worker of fleet.workers) {
        await worker.whenReady();
        worker.settings.release++;
        await worker.end('SIGTERM');
        await worker.whenReady();
      }
    },
  },
};

/** The kinds that the scene allows. */
export function kindsFor(scene) {
  return Object.keys(faults).filter((kind) => !faults[kind].needs || scene[faults[kind].needs]);
}

/** Each kind once, and then in rounds by their shares. */
export function* faultOrder(kinds, random) {
  yield* random.shuffled(kinds);
  for (;;) yield* random.shuffled(kinds.flatMap((kind) => Array(faults[kind].share).fill(kind)));
}
