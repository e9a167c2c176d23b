import { type ErrorRecord, fromErrorRecord, toErrorRecord } from '../../core/error-record.ts';
import { BatonflowError, hasCode } from '../../core/errors.ts';
import type { Actor } from '../../core/identity.ts';
import { limits } from '../../core/limits.ts';
import { decode, type Encoded, encodeOwn } from '../../database/codec.ts';
import type { Queryable } from '../../database/sql.ts';
import { entryIdOf, undoEntryIdOf } from '../../outbox/entry.ts';
import type { CompensatedStep } from '../../workflow/actions.ts';
import type { ChildEnding } from '../../workflow/children.ts';
import type { CancelCause, Conclusion, EarlyEnding, RunAmended } from '../../workflow/history.ts';
import type { CompensableStep, CompensationState } from '../../workflow/replay/compensation.ts';
import { childEntry, forwardEntry } from '../children.ts';
import type { Closure } from '../recorder.ts';
import { hasEnded, keyOf, maxWaitsListed, type RunKey, runEnded } from '../run.ts';
import { type Command, lockRuns, readCommands, toCommands } from '../storage/commands.ts';
import { readEvent } from '../storage/history.ts';
import { readRun } from '../storage/runs-table.ts';
import { Carryover } from './carryover.ts';
import { type StoredRun, storedRunColumns } from './claim.ts';
import { asStored, readAhead, startOf } from './load.ts';
import type { RunPace } from './pacing.ts';
import { Transition } from './transition.ts';

// How a run ends. This reads history alone, so it works when the function is broken or missing.

/** How the function's part in a run ended. */
export type FunctionExit = EarlyEnding | Extract<Conclusion, { status: 'completed' | 'continued' }>;

/**
 * Puts the unread commands into history without the function, as far as one transition holds them. Signals stay
 * where they are. Without `pace`, it reads no further bodies.
 */
export async function recordRest(db: Queryable, transition: Transition, pace?: RunPace): Promise<void> {
  const { run, progress } = transition;
  if (run.start && progress.position === run.historyStart) transition.appendStart(run.start.input);
  const { unread } = run.queue;
  if (unread.length === 0) return;
  const isMissing = ({ body, unloadedBytes }: Command): boolean => body.kind !== 'signal' && !!unloadedBytes;
  if (pace) await readAhead(db, unread.filter(isMissing), pace);
  const end = unread.findIndex((command) => isMissing(command) || command.body.kind === 'more');
  if (end >= 0) {
    run.queue.offer(unread.slice(0, end));
    progress.readyAt = progress.at;
  }
  for (const command of run.queue.takeRest()) {
    const { body, actor, recordedAt, seq } = command;
    transition.applied.push(command);
    transition.cause = command;
    if (body.kind === 'result') transition.append(body.settlement);
    else if (body.kind === 'event' && !transition.isRepeat(body.event))
      transition.append({ type: 'event_received', ...body.event, actor, recordedAt, seq: seq as number });
    else if (body.kind === 'retry') transition.append({ type: 'run_retried', actor, reason: body.reason });
    else if (body.kind === 'amend')
      transition.append({
        type: 'run_amended',
        round: body.round,
        input: body.input,
        actor,
        reason: body.reason,
      });
  }
}

export function cancellationBy({ actor, body }: Command): EarlyEnding {
  const { reason, cause } = body as { reason?: string; cause?: CancelCause };
  return { status: 'canceled', actor, reason, cause };
}

function noteCancellation(transition: Transition, closure: Closure): void {
  const { kind, actor, reason = null } = closure;
  transition.closure = closure;
  transition.cancellation = {
    kind: kind === 'amended' ? 'canceled' : kind,
    actor,
    reason,
    at: new Date(transition.progress.at),
  };
}

function closeWhatIsOpen(transition: Transition): CompensationState {
  const compensation = transition.updateCompensation();
  for (const step of compensation.exhausted.keys()) transition.withdrawnCalls.add(step);
  // They are closed with all the rest, and there is no function left to tell.
  transition.abandoned.length = 0;
  for (const recorder of compensation.recorders) transition.closes.add(recorder);
  return compensation;
}

/** Closes what the run has open, and has it begin anew. Its unread commands and parked signals stay queued. */
export function continueAsNew(
  transition: Transition,
  input: Encoded,
  next: { version: number; requires: string },
): void {
  const { run, progress } = transition;
  transition.append({ type: 'run_continued', input });
  const stepOffset = closeWhatIsOpen(transition).lastStep;
  transition.continuation = { tenant: run.tenant, runId: run.runId, input, ...next, stepOffset };
  progress.readyAt = progress.at;
}

/** A restarted run that fails or is canceled also undoes the kept steps that its function did not come to. */
export async function takeUnreached(db: Queryable, transition: Transition): Promise<void> {
  const { run, events, progress } = transition;
  const carryover = run.stepOffset === 0 && (await Carryover.of(db, run, undefined));
  if (!carryover) return;
  for (const event of events) carryover.note(event, progress.at);
  for (const event of carryover.unreached(transition.updateCompensation().lastStep)) transition.append(event);
}

/** Closes what the run has open, and ends it or starts to compensate. */
export function beginEnding(
  transition: Transition,
  exit: Exclude<FunctionExit, { status: 'continued' }>,
): void {
  const compensation = closeWhatIsOpen(transition);
  if (exit.status === 'completed') {
    transition.append({ type: 'run_completed', result: exit.result });
    Object.assign(transition.progress, exit);
    forwardSignals(transition);
    tellParent(transition);
    return;
  }
  withdrawCalls(transition, compensation);
  if (exit.status === 'canceled')
    noteCancellation(transition, { kind: exit.cause ?? 'canceled', actor: exit.actor, reason: exit.reason });
  const { hasUndoable, hasUnsettled, openChildren } = compensation;
  const isAwaited = transition.closure?.kind === 'amended';
  if (hasUndoable || (isAwaited && (hasUnsettled || openChildren.size > 0))) {
    transition.append({ type: 'compensation_started', ending: exit });
    compensate(transition);
  } else end(transition, exit);
}

function withdrawCalls(transition: Transition, compensation: CompensationState): void {
  // The compensation state does not list the calls from before the run continued as new.
  transition.withdraws = compensation.hasUnsettled || transition.run.stepOffset > 0;
  transition.withdrawsUpToStep = compensation.lastStep;
}

/** Closes what an amended round has open, and starts to undo it. Its `run_amended` is in the transition. */
export function beginAmendment(transition: Transition, { actor, reason }: RunAmended): void {
  withdrawCalls(transition, closeWhatIsOpen(transition));
  transition.closure = { kind: 'amended', actor, reason };
  compensate(transition);
}

/** The old round has been undone, and nothing of it is under way. */
function beginRound(transition: Transition): void {
  const { run, progress } = transition;
  // The commands that it has yet to read belong to the old round.
  if (progress.readyAt !== undefined) return;
  if (typeof run.deadlineAt === 'number' && run.deadlineAt <= progress.at) {
    end(transition, pastDeadline(run.deadlineAt));
    return;
  }
  const refusal = new BatonflowError('run_ended', 'The request was amended before its run took this signal.');
  const error = encodeOwn(toErrorRecord(refusal));
  for (const signal of run.queue.takeParked()) {
    const { body, actor, recordedAt, seq, branch } = signal;
    transition.applied.push(signal);
    transition.append({
      type: 'signal_refused',
      name: body.name,
      actor,
      recordedAt,
      seq: seq as number,
      to: branch,
      error,
    });
  }
  transition.nextRound = { tenant: run.tenant, runId: run.runId, stepOffset: run.compensation.lastStep };
  progress.readyAt = progress.at;
}

export function pastDeadline(deadlineAt: number): EarlyEnding {
  const message = `The run passed its deadline, ${new Date(deadlineAt).toISOString()}.`;
  return {
    status: 'failed',
    error: encodeOwn(toErrorRecord(new BatonflowError('run_deadline_passed', message))),
  };
}

/** Reads the result of the step that is to be undone next, if that is not in memory. */
export async function loadNextUndo(db: Queryable, transition: Transition): Promise<void> {
  const { run, events } = transition;
  const next = transition.updateCompensation().nextMove();
  if (next.move !== 'undo' || next.undoable.resultIndex === undefined) return;
  const position = run.historyStart + next.undoable.resultIndex;
  const event = events[position - run.position] ?? (await readEvent(db, run, position));
  if (event?.type === 'action_completed') next.undoable.result = event.result;
}

/** Takes the next step of a run that is compensating. */
export function compensate(transition: Transition): void {
  const compensation = transition.updateCompensation();
  const next = compensation.nextMove();
  const { progress } = transition;
  const ending = compensation.ending as NonNullable<CompensationState['ending']>;
  // An amended run is not ending.
  Object.assign(progress, {
    status: ending.status === 'amended' ? 'running' : 'compensating',
    closing: true,
  });
  if (next.move === 'finish') {
    if (ending.status === 'amended') beginRound(transition);
    else end(transition, ending);
  } else if (next.move === 'undo') {
    if (ending.status !== 'failed') transition.cause = { actor: ending.actor };
    scheduleUndo(transition, next.undoable, compensation.lastStep + 1);
  } else if (next.move === 'stall') stallForUndo(transition, next);
  else if (compensation.isAwaited) {
    const children = [...compensation.openChildren].slice(0, maxWaitsListed);
    progress.waitingFor = children.map((name) => ({ kind: 'event', names: [name] }));
  }
}

export function stallForUndo(
  transition: Transition,
  { undoable, error }: { undoable: CompensableStep; error: Encoded },
): void {
  stallForOperator(transition, `Action "${undoable.scheduled.action}" could not be undone`, error);
}

/** Unlike the stall for a bug, it keeps the transition, and lasts until someone repairs the run. */
export function stallForOperator({ progress }: Transition, summary: string, failure: Encoded): void {
  const cause = fromErrorRecord(decode<ErrorRecord>(failure));
  const message = `${summary}: ${cause.message.replace(/\.$/, '')}. Remove the cause and retry the run, or end it.`;
  progress.status = 'stalled';
  const code = hasCode(cause, 'interrupted') ? 'interrupted' : 'action_failed';
  progress.error = encodeOwn(toErrorRecord(new BatonflowError(code, message, { cause })));
}

export function scheduleUndo(
  transition: Transition,
  { scheduled, route, result }: CompensableStep,
  step: number,
): void {
  const { action, step: undoes, carry } = scheduled;
  const idempotencyKey = carry?.key ?? entryIdOf(transition.run.runId, undoes);
  const undone: CompensatedStep = {
    payload: decode(carry?.undo?.payload ?? scheduled.payload),
    idempotencyKey,
  };
  if (result !== undefined && scheduled.mode === 'call') undone.result = decode(result);
  transition.append({ type: 'undo_scheduled', step, undoes, action, target: route.target });
  transition.send({
    entryId: undoEntryIdOf(transition.run.runId, undoes),
    step,
    kind: 'call',
    payload: encodeOwn(undone),
    origin: scheduled,
    route,
  });
}

function end(transition: Transition, ending: EarlyEnding): void {
  transition.progress.status = ending.status;
  if (ending.status === 'canceled') {
    transition.append({
      type: 'run_canceled',
      actor: ending.actor,
      reason: ending.reason,
      cause: ending.cause,
    });
  } else {
    transition.append({ type: 'run_failed', error: ending.error });
    transition.progress.error = ending.error;
    forwardSignals(transition);
  }
  tellParent(transition);
}

/** Not for a run that someone has canceled or terminated, which is not meant to begin again. */
function forwardSignals({ run, entries, progress }: Transition): void {
  // The commands that it has not read in full may hold some.
  if (run.queue.hasSignalsToForward || run.hasUnloaded || progress.readyAt !== undefined)
    entries.push(forwardEntry(run));
}

function tellParent({ run, progress: { status, result, error }, entries }: Transition): void {
  const { tenant, runId, parentRunId } = run;
  if (!parentRunId) return;
  const ending = { status, result, error } as ChildEnding;
  // It is this run's entry, since a commit inserts only the entries of the runs that it writes.
  entries.push({ ...childEntry(tenant, 'report', { runId, parentRunId, ending }), runId });
}

/** Locks the run and returns the transition that terminates it. That needs neither its code nor its history. */
export async function termination(
  tx: Queryable,
  key: RunKey,
  { actor, reason }: { actor: Actor; reason?: string },
  recorders: Iterable<string>,
): Promise<Transition | undefined> {
  await lockRuns(tx, [key], 'wait');
  const stored = await readRun<StoredRun>(tx, key, storedRunColumns(Number.POSITIVE_INFINITY));
  if (stored.status === 'terminated') return undefined;
  if (hasEnded(stored.status)) throw runEnded(stored);

  const run = asStored(stored);
  try {
    run.start = startOf(tx.vault, stored);
    const range = { ...key, afterSeq: 0, lastCommand: stored.lastCommand, maxBytes: limits.maxPayloadBytes };
    run.queue.offer(toCommands(tx.vault, (await readCommands(tx, [range])).get(keyOf(key)) ?? []));
  } catch (error) {
    // Terminating is the last resort, and must work. What cannot be decrypted stays where it is, outside history.
    if (!hasCode(error, 'undecryptable')) throw error;
  }
  const transition = new Transition(run, stored.now);
  await recordRest(tx, transition);
  transition.append({ type: 'run_terminated', actor, reason });
  transition.progress.status = 'terminated';
  noteCancellation(transition, { kind: 'terminated', actor, reason });
  tellParent(transition);
  transition.withdraws = true;
  for (const recorder of recorders) transition.closes.add(recorder);
  return transition;
}
