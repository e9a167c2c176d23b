import { hasCode } from './api-error.ts';
import { isTransient, maxFailuresInRow, maxPauseMs, pause, unlessAborted } from './run-result.ts';

export interface AskOptions {
  /** Left out, the client makes one up for its own repeats. Give one in order to repeat the call yourself. */
  dedupKey?: string;
  branch?: string;
  /** Stops the waiting. A signal that has been sent stays sent. */
  signal?: AbortSignal;
}

type Send = (options: Omit<AskOptions, 'signal'>) => Promise<{ replied: boolean; reply?: unknown }>;

const firstPauseMs = 100;
// A server that has never answered may be a wrong address, or a proxy may have cut off the first wait.
const maxFailuresAtFirst = 3;

/** Repeats the request until it has the reply. Every repeat has the same key, so the signal is sent once. */
export async function awaitReply<Reply>(send: Send, options: AskOptions = {}): Promise<Reply> {
  const { signal, dedupKey = randomKey(), ...rest } = options;
  let failures = 0;
  let maxFailures = maxFailuresAtFirst;
  for (;;) {
    signal?.throwIfAborted();
    try {
      const { replied, reply } = await unlessAborted(send({ ...rest, dedupKey }), signal);
      if (replied) return reply as Reply;
      [failures, maxFailures] = [0, maxFailuresInRow];
    } catch (error) {
      if (!isTransient(error) || hasCode(error, 'signal_limit')) throw error;
      if (!hasCode(error, 'unreachable')) maxFailures = maxFailuresInRow;
      if (++failures > maxFailures) throw error;
      signal?.throwIfAborted();
      await pause(Math.min(firstPauseMs * 2 ** (failures - 1), maxPauseMs), signal);
    }
  }
}

/** `crypto.randomUUID` is missing from pages that are not served over HTTPS. */
function randomKey(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(36)).join('-');
}
