import type { WorkflowContext } from '../workflow/context.ts';
import type { RunValues } from './run-values.ts';

/** One run of a document. */
export interface Running {
  context: WorkflowContext;
  values: RunValues;
}

export interface StepOutcome {
  /** What `steps.<id>` is from now on. */
  gave?: unknown;
  /** Where to go, if not where the step goes by default. */
  jump?: string;
}
