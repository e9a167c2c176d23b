import { type ErrorRecord, fromErrorRecord, toErrorRecord } from '../../core/error-record.ts';
import { BatonflowError, hasCode } from '../../core/errors.ts';
import type { Actor } from '../../core/identity.ts';
import { limits } from '../../core/limits.ts';
import { decode, type Encoded, encodeOwn } from '../../database/codec.ts';
import type { Queryable } from '../../database/sql.ts';
import { entryIdOf, undoEntryIdOf } from '../../outbox/entry.ts';
import type { CompensatedStep } from '../../workflow/actions.ts';
import type { ChildEnding } from '../../workflow/children.ts';
import type { Conclusion, EarlyEnding } from '../../workflow/history.ts';
import type { CompensableStep, CompensationState } from '../../workflow/replay/compensation.ts';
import { childEntry, forwardEntry } from '../children.ts';
import { hasEnded, keyOf, type RunKey, runEnded } from '../run.ts';
import { type Command, lockRuns, readCommands, toCommands } from '../storage/commands.ts';
import { readEvent } from '../storage/history.ts';
import { readRun } from '../storage/runs-table.ts';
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
    else if (body.kind === 'event')
      transition.append({ type: 'event_received', ...body.event, actor, recordedAt, seq: seq as number });
    else if (body.kind === 'retry') transition.append({ type: 'run_retried', actor, reason: body.reason });
  }
}

export function cancellationBy({ actor, body }: Command): EarlyEnding {
  return { status: 'canceled', actor, reason: (body as { reason?: string }).reason };
}

function closeWhatIsOpen(transition: Transition): CompensationState {
  const compensation = transition.updateCompensation();
  for (const step of compensation.exhausted.keys()) transition.withdrawnCalls.add(step);
  // They are closed with all the rest, and there is no function left to tell.
  transition.abandoned.length = 0;
  for (const recorder of compensation.recorders) transition.closes.add(recorder);
  return compensation;
}

/** Closes what the run has open, and restarts it. Its unread commands and parked signals stay queued. */
export function continueAsNew(
  transition: Transition,
  input: Encoded,
  next: { version: number; requires: string },
): void {
  const { run, progress } = transition;
  transition.append({ type: 'run_continued', input });
  const stepOffset = closeWhatIsOpen(transition).lastStep;
  transition.restart = { tenant: run.tenant, runId: run.runId, input, ...next, stepOffset };
  progress.readyAt = progress.at;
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
  // The compensation state does not list the calls from before the run continued as new.
  transition.withdraws = compensation.hasUnsettled || transition.run.stepOffset > 0;
  transition.withdrawsUpToStep = compensation.lastStep;
  if (compensation.hasUndoable) {
    transition.append({ type: 'compensation_started', ending: exit });
    compensate(transition);
  } else end(transition, exit);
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
  Object.assign(transition.progress, { status: 'compensating', closing: true });
  if (next.move === 'finish') end(transition, compensation.ending as EarlyEnding);
  else if (next.move === 'undo') {
    if (compensation.ending?.status === 'canceled') transition.cause = { actor: compensation.ending.actor };
    scheduleUndo(transition, next.undoable, compensation.lastStep + 1);
  } else if (next.move === 'stall') {
    const summary = `Action "${next.undoable.scheduled.action}" could not be undone`;
    stallForOperator(transition, summary, next.error);
  }
}

/** Unlike the stall for a bug, it keeps the transition, and lasts until someone repairs the run. */
export function stallForOperator({ progress }: Transition, summary: string, failure: Encoded): void {
  const cause = fromErrorRecord(decode<ErrorRecord>(failure));
  const message = `${summary}: ${cause.message.replace(/\.$/, '')}. Remove the cause and retry the run, or end it.`;
  progress.status = 'stalled';
  const code = hasCode(cause, 'interrupted') ? 'interrupted' : 'action_failed';
  progress.error = encodeOwn(toErrorRecord(new BatonflowError(code, message, { cause })));
}

function scheduleUndo(
  transition: Transition,
  { scheduled, route, result }: CompensableStep,
  step: number,
): void {
  const { action, step: undoes } = scheduled;
  const idempotencyKey = entryIdOf(transition.run.runId, undoes);
  const undone: CompensatedStep = { payload: decode(scheduled.payload), idempotencyKey };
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
    transition.append({ type: 'run_canceled', actor: ending.actor, reason: ending.reason });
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
  tellParent(transition);
  transition.withdraws = true;
  for (const recorder of recorders) transition.closes.add(recorder);
  return transition;
}
