import type { RunOutcome } from '../runs/outcome.ts';
import type { Vote } from '../tasks/task.ts';
import type { DefinitionScope } from '../workflow/program.ts';

/** Only `approved` is a yes. `completed` comes from a stage's own form, if its answer leaves the decision out. */
export type ApprovalOutcome = Exclude<RunOutcome, 'withdrawn'>;

/** The version of a policy that an approval began with. */
export interface PolicyVersion {
  name: string;
  version: number;
  scope: DefinitionScope;
}

export interface ApprovalVote extends Vote<Record<string, unknown>> {
  /** The name of its stage. */
  stage: string;
  taskId: string;
}

export interface ApprovalResult {
  approvalId: string;
  outcome: ApprovalOutcome;
  /** Those of the stages that were decided, the oldest first. */
  votes: ApprovalVote[];
}

/** A stage as it is stored with its approval. */
export interface StageOutline {
  name: string;
  /** False when its `when` did not hold. */
  applies: boolean;
  /** Whether it runs beside the applying stage before it. */
  parallel: boolean;
  quorum: number;
  /** As the policy has it. Null when the stage leaves it to its task type, or does not apply. */
  assignTo: { roles: string[]; users: string[]; requesterManager?: boolean } | null;
}
