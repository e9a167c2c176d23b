import { toErrorRecord } from '../../core/error-record.ts';
import type { BatonflowError } from '../../core/errors.ts';
import { systemActor } from '../../core/identity.ts';
import { type Encoded, encode } from '../../database/codec.ts';
import type { ActionScheduled, Conclusion, OutcomeEvent, RunEvent, RunStarted } from '../history.ts';
import type { Program } from '../program.ts';
import { PromiseWatch, type SwallowedOutcome } from '../v8/promise-watch.ts';
import { createContext, type LogLine, type StepRequest } from './create-context.ts';
import { deliverMatch, deliverOutcome } from './deliver.ts';
import {
  isFailure,
  isProgrammingError,
  nonDurableAwait,
  requireOneWaitPerSignal,
  requireTurnWithinLimits,
  signalSwallowed,
  toWorkflowBug,
} from './faults.ts';
import { Mailbox, type PendingEvent, subjectOf, type WaitMatch } from './mailbox.ts';
import { DataFields } from './run-data.ts';
import { type BranchScope, currentScope } from './scope.ts';
import { type OpenStep, OpenSteps, type OpenWait } from './steps.ts';

/** What was open in the branches that the function has closed. */
export interface Abandoned {
  /** Such as tasks. */
  subjects: string[];
  calls: number[];
}

/** What the function did in answer to one outcome. */
export interface Reaction {
  events: RunEvent[];
  logs: LogLine[];
  /** How long it held the event loop. */
  busyMs: number;
}

/** Keeps a function from taking more than its share of the process. Either method may stop it by failing. */
export interface TurnPace {
  /** Asked as each turn is about to begin. If it returns a promise, the turn waits for that and asks again. */
  pause(): Promise<void> | undefined;
  spent(ms: number): void;
}

type RunIds = { tenant: string; runId: string };

/** Called if the function acts outside a turn, after awaiting something that is not durable. The next `apply` would throw. */
type OnStray = (run: RunIds) => void;

function noReaction(): Reaction {
  return { events: [], logs: [], busyMs: 0 };
}

/** One workflow function in progress. Live and on replay, outcomes reach it through `apply` alone. */
export class Execution {
  readonly program: Program;
  readonly steps = new OpenSteps();
  readonly mailbox = new Mailbox();
  readonly promises = new PromiseWatch();
  /** The last value of `context.setState`. */
  state: string | undefined;
  /** Set once the function has returned or thrown. */
  conclusion: Conclusion | undefined;
  /** What the function threw, if it has failed. */
  thrown: unknown;
  /** How many subjects and calls `takeAbandoned` has returned in all. */
  abandonedCount = 0;
  /** False for a history of format 1, whose run does not stall over an unread failure, signal or answer. */
  isStrict = false;
  /** Called as each turn begins. The function that it returns is called as the turn ends. */
  aroundTurn?: () => () => void;
  pace?: TurnPace;
  readonly #run: RunIds;
  readonly #onStray: OnStray;
  #data: DataFields | undefined;
  #fault: BatonflowError | undefined;
  #abandoned: Abandoned = { subjects: [], calls: [] };
  #swallowedSignals: { name: string; branch: string | undefined; outcome: SwallowedOutcome }[] = [];
  #reaction: Reaction = noReaction();
  readonly #patches = new Map<string, boolean>();
  #recordedPatches: readonly string[] | undefined;
  #inTurn = false;
  #now = 0;
  #lastStep = 0;
  #bytesInTurn = 0;

  constructor(program: Program, run: RunIds, onStray: OnStray) {
    this.program = program;
    this.#run = run;
    this.#onStray = onStray;
  }

  /** The failures that nothing has awaited or caught so far. */
  unhandledFailures(): unknown[] {
    return this.isStrict ? [...this.promises.unhandled.values()].filter(isFailure) : [];
  }

  /** The calls that the run waits for. Once the function has returned, they are those that it forgot to await. */
  *neededCalls(): Generator<ActionScheduled> {
    const returned = !!this.conclusion;
    if (returned && (!this.isStrict || this.conclusion?.status === 'failed')) return;
    // A call that a helper awaits may be part of a race that is over.
    const mayHaveLost = returned && this.promises.hasLosers;
    for (const { event, promise } of this.steps.awaitedCalls()) {
      if (!returned || !(mayHaveLost ? promise.isHandled : promise.isDetached)) yield event;
    }
  }

  /** Whether the function has ended, and left no call to wait for. */
  get isOver(): boolean {
    return !!this.conclusion && !!this.neededCalls().next().done;
  }

  /** The waits and sleeps that can still move the function, without the parked ones. */
  activeWaits(): OpenWait[] {
    return this.conclusion ? [] : this.steps.active();
  }

  /** Whether a wait is listening for a signal, or for an event of a subject. */
  get awaitsEvents(): boolean {
    return this.steps.listening().some(({ event }) => event.names.length > 0);
  }

  /** What has been abandoned since this was last asked. */
  takeAbandoned(): Abandoned {
    const abandoned = this.#abandoned;
    this.#abandoned = { subjects: [], calls: [] };
    this.abandonedCount += abandoned.subjects.length + abandoned.calls.length;
    return abandoned;
  }

  /** A new function for the same run, with nothing replayed. */
  fresh(onStray: OnStray = this.#onStray): Execution {
    return Object.assign(new Execution(this.program, this.#run, onStray), { pace: this.pace });
  }

  snapshotData(): Encoded | undefined {
    return this.#data?.snapshot();
  }

  /**
   * Hands the function one outcome and lets it run until it waits again. Throws if the run must stall.
   * On replay, `recordedPatches` names the patches that it took in answer to this outcome.
   */
  async apply(outcome: OutcomeEvent, at: number, recordedPatches?: readonly string[]): Promise<Reaction> {
    this.throwIfFaulted();
    this.#recordedPatches = recordedPatches;
    this.#now = at;
    this.#reaction = noReaction();
    this.#bytesInTurn = 0;
    this.promises.turn++;
    const wait = outcome.type === 'signal_received' ? this.steps.find(outcome.step) : undefined;
    await this.#turn(() => this.#deliver(outcome));
    this.throwIfFaulted();
    const { swallowed } = this.promises;
    if (swallowed && outcome.type === 'signal_received') this.#noteSwallowed(outcome.name, wait, swallowed);
    if (!this.conclusion) {
      if (!this.steps.canMove()) this.#fault = nonDurableAwait();
      this.throwIfFaulted();
      const active = this.steps.active();
      requireOneWaitPerSignal(this.program.workflow, active);
      if (this.#swallowedSignals.length > 0) this.#requireNoneSwallowed(active);
      for (const each of active) this.#parkIfIdle(each);
    }
    for (const subject of this.mailbox.takeAbandoned()) this.#abandoned.subjects.push(subject);
    for (const call of this.steps.takeAbandonedCalls()) this.#abandoned.calls.push(call);
    return this.#reaction;
  }

  /** Whether only a helper that has lost a race awaits this. The test rejects the wait, so discard the execution afterwards. */
  async wouldSwallow({ promise }: OpenWait): Promise<boolean> {
    await this.#turn(() => promise.reject(new Error('A check of the replay rejected this wait.')));
    return !!this.promises.swallowed;
  }

  #noteSwallowed(name: string, wait: OpenStep | undefined, outcome: SwallowedOutcome): void {
    const message =
      'A signal went to a helper that had lost a Promise.race. Use context.race, which closes its losers';
    this.#reaction.logs.push({ level: 'warn', message, fields: { signal: name } });
    if (this.isStrict) this.#swallowedSignals.push({ name, branch: wait?.event.branch?.token, outcome });
  }

  /** A later wait for such a signal would wait for what has already come. */
  #requireNoneSwallowed(active: readonly OpenWait[]): void {
    this.#swallowedSignals = this.#swallowedSignals.filter(({ outcome }) => !outcome.isRead);
    for (const { name, branch } of this.#swallowedSignals) {
      if (active.some(({ event }) => event.branch?.token === branch && event.names.includes(name)))
        throw signalSwallowed(name);
    }
  }

  throwIfFaulted(): void {
    if (this.#fault) throw this.#fault;
  }

  async #turn(begin: () => void): Promise<void> {
    let began = 0;
    let leave: (() => void) | undefined;
    let pause: Promise<void> | undefined;
    await this.promises.takeTurn(
      () => {
        // Only here is it known what the other runs' turns in this round of the event loop have cost.
        pause = this.pace?.pause();
        if (pause) return;
        began = performance.now();
        this.#inTurn = true;
        leave = this.aroundTurn?.();
        this.#stallOnError(begin);
      },
      () => {
        leave?.();
        this.#inTurn = false;
        this.#reaction.busyMs = performance.now() - began;
      },
    );
    if (pause) return pause.then(() => this.#turn(begin));
    this.pace?.spent(this.#reaction.busyMs);
  }

  #deliver(outcome: OutcomeEvent): void {
    if (outcome.type === 'run_started') this.#start(outcome);
    else if (outcome.type === 'event_received') this.#receive(outcome);
    else {
      const step = this.steps.close(outcome.step);
      if (!step) return;
      for (const event of (outcome.type === 'action_committed' && outcome.events) || []) {
        this.#receive(
          { ...event, actor: systemActor('workflow'), recordedAt: this.#now, seq: 0 },
          step.scope,
        );
      }
      if (step.scope?.closed) return;
      if (outcome.type === 'timer_fired') this.steps.noteTimeout(step as OpenWait);
      if (outcome.type === 'event_taken') deliverMatch(this.mailbox.take(step as OpenWait) as WaitMatch);
      else deliverOutcome(step, outcome);
    }
  }

  #receive(event: PendingEvent, owner?: BranchScope): void {
    this.mailbox.add(event, owner);
    this.steps.unpark(subjectOf(event.name));
  }

  /** Parks a wait that has no deadline and that only one subject's next event can settle. */
  #parkIfIdle(wait: OpenWait): void {
    const { names, dueAt } = wait.event;
    if (dueAt !== undefined) return;
    const subject = subjectOf(names[0] as string);
    const isOfSubject = (name: string): boolean =>
      !Object.hasOwn(this.program.workflow.signals, name) && subjectOf(name) === subject;
    if (names.every(isOfSubject) && !this.mailbox.peek([wait])) this.steps.park(wait, subject);
  }

  #start(started: RunStarted): void {
    this.#lastStep = started.stepOffset ?? 0;
    this.isStrict = started.format !== undefined;
    this.#data = new DataFields(started.input);
    const context = createContext(
      {
        tenant: this.#run.tenant,
        runId: this.#run.runId,
        program: this.program,
        data: this.#data,
        now: () => this.#now,
        isReplaying: () => this.#recordedPatches !== undefined,
        knowsSubject: (subject) => this.mailbox.knows(subject),
        guard: (use) => this.#guard(use),
        noteDropped: () => this.#noteDropped(),
        openStep: (request) => this.#openStep(request),
        setState: (state) => {
          if (state !== this.state) this.#reaction.events.push({ type: 'state_changed', state });
          this.state = state;
        },
        patched: (name) => this.#patched(name),
        continueAsNew: (input) => {
          this.conclusion = { status: 'continued', input };
        },
        log: (line) => this.#guard(() => this.#reaction.logs.push(line)),
      },
      started,
    );
    (async () => await this.program.workflow.run(context))().then(
      (result) =>
        this.#conclude(() => ({ status: 'completed', result: encode(result, "The workflow's result") })),
      (error) =>
        this.#conclude(() => {
          if (isProgrammingError(error)) throw error;
          this.thrown = error;
          return { status: 'failed', error: toErrorRecord(error) };
        }),
    );
  }

  #noteDropped(): void {
    if (this.conclusion?.status !== 'completed' || currentScope()?.closed || this.promises.hasLosers) return;
    const message =
      'A step was not taken, because the workflow had returned without awaiting the helper that wanted it';
    this.#reaction.logs.push({ level: 'warn', message });
  }

  #conclude(describe: () => Conclusion): void {
    this.conclusion ??= this.#guard(describe);
  }

  /** A run keeps its first answer, so that it never mixes the two sides of one patch. */
  #patched(name: string): boolean {
    const known = this.#patches.get(name);
    if (known !== undefined) return known;
    const applies = this.#recordedPatches?.includes(name) ?? true;
    this.#patches.set(name, applies);
    if (applies) this.#reaction.events.push({ type: 'patch_applied', name });
    return applies;
  }

  #openStep(request: StepRequest): Promise<unknown> {
    if (request.type === 'action_scheduled') this.#bytesInTurn += request.payload.length;
    requireTurnWithinLimits(this.#reaction.events.length, this.#bytesInTurn);
    const event = Object.assign(request, { step: ++this.#lastStep, branch: currentScope()?.branch });
    this.#reaction.events.push(event);
    return this.steps.open(event, this.#now);
  }

  #guard<Result>(use: () => Result): Result | undefined {
    if (this.#fault || this.conclusion || currentScope()?.closed) return undefined;
    if (!this.#inTurn) {
      this.#fault = nonDurableAwait();
      this.#onStray(this.#run);
      return undefined;
    }
    return this.#stallOnError(use);
  }

  #stallOnError<Result>(use: () => Result): Result | undefined {
    try {
      return use();
    } catch (error) {
      this.#fault = toWorkflowBug(error);
      return undefined;
    }
  }
}
