import { Semaphore } from 'async-mutex';
import { withTimeout } from '../../core/async.ts';
import { BatonflowError, hasCode } from '../../core/errors.ts';
import type { Actor } from '../../core/identity.ts';
import { limits } from '../../core/limits.ts';
import { check } from '../../core/validation.ts';
import type { Database } from '../../database/database.ts';
import type { Tx } from '../../database/sql.ts';
import type { CancelCause } from '../../workflow/history.ts';
import type { Executor } from '../executor/executor.ts';
import { hasEnded, type RunKey, type RunStatus, runEnded } from '../run.ts';
import type { Decision } from '../storage/command-writer.ts';
import type { LockedRun } from '../storage/commands.ts';
import {
  conditionsSchema,
  listRuns,
  type RunConditions,
  type RunFilter,
  type RunListDependencies,
} from '../views/runs.ts';

export const repairKinds = ['cancel', 'terminate', 'retry'] as const;
export type RepairKind = (typeof repairKinds)[number];

export interface Repair {
  kind: RepairKind;
  actor: Actor;
  reason?: string;
  cause?: CancelCause;
}

export async function repairRun(
  executor: Executor,
  run: RunKey,
  { kind, actor, reason, cause }: Repair,
  tx?: Tx,
): Promise<void> {
  if (kind === 'terminate') return executor.terminate(run, actor, reason, tx);
  const decide = kind === 'cancel' ? decideCancel : decideRetry;
  await executor.submit({ ...run, actor, branch: null, body: { kind, reason, cause }, decide }, tx);
}

function decideCancel(run: LockedRun): Decision {
  if (run.status === 'canceled') return 'ignore';
  if (hasEnded(run.status)) return runEnded(run);
  if (!run.closing || run.amending) return 'record';
  if (run.status !== 'stalled') return 'ignore';
  return new BatonflowError(
    'run_ended',
    `Run ${run.runId} is already being undone, and has stalled. Retry or terminate it.`,
  );
}

function decideRetry({ runId, status }: LockedRun): Decision {
  if (status === 'stalled') return 'record';
  return new BatonflowError(
    'run_not_stalled',
    `Run ${runId} is ${status}. Only a stalled run can be retried.`,
  );
}

/** Whether the refusal only says that the run has no need of the repair. */
function isRepairUnneeded(error: unknown): boolean {
  return hasCode(error, 'run_ended', 'run_not_stalled', 'run_not_found');
}

export function ignoreIfUnneeded(error: unknown): void {
  if (!isRepairUnneeded(error)) throw error;
}

const repairable: Record<RepairKind, RunStatus[]> = {
  cancel: ['running', 'stalled'],
  terminate: ['running', 'stalled', 'compensating'],
  retry: ['stalled'],
};

// An undefined value would drop its condition, and silently widen the set.
export const selectionSchema = conditionsSchema
  .refine((given) => Object.keys(given).length > 0, 'must have a condition')
  .refine(
    (given) => !Object.values<unknown>(given).includes(undefined),
    'must not have a condition that is undefined',
  );

// A repair that takes longer is likely to be waiting for its run's lock, and gives its place to the next.
const patienceMs = 500;

/** Repairs each run that meets the conditions, in its own commit. `skipped` counts those that moved on meanwhile. */
export async function repairRuns(
  { database, executor, ...deps }: RunListDependencies & { database: Database; executor: Executor },
  tenant: string,
  given: RunConditions,
  repair: Repair,
): Promise<{ repaired: number; skipped: number }> {
  const conditions = check(selectionSchema, given, 'invalid_argument', 'The filter');
  const status = repairable[repair.kind].filter((each) => conditions.status?.includes(each) ?? true);
  const counts = { repaired: 0, skipped: 0 };
  // Cancels and retries are batched, but each termination takes a connection.
  const places = new Semaphore(repair.kind === 'terminate' ? 4 : limits.maxPageSize);
  const underWay = new Set<Promise<unknown>>();
  let failure: unknown;
  // A run that stays locked is reported only once the rest have been repaired.
  const mustStop = (): boolean => failure !== undefined && !hasCode(failure, 'run_busy');
  const repairOne = async (runId: string): Promise<void> => {
    try {
      await repairRun(executor, { tenant, runId }, repair);
      counts.repaired++;
    } catch (error) {
      if (isRepairUnneeded(error)) counts.skipped++;
      else if (!mustStop()) failure = error;
    }
  };
  try {
    for (
      let cursor: string | null = null, more = status.length > 0;
      more;
      more = cursor !== null && !mustStop()
    ) {
      const filter: RunFilter = { ...conditions, status, limit: limits.maxPageSize, cursor };
      const page = await listRuns(database, deps, tenant, filter);
      for (const { runId } of page.items) {
        const [, release] = await places.acquire();
        if (mustStop()) break;
        const done: Promise<unknown> = repairOne(runId).then(() => underWay.delete(done));
        underWay.add(done);
        void withTimeout(patienceMs, done, () => database.fallbacks.count('repair_overtaken')).then(release);
      }
      cursor = page.nextCursor;
    }
  } finally {
    await Promise.all(underWay);
  }
  if (failure !== undefined) throw failure;
  return counts;
}
