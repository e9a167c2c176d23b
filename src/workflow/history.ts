import type { HeaderMap } from '../core/delivery.ts';
import type { ErrorRecord } from '../core/error-record.ts';
import type { ErrorCode } from '../core/errors.ts';
import type { Actor } from '../core/identity.ts';
import type { RetryPolicy } from '../core/retry-policy.ts';
import type { Encoded } from '../database/codec.ts';

// The events of a history, as they are stored. Times are epoch milliseconds, and a run numbers its steps from 1.

/** An operation to reach through the outbox. */
export interface OperationRoute {
  target: string;
  policy: RetryPolicy;
}

export interface RunStarted {
  type: 'run_started';
  input: Encoded;
  seed: string;
  /** The last step before the run continued as new. Step numbers continue from there, so that their keys stay unique. */
  stepOffset?: number;
  /** Set from the second round on. */
  round?: number;
  actor: Actor;
  /** Missing in a history of format 1, whose run does not stall over an unread failure, signal or answer. */
  format?: 2;
}

/** One branch of one fork. */
export interface Branch {
  /** Unique within the run. */
  token: string;
  fork: string;
  id: string;
  /** What a signal may be addressed to in order to reach it: its token and id, and those of the branches around it. */
  addresses: string[];
}

/** What a restarted run's step takes over from a step of an earlier run. */
export interface Carry {
  /** Which of the carried steps that is. */
  index: number;
  /** It gets that step's outcome, and nothing is sent or created. */
  isKept?: true;
  /** Its payload is not the same. */
  isLoose?: true;
  /** The function never took it. It is in the history only to be undone. */
  isUnreached?: true;
  /** The idempotency key under which it had its effect, or may have. */
  key?: string;
  /** For the compensation of a kept step. */
  undo?: { payload: Encoded; result?: Encoded };
  /** The child that it restarts. */
  child?: string;
}

export interface ActionScheduled {
  type: 'action_scheduled';
  step: number;
  action: string;
  mode: 'call' | 'dispatch' | 'record';
  target: string;
  /** Distinguishes it from other steps of the same action. */
  label?: string;
  payload: Encoded;
  compensate?: OperationRoute;
  /** Marks `context.compensate()`. It is a call with no outbox entry, which completes once the steps before it are undone. */
  undoesEarlier?: true;
  /** Marks `context.keep()`. It is a dispatch with no outbox entry. */
  keepsEarlier?: true;
  headers?: HeaderMap;
  branch?: Branch;
  carry?: Carry;
}

export interface WaitStarted {
  type: 'wait_started';
  step: number;
  /** Empty for a sleep. */
  names: string[];
  dueAt?: number;
  branch?: Branch;
  carry?: Carry;
}

/** Something that happened to a subject, such as a task, which one of the run's steps created. */
export interface SubjectEvent {
  /** `<kind>:<id>:<event>` */
  name: string;
  payload: Encoded;
  /** An object of more fields for the wait that takes it. */
  details?: Encoded;
  /** Marks the subject's last event. A wait that can no longer succeed rejects with this. With `abruptly`, any wait on the subject does. */
  closes?: { code: ErrorCode; message: string; abruptly?: boolean };
}

export interface Arrival {
  actor: Actor;
  recordedAt: number;
}

/** `attempts` is left out when there was one. */
export type ActionOutcome =
  { type: 'action_completed'; step: number; result: Encoded; attempts?: number } | ActionFailed;

export interface ActionFailed {
  type: 'action_failed';
  step: number;
  /** An encoded ErrorRecord. */
  error: Encoded;
  /** Some attempt may have had its effect. */
  uncertain: boolean;
  attempts?: number;
  /** Only the attempts ran out, so that another could still succeed. */
  exhausted?: boolean;
  sentFor?: SentFor;
}

/** Whom a call acted for, and its encoded DurableContext. A retry of the run sends it again with the same. */
export interface SentFor {
  actor: Actor;
  context?: Encoded;
}

/** A call waits for an operator. */
export interface ActionExhausted {
  type: 'action_exhausted';
  step: number;
  action: string;
  /** An encoded ErrorRecord. */
  error: Encoded;
  /** It retracts the step's last `action_failed`, which a replay then skips. The call has no outbox entry. */
  reopens?: boolean;
  sentFor?: SentFor;
}

/** The events that move the function. `kept` marks one that is taken over from an earlier run. */
export type OutcomeEvent = Outcome & { kept?: number };

type Outcome =
  | RunStarted
  | ActionOutcome
  /** A dispatch or record is part of the transition, and the function may continue. */
  | { type: 'action_committed'; step: number; result: Encoded; events?: SubjectEvent[] }
  | ({ type: 'signal_received'; step: number; name: string; payload: Encoded } & SignalArrival)
  | ({ type: 'event_received'; seq: number } & SubjectEvent & Arrival)
  /** A wait is settled by an event that the run has received. */
  | { type: 'event_taken'; step: number }
  | { type: 'timer_fired'; step: number };

/** A signal's place in the run's queue, and the branch that it was addressed to. */
interface SignalArrival extends Arrival {
  seq: number;
  to: string | null;
}

/** The function's answer to a signal. It is no step: `step` is that of the wait that took the signal. */
export interface SignalReplied {
  type: 'signal_replied';
  step: number;
  seq: number;
  name: string;
  result: Encoded;
}

/** A cancellation that is not an operator's: the requester's own, or that of a child whose ancestor was withdrawn or amended. */
export type CancelCause = 'withdrawn' | 'amended';

/** Why a run is ending without a result. `error` is an encoded ErrorRecord. */
export type EarlyEnding =
  | { status: 'failed'; error: Encoded }
  | { status: 'canceled'; actor: Actor; reason?: string; cause?: CancelCause };

/** The requester has changed the input. The run is undone, and then begins this round with a `run_started`. */
export interface RunAmended {
  type: 'run_amended';
  round: number;
  input: Encoded;
  actor: Actor;
  reason?: string;
}

export type RunEvent =
  | OutcomeEvent
  | ActionScheduled
  | WaitStarted
  | { type: 'state_changed'; state: string }
  | SignalReplied
  | { type: 'patch_applied'; name: string }
  | ActionExhausted
  | { type: 'run_continued'; input: Encoded }
  | RunAmended
  | ({ type: 'signal_refused'; name: string; error: Encoded } & SignalArrival)
  | { type: 'compensation_started'; ending: EarlyEnding }
  | { type: 'undo_scheduled'; step: number; undoes: number; action: string; target: string }
  /** `step` is missing for a message that is not one of the run's own dispatches. `error` is an encoded ErrorRecord. */
  | { type: 'dead_letter_discarded'; step?: number; target: string; error: Encoded; actor: Actor }
  | { type: 'run_canceled' | 'run_terminated'; actor: Actor; reason?: string; cause?: CancelCause }
  /** The two ends of a restart. `runId` is the other run. */
  | { type: 'run_restarted' | 'restart_began'; runId: string; actor: Actor; reason: string }
  | { type: 'run_completed'; result: Encoded }
  | { type: 'run_failed'; error: Encoded }
  /** `resent` lists the reopened calls that are sent again. */
  | { type: 'run_retried'; actor: Actor; reason?: string; resent?: number[] };

/** The events of one transition, which share its time. */
export interface HistoryChunk {
  at: number;
  events: RunEvent[];
}

/** A history that may be too large for memory. Each call reads it again from its beginning. */
export type HistoryPages = () => AsyncIterable<readonly HistoryChunk[]>;

export type Conclusion =
  | { status: 'continued'; input: Encoded }
  | { status: 'completed'; result: Encoded }
  | { status: 'failed'; error: ErrorRecord };
