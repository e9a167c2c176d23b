import { groupBy } from '../../core/collections.ts';
import type { Transaction } from '../../database/types.ts';
import { type EntryKey, entryIdOf } from '../../outbox/entry.ts';
import { reviveCalls, withdrawCalls, withdrawEntries } from '../../outbox/write-entries.ts';
import type { Recorder } from '../recorder.ts';
import { restartRuns } from '../rows.ts';
import type { Transition } from './transition.ts';

/** The rest of the transitions that `writeTransitions` took, in the lock order: tasks, then outbox entries. */
export async function writeEffects(
  tx: Transaction,
  transitions: readonly Transition[],
  recorders: ReadonlyMap<string, Recorder>,
): Promise<void> {
  const restarts = transitions.flatMap(({ restart }) => restart ?? []);
  if (restarts.length > 0) await restartRuns(tx, restarts);
  const effects = groupBy(
    transitions.flatMap((transition) => transition.effects),
    ({ recorder }) => recorder,
  );
  for (const [name, recorder] of recorders) {
    const own = effects.get(name)?.map(({ effect }) => effect);
    if (own) await recorder.write(tx, own);
    const prefix = `${recorder.subject?.kind}:`;
    const abandoned = transitions.flatMap(({ run: { tenant, runId }, abandoned }) =>
      abandoned
        .filter((subject) => subject.startsWith(prefix))
        .map((subject) => ({ tenant, runId, id: subject.slice(prefix.length) })),
    );
    if (abandoned.length > 0) await recorder.subject?.abandon(tx, abandoned);
    const closing = transitions.filter(({ closes }) => closes.has(name)).map(({ run }) => run);
    if (closing.length > 0) await recorder.closeRuns(tx, closing);
  }
  const withdrawing = transitions
    .filter(({ withdraws }) => withdraws)
    .map(({ progress, withdrawsUpToStep }) => ({ ...progress, upToStep: withdrawsUpToStep }));
  const callsOf = (which: 'revivedCalls' | 'withdrawnCalls'): EntryKey[] =>
    transitions.flatMap(({ run: { tenant, runId }, [which]: steps }) =>
      Array.from(steps, (step) => ({ tenant, entryId: entryIdOf(runId, step) })),
    );
  const [revived, withdrawn] = [callsOf('revivedCalls'), callsOf('withdrawnCalls')];
  if (revived.length > 0) await reviveCalls(tx, revived);
  if (withdrawn.length > 0) await withdrawCalls(tx, withdrawn);
  if (withdrawing.length > 0) await withdrawEntries(tx, withdrawing);
}
