import { toErrorRecord } from '../core/error-record.ts';
import { BatonflowError } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import type { Wait } from './steps.ts';

// The faults in a workflow's code that stall its run.

const programmingErrors = [TypeError, ReferenceError, RangeError, SyntaxError, EvalError, URIError];

export function isProgrammingError(error: unknown): boolean {
  return programmingErrors.some((kind) => error instanceof kind);
}

export function asBug(error: unknown): BatonflowError {
  if (error instanceof BatonflowError) return error;
  const { name, message } = toErrorRecord(error);
  const place = error instanceof Error ? /^\s+(at .+)$/m.exec(error.stack ?? '')?.[1] : undefined;
  return new BatonflowError('workflow_bug', `${name}: ${message}${place ? ` (${place})` : ''}.`, {
    cause: error,
  });
}

export function nonDurableAwait(): BatonflowError {
  return new BatonflowError(
    'non_durable_await',
    'The workflow awaited something that is not durable, such as fetch, a query, setTimeout or a step of a ' +
      'branch that has lost. Move outside work into an action, and wait with context.sleep.',
  );
}

/** Checked at each step. By the end of its turn, such a run could have taken all the memory of every worker. */
export function requireModestTurn(events: number, payloadBytes: number): void {
  if (payloadBytes > limits.maxBytesPerTurn) {
    throw new BatonflowError(
      'payload_too_large',
      `The workflow started steps with over ${limits.maxBytesPerTurn} bytes of payload at once. Start fewer at a time.`,
    );
  }
  if (events > limits.maxHistoryEvents) {
    throw new BatonflowError(
      'history_too_long',
      `The workflow started over ${limits.maxHistoryEvents} steps at once, which no history holds. ` +
        'Spread its work over children.',
    );
  }
}

/** Of two such waits in one branch, one is usually left over from a race, and would swallow the signal. */
export function requireOneWaitPerSignal({ signals }: { signals: object }, listening: Wait[]): void {
  const heard = new Set<string>();
  for (const { event } of listening) {
    for (const name of event.names.filter((each) => Object.hasOwn(signals, each))) {
      const key = `${event.branch?.token} ${name}`;
      if (heard.has(key)) throw waitConflict(name);
      heard.add(key);
    }
  }
}

function waitConflict(doubled: string): BatonflowError {
  return new BatonflowError(
    'wait_conflict',
    `Two waits are listening for the signal "${doubled}". If one lost a race, use context.race, which ` +
      'closes its losers, or give the wait a timeout. To take several signals, wait for one after another.',
  );
}
