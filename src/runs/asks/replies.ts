import type { ErrorRecord } from '../../core/error-record.ts';
import { BatonflowError } from '../../core/errors.ts';
import { decode, type Encoded } from '../../database/codec.ts';
import type { RunEvent } from '../../workflow/history.ts';
import type { Transition } from '../executor/transition.ts';
import { isSettled, whyNoResult } from '../results.ts';
import { type AskState, type Reply, readAskStates } from '../storage/asks.ts';
import { decryptEvents, readHistories } from '../storage/history.ts';
import { type SignalKey, signalKeyId } from '../storage/signal-keys.ts';
import { type WaiterDependencies, Waiters } from '../waiters.ts';

type Refusal = Extract<RunEvent, { type: 'signal_refused' }>;

export function repliesOf({ run: { tenant, runId }, events }: Transition): Reply[] {
  return events
    .filter((event) => event.type === 'signal_replied')
    .map(({ seq, result }) => ({ tenant, runId, seq, result }));
}

function isFinal({ isReplied, lost, status }: AskState): boolean {
  return isReplied || lost !== null || isSettled(status);
}

/** The callers of `ask()`, once their signals are recorded. */
export class ReplyWaiters {
  /** Set by the test kit, in which a wait for a later reply would never end. */
  beforeWait: ((key: SignalKey, hasOutcome: () => Promise<boolean>) => Promise<void>) | undefined;
  readonly #deps: WaiterDependencies;
  readonly #waiters: Waiters<SignalKey, AskState>;

  constructor(deps: WaiterDependencies) {
    this.#deps = deps;
    this.#waiters = new Waiters<SignalKey, AskState>(deps, {
      names: ['reply', 'replies'],
      topics: ['runs-replied', 'runs-settled'],
      idOf: signalKeyId,
      read: (keys, maxBytes) => readAskStates(deps.database, keys, maxBytes),
      isFinal,
    });
  }

  async waitFor(key: SignalKey, signal?: AbortSignal): Promise<unknown> {
    await this.beforeWait?.(key, async () =>
      [...(await readAskStates(this.#deps.database, [key], 0)).values()].every(isFinal),
    );
    const ask = await this.#waiters.waitFor(key, signal);
    if (!ask.isReplied) throw await this.#whyNoReply(ask);
    return decode(this.#deps.database.vault.decrypt<Encoded>(ask.value as string));
  }

  /** Call it once the transition has committed. Other processes hear of a settled run by the hint for its result. */
  moved({ run, progress, events, continuation, nextRound }: Transition): void {
    const hasReplied = events.some(({ type }) => type === 'signal_replied');
    const mayHaveLost = !!(continuation ?? nextRound) || events.some(({ type }) => type === 'signal_refused');
    // Only a reply is urgent. The other hint goes out with the one that every commit sends.
    if (hasReplied) this.#deps.wakeups.tellOthers('runs-replied');
    else if (mayHaveLost) this.#deps.wakeups.tellOthers('runs-settled');
    if (hasReplied || mayHaveLost || isSettled(progress.status)) this.#waiters.readAgain(run);
  }

  close(): Promise<void> {
    return this.#waiters.close();
  }

  async #whyNoReply(ask: AskState): Promise<BatonflowError> {
    const { runId, lost, status, value } = ask;
    const refusal = lost === 'refused' ? await this.#readRefusal(ask) : undefined;
    // An amendment refuses the signals that are parked with this code.
    if (lost === 'amended' || refusal?.code === 'run_ended')
      return new BatonflowError(
        'run_amended',
        `Run ${runId} was amended before it replied. Ask its new round, with a new dedupKey.`,
      );
    if (lost === 'refused')
      return new BatonflowError(
        refusal?.code === 'signal_not_declared' ? refusal.code : 'invalid_payload',
        `Run ${runId} refused the signal. ${refusal?.message ?? ''}`.trim(),
      );
    if (lost === 'continued')
      return new BatonflowError(
        'run_continued',
        `Run ${runId} took the signal, and continued as new without replying. Have it reply before continueAsNew.`,
      );
    if (status !== 'completed') return whyNoResult(this.#deps.database.vault, { ...ask, error: value });
    return new BatonflowError(
      'no_reply',
      ask.takenAt === null
        ? `Run ${runId} completed without taking the signal, so no reply will come.`
        : `Run ${runId} took the signal, and completed without replying. Have it call the event's reply().`,
    );
  }

  async #readRefusal({ tenant, runId, seq, takenAt }: AskState): Promise<ErrorRecord | undefined> {
    const database = this.#deps.database.forTenant(tenant);
    const position = takenAt as number;
    const [chunks = []] = (
      await readHistories(database, [{ tenant, runId, position, until: position + 1 }])
    ).values();
    const refusal = chunks
      .flatMap(({ events }) => decryptEvents(database.vault, events))
      .find((event): event is Refusal => event.type === 'signal_refused' && event.seq === seq);
    return refusal && decode<ErrorRecord>(refusal.error);
  }
}
