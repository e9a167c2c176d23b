import type { Delivery } from '../core/delivery.ts';
import { toErrorRecord } from '../core/error-record.ts';
import { BatonflowError, hasCode } from '../core/errors.ts';
import { faultPoint } from '../core/fault-points.ts';
import { trustedCaller } from '../core/identity.ts';
import { encodeOwn } from '../database/codec.ts';
import { isTransient } from '../database/failures.ts';
import { sql } from '../database/sql.ts';
import { handleOnce } from '../outbox/receipts.ts';
import { type EnqueueDependencies, enqueueEntries } from '../outbox/write-entries.ts';
import { type ChildMessages, childEntry, childService, unlinkChild } from '../runs/children.ts';
import type { Executor } from '../runs/executor/executor.ts';
import {
  canForwardLater,
  forwardSignals,
  type SignalWithStartDependencies,
} from '../runs/inputs/signal-with-start.ts';
import type { StartRequest } from '../runs/inputs/starter.ts';
import { ignoreIfUnneeded, type Repair, repairRun } from '../runs/repair/repair.ts';
import type { NewRun, RunKey } from '../runs/run.ts';
import type { RestartRequest } from '../runs/storage/carried-steps.ts';
import { ignoreIfEnded } from '../runs/storage/command-writer.ts';
import { childEventName } from '../workflow/children.ts';
import { defineService, type Service, withSlots } from './define-service.ts';
import { PermanentError } from './handler-errors.ts';
import { LockWaits } from './lock-waits.ts';

export interface ChildServiceDependencies extends EnqueueDependencies, SignalWithStartDependencies {
  executor: Executor;
}

/** Prepares the start of a child that goes on from one which did not complete. */
type PrepareRestart = (child: RunKey, request: RestartRequest, options: StartRequest) => Promise<NewRun>;

type Dependencies = ChildServiceDependencies & { lockWaits: LockWaits; prepareRestart: PrepareRestart };

/** Carries out the messages between runs: parents and children, and one run and the next with its key. */
export function childOperations(
  given: () => ChildServiceDependencies,
  prepareRestart: PrepareRestart,
): Service {
  const lockWaits = new LockWaits();
  const deps = (): Dependencies => ({ lockWaits, prepareRestart, ...given() });
  const pooled = defineService(childService, {
    start: { handle: (message, delivery) => start(deps(), message, delivery) },
    stop: { handle: (message, delivery) => stop(deps(), message, delivery) },
    forward: { handle: (message, delivery) => forward(deps(), message, delivery) },
  });
  const batched = defineService(childService, {
    report: { handle: (message, delivery) => report(deps(), message, delivery) },
  });
  return { ...withSlots(pooled, 'pooled'), ...withSlots(batched, 'batched') };
}

async function start(
  deps: Dependencies,
  { workflow, input, detached, restarts, ...options }: ChildMessages['start'],
  delivery: Delivery,
): Promise<void> {
  const { database, starter, executor, lockWaits } = deps;
  const { tenant, actor, idempotencyKey } = delivery;
  // The workflow's schema may be slow, and so runs before the transaction.
  const preparing = restarts
    ? deps.prepareRestart({ tenant, runId: restarts.runId }, restarts.request, options)
    : starter.prepare(trustedCaller(tenant, actor), workflow, input, options);
  const run = await preparing.catch(asRefusal);
  await lockWaits.write(database, delivery, options.parentRunId, async (tx) => {
    // The row goes when the parent ends or the tenant is erased, and the lock makes either wait for this commit.
    const reason = detached
      ? sql`batonflow.outbox where tenant = ${tenant} and entry_id = ${idempotencyKey}`
      : sql`batonflow.children where tenant = ${tenant} and parent_run_id = ${options.parentRunId} and run_id = ${options.runId}`;
    await faultPoint(database, 'child.beforeStartCheck');
    const stillWanted = await database.reader(tx).query(sql`select 1 from ${reason} for key share`);
    if (stillWanted.length === 0) return;
    await faultPoint(database, 'child.afterStartCheck');
    await handleOnce(database, tx, { tenant, messageId: `child:${idempotencyKey}` }, async () => {
      const outcome = run instanceof BatonflowError ? run : await executor.submit(run, tx).catch(asRefusal);
      if (!(outcome instanceof BatonflowError)) return;
      const ending = { status: 'failed', error: encodeOwn(toErrorRecord(outcome)) } as const;
      const { runId, parentRunId } = options;
      const entry = childEntry(tenant, 'report', { runId, parentRunId, ending });
      await database.join(tx, (joined) => enqueueEntries(joined, deps, [entry]));
    });
  });
}

/** Throws what another attempt may not meet. */
function asRefusal(error: unknown): BatonflowError {
  if (
    !(error instanceof BatonflowError) ||
    isTransient(error) ||
    hasCode(error, 'too_slow', 'lookup_unavailable')
  )
    throw error;
  return error;
}

async function stop(
  deps: Dependencies,
  { runId, parentRunId, how, closure }: ChildMessages['stop'],
  delivery: Delivery,
): Promise<void> {
  const { database, executor, lockWaits } = deps;
  const repair: Repair = {
    kind: how,
    actor: closure?.actor ?? delivery.actor,
    reason: closure?.reason ?? `Its parent ${parentRunId} no longer needs it.`,
    cause: closure?.kind === 'amended' || closure?.kind === 'withdrawn' ? closure.kind : undefined,
  };
  const child = { tenant: delivery.tenant, runId };
  try {
    await lockWaits.write(database, delivery, runId, (tx) => repairRun(executor, child, repair, tx));
  } catch (error) {
    // It was stopped before it started. Its parent's next round would otherwise wait for its end for ever.
    if (hasCode(error, 'run_not_found'))
      await report(deps, { runId, parentRunId, ending: { status: 'canceled' } }, delivery);
    else ignoreIfUnneeded(error);
  }
}

async function forward(deps: Dependencies, { runId }: { runId: string }, delivery: Delivery): Promise<void> {
  const { refusal } = await forwardSignals(deps, { tenant: delivery.tenant, runId }, (work) =>
    deps.lockWaits.write(deps.database, delivery, runId, work),
  );
  if (!refusal) return;
  if (canForwardLater(refusal)) throw refusal;
  const message = `A signal that the run did not take could not be sent to a new run: ${refusal.message}`;
  throw new PermanentError(message, { code: refusal.code });
}

/** A repeat does no harm: the parent takes the first. */
async function report(
  { database, executor, lockWaits }: Dependencies,
  { runId, parentRunId, ending }: ChildMessages['report'],
  delivery: Delivery,
): Promise<void> {
  const { tenant, actor } = delivery;
  const closes = { code: 'run_ended', message: `The child ${runId} has ended.` } as const;
  const event = { name: childEventName(runId, 'Ended'), payload: encodeOwn(ending), closes };
  const command = { tenant, runId: parentRunId, actor, branch: null, decide: ignoreIfEnded };
  await lockWaits.inBatch(delivery, parentRunId, () =>
    executor.submit({ ...command, body: { kind: 'event', event } }).catch(ignoreIfUnneeded),
  );
  await unlinkChild(database.forTenant(tenant), tenant, { runId, parentRunId });
}
