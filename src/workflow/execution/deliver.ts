import { type ErrorRecord, fromErrorRecord } from '../../core/error-record.ts';
import { BatonflowError } from '../../core/errors.ts';
import { decode } from '../../database/codec.ts';
import type { ReceivedEvent, ReceivedSignal } from '../context.ts';
import type { ActionFailed, ActionScheduled, Arrival, OutcomeEvent, SubjectEvent } from '../history.ts';
import type { WaitMatch } from './mailbox.ts';
import type { OpenStep } from './open-step.ts';

// The function always gets the stored value, decoded, so that it sees the same live and on replay.

/** The failure that each `action_failed` error was thrown for. Its cause counts too, since a `catch` may rethrow that. */
const failures = new WeakMap<object, ActionFailed>();

type StepOutcome = Exclude<
  Extract<OutcomeEvent, { step: number }>,
  { type: 'event_taken' | 'signal_received' }
>;

export function deliverOutcome({ event, promise }: OpenStep, outcome: StepOutcome): void {
  if (outcome.type === 'action_failed')
    promise.reject(actionFailed((event as ActionScheduled).action, outcome));
  else if (outcome.type !== 'timer_fired') promise.resolve(decode(outcome.result));
  else if ('names' in event && event.names.length > 0)
    promise.reject(
      new BatonflowError('wait_timeout', `The wait for "${event.names.join('" or "')}" timed out.`),
    );
  else promise.resolve(undefined);
}

/** `reply` is not enumerable, so that the event can still be stored and compared. */
export function deliverSignal(
  { promise }: OpenStep,
  signal: SubjectEvent & Arrival,
  reply: ReceivedSignal['reply'],
): void {
  promise.resolve(Object.defineProperty(toReceived(signal), 'reply', { value: reply }));
}

export function deliverMatch({ wait, pending, awaited }: WaitMatch): void {
  if (awaited || !pending.closes) wait.promise.resolve(toReceived(pending));
  else wait.promise.reject(new BatonflowError(pending.closes.code, pending.closes.message));
}

function toReceived({ name, payload, details, actor, recordedAt }: SubjectEvent & Arrival): ReceivedEvent {
  const event = { name, payload: decode(payload), actor: { ...actor }, at: new Date(recordedAt) };
  return details ? { ...event, ...decode<object>(details) } : event;
}

function actionFailed(action: string, failure: ActionFailed): BatonflowError {
  const record = decode<ErrorRecord>(failure.error);
  const cause = fromErrorRecord(record);
  const error = new BatonflowError('action_failed', `Action "${action}" failed: ${record.message}`, {
    cause,
  });
  failures.set(error, failure).set(cause, failure);
  return error;
}

/** The calls whose failure this error is, or wraps. A `PermanentError` around one is the workflow's own decision to fail. */
export function failuresIn(thrown: unknown): ActionFailed[] {
  const found: ActionFailed[] = [];
  const errors = new Set([thrown]);
  for (const error of errors) {
    if (!(error instanceof Error)) continue;
    const failure = failures.get(error);
    if (failure) found.push(failure);
    else if (error instanceof AggregateError) for (const each of error.errors) errors.add(each);
    else if (error.name !== 'PermanentError') errors.add(error.cause);
  }
  return found;
}
