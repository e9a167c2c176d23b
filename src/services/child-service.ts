import { once, withTimeout } from '../core/async.ts';
import type { Delivery } from '../core/delivery.ts';
import { type BatonflowError, hasCode } from '../core/errors.ts';
import { FairSemaphore } from '../core/fair-semaphore.ts';
import { faultPoint } from '../core/fault-points.ts';
import { trustedCaller } from '../core/identity.ts';
import { encodeOwn } from '../database/codec.ts';
import type { EnqueueDependencies } from '../outbox/write-entries.ts';
import { type ChildMessages, childService } from '../runs/children.ts';
import type { Executor } from '../runs/executor/executor.ts';
import {
  canForwardLater,
  forwardSignals,
  type SignalWithStartDependencies,
} from '../runs/inputs/signal-with-start.ts';
import type { StartRequest } from '../runs/inputs/starter.ts';
import { ignoreIfUnneeded, type Repair, repairRun } from '../runs/repair/repair.ts';
import type { NewRun } from '../runs/run.ts';
import type { ChildRestart } from '../runs/storage/carried-steps.ts';
import { createUnlinker } from '../runs/storage/child-links.ts';
import { ignoreIfEnded } from '../runs/storage/command-writer.ts';
import { childEventName } from '../workflow/children.ts';
import { attemptOf, type OwnAttempt } from './attempt-delivery.ts';
import { asRefusal, createChildStartWriter } from './child-start-writer.ts';
import { defineService, type Service, withSlots } from './define-service.ts';
import { PermanentError } from './handler-errors.ts';
import { LockWaits, lockedAfterMs } from './lock-waits.ts';

export interface ChildServiceDependencies extends EnqueueDependencies, SignalWithStartDependencies {
  executor: Executor;
}

/** Prepares the start of a child that goes on from one which did not complete. */
type PrepareRestart = (tenant: string, restart: ChildRestart, options: StartRequest) => Promise<NewRun>;

interface Dependencies extends ChildServiceDependencies {
  lockWaits: LockWaits;
  prepareRestart: PrepareRestart;
  restarting: FairSemaphore;
  startWriter: ReturnType<typeof createChildStartWriter>;
  unlinker: ReturnType<typeof createUnlinker>;
}

/** Carries out the messages between runs: parents and children, and one run and the next with its key. */
export function childOperations(
  given: () => ChildServiceDependencies,
  prepareRestart: PrepareRestart,
): Service {
  let made: Dependencies | undefined;
  const deps = (): Dependencies => {
    made ??= {
      lockWaits: new LockWaits(),
      prepareRestart,
      restarting: new FairSemaphore({ perOwner: 4 }),
      startWriter: createChildStartWriter(given()),
      unlinker: createUnlinker(given().database),
      ...given(),
    };
    return made;
  };
  const pooled = defineService(childService, {
    stop: { handle: (message, delivery) => stop(deps(), message, delivery) },
    forward: { handle: (message, delivery) => forward(deps(), message, delivery) },
  });
  const batched = defineService(childService, {
    start: { handle: (message, delivery) => start(deps(), message, delivery) },
    report: { handle: (message, delivery) => report(deps(), message, delivery) },
  });
  return { ...withSlots(pooled, 'pooled'), ...withSlots(batched, 'bulk') };
}

async function start(
  deps: Dependencies,
  { workflow, input, detached = false, restarts, ...options }: ChildMessages['start'],
  delivery: Delivery,
): Promise<void> {
  const { tenant, actor } = delivery;
  const write = (run: NewRun | BatonflowError): Promise<void> =>
    writeStart(deps, options, detached, run, delivery);
  if (!restarts)
    return write(
      await deps.starter.prepare(trustedCaller(tenant, actor), workflow, input, options).catch(asRefusal),
    );
  // A restart holds a history until it is written, so few are under way at once, not counting those that wait for a lock.
  const { writing } = await deps.restarting.run(tenant, async () => {
    delivery.signal.throwIfAborted();
    const preparing = deps.prepareRestart(tenant, restarts, options);
    const writing = write(await preparing.catch(asRefusal));
    await withTimeout(lockedAfterMs, writing, () => {});
    return { writing };
  });
  await writing;
}

async function writeStart(
  { database, executor, lockWaits, startWriter }: Dependencies,
  { runId, parentRunId }: Pick<ChildMessages['start'], 'runId' | 'parentRunId'>,
  detached: boolean,
  run: NewRun | BatonflowError,
  delivery: Delivery,
): Promise<void> {
  const { tenant } = delivery;
  const { entry, stepAside } = attemptOf(delivery) as OwnAttempt;
  await faultPoint(database, 'child.beforeStartCheck');
  const sent = { entryId: entry.entryId, detached };
  entry.isRemovedByHandler = true;
  // The child's function may be what stopped the last worker. Once it is recorded, the next crash is charged to it.
  if (!(run instanceof Error) && entry.interruptions === 0) {
    run.sent = sent;
    if (await lockWaits.inBatch(delivery, runId, () => executor.apply(run))) return;
  }
  await startWriter.submit({
    tenant,
    runId,
    parentRunId,
    sent,
    run,
    lease: entry,
    onLocked: once(stepAside),
  });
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
  { executor, lockWaits, unlinker }: Dependencies,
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
  await lockWaits.inBatch(delivery, runId, () => unlinker.submit({ tenant, runId, parentRunId }));
}
