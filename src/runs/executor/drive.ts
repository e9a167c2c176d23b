import { NIL as lowestUuid } from 'uuid';
import { type ErrorRecord, toErrorRecord } from '../../core/error-record.ts';
import { decode, encodeOwn } from '../../database/codec.ts';
import { isTransient } from '../../database/failures.ts';
import type { Queryable } from '../../database/sql.ts';
import type { Execution } from '../../workflow/execution/execution.ts';
import { toWorkflowBug } from '../../workflow/execution/faults.ts';
import type { EarlyEnding } from '../../workflow/history.ts';
import { verifyReplay } from '../../workflow/replay/verify.ts';
import { readAmendedStart } from '../concurrency/amended-start.ts';
import { deadlocked } from '../concurrency/deadlock.ts';
import { lacksPlace } from '../concurrency/place.ts';
import type { Recorder } from '../recorder.ts';
import { findCancel, isOvertaken } from '../storage/commands.ts';
import { recordData } from '../storage/run-data.ts';
import { CommandQueue } from './command-queue.ts';
import {
  beginAmendment,
  beginEnding,
  cancellationBy,
  compensate,
  continueAsNew,
  loadNextUndo,
  pastDeadline,
  recordRest,
  stallForOperator,
  stallForUndo,
  takeUnreached,
} from './ending.ts';
import { type DriverSources, FunctionDriver } from './function-driver.ts';
import { type DriveInput, executionOf, type LoadDependencies } from './load.ts';
import { type RunPacer, Superseded } from './pacing.ts';
import type { LoadedRun } from './run-cache.ts';
import { Transition } from './transition.ts';
import { dropWaitIndex, recordWaits } from './waits.ts';

export interface DriveDependencies extends LoadDependencies {
  recorders: ReadonlyMap<string, Recorder>;
  pacer: RunPacer;
  workerId: string;
}

const maxAlwaysVerified = 128;

/**
 * Computes a run's next transition in memory, with no lock. A bug results in one that stalls: this throws only if `db`
 * fails, or with `Superseded`. Recorders read through `sharedDb`, which keeps its rows for the rest of a batch.
 */
export async function drive(
  deps: DriveDependencies,
  input: DriveInput,
  sharedDb: Queryable = input.db,
): Promise<Transition> {
  const { db, run, commands, now, pace } = input;
  let { fault } = input;
  const overtaken = !run.compensation.ending && run.closing && (await isOvertaken(db, run));
  if (!fault && run.workflow && !run.compensation.ending && !overtaken && !lacksPlace(run)) {
    try {
      executionOf(deps, run).pace = pace;
      run.queue.offer(commands);
      return await driveFunction(deps, new Transition(run, now), { db, sharedDb, pace });
    } catch (error) {
      if (isTransient(error)) throw error;
      fault = error;
      run.queue = new CommandQueue();
    }
  }
  // The cancellation may be behind more commands than one transition can take.
  const { ending } = run.compensation;
  const cancel = ending && ending.status !== 'amended' ? undefined : await findCancel(db, run);
  if (fault && !cancel && !overtaken && !ending) {
    if (fault instanceof Superseded) throw fault;
    return stall(run, fault, now, deps.workerId);
  }
  const transition = new Transition(run, now);
  const refusal = lacksPlace(run) ? refusalOf(transition) : undefined;
  if (lacksPlace(run) && !(refusal || cancel || overtaken || ending)) {
    // It stays in its line, and its signals stay unread.
    transition.progress.timerAt = run.deadlineAt ?? undefined;
    return transition;
  }
  const amended = overtaken && run.place && run.start && (await readAmendedStart(db, run));
  if (amended) Object.assign(run, { round: amended.round, start: { ...run.start, input: amended.input } });
  run.queue.offer(commands);
  await recordRest(db, transition, pace);
  if (ending) await loadNextUndo(db, transition);
  const amendment = transition.events.findLast((event) => event.type === 'run_amended');
  if (cancel && run.restartOf && !lacksPlace(run)) await takeUnreached(db, transition);
  if (cancel) beginEnding(transition, cancellationBy(cancel));
  else if (ending) compensate(transition);
  else if (amendment) beginAmendment(transition, amendment);
  else if (refusal) beginEnding(transition, refusal);
  return transition;
}

/** Why a run that has no place will never get one. */
function refusalOf({
  run: { place, workflowId, deadlineAt },
  progress,
}: Transition): EarlyEnding | undefined {
  if (place === 'refused') return deadlocked(workflowId);
  return typeof deadlineAt === 'number' && deadlineAt <= progress.at ? pastDeadline(deadlineAt) : undefined;
}

async function driveFunction(
  deps: DriveDependencies,
  transition: Transition,
  sources: DriverSources,
): Promise<Transition> {
  const { db, pace } = sources;
  const { run, progress } = transition;
  const driver = new FunctionDriver(transition, deps.recorders, sources);
  const exit = await driver.run();
  const execution = run.execution as Execution;
  const abandoned = execution.takeAbandoned();
  for (const subject of abandoned.subjects) transition.abandoned.push(subject);
  for (const step of abandoned.calls) transition.withdrawnCalls.add(step);
  if (deps.verifyReplay && (!exit || execution.conclusion)) await verify(transition, execution);
  if (execution.data?.fields) {
    const isBusy = !execution.neededCalls().next().done;
    await recordData(
      db,
      execution.data,
      run.position,
      progress,
      exit ? 'ended' : isBusy ? 'busy' : 'waiting',
    );
  }
  if (exit) dropWaitIndex(transition, execution);
  progress.state = execution.state;
  if (exit?.status === 'continued')
    continueAsNew(transition, exit.input, deps.catalog.successorOf(run.workflowId));
  else if (exit) {
    await recordRest(db, transition, pace);
    if (run.restartOf && exit.status !== 'completed') await takeUnreached(db, transition);
    beginEnding(transition, exit);
  } else {
    await recordWaits(db, transition, execution);
    // It has stopped short of a cancel, which would withdraw these once they may have been delivered.
    if (run.closing)
      for (const { kind, step } of transition.entries)
        if (kind !== 'dispatch') transition.withdrawnCalls.add(step as number);
    const [stuck] = driver.stuckCalls();
    if (driver.failedUndo && progress.readyAt === undefined) stallForUndo(transition, driver.failedUndo);
    // A transition that was cut short has commands left, and a retry or a cancel may be among them.
    if (stuck && progress.readyAt === undefined) {
      const how =
        decode<ErrorRecord>(stuck.error).code === 'interrupted' ? 'was given up' : 'has run out of attempts';
      const problem = execution.conclusion ? 'was never awaited, and has failed' : how;
      stallForOperator(transition, `Action "${stuck.action}" ${problem}`, stuck.error);
    }
  }
  transition.heldBytes = pace.bytes;
  return transition;
}

/** A long run is verified only at powers of two, which keeps the total cost linear. */
async function verify({ run, progress, events }: Transition, execution: Execution): Promise<void> {
  if (events.length === 0) return;
  const count = run.trail.push({ at: progress.at, events: [...events] });
  if (count > maxAlwaysVerified && !execution.conclusion && !Number.isInteger(Math.log2(count))) return;
  await verifyReplay(execution, run.trail);
}

/** A transition that changes nothing but the status: the commands stay queued for the next try. */
export function stall(run: LoadedRun, fault: unknown, now: number, stalledBy: string): Transition {
  const transition = new Transition(run, now);
  const error = toErrorRecord(toWorkflowBug(fault));
  // A worker that resumed such a run as it started would be stopped or held up by it again.
  const isForOperator = error.code === 'interrupted' || error.code === 'too_slow';
  // Housekeeping resumes what an older worker has stalled, and every worker is newer than the lowest id.
  const awaitsDirectory = error.code === 'directory_unavailable';
  const blamed = awaitsDirectory ? lowestUuid : stalledBy;
  if (error.code === 'too_slow') error.message += ' The run resumes on retry. It can also be canceled.';
  else if (awaitsDirectory) error.message += ' The run goes on by itself once the directory answers.';
  // These name their own next move, which is not new code.
  else if (error.code === 'invalid_policy' || error.code === 'policy_not_found')
    error.message += ' The run can also be canceled.';
  else if (!isForOperator)
    error.message +=
      error.code === 'undecryptable'
        ? ' The run resumes when a worker starts that can decrypt it, or on retry. It can also be terminated.'
        : ' The run resumes when a worker starts with fixed code, or on retry. It can also be canceled.';
  Object.assign(transition.progress, {
    status: 'stalled',
    error: encodeOwn(error),
    stalledBy: isForOperator ? undefined : blamed,
    waitingFor: undefined,
  });
  return transition;
}
