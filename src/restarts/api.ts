import { z } from 'zod';
import { BatonflowError, hasCode } from '../core/errors.ts';
import type { Caller } from '../core/identity.ts';
import { paced } from '../core/pacer.ts';
import { readCursor, toCursor } from '../core/paging.ts';
import { check } from '../core/validation.ts';
import type { Executor } from '../runs/executor/executor.ts';
import { selectionSchema } from '../runs/repair/repair.ts';
import { type Receipt, type RunKey, runKeyOf } from '../runs/run.ts';
import { type RestartRequest, readCarried } from '../runs/storage/carried-steps.ts';
import { listRuns, type RunListDependencies } from '../runs/views/runs.ts';
import type { Operations } from '../services/operations.ts';
import { type Choice, type Plan, planRestart, readEndedRun, refusal } from './plan.ts';
import { toRestartSteps } from './preview.ts';
import {
  type BulkRestartOptions,
  type BulkRestartPreviewOptions,
  bulkPreviewFields,
  bulkRestartFields,
  maxRunsPerCall,
  type RestartOptions,
  type RestartPage,
  type RestartPreview,
  type RestartPreviewOptions,
  type RestartRefusal,
  type RestartSelection,
  type RestartStep,
  restartFields,
  restartPreviewFields,
  runIdsSchema,
} from './restart.ts';
import { notRestartable, prepareSuccessor, type SuccessorDependencies } from './successor.ts';

/** What an operator can do about runs that have ended. */
export interface RunRestarts {
  /** Says which steps a restart would keep and which it would repeat, or why it would be refused. It changes nothing. */
  previewRestart(runId: string, options?: RestartPreviewOptions): Promise<RestartPreview>;
  /** Starts a new run that keeps what the ended one achieved. A run is restarted once, and a repeat returns that run. */
  restart(runId: string, options: RestartOptions): Promise<{ runId: string; duplicate: boolean }>;
  /** Counts what `restartAll` would keep and repeat for a page of runs, and lists those that it would skip. */
  previewRestartAll(filter: RestartSelection, options?: BulkRestartPreviewOptions): Promise<RestartPage>;
  /** Restarts a page of runs, each in its own commit. */
  restartAll(filter: RestartSelection, options: BulkRestartOptions): Promise<RestartPage>;
}

interface Dependencies extends SuccessorDependencies, RunListDependencies {
  executor: Executor;
  operations: Operations;
  receiptRetention: number;
}

const defaultStepsPerPage = 200;

export function createRunRestarts(deps: Dependencies, { tenant, actor }: Caller): RunRestarts {
  const optionsOf = <Shape extends z.ZodRawShape>(
    method: string,
    shape: Shape,
    given: unknown,
  ): z.output<z.ZodObject<Shape>> => {
    deps.database.refuseReentry(`runs.${method}`);
    return check(
      z.strictObject(shape),
      given ?? {},
      'invalid_argument',
      `The options object of runs.${method}`,
    );
  };
  const unsent = { actor, reason: '' };
  return {
    async previewRestart(runId, given) {
      const {
        fromStep,
        limit = defaultStepsPerPage,
        cursor,
      } = optionsOf('previewRestart', restartPreviewFields, given);
      const after = readCursor(cursor ?? undefined, z.int32()) ?? 0;
      const plan = await planOf(deps, runKeyOf(tenant, runId), { fromStep });
      const start = await prepareSuccessor(deps, plan, unsent);
      const steps = await stepsOf(deps, plan);
      const rest = steps.filter(({ step }) => step > after);
      const kept = steps.filter((step) => step.plan === 'keep').length;
      return {
        refusal: 'kind' in start ? start : null,
        version: 'kind' in start ? null : start.version,
        previousVersion: plan.run.version,
        fromStep: fromStep ?? null,
        counts: {
          kept,
          repeated: steps.length - kept,
          doubled: steps.filter(({ doubles }) => doubles).length,
        },
        steps: rest.slice(0, limit),
        nextCursor: rest.length > limit ? toCursor(rest[limit - 1]?.step) : null,
      };
    },
    async restart(runId, given) {
      const request = { ...optionsOf('restart', restartFields, given), actor };
      const key = runKeyOf(tenant, runId);
      const outcome = await restartOne(deps, await planOf(deps, key, request), request);
      if (!('kind' in outcome)) return outcome;
      const repeated = await findRepeat(deps, key, request);
      if (repeated) return repeated;
      throw notRestartable(outcome);
    },
    async previewRestartAll(filter, given) {
      return eachOf(
        deps,
        tenant,
        filter,
        optionsOf('previewRestartAll', bulkPreviewFields, given),
        async (plan) => {
          const start = await prepareSuccessor(deps, plan, unsent);
          return 'kind' in start ? start : { runId: null };
        },
      );
    },
    async restartAll(filter, given) {
      const { from, retry, limit, cursor, ...request } = optionsOf('restartAll', bulkRestartFields, given);
      return eachOf(deps, tenant, filter, { from, retry, limit, cursor }, (plan) =>
        restartOne(deps, plan, { ...request, actor, fromStep: plan.fromStep }),
      );
    },
  };
}

async function planOf(
  { database, receiptRetention }: Dependencies,
  key: RunKey,
  choice: Choice,
): Promise<Plan> {
  const db = database.reader();
  return planRestart(db, await readEndedRun(db, key), { ...choice, receiptRetention });
}

function stepsOf({ database, operations }: Dependencies, { run, steps }: Plan): Promise<RestartStep[]> {
  return paced(database.fallbacks, run.tenant, () =>
    toRestartSteps(steps, (target) => operations.find(target)?.title),
  );
}

async function restartOne(
  deps: Dependencies,
  plan: Plan,
  request: RestartRequest,
): Promise<Receipt | RestartRefusal> {
  try {
    const start = await prepareSuccessor(deps, plan, request);
    return 'kind' in start ? start : await deps.executor.submit(start);
  } catch (error) {
    if (!hasCode(error, 'run_not_restartable', 'key_in_use')) throw error;
    // Someone else has been quicker, with a restart or with the key.
    const { refusal: known } = await planOf(deps, plan.run, request);
    return (
      known ?? refusal('key_in_use', plan.run, 'another run is open with the same key. Let it end first.')
    );
  }
}

/** The run's successor, if it has one. It must not be taken for one that was asked for in another way. */
async function findRepeat(
  { database }: Dependencies,
  key: RunKey,
  request: RestartRequest,
): Promise<Receipt | undefined> {
  const db = database.reader();
  const { restartedAs: runId, parentRunId } = await readEndedRun(db, key);
  if (runId === null || parentRunId !== null) return undefined;
  const earlier = (await readCarried(db, { ...key, runId }))?.request;
  if (earlier?.fromStep === request.fromStep && earlier?.ifChanged === request.ifChanged)
    return { runId, duplicate: true };
  throw new BatonflowError(
    'idempotency_conflict',
    `Run ${key.runId} has been restarted as run ${runId}, with another fromStep or ifChanged. Go on with that run.`,
  );
}

async function eachOf(
  deps: Dependencies,
  tenant: string,
  selection: RestartSelection,
  { from, retry, limit = maxRunsPerCall, cursor }: BulkRestartPreviewOptions,
  act: (plan: Plan) => Promise<{ runId: string | null } | RestartRefusal>,
): Promise<RestartPage> {
  const { runIds, nextCursor } = await select(deps, tenant, selection, { limit, cursor });
  const page: RestartPage = { restarted: [], skipped: [], steps: [], nextCursor };
  const counts = new Map<string, RestartPage['steps'][number]>();
  for (const runId of runIds) {
    try {
      const plan = await planOf(deps, { tenant, runId }, { from, retry });
      const outcome = await act(plan);
      if ('kind' in outcome) {
        page.skipped.push({ runId, ...outcome });
        continue;
      }
      page.restarted.push({ runId, newRunId: outcome.runId });
      for (const { kind, name, title, plan: planned, cause, doubles, failsAgain } of await stepsOf(
        deps,
        plan,
      )) {
        const id = JSON.stringify([kind, name, cause, doubles, failsAgain]);
        const known = counts.get(id) ?? {
          kind,
          name,
          title,
          plan: planned,
          cause,
          doubles,
          failsAgain,
          count: 0,
        };
        // A task's title may be each run's own.
        counts.set(id, { ...known, title: known.title === title ? title : null, count: known.count + 1 });
      }
    } catch (error) {
      if (!hasCode(error, 'run_not_found', 'undecryptable')) throw error;
      page.skipped.push({ runId, kind: 'cannot_start', message: (error as Error).message });
    }
  }
  return { ...page, steps: [...counts.values()] };
}

async function select(
  deps: Dependencies,
  tenant: string,
  selection: RestartSelection,
  { limit, cursor }: { limit: number; cursor?: string | null },
): Promise<{ runIds: string[]; nextCursor: string | null }> {
  if ('runIds' in Object(selection)) {
    const { runIds } = check(runIdsSchema, selection, 'invalid_argument', 'The filter');
    return { runIds: [...new Set(runIds.map((runId) => runId.toLowerCase()))], nextCursor: null };
  }
  const { status = ['failed' as const], ...conditions } = check(
    selectionSchema,
    selection,
    'invalid_argument',
    'The filter',
  );
  const page = await listRuns(deps.database, deps, tenant, { ...conditions, status, limit, cursor });
  // The oldest first, so that under a limit they keep their order.
  return { runIds: page.items.map(({ runId }) => runId).reverse(), nextCursor: page.nextCursor };
}
