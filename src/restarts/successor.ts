import { randomUUID } from 'node:crypto';
import type { ErrorRecord } from '../core/error-record.ts';
import { BatonflowError, hasCode } from '../core/errors.ts';
import { decode, type Encoded } from '../database/codec.ts';
import type { Database } from '../database/database.ts';
import { type Queryable, sql, type Transaction } from '../database/sql.ts';
import type { Starter, StartRequest } from '../runs/inputs/starter.ts';
import type { NewRun } from '../runs/run.ts';
import {
  type Carried,
  type ChildRestart,
  linkRestart,
  type RestartRequest,
  restartNeed,
} from '../runs/storage/carried-steps.ts';
import { addSubmission, readSubmission } from '../tasks/request-values.ts';
import { toCarried } from './causes.ts';
import { alreadyRestarted, type EndedRun, type Plan, planRestart, readEndedRun, refusal } from './plan.ts';
import type { RestartRefusal } from './restart.ts';

// The run that a restart starts: its requester's, with the same input, on the version that is in use today.

export interface SuccessorDependencies {
  database: Database;
  starter: Starter;
  stream: {
    recordRestart(tx: Transaction, ended: EndedRun, runId: string, request: RestartRequest): Promise<void>;
  };
}

export function notRestartable({ kind, message }: RestartRefusal): BatonflowError {
  return new BatonflowError(kind === 'key_in_use' ? kind : 'run_not_restartable', message);
}

/** Writes nothing. The start is for `Executor.submit`, which also links the two runs, or else writes nothing either. */
export async function prepareSuccessor(
  { database, starter, stream }: SuccessorDependencies,
  plan: Plan,
  request: RestartRequest,
  asChild: StartRequest = {},
): Promise<NewRun | RestartRefusal> {
  const { run } = plan;
  const { tenant, workflowId } = run;
  const db = database.forTenant(tenant).reader();
  const obstacle = plan.refusal ?? (await obstacleTo(db, plan, request));
  if (obstacle) return obstacle;
  const keep = async (tx: Transaction, runId: string): Promise<void> => {
    if (!(await linkRestart(tx, { tenant, runId }, carriedOf(plan, request))))
      throw notRestartable(refusal('restarted', run, 'it has just been restarted or removed.'));
    const submission = await readSubmission(tx, run);
    if (submission) await addSubmission(tx, { tenant, runId }, submission);
    await stream.recordRestart(tx, run, runId, request);
  };
  const [title, attributes] = [run.title ?? undefined, run.attributes ?? undefined];
  const prepared = {
    input: db.vault.decrypt<Encoded>(run.input),
    inputChecked: wasChecked(db, plan),
    title,
    attributes,
    keep,
  };
  let start: NewRun;
  try {
    const options = { ...asChild, key: run.key ?? undefined, prepared };
    start = await starter.prepare(
      { tenant, actor: run.actor, roles: [], rights: [] },
      workflowId,
      undefined,
      options,
    );
  } catch (error) {
    if (!hasCode(error, 'workflow_not_found')) throw error;
    return refusal(
      'cannot_start',
      run,
      `no version of workflow "${workflowId}" is in use. Deploy or publish one.`,
    );
  }
  if (start.source === 'tenant' && run.source !== 'tenant')
    return refusal(
      'cannot_start',
      run,
      "a tenant's own document has replaced its workflow, and may not be given its results.",
    );
  const asBefore = run.deadlineMs === null || asChild.deadline ? undefined : run.now + run.deadlineMs;
  return {
    ...start,
    requires: [...start.requires, restartNeed],
    deadlineAt: asBefore === undefined ? start.deadlineAt : Math.max(asBefore, start.deadlineAt ?? 0),
  };
}

/** For the successor of a child's parent. A refusal is thrown, and reaches that run as the child's failure. */
export async function prepareChildRestart(
  deps: SuccessorDependencies,
  tenant: string,
  { runId, retriesAll, request: { fromStep: _, ...request } }: ChildRestart,
  options: StartRequest,
): Promise<NewRun> {
  const db = deps.database.forTenant(tenant).reader();
  const plan = await planRestart(db, await readEndedRun(db, { tenant, runId }), {
    isChild: true,
    retriesAll,
  });
  const start = await prepareSuccessor(deps, plan, request, options);
  if ('kind' in start) throw notRestartable(start);
  return start;
}

async function obstacleTo(
  db: Queryable,
  { run, carried, isSingledOut }: Plan,
  { idempotencyKey }: RestartRequest,
): Promise<RestartRefusal | undefined> {
  if (idempotencyKey !== undefined && carried?.request.idempotencyKey === idempotencyKey)
    return refusal('restarted', run, 'it was itself made under this idempotency key. Use a new key.');
  // It would deliver a step that is sent again under a key of its own.
  const older = await db.query(sql`
    select from batonflow.workers where alive_until > batonflow.now_v2() and not ${restartNeed} = any(capabilities) limit 1`);
  if (older.length > 0)
    return refusal(
      'cannot_start',
      run,
      'a worker of an earlier release is running. Upgrade or stop it first.',
    );
  const conflict = await conflictOfKey(db, run, !!isSingledOut);
  if (!conflict) return undefined;
  // The other run may be its own successor, which a colleague has just started.
  const { restartedAs } = await readEndedRun(db, run);
  return restartedAs ? alreadyRestarted(run, restartedAs) : conflict;
}

async function conflictOfKey(
  db: Queryable,
  run: EndedRun,
  isSingledOut: boolean,
): Promise<RestartRefusal | undefined> {
  if (run.key === null) return undefined;
  const [holder] = await db.query<{ runId: string }>(sql`
    select run_id as "runId" from batonflow.runs
     where tenant = ${run.tenant} and workflow_id = ${run.workflowId} and key = ${run.key} and ended_at is null`);
  if (holder)
    return refusal('key_in_use', run, `run ${holder.runId} is open with the same key. Let it end first.`);
  if (isSingledOut || run.parentRunId) return undefined;
  // Someone has sent the request again, and it may have been paid, rejected or withdrawn there.
  const [later] = await db.query<{ runId: string }>(sql`
    select run_id as "runId" from batonflow.runs
     where tenant = ${run.tenant} and workflow_id = ${run.workflowId} and key = ${run.key}
       and (created_at, run_id) > (${run.createdAt}::text::timestamptz, ${run.runId}::uuid)
     limit 1`);
  return (
    later &&
    refusal(
      'key_in_use',
      run,
      `run ${later.runId} has since been started with the same key. If this one is wanted as well, restart it by itself, from a step that you choose.`,
    )
  );
}

/** A stored input has been through its schema, and a second pass could change it. Only one that never was is checked. */
function wasChecked(db: Queryable, { run, steps }: Plan): boolean {
  if (run.inputChecked || run.status === 'completed' || steps.length > 0) return true;
  return (
    run.error !== null && decode<ErrorRecord>(db.vault.decrypt<Encoded>(run.error)).code !== 'invalid_input'
  );
}

function carriedOf({ run, steps, history, carried }: Plan, request: RestartRequest): Carried {
  const started = history.flatMap(({ events }) => events).find((event) => event.type === 'run_started');
  const hasLeftOvers = steps.some(({ isLeftOver }) => isLeftOver);
  return {
    request,
    earlierRuns: [run.runId, ...(run.restartOf ?? [])],
    // A run that was ended before its function began has a seed that nothing used.
    seed: (hasLeftOvers ? carried?.seed : started?.seed) ?? randomUUID(),
    times: [...new Set([...history.map(({ at }) => at), ...(carried?.times ?? [])])],
    steps: steps.map(toCarried),
  };
}
