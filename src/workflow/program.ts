import type { WorkflowContext } from './context.ts';
import type { Workflow } from './define-workflow.ts';
import type { Route } from './events.ts';

/** An action with its targets resolved. A `record` is written by a side-effect recorder in the transition. */
export type ActionPlan =
  | { mode: 'call' | 'dispatch'; route: Route; compensate?: Route }
  | { mode: 'record'; recorder: string; label: StepLabel };

/** Names a step by its payload, as in `a child "refund"`. */
export type StepLabel = (payload: Record<string, unknown>) => string | undefined;

export type CompositeAction = (context: WorkflowContext, payload: unknown) => Promise<unknown>;

/** A workflow that has passed the composition check, ready to execute. */
export interface Program {
  workflow: Workflow;
  actions: ReadonlyMap<string, ActionPlan>;
  compositeActions: ReadonlyMap<string, CompositeAction>;
  /** For each kind of subject, such as `Task`, the events that one can have. */
  subjectEvents: ReadonlyMap<string, readonly string[]>;
}

export function describeWorkflow({ id, version }: { id: string; version: number }): string {
  return `Workflow "${id}" v${version}`;
}
