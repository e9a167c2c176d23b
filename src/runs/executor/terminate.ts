import { hasCode } from '../../core/errors.ts';
import type { Actor } from '../../core/identity.ts';
import { readClock } from '../../database/clock.ts';
import type { Queryable } from '../../database/types.ts';
import { lockRuns, readCommands } from '../commands.ts';
import { readRun } from '../read.ts';
import { hasEnded, keyOf, type RunKey, runEnded } from '../run.ts';
import { type ClaimedRun, claimedColumns } from './claim.ts';
import { blankRun } from './live-run.ts';
import { asStored, startOf } from './load.ts';
import { Transition } from './transition.ts';
import { recordOnly, tellParent } from './wind-down.ts';

/** Locks the run and gives the transition that ends it, with neither its code nor its history. */
export async function termination(
  tx: Queryable,
  key: RunKey,
  { actor, reason }: { actor: Actor; reason?: string },
  recorders: Iterable<string>,
): Promise<Transition | undefined> {
  await lockRuns(tx, [key], 'wait');
  const stored = await readRun<ClaimedRun>(tx, key, claimedColumns);
  if (stored.status === 'terminated') return undefined;
  if (hasEnded(stored.status)) throw runEnded(stored);

  const run = asStored(blankRun(stored), stored);
  try {
    run.start = startOf(tx.vault, stored);
    run.queue.offer((await readCommands(tx, [{ ...key, afterSeq: 0 }])).get(keyOf(key)) ?? []);
  } catch (error) {
    // The last resort must work. What cannot be decrypted stays where it is, outside history.
    if (!hasCode(error, 'undecryptable')) throw error;
  }
  const transition = new Transition(run, await readClock(tx));
  recordOnly(transition, run.queue.takeRest());
  transition.append({ type: 'run_terminated', actor, reason });
  transition.progress.status = 'terminated';
  tellParent(transition);
  transition.withdraws = true;
  for (const recorder of recorders) transition.closes.add(recorder);
  return transition;
}
