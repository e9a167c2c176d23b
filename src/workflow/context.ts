import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { Actor } from '../core/identity.ts';
import type { LogLevel } from '../core/logger.ts';
import type { Deadline } from '../core/time.ts';
import type { Action, Handler } from './actions.ts';
import type { Child, ChildOptions } from './children.ts';

export type SignalDeclarations = Record<string, StandardSchemaV1 | true>;
export type ActionDeclarations = Record<string, Action | Handler>;

/** The actions that every workflow has. Each side-effect recorder adds its own by augmentation. */
// biome-ignore lint/suspicious/noEmptyInterface: only an interface can be augmented
export interface BuiltInActions {}

/** The `payload` and other own fields of the events that every workflow may wait for, by name. Augmented in the same way. @public */
// biome-ignore lint/suspicious/noEmptyInterface: only an interface can be augmented
export interface BuiltInEvents {}

/** A signal or task event, as a wait returns it. */
export interface ReceivedEvent<Name extends string = string, Payload = unknown> {
  name: Name;
  payload: Payload;
  actor: Actor;
  /** When it was recorded. */
  at: Date;
}

/** A signal, as a wait returns it. */
export interface ReceivedSignal<Name extends string = string, Payload = unknown>
  extends ReceivedEvent<Name, Payload> {
  /**
   * Answers whoever sent the signal with `runs.ask`, once the run's move has committed. Only the first call counts, and
   * it is harmless if nobody asked. It is not enumerable, so a copy of the event lacks it.
   */
  reply(value?: unknown): void;
}

type EventName<Signals> = (keyof Signals | keyof BuiltInEvents) & string;

type SignalPayload<Signals, Name> = Name extends keyof Signals
  ? Signals[Name] extends StandardSchemaV1
    ? StandardSchemaV1.InferOutput<Signals[Name]>
    : unknown
  : unknown;

/** Only the payload depends on `Signals`, so that any context can be passed where one with fewer signals is expected. */
type Received<Signals, Name extends string> = Name extends keyof BuiltInEvents
  ? Omit<ReceivedEvent<Name>, 'payload'> & BuiltInEvents[Name]
  : ReceivedSignal<Name, SignalPayload<Signals, Name>>;

export interface StepOptions {
  /** Delivered beside the engine's own. Names that start with `x-workflow-` are the engine's, and are dropped. */
  headers?: Record<string, string> | null;
}

/** A workflow, or its id. */
type ChildWorkflow<Given, Result> = { id: string; signature?: (input: Given) => Result } | string;

export const joinPolicies = ['all', 'first_success', 'first_failure'] as const;
export type JoinPolicy = (typeof joinPolicies)[number];

type BranchBodies = Record<string, () => unknown>;

type Joined<Bodies extends BranchBodies, Join extends JoinPolicy> = Join extends 'first_success'
  ? { [Id in keyof Bodies]: { branch: Id; value: Awaited<ReturnType<Bodies[Id]>> } }[keyof Bodies]
  : { [Id in keyof Bodies]: Awaited<ReturnType<Bodies[Id]>> };

type ActionFunction<Payload, Result> = (
  ...parameters: undefined extends Payload
    ? [payload?: Payload, options?: StepOptions]
    : [payload: Payload, options?: StepOptions]
) => Promise<Awaited<Result>>;

type ActionFunctions<Actions> = {
  [Name in keyof Actions]: Actions[Name] extends Handler<infer Payload, infer Result>
    ? ActionFunction<Payload, Result>
    : Actions[Name] extends Action<infer Payload, infer Result>
      ? ActionFunction<Payload, Result>
      : never;
};

/** The run's own fields, which `runs.get` shows. They start as the fields of the input. */
interface RunData<Input> {
  get<Key extends keyof Input & string>(key: Key): Input[Key];
  get<Value = unknown>(key: string): Value | undefined;
  set(key: string, value: unknown): void;
}

/** All that a workflow function may await, and its only source of time and randomness. */
export interface WorkflowContext<Input = unknown, Signals = unknown, Actions = unknown> {
  readonly runId: string;
  readonly tenant: string;
  readonly startedBy: Actor;
  readonly input: Input;
  readonly data: RunData<Input>;
  /** Names the stage that the run is in, for people and for `runs.get`. */
  setState(state: string): void;
  readonly actions: ActionFunctions<Actions> & BuiltInActions;
  readonly events: {
    /** Returns the first of the named events. Rejects with `wait_timeout` when the timeout passes. */
    waitFor<const Name extends EventName<Signals>>(
      names: Name | readonly Name[],
      options?: { timeout?: Deadline },
    ): Promise<Received<Signals, Name>>;
  };
  sleep(until: Deadline): Promise<void>;
  /** Runs the functions concurrently, settles as the first does, and stops the others where they stand. */
  race<const Entrants extends readonly (() => unknown)[]>(
    entrants: Entrants,
  ): Promise<Awaited<ReturnType<Entrants[number]>>>;
  /** Runs named branches concurrently, and joins them. Those that the policy does not wait for are closed. */
  fork<Bodies extends BranchBodies, Join extends JoinPolicy = 'all'>(
    name: string,
    branches: Bodies,
    options?: { join?: Join },
  ): Promise<Joined<Bodies, Join>>;
  /** Runs another workflow, and returns its result. Rejects with `child_failed` or `child_canceled`. */
  child<Given = unknown, Result = unknown>(
    workflow: ChildWorkflow<Given, Result>,
    input?: NoInfer<Given>,
    options?: ChildOptions,
  ): Promise<Result>;
  /** The same, but returns the child's id before its result. */
  startChild<Given = unknown, Result = unknown>(
    workflow: ChildWorkflow<Given, Result>,
    input?: NoInfer<Given>,
    options?: ChildOptions,
  ): Promise<Child<Result>>;
  /** Undoes the steps so far that have a compensation, the newest first, and lets the function go on. None is undone twice. */
  compensate(): Promise<void>;
  /** The steps so far stay done: nothing undoes them later, and the request can no longer be amended. */
  keep(): Promise<void>;
  /** Begins the run again with an empty history, on the newest version. It keeps its id and its parked signals. */
  continueAsNew(input?: unknown): Promise<never>;
  /** True unless the run had passed this point before the patch was written. */
  patched(id: string): boolean;
  /** The database's time when the run last moved. */
  now(): Date;
  random(): number;
  uuid(): string;
  /** Writes once the transition has committed, and never on replay. */
  readonly logger: Record<LogLevel, (message: string, fields?: object) => void>;
}
