import type { ActionScheduled, WaitStarted } from '../history.ts';
import type { StepPromise } from '../v8/step-promise.ts';
import type { BranchScope } from './scope.ts';

/** A step that has no outcome yet. */
export interface OpenStep<Event = ActionScheduled | WaitStarted> {
  event: Event;
  startedAt: number;
  scope: BranchScope | undefined;
  promise: StepPromise<unknown>;
  /** Set for a call once its branch is known to be closed. */
  isAbandoned: boolean;
}

export type OpenWait = OpenStep<WaitStarted>;
