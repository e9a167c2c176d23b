import { toErrorRecord } from '../../core/error-record.ts';
import { BatonflowError, hasCode } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import type { WaitStarted } from '../history.ts';

// The faults in a workflow's code that stall its run.

const programmingErrors = [TypeError, ReferenceError, RangeError, SyntaxError, EvalError, URIError];

export function isProgrammingError(error: unknown): boolean {
  return programmingErrors.some((kind) => error instanceof kind);
}

export function toWorkflowBug(error: unknown): BatonflowError {
  if (error instanceof BatonflowError) return error;
  const { name, message } = toErrorRecord(error);
  const place = error instanceof Error ? /^[ \t]+(at .+)$/m.exec(error.stack ?? '')?.[1] : undefined;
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

/** False for a wait that merely ended. Ignoring that loses no work. */
export function isFailure(error: unknown): boolean {
  return !hasCode(error, 'wait_timeout', 'task_expired', 'task_canceled', 'task_closed', 'child_canceled');
}

export function neverAwaited(error: unknown): BatonflowError {
  if (isProgrammingError(error)) return toWorkflowBug(error);
  return new BatonflowError(
    'workflow_bug',
    `Something that the workflow never awaited has failed: ${toErrorRecord(error).message.replace(/\.$/, '')}. ` +
      'Await it, or give it a catch if its failure does not matter.',
    { cause: error },
  );
}

const helperAdvice = 'Promise.race cannot stop an async function. Use context.race, which closes its losers.';

export function lostHelperWaits({ names }: WaitStarted): BatonflowError {
  return new BatonflowError(
    'wait_conflict',
    `A helper that has lost a race still waits for "${names.join('" or "')}", and would swallow that signal. ${helperAdvice}`,
  );
}

export function signalSwallowed(name: string): BatonflowError {
  return new BatonflowError(
    'wait_conflict',
    `The workflow waits for the signal "${name}", which a helper that had lost a race has already taken. ` +
      `${helperAdvice} Then send the signal again: its payload is in the run's history.`,
  );
}

/** Checked before each addition. By the end of its turn, such a run could have taken all the memory of every worker. */
export function turnPastLimits(events: number, bytes: number): BatonflowError | undefined {
  if (bytes > limits.maxBytesPerTurn) {
    return new BatonflowError(
      'payload_too_large',
      `The workflow made over ${limits.maxBytesPerTurn} bytes of payload and log lines at once. Start fewer steps at ` +
        'a time, or log less.',
    );
  }
  if (events <= limits.maxHistoryEvents) return undefined;
  return new BatonflowError(
    'history_too_long',
    `The workflow made over ${limits.maxHistoryEvents} steps, branches, states or patches at once, which no history ` +
      'holds. Spread its work over children.',
  );
}

/** Of two such waits in one branch, one is usually left over from a race, and would swallow the signal. */
export function twoWaitsListen(name: string): BatonflowError {
  return new BatonflowError(
    'wait_conflict',
    `Two waits are listening for the signal "${name}". If one lost a race, use context.race, which ` +
      'closes its losers, or give the wait a timeout. To take several signals, wait for one after another.',
  );
}
