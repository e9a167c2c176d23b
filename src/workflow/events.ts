import type { ErrorRecord } from '../core/error-record.ts';
import type { ErrorCode } from '../core/errors.ts';
import type { Actor } from '../core/identity.ts';
import type { Encoded } from '../database/codec.ts';
import type { Route } from './program.ts';

// The events of a history, as they are stored. Times are epoch milliseconds, and a run numbers its steps from 1.

export interface RunStarted {
  type: 'run_started';
  input: Encoded;
  seed: string;
  actor: Actor;
}

export interface ActionScheduled {
  type: 'action_scheduled';
  step: number;
  action: string;
  mode: 'call' | 'dispatch' | 'record';
  target: string;
  payload: Encoded;
  compensate?: Route;
}

export interface WaitStarted {
  type: 'wait_started';
  step: number;
  /** Empty for a sleep. */
  names: string[];
  dueAt?: number;
}

/** Something that happened to a subject, such as a task, which one of the run's steps created. */
export interface SubjectEvent {
  /** `<kind>:<id>:<event>` */
  name: string;
  payload: Encoded;
  /** Marks the subject's last event. Waits for its other events reject with this. */
  closes?: { code: ErrorCode; message: string };
}

export interface Arrival {
  actor: Actor;
  recordedAt: number;
}

export type Settlement =
  | { type: 'action_completed'; step: number; result: Encoded }
  /** `error` is an encoded ErrorRecord. `uncertain` says that some attempt may have had its effect. */
  | { type: 'action_failed'; step: number; error: Encoded; uncertain: boolean };

/** The events that move the function. */
export type Outcome =
  | RunStarted
  | Settlement
  /** A dispatch or record is part of the transition, and the function may go on. */
  | { type: 'action_committed'; step: number; result: Encoded; events?: SubjectEvent[] }
  | ({ type: 'signal_received'; step: number; name: string; payload: Encoded } & Arrival)
  | ({ type: 'event_received' } & SubjectEvent & Arrival)
  | { type: 'timer_fired'; step: number };

/** Why a run is ending short of its result. `error` is an encoded ErrorRecord. */
export type Ending =
  { status: 'failed'; error: Encoded } | { status: 'canceled'; actor: Actor; reason?: string };

export type RunEvent =
  | Outcome
  | ActionScheduled
  | WaitStarted
  | { type: 'state_changed'; state: string }
  | ({ type: 'signal_refused'; name: string; error: Encoded } & Arrival)
  | { type: 'compensation_started'; ending: Ending }
  | { type: 'undo_scheduled'; step: number; undoes: number; action: string; target: string }
  | { type: 'run_retried' | 'run_canceled' | 'run_terminated'; actor: Actor; reason?: string }
  | { type: 'run_completed'; result: Encoded }
  | { type: 'run_failed'; error: Encoded };

/** The events of one transition, which share its time. */
export interface HistoryChunk {
  at: number;
  events: RunEvent[];
}

export type Conclusion = { status: 'completed'; result: Encoded } | { status: 'failed'; error: ErrorRecord };
