import { type ErrorRecord, fromErrorRecord, toErrorRecord } from '../../core/error-record.ts';
import { BatonflowError, hasCode } from '../../core/errors.ts';
import type { Actor } from '../../core/identity.ts';
import { readClock } from '../../database/clock.ts';
import { decode, type Encoded, encodeOwn } from '../../database/codec.ts';
import type { Queryable } from '../../database/sql.ts';
import { entryIdOf, undoEntryIdOf } from '../../outbox/entry.ts';
import type { CompensatedStep } from '../../workflow/actions.ts';
import type { ChildEnding } from '../../workflow/children.ts';
import type { EarlyEnding } from '../../workflow/history.ts';
import type { CompensableStep, CompensationState } from '../../workflow/replay/compensation.ts';
import { childEntry, forwardEntry } from '../children.ts';
import { hasEnded, keyOf, type RunKey, runEnded } from '../run.ts';
import { type Command, lockRuns, readCommands } from '../storage/commands.ts';
import { readRun } from '../storage/runs-table.ts';
import { type StoredRun, storedRunColumns } from './claim.ts';
import type { FunctionExit } from './function-driver.ts';
import { asStored, startOf } from './load.ts';
import { Transition } from './transition.ts';

// How a run ends. This reads history alone, so it works when the function is broken or missing.

/** Puts commands into history without the function, and returns the cancellation if one is among them. */
export function recordOnly(transition: Transition, commands: readonly Command[]): EarlyEnding | undefined {
  const { start } = transition.run;
  if (start && transition.progress.position === transition.run.historyStart)
    transition.appendStart(start.input);
  let cancellation: EarlyEnding | undefined;
  for (const command of commands) {
    const { body, actor, recordedAt, seq } = command;
    transition.applied.push(command);
    transition.cause = command;
    if (body.kind === 'result') transition.append(body.settlement);
    else if (body.kind === 'event')
      transition.append({ type: 'event_received', ...body.event, actor, recordedAt, seq: seq as number });
    else if (body.kind === 'retry') transition.append({ type: 'run_retried', actor, reason: body.reason });
    else if (body.kind === 'cancel') cancellation ??= { status: 'canceled', actor, reason: body.reason };
  }
  return cancellation;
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
function forwardSignals({ run, entries }: Transition): void {
  if (run.queue.hasSignalsToForward) entries.push(forwardEntry(run));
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
  const stored = await readRun<StoredRun>(tx, key, storedRunColumns);
  if (stored.status === 'terminated') return undefined;
  if (hasEnded(stored.status)) throw runEnded(stored);

  const run = asStored(stored);
  try {
    run.start = startOf(tx.vault, stored);
    run.queue.offer((await readCommands(tx, [{ ...key, afterSeq: 0 }])).get(keyOf(key)) ?? []);
  } catch (error) {
    // Terminating is the last resort, and must work. What cannot be decrypted stays where it is, outside history.
    if (!hasCode(error, 'undecryptable')) throw error;
  }
  const transition = new Transition(run, await readClock(tx));
  recordOnly(transition, run.queue.takeRest());
  transition.append({ type: 'run_terminated', actor, reason });
  transition.progress.status = 'terminated';
  tellParent(transition);
  transition.withdraws = true;
  for (const recorder of recorders) transition.closes.add(recorder);
  return transition;
}
