import { z } from 'zod';
import { idSchema, textSchema } from '../core/validation.ts';
import type { ChangePolicy, RestartCause, RestartStepKind } from '../runs/storage/carried-steps.ts';
import type { RunConditions } from '../runs/views/runs.ts';

// Restarting an ended run, as callers see it.

export const restartRefusals = [
  'not_ended',
  'completed',
  'withdrawn',
  'child',
  'restarted',
  'unsettled',
  'too_long',
  'key_in_use',
  'no_such_step',
  'cannot_start',
] as const;
export type RestartRefusalKind = (typeof restartRefusals)[number];

/** One step of the ended run, and what a restart does about it. */
export interface RestartStep {
  step: number;
  kind: RestartStepKind;
  /** The action, the task's type, the approval's policy, the child's workflow or the signal. Empty if it has none. */
  name: string;
  /** For people: the title of the task, the approval or the operation. */
  title: string | null;
  at: Date;
  /** A kept step is not sent or asked again, provided that the new run takes it with the same payload. */
  plan: 'keep' | 'repeat';
  /**
   * - `done`: it succeeded, and its effect stands.
   * - `answered`: people decided it.
   * - `handled`: it failed or timed out, and the run went on by another way. It ends in the same way again.
   * - `undelivered`: it is a dispatch that is still on its way, or is a dead letter. The ended run's entry delivers it.
   * - `chosen`: it is the step to restart from, or comes after it.
   * - `undone`: its compensation ran, so it is done again under a new idempotency key.
   * - `failed`: it had no effect.
   * - `uncertain`: it may have had its effect, so it is sent again under the same idempotency key.
   * - `outdated`: it is a signal that came after a step which was undone, so it is awaited again. Or it is an approval
   *   to which no stage applied, so it is worked out anew.
   * - `resumed`: it is a child that did not complete, and is itself restarted where it stopped.
   * - `unfinished`: the run ended first, or the task ended with no decision.
   */
  cause: RestartCause;
  /** It repeats although its effect stands, so that effect will happen a second time. */
  doubles: boolean;
  /**
   * It failed, and the run then took these lasting steps and gave up. Unless the code now does otherwise, the new run
   * fails in the same way. If none of them replaced the step, give it as `fromStep`, or in bulk its name as `retry`. A
   * child has this too if it gave up on a step of its own, which that choice then retries.
   */
  failsAgain: { dispatches: string[] } | null;
  /** Of a task or an approval that was decided. */
  decision: { outcome: 'approved' | 'rejected' | 'completed'; by: string[] } | null;
  /** Whether it can be given as `fromStep`. */
  selectable: boolean;
}

export interface RestartRefusal {
  kind: RestartRefusalKind;
  /** The cause and the next move. */
  message: string;
}

export interface RestartPreview {
  /** Null if the run can be restarted. */
  refusal: RestartRefusal | null;
  /** The version that the new run would use, and that of the ended one. */
  version: number | null;
  previousVersion: number;
  /** As given. Null stands for the default: where the run stopped, keeping all that can be kept. */
  fromStep: number | null;
  counts: { kept: number; repeated: number; doubled: number };
  /** A page of the steps of its last round, in order. */
  steps: RestartStep[];
  nextCursor: string | null;
}

/** One page of a restart in bulk, or of its preview. */
export interface RestartPage {
  /** `newRunId` is null in a preview. */
  restarted: { runId: string; newRunId: string | null }[];
  skipped: ({ runId: string } & RestartRefusal)[];
  /** The steps of the restarted runs, counted by what they are and what is done about them. */
  steps: (Pick<RestartStep, 'kind' | 'name' | 'title' | 'plan' | 'cause' | 'doubles' | 'failsAgain'> & {
    count: number;
  })[];
  /** Pass it back until it is null. */
  nextCursor: string | null;
}

export interface RestartPreviewOptions {
  fromStep?: number;
  limit?: number;
  cursor?: string | null;
}

export interface RestartOptions {
  /** This step and those after it are taken again, even if they succeeded. Leave it out to go on where the run stopped. */
  fromStep?: number;
  /** Kept in the history of both runs. */
  reason: string;
  /** For a step whose effect stands, and which the new run takes with another payload. Unless set, that run stalls. */
  ifChanged?: ChangePolicy;
  /** A run that was itself made under this key is not restarted again under it. */
  idempotencyKey?: string;
}

export interface BulkRestartPreviewOptions {
  /** The `name` of a step. Each run restarts from its first step of that name. */
  from?: string;
  /** The `name` of a step with `failsAgain`. The runs that gave up on it take it again, and the others go on as usual. */
  retry?: string;
  /** How many runs one call looks at. */
  limit?: number;
  cursor?: string | null;
}

export interface BulkRestartOptions extends BulkRestartPreviewOptions, Omit<RestartOptions, 'fromStep'> {}

/** The runs that meet conditions, which are the failed ones unless they name a status, or exactly these runs. */
export type RestartSelection = RunConditions | { runIds: readonly string[] };

const fromStep = z.int32().positive().optional();
const reason = textSchema.refine((text) => text.trim() !== '', 'must not be empty');
const cursor = z.string().nullish();

const request = {
  reason,
  ifChanged: z.enum(['keep', 'repeat']).optional(),
  idempotencyKey: idSchema.optional(),
};

export const maxRunsPerCall = 100;
export const runIdsSchema = z.strictObject({ runIds: z.array(z.guid()).min(1).max(maxRunsPerCall) });

export const restartPreviewFields = { fromStep, limit: z.int().min(1).max(1000).optional(), cursor };
export const restartFields = { fromStep, ...request };
export const bulkPreviewFields = {
  from: idSchema.optional(),
  retry: idSchema.optional(),
  limit: z.int().min(1).max(maxRunsPerCall).optional(),
  cursor,
};
export const bulkRestartFields = { ...bulkPreviewFields, ...request };
