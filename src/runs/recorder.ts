import type { Actor, DurableContext } from '../core/identity.ts';
import type { Queryable, Transaction } from '../database/sql.ts';
import type { NewEntry } from '../outbox/write-entries.ts';
import type { SubjectEvent } from '../workflow/history.ts';
import type { CompositeAction, StepLabel } from '../workflow/program.ts';
import type { RunKey } from './run.ts';
import type { CarriedChild, RestartRequest } from './storage/carried-steps.ts';

/** A workflow's call of a recorder's action. */
export interface Intent extends RunKey {
  /** The id of the run's workflow. */
  workflow: string;
  /** Whether the workflow is a tenant's own document. */
  byTenant: boolean;
  /** 1 until the run is amended. */
  round: number;
  action: string;
  payload: unknown;
  /** Whose command led to the call. */
  actor: Actor;
  startedBy: Actor;
  context: DurableContext;
  /** The run's W3C traceparent, if it is traced. */
  trace?: string;
  /** The run's key and the values of its attributes. */
  searchText?: string;
  /** The run's title, or else its workflow's. */
  title?: string;
  hasInputForm?: boolean;
  parentRunId?: string;
  now: number;
  /** In a restarted run: the earlier runs' tasks that it has taken over, and the child that this step restarts. */
  restarted?: { request: RestartRequest; keptTasks: readonly string[]; child?: CarriedChild };
}

/** Who has stopped a run or its round from outside, and why. */
export interface Closure {
  kind: 'canceled' | 'terminated' | 'withdrawn' | 'amended';
  actor: Actor;
  reason?: string;
}

/** It has no `closure` if it ends by itself. That of a child is `withdrawn` or `amended` if its ancestor was. */
export interface ClosingRun extends RunKey {
  closure?: Closure;
}

export interface PreparedEffect<Effect> {
  /** What the action returns to the workflow. */
  result: unknown;
  events?: SubjectEvent[];
  effect: Effect;
}

interface PrepareContext<Effect> {
  /** For reading. The run is not locked, so `write` must fail if what it changes has changed since it was read. */
  db: Queryable;
  /** The recorder's effects so far in this transition. */
  earlier: Effect[];
}

/** Provides actions whose effects are rows, written in the transaction of the run's transition. */
export interface Recorder<Effect = unknown> {
  readonly name: string;
  readonly actions: readonly string[];
  /** Its code is the host's, so it commits apart from other tenants' runs. */
  readonly isHosts?: boolean;
  /** Actions that consist of other steps, and are not steps themselves. */
  readonly compositeActions?: Record<string, CompositeAction>;
  /** Converts the parts of a payload that a history cannot hold. It must be pure. */
  readonly toStored?: (payload: unknown) => unknown;
  /** Tells apart the steps that share an action, so that replay notices when they swap places. */
  label?(action: string, payload: Record<string, unknown>): ReturnType<StepLabel>;
  /** The things that its actions create, whose events a workflow may wait for as `<kind>:<id>:<event>`. */
  readonly subject?: {
    kind: string;
    events: readonly string[];
    /** Closes those whose branch has lost, and tells their runs, which continue. */
    abandon(tx: Transaction, subjects: (RunKey & { id: string })[]): Promise<void>;
  };
  /** Must have no effect, since the transition may be discarded. An error stalls the run. */
  prepare(
    intent: Intent,
    sources: PrepareContext<Effect>,
  ): PreparedEffect<Effect> | Promise<PreparedEffect<Effect>>;
  /** An outbox entry of the run that goes with the effect. The transition writes it with its own, and may lease it. */
  entryOf?(effect: Effect): NewEntry;
  write(tx: Transaction, effects: Effect[]): Promise<void>;
  /** Closes whatever these runs still have open. They are locked, and ending. After a withdrawal or an amendment it is called twice. */
  closeRuns(tx: Transaction, runs: ClosingRun[]): Promise<void>;
}
