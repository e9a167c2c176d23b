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

export interface PlanVerdict {
  faults: PlanFault[];
  /** What a worker must have in order to execute the workflow. */
  requires: string[];
}
