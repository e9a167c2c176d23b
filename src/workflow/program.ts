import type { WorkflowContext } from './context.ts';
import type { Workflow } from './define-workflow.ts';
import type { OperationRoute } from './history.ts';

export type DefinitionScope = 'system' | `tenant:${string}`;

/** What a workflow asks of the engine around it, for the composition check. */
export interface WorkflowPlan {
  id: string;
  version: number;
  scope: DefinitionScope;
  source: 'code' | 'document';
  /** A step is an action's name in code, and a step's id in a document. */
  uses: { step: string; kind: 'call' | 'dispatch' | 'compensation'; target: string }[];
  /** Known ahead for documents only. */
  tasks: { step: string; taskType: string }[];
}

export interface PlanFault {
  /** A whole sentence that names the workflow. */
  message: string;
  step?: string;
}

export interface PlanCheckResult {
  faults: PlanFault[];
  /** What a worker must have in order to execute the workflow. */
  requires: string[];
}

/** An action with its targets resolved. A `record` is written by a side-effect recorder in the transition. */
export type ActionPlan =
  | { mode: 'call' | 'dispatch'; route: OperationRoute; compensate?: OperationRoute }
  | { mode: 'record'; recorder: string; label: StepLabel; toStored?(payload: unknown): unknown };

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
