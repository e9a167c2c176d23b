import type { Deadline, Duration } from '../core/time.ts';
import type { Engine, Session } from '../engine/engine.ts';
import type { EngineOptions } from '../engine/options.ts';
import type { StreamEvent } from '../events/event.ts';
import type { OutsideChannel } from '../notifications/channels/options.ts';
import type { DemoUserOptions } from '../people/demo-users.ts';
import type { Operation } from '../workflow/actions.ts';
import type { AnyWorkflow, Workflow } from '../workflow/define-workflow.ts';
import type { Call, CallFilter, LogEntry, MessageFilter, SentMessage } from './recording.ts';
import type { Replacement } from './replacements.ts';

/** Your configuration can be passed as it is. Its `database`, `dataDir` and `pollInterval` are not used. */
export interface TestEngineOptions<Workflows extends Workflow = Workflow> extends EngineOptions<Workflows> {
  /** Where the clock stands at first: a `Date`, or ISO text with its offset. The present unless set. */
  now?: Date | string;
  /** The people for `asDemoUser`. They are also the `directory`, unless that is set. */
  demoUsers?: readonly DemoUserOptions[];
  /** Lets runs stall without failing the test. */
  allowStalls?: boolean;
  /** How long, in real time, the engine may stay busy at one moment of its clock. 4 seconds unless set. */
  idleTimeout?: Duration;
}

/**
 * A started engine whose clock stands still. Each call returns once the engine is idle, and rejects with
 * `run_stalled` if a run has stalled meanwhile.
 */
export interface TestEngine<Workflows extends Workflow = AnyWorkflow> extends Engine<Workflows> {
  /** Acts as one of the `demoUsers`, with their roles and rights. Name the tenant if several have this user. */
  asDemoUser(userId: string, tenant?: string): Session<Workflows>;
  now(): Date;
  /** Moves the clock by a duration or to an instant, stopping at everything that falls due on the way. */
  advance(to: Deadline): Promise<void>;
  /** Waits until nothing more will happen unless the clock moves or the test acts. */
  idle(): Promise<void>;
  /**
   * Replaces the engine, as a release does, and replays the open runs on the new code. The options that you leave out
   * stay as they were, and so do the database, the clock, replacements, recordings and sessions. It returns this
   * same object, typed for the new workflows.
   */
  deploy<Next extends Workflow = Workflows>(
    changes?: Omit<TestEngineOptions<Next>, 'now' | 'allowStalls' | 'idleTimeout'>,
  ): Promise<TestEngine<Next>>;
  /** Answers one action of a workflow in code, in all its versions. It takes precedence over a replaced operation. */
  replaceAction(workflow: string, action: string, replacement: Replacement): void;
  /** Answers that action's compensation. */
  replaceCompensation(workflow: string, action: string, replacement: Replacement): void;
  /** Answers an operation for everyone who uses it, in place of its handler or its destination. */
  replaceOperation(operation: Operation | string, replacement: Replacement): void;
  /** Every attempt at an action or operation of yours, replaced or not, the oldest first. */
  calls(filter?: CallFilter): Call[];
  /** The mail, push messages and webhook requests so far, the oldest first. None leaves the process. */
  messages<Channel extends OutsideChannel>(filter?: MessageFilter<Channel>): SentMessage<Channel>[];
  /** The events that a sink has received. None goes to Redis or to a webhook. */
  events(sink: string): StreamEvent[];
  /** What the engine and the workflows have logged. */
  readonly logs: readonly LogEntry[];
  [Symbol.asyncDispose](): Promise<void>;
}
