import { append } from '../../core/collections.ts';
import { toErrorRecord } from '../../core/error-record.ts';
import { BatonflowError } from '../../core/errors.ts';
import { type DurableContext, systemActor } from '../../core/identity.ts';
import { limits } from '../../core/limits.ts';
import { decode, type Encoded, encodeOwn } from '../../database/codec.ts';
import type { Queryable } from '../../database/sql.ts';
import { entryIdOf } from '../../outbox/entry.ts';
import { encodeInput, encodeSignal } from '../../workflow/define-workflow.ts';
import { failuresIn } from '../../workflow/execution/deliver.ts';
import type { Execution } from '../../workflow/execution/execution.ts';
import { neverAwaited } from '../../workflow/execution/faults.ts';
import type {
  ActionExhausted,
  ActionFailed,
  ActionScheduled,
  Conclusion,
  EarlyEnding,
  OutcomeEvent,
  RunEvent,
  SentFor,
} from '../../workflow/history.ts';
import type { CompensationMove, CompensationState } from '../../workflow/replay/compensation.ts';
import { mayStall, reopen, reopening } from '../../workflow/replay/reopen.ts';
import { isStep } from '../../workflow/replay/replay.ts';
import { scopeOf } from '../catalog.ts';
import type { Recorder } from '../recorder.ts';
import { type Command, findCancel } from '../storage/commands.ts';
import { pagesOfHistory } from '../storage/history.ts';
import { Carryover, type DueOutcome, restartRecorderName } from './carryover.ts';
import type { NextInput } from './command-queue.ts';
import { cancellationBy, type FunctionExit, pastDeadline, scheduleUndo } from './ending.ts';
import { maxParkedBytes, readAhead } from './load.ts';
import type { RunPace } from './pacing.ts';
import type { LoadedRun } from './run-cache.ts';
import type { Transition } from './transition.ts';
import { skipReplayedWaits } from './waits.ts';

// A busy run commits in pieces, so that it holds little memory, and a crash loses little work.
const maxEventsPerTransition = 1000;
export const maxBytesPerTransition = 4 * 1024 * 1024;
const maxBusyMsPerTransition = 100;
const maxEventsToEndWith = 10;

export interface DriverSources {
  db: Queryable;
  /** For recorders. */
  sharedDb: Queryable;
  pace: RunPace;
}

/** Passes inputs to a run's function until it has to wait or has ended. */
export class FunctionDriver {
  /** Set while `context.compensate()` waits for an operator. */
  failedUndo: Extract<CompensationMove, { move: 'stall' }> | undefined;
  readonly #transition: Transition;
  readonly #recorders: ReadonlyMap<string, Recorder>;
  readonly #db: Queryable;
  readonly #sharedDb: Queryable;
  readonly #pace: RunPace;
  #busyMs = 0;
  #logBytes = 0;
  /** Each recorder's effects so far. */
  #effects: Map<string, unknown[]> | undefined;
  readonly #exhausted: Map<number, ActionExhausted>;
  /** Set once `context.compensate()` needs it, with how many of the transition's events it has seen. */
  #undoing: { state: CompensationState; noted: number } | undefined;

  constructor(
    transition: Transition,
    recorders: ReadonlyMap<string, Recorder>,
    { db, sharedDb, pace }: DriverSources,
  ) {
    this.#db = db;
    this.#sharedDb = sharedDb;
    this.#pace = pace;
    this.#transition = transition;
    this.#recorders = recorders;
    this.#exhausted = new Map(transition.run.compensation.exhausted);
    if (transition.run.compensation.requests.length > 0) this.#beginUndoing();
  }

  /** Reopening a call replaces it. */
  get #execution(): Execution {
    return this.#transition.run.execution as Execution;
  }

  /** Returns undefined if the run continues. Throws if it must stall. */
  run(): Promise<FunctionExit | undefined> {
    const { run } = this.#transition;
    // A run that has continued as new keeps nothing.
    return !run.restartOf || run.stepOffset > 0 ? this.#run() : this.#runRestarted();
  }

  async #runRestarted(): Promise<FunctionExit | undefined> {
    const { run, progress } = this.#transition;
    run.carryover = await Carryover.of(this.#db, run, run.carryover);
    const exit = await this.#run();
    if (run.carryover) run.carryover.position = progress.position;
    return exit;
  }

  async #run(): Promise<FunctionExit | undefined> {
    const transition = this.#transition;
    const { run, progress } = transition;
    const deadlineAt = run.deadlineAt ?? Number.POSITIVE_INFINITY;
    this.#execution.throwIfFaulted();
    skipReplayedWaits(transition, this.#execution);
    let exit = run.start && (await this.#start(run.start));
    let hasTakenInput = false;
    while (!exit) {
      const execution = this.#execution;
      const uncommitted = execution.steps.nextUncommitted();
      const undoing = this.#pendingUndos();
      // Undos that the function no longer awaits are finished all the same. A failure takes them over.
      const isOver = execution.isOver && (!undoing || execution.conclusion?.status === 'failed');
      const conclusion = isOver ? execution.conclusion : undefined;
      if (!(conclusion || (uncommitted && execution.conclusion)) && this.#isFull()) {
        progress.readyAt = progress.at;
        return undefined;
      }
      if (uncommitted) await this.#commitAction(uncommitted);
      else if (conclusion) {
        const interruption =
          conclusion.status === 'continued' && !hasTakenInput && (await this.#interruption(deadlineAt));
        exit = interruption || (await this.#conclude(conclusion));
      } else if (run.carryover && (await this.#takeKept(run.carryover))) continue;
      else if (!(undoing && (await this.#undoNext(undoing)))) {
        const input = run.queue.take(execution.waits, progress.at, deadlineAt);
        if (!input) return deadlineAt <= progress.at ? this.#interruption(deadlineAt) : undefined;
        if ('command' in input && input.command.body.kind === 'more') {
          progress.readyAt = progress.at;
          return undefined;
        }
        hasTakenInput = true;
        exit = await this.#take(input);
      }
    }
    return exit;
  }

  /** The calls that wait for an operator. One that has lost a race does not, unless it is awaited again. */
  *stuckCalls(): Generator<ActionExhausted> {
    for (const exhausted of this.#exhausted.values())
      if (this.#execution.needsCall(exhausted.step)) yield exhausted;
  }

  /** Kept outcomes come before every command and timer. False if the function can take none now. */
  async #takeKept(carryover: Carryover): Promise<boolean> {
    const due = carryover.next(this.#execution);
    if (!due) return false;
    // A wait that an earlier one has settled must not lose its race to this one.
    const match = this.#execution.waits?.firstMatch();
    if (match) await this.#apply({ type: 'event_taken', step: match.wait.event.step });
    else await this.#applyKept(carryover, due);
    return true;
  }

  #applyKept(carryover: Carryover, due: DueOutcome): Promise<void> {
    const { effects, progress } = this.#transition;
    const [outcome, effect] = [carryover.outcomeOf(due), carryover.effectOf(due)];
    if (effect) effects.push({ recorder: restartRecorderName, effect });
    carryover.note(outcome, progress.at);
    return this.#apply(outcome);
  }

  #beginUndoing(): void {
    this.#undoing ??= { state: this.#transition.run.compensation.copyForRequests(), noted: 0 };
  }

  /** Undefined unless a `context.compensate()` is under way. */
  #pendingUndos(): CompensationState | undefined {
    const undoing = this.#undoing;
    if (!undoing) return undefined;
    const { events } = this.#transition;
    while (undoing.noted < events.length) undoing.state.note(events[undoing.noted++] as RunEvent);
    return undoing.state.requests.length > 0 ? undoing.state : undefined;
  }

  /** False if it has to wait. */
  async #undoNext(state: CompensationState): Promise<boolean> {
    const next = state.nextRequestedMove();
    this.failedUndo = next.move === 'stall' ? next : undefined;
    // A retry may yet give a stuck call its effect.
    if (next.move === 'stall' || !this.stuckCalls().next().done) return false;
    if (next.move === 'undo') {
      this.#execution.skipStep(state.lastStep + 1);
      scheduleUndo(this.#transition, next.undoable, state.lastStep + 1);
    } else if (next.move === 'finish') {
      await this.#apply({
        type: 'action_completed',
        step: state.requests[0] as number,
        result: encodeOwn(undefined),
      });
    } else if (next.step !== undefined && this.#exhausted.has(next.step)) {
      // It has lost a race, so no operator is asked about it, and only its withdrawal makes it report.
      this.#transition.withdrawnCalls.add(next.step);
    }
    return next.move !== 'wait';
  }

  /** Undefined if the run is to wait for an operator instead, with the calls that failed open again. */
  async #conclude(conclusion: Conclusion): Promise<FunctionExit | undefined> {
    const execution = this.#execution;
    if (conclusion.status === 'failed')
      return (await this.#reopen([execution.thrown])) ? undefined : failure(conclusion.error);
    const unhandled = execution.unhandledFailures();
    if (unhandled.length === 0) return conclusion;
    if (await this.#reopen(unhandled)) return undefined;
    throw neverAwaited(unhandled[0]);
  }

  async #reopen(errors: unknown[]): Promise<boolean> {
    const transition = this.#transition;
    const { run, progress, events } = transition;
    const wasThrown = this.#execution.conclusion?.status === 'failed';
    const blamed = errors
      .flatMap((error) => failuresIn(error))
      .filter(({ exhausted }) => exhausted || !wasThrown);
    if (blamed.length === 0) return false;
    const { tenant, runId, historyStart, position } = run;
    const stored =
      run.unstoredHistory ??
      pagesOfHistory(this.#db, { tenant, runId, position: historyStart, until: position });
    const current = { at: progress.at, events: [...events] };
    const reopened = await reopen(this.#execution, stored, current, new Set(blamed.map(({ step }) => step)));
    if (!reopened) return false;
    run.execution = reopened.execution;
    for (const event of reopened.events) this.#noteExhausted(event);
    return true;
  }

  /** For a run that will take no command: it is past its deadline, or continues as new without ever waiting. */
  async #interruption(deadlineAt: number): Promise<EarlyEnding | undefined> {
    const { run, progress } = this.#transition;
    const cancel = run.closing && (await findCancel(this.#db, run));
    if (cancel) return cancellationBy(cancel);
    return deadlineAt > progress.at ? undefined : pastDeadline(deadlineAt);
  }

  #isFull(): boolean {
    const { events, bytes } = this.#transition;
    return (
      events.length >= maxEventsPerTransition ||
      bytes + this.#logBytes >= maxBytesPerTransition ||
      this.#busyMs >= maxBusyMsPerTransition
    );
  }

  async #start({ input, inputChecked }: NonNullable<LoadedRun['start']>): Promise<FunctionExit | undefined> {
    const { workflow } = this.#execution.program;
    const checked = inputChecked ? input : await orRefusal(encodeInput(workflow, workflow.id, decode(input)));
    const refused = checked instanceof BatonflowError;
    const carried = this.#transition.run.carryover?.carried;
    if (carried) {
      const { actor, reason } = carried.request;
      this.#transition.append({
        type: 'restart_began',
        runId: carried.earlierRuns[0] as string,
        actor,
        reason,
      });
    }
    const started = this.#transition.appendStart(refused ? input : checked, carried?.seed);
    if (refused) return failure(toErrorRecord(checked));
    if (checked !== input) this.#transition.progress.input = checked;
    await this.#react(started);
    return undefined;
  }

  async #take(input: NextInput): Promise<FunctionExit | undefined> {
    const transition = this.#transition;
    if (input.kind === 'timer') {
      transition.cause = { actor: systemActor('timer') };
      await this.#apply({ type: 'timer_fired', step: input.wait.event.step });
      return undefined;
    }
    if (input.kind === 'event') {
      await this.#apply({ type: 'event_taken', step: input.wait.event.step });
      return undefined;
    }
    if (input.command.unloadedBytes) await this.#load(input.command);
    const { body, actor, recordedAt, seq } = input.command;
    transition.applied.push(input.command);
    if (body.kind !== 'retry') transition.cause = input.command;
    if (input.kind === 'signal') await this.#receive(input);
    else if (body.kind === 'result' && body.settlement.type === 'action_failed')
      await this.#fail({
        ...body.settlement,
        sentFor: { actor, context: input.command.context ?? undefined },
      });
    else if (body.kind === 'result') await this.#apply(body.settlement);
    else if (body.kind === 'event') {
      if (transition.isRepeat(body.event)) return undefined;
      await this.#apply({ type: 'event_received', ...body.event, actor, recordedAt, seq: seq as number });
    } else if (body.kind === 'halt') this.#halt(body.step, body.error);
    else if (body.kind === 'retry') this.#retry(actor, body.reason);
    else if (body.kind === 'cancel') return cancellationBy(input.command);
    return undefined;
  }

  /** A signal that is read ahead may be parked, and then stays in memory. */
  #load(command: Command): Promise<void> {
    const { unread, parkedBytes } = this.#transition.run.queue;
    const isWanted = ({ body, unloadedBytes }: Command): boolean =>
      !!unloadedBytes && (body.kind !== 'signal' || parkedBytes <= maxParkedBytes);
    return readAhead(this.#db, [command, ...unread.filter(isWanted)], this.#pace);
  }

  async #fail(failed: ActionFailed): Promise<void> {
    const { steps, program } = this.#execution;
    const call = steps.openCall(failed.step);
    const [stuck] = this.stuckCalls();
    if (!call || !stuck?.reopens || !mayStall(program, call, failed)) return this.#apply(failed);
    // The run has stalled on one call of this outage. Passing each further failure to the function would cost a replay.
    this.#transition.append(failed);
    this.#noteExhausted(reopening(call, failed));
  }

  #halt(step: number, error: Encoded): void {
    const call = this.#execution.steps.openCall(step);
    if (call) this.#noteExhausted({ type: 'action_exhausted', step, action: call.action, error });
    else this.#transition.withdrawnCalls.add(step);
  }

  #noteExhausted(event: ActionExhausted): void {
    this.#transition.append(event);
    this.#exhausted.set(event.step, event);
  }

  #retry(actor: Command['actor'], reason: string | undefined): void {
    const transition = this.#transition;
    const stuck = [...this.stuckCalls()].sort((a, b) => a.step - b.step);
    const resent = stuck.flatMap(({ step, reopens }) => (reopens ? step : []));
    transition.append({ type: 'run_retried', actor, reason, resent: resent.length > 0 ? resent : undefined });
    for (const { step, reopens, sentFor } of stuck) {
      this.#exhausted.delete(step);
      if (reopens) this.#send(this.#execution.steps.openCall(step) as ActionScheduled, sentFor);
      else transition.revivedCalls.add(step);
    }
    // A retry clears the halted calls from the compensation state, so one that is not repeated is appended again.
    for (const exhausted of this.#exhausted.values()) if (!exhausted.reopens) transition.append(exhausted);
  }

  async #receive({ wait, command }: Extract<NextInput, { kind: 'signal' }>): Promise<void> {
    const { body, actor, recordedAt, seq, branch } = command;
    const { workflow } = this.#execution.program;
    const payload =
      body.checkedFor === workflow.version
        ? body.payload
        : await orRefusal(encodeSignal(workflow, body.name, decode(body.given ?? body.payload)));
    const signal = { name: body.name, actor, recordedAt, seq: seq as number, to: branch };
    if (payload instanceof BatonflowError) {
      const error = encodeOwn(toErrorRecord(payload));
      this.#transition.append({ type: 'signal_refused', ...signal, error });
    } else await this.#apply({ type: 'signal_received', step: wait.event.step, ...signal, payload });
  }

  async #commitAction({ step, action, mode, target, payload, carry }: ActionScheduled): Promise<void> {
    const { carryover } = this.#transition.run;
    if (carry?.isKept && carryover) return this.#applyKept(carryover, carryover.commitOf(step));
    if (mode === 'dispatch')
      return this.#apply({ type: 'action_committed', step, result: encodeOwn(undefined) });
    const { run, cause, progress, effects } = this.#transition;
    const recorder = this.#recorders.get(target) as Recorder;
    const intent = {
      tenant: run.tenant,
      runId: run.runId,
      workflow: run.workflowId,
      round: run.round,
      action,
      payload: decode(payload),
      actor: cause.actor,
      context: cause.context ? decode<DurableContext>(cause.context) : {},
      startedBy: run.startedBy,
      trace: run.trace ?? undefined,
      searchText: run.searchText,
      title: run.title || run.workflow?.title,
      parentRunId: run.parentRunId ?? undefined,
      hasInputForm: !!run.workflow?.inputForm,
      byTenant: scopeOf(run) !== 'system',
      now: progress.at,
      restarted: carryover && {
        request: carryover.carried.request,
        keptTasks: carryover.keptTasks,
        child: carry?.child ? carryover.carried.steps[carry.index]?.child : undefined,
      },
    };
    this.#effects ??= new Map();
    const earlier = this.#effects.get(target) ?? [];
    const { result, events, effect } = await recorder.prepare(intent, { db: this.#sharedDb, earlier });
    effects.push({ recorder: target, effect });
    append(this.#effects, target, effect);
    if (recorder.entryOf) this.#transition.entries.push(recorder.entryOf(effect));
    await this.#apply({ type: 'action_committed', step, result: encodeOwn(result), events });
  }

  #apply(outcome: OutcomeEvent): Promise<void> {
    this.#transition.append(outcome);
    return this.#react(outcome);
  }

  async #react(outcome: OutcomeEvent): Promise<void> {
    const transition = this.#transition;
    const { carryover } = transition.run;
    const hadConcluded = !!this.#execution.conclusion;
    const { events, logs, logBytes, busyMs } = await this.#execution.apply(outcome, transition.progress.at);
    for (const line of logs) transition.logs.push(line);
    this.#busyMs += busyMs;
    this.#logBytes += logBytes;
    if (!hadConcluded) this.#requireRoomFor(events);
    for (const event of events) {
      if (carryover && isStep(event)) carryover.match(event, this.#execution, transition.progress.at);
      transition.append(event);
      if (event.type !== 'action_scheduled' || event.carry?.isKept) continue;
      if (event.undoesEarlier) this.#beginUndoing();
      else if (!event.keepsEarlier) this.#send(event);
    }
    const { conclusion, data } = this.#execution;
    this.#pace.hold(transition.bytes + this.#logBytes + (data?.bytes ?? 0) + sizeOfConclusion(conclusion));
    if (
      !hadConcluded &&
      transition.progress.historyBytes > limits.maxHistoryBytes &&
      !this.#mayExceed(events)
    )
      throw historyTooLong();
  }

  #requireRoomFor(events: readonly RunEvent[]): void {
    const { run, progress } = this.#transition;
    const length = progress.position - run.historyStart + events.length + this.#outcomesOwed(events);
    if (length > limits.maxHistoryEvents && !this.#mayExceed(events)) throw historyTooLong();
  }

  /** Once the function has ended nothing checks the limit again, so the outcomes that it leaves to come count now. */
  #outcomesOwed(events: readonly RunEvent[]): number {
    const { conclusion, steps } = this.#execution;
    if (!conclusion) return 0;
    const calls = events.filter((event) => event.type === 'action_scheduled' && event.mode === 'call');
    return steps.uncommittedCount + calls.length;
  }

  /** A run at the limit could not otherwise continue as new, as the message advises. */
  #mayExceed(events: readonly RunEvent[]): boolean {
    return !!this.#execution.conclusion && events.length + this.#outcomesOwed(events) <= maxEventsToEndWith;
  }

  #send(origin: ActionScheduled, cause?: SentFor): void {
    const { step, action, target, payload } = origin;
    const plan = this.#execution.program.actions.get(action);
    if (!plan || plan.mode === 'record') return;
    const kind = plan.mode === 'dispatch' && plan.compensate ? 'undoable_dispatch' : plan.mode;
    const entryId = entryIdOf(this.#transition.run.runId, step);
    const route = { ...plan.route, target };
    this.#transition.send(
      { entryId, step, kind, payload, origin, route, idempotencyKey: origin.carry?.key },
      cause,
    );
  }
}

function sizeOfConclusion(conclusion: Conclusion | undefined): number {
  if (conclusion?.status === 'completed') return conclusion.result.length;
  return conclusion?.status === 'continued' ? conclusion.input.length : 0;
}

function historyTooLong(): BatonflowError {
  return new BatonflowError(
    'history_too_long',
    `The run's history would pass ${limits.maxHistoryEvents} events or ${limits.maxHistoryBytes} bytes. ` +
      'Have the workflow call context.continueAsNew before that, or spread its work over children.',
  );
}

function failure(error: object): EarlyEnding {
  return { status: 'failed', error: encodeOwn(error) };
}

function orRefusal(encoding: Promise<Encoded>): Promise<Encoded | BatonflowError> {
  // A schema that gives no answer has not refused the value.
  const isRefusal = (error: unknown): boolean => error instanceof BatonflowError && error.code !== 'too_slow';
  return encoding.catch((error) => (isRefusal(error) ? error : Promise.reject(error)));
}
