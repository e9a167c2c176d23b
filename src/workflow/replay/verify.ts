import { BatonflowError, hasCode } from '../../core/errors.ts';
import type { Execution } from '../execution/execution.ts';
import { lostHelperWaits } from '../execution/faults.ts';
import type { HistoryChunk } from '../history.ts';
import { describeStep, replay, withoutReopened } from './replay.ts';

/** Replays the whole history in a fresh function, and throws unless that ends up exactly where the live one is. */
export async function verifyReplay(live: Execution, history: readonly HistoryChunk[]): Promise<void> {
  const again = live.fresh(() => {});
  const latest = new Set(history.at(-1)?.events);
  const uses = new Set<string>();
  again.aroundTurn = () => watchClockAndRandom((use) => uses.add(use));
  try {
    // Earlier transitions may have been made by earlier code, whose payloads were free to differ.
    await replay(again, withoutReopened(history), (taken, recorded) => {
      // What a restarted run takes over is added after the function has taken the step.
      if (latest.has(recorded))
        requireSame(
          `step ${recorded.step}, ${describeStep(recorded)},`,
          { ...recorded, carry: undefined },
          taken,
        );
    });
  } catch (error) {
    if (!hasCode(error, 'history_diverged')) throw error;
    if (uses.size === 0) throw nonDeterministic('took other steps', error);
  }
  // They may agree twice within a moment, and still differ on a replay next week.
  if (uses.size > 0) throw nonDeterministic(`called ${[...uses].join(' and ')}`);
  requireSame('its state', live.state, again.state);
  requireSame('its data', live.snapshotData(), again.snapshotData());
  requireSame('its ending', live.conclusion, again.conclusion);
  await requireNoLostHelperWaits(again);
}

/** While a call is in progress the function may be about to race the same helper again, as a loop of reminders does. */
async function requireNoLostHelperWaits(replayed: Execution): Promise<void> {
  if (!replayed.promises.hasLosers || !replayed.neededCalls().next().done) return;
  const { signals } = replayed.program.workflow;
  replayed.promises.turn++;
  for (const wait of replayed.activeWaits()) {
    const isForSignal = wait.event.names.some((name) => Object.hasOwn(signals, name));
    if (isForSignal && (await replayed.wouldSwallow(wait))) throw lostHelperWaits(wait.event);
  }
}

function requireSame(subject: string, live: unknown, replayed: unknown): void {
  if (JSON.stringify(live) !== JSON.stringify(replayed))
    throw nonDeterministic(`made ${subject} differently`);
}

function nonDeterministic(difference: string, cause?: Error): BatonflowError {
  return new BatonflowError(
    'non_deterministic',
    `On replay the workflow ${difference}. Something in it changes by itself, such as Date.now(), new Date(), ` +
      'Math.random() or a variable outside it. Use context.now(), context.random() and context.uuid(), or an action.',
    cause && { cause },
  );
}

/** Reports each use of the wall clock or of `Math.random`, until the returned function is called. */
function watchClockAndRandom(report: (use: string) => void): () => void {
  const RealDate = Date;
  const { now } = Date;
  const { random } = Math;
  const reporting = (use: string, real: () => number) => (): number => {
    report(use);
    return real();
  };
  Date.now = reporting('Date.now()', now);
  Math.random = reporting('Math.random()', random);
  globalThis.Date = new Proxy(RealDate, {
    construct(target, parameters, newTarget): object {
      if (parameters.length === 0) report('new Date()');
      return Reflect.construct(target, parameters, newTarget);
    },
  });
  return () => {
    globalThis.Date = RealDate;
    Date.now = now;
    Math.random = random;
  };
}
