import { append } from '../../core/collections.ts';
import { toErrorRecord } from '../../core/error-record.ts';
import type { BatonflowError } from '../../core/errors.ts';
import { systemActor } from '../../core/identity.ts';
import { type Encoded, encode } from '../../database/codec.ts';
import type {
  ActionScheduled,
  Conclusion,
  OutcomeEvent,
  RunEvent,
  RunStarted,
  SignalReplied,
} from '../history.ts';
import type { Program } from '../program.ts';
import { PromiseWatch, type SwallowedOutcome } from '../v8/promise-watch.ts';
import { shortLived } from '../v8/short-lived.ts';
import { type ContextHost, createContext, type LogLine, type StepRequest } from './create-context.ts';
import { deliverMatch, deliverOutcome, deliverSignal } from './deliver.ts';
import {
  isFailure,
  isProgrammingError,
  nonDurableAwait,
  signalSwallowed,
  toWorkflowBug,
  turnPastLimits,
  twoWaitsListen,
} from './faults.ts';
import { ListeningWaits, signalKey } from './listening.ts';
import { Mailbox, type PendingEvent, subjectOf, type WaitMatch } from './mailbox.ts';
import type { OpenStep, OpenWait } from './open-step.ts';
import { roughSize } from './rough-size.ts';
import { DataFields } from './run-data.ts';
import { type BranchScope, currentScope } from './scope.ts';
import { OpenSteps } from './steps.ts';

/** What was open in the branches that the function has closed. */
export interface Abandoned {
  /** Such as tasks. */
  subjects: string[];
  calls: number[];
}

/** What the function did in answer to one outcome. */
export interface Reaction {
  events: RunEvent[];
  /** Empty on replay. */
  logs: LogLine[];
  /** About how much memory those hold. */
  logBytes: number;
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

const bytesPerLogLine = 256;
const maxWeighedValues = 1000;

function noReaction(): Reaction {
  return { events: [], logs: [], logBytes: 0, busyMs: 0 };
}

/** One workflow function in progress. Live and on replay, outcomes reach it through `apply` alone. */
export class Execution {
  readonly program: Program;
  readonly steps: OpenSteps = new OpenSteps(
    () => new ListeningWaits(this.program.workflow.signals, this.mailbox, this.isStrict),
  );
  readonly mailbox = new Mailbox();
  readonly promises = new PromiseWatch();
  /** The last value of `context.setState`. */
  state: string | undefined;
  /** Set once the function has started. */
  data: DataFields | undefined;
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
  #fault: BatonflowError | undefined;
  #abandoned: Abandoned = { subjects: [], calls: [] };
  /** By `signalKey`. */
  #swallowedSignals: Map<string, SwallowedOutcome[]> | undefined;
  /** The fault of a turn that has passed a limit, until it has been thrown into the function. */
  #overrun: BatonflowError | undefined;
  #mayHaveLost = false;
  #reaction: Reaction = noReaction();
  #patches: Map<string, boolean> | undefined;
  #recordedPatches: readonly string[] | undefined;
  /** The steps of the waits whose signals have had their reply. */
  #replied: Set<number> | undefined;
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
    if (this.conclusion && (!this.isStrict || this.conclusion.status === 'failed')) return;
    const calls = this.steps.awaitedCalls;
    for (const call of calls) {
      if (this.#isNeeded(call)) yield call.event;
      else calls.delete(call);
    }
  }

  /** Whether that step is among `neededCalls`. */
  needsCall(id: number): boolean {
    if (this.conclusion && (!this.isStrict || this.conclusion.status === 'failed')) return false;
    const call = this.steps.find(id) as OpenStep<ActionScheduled>;
    return this.steps.awaitedCalls.has(call) && this.#isNeeded(call);
  }

  #isNeeded({ promise: { demand } }: OpenStep): boolean {
    return !this.conclusion || !(this.#mayHaveLost ? demand.isHandled : demand.isDetached);
  }

  /** Whether the function has ended, and left no call to wait for. */
  get isOver(): boolean {
    return !!this.conclusion && !!this.neededCalls().next().done;
  }

  /** The waits and sleeps that can still move the function. */
  get waits(): ListeningWaits | undefined {
    return this.conclusion ? undefined : this.steps.waits;
  }

  /** Whether a wait is listening for a signal or for a subject's event. */
  get awaitsEvents(): boolean {
    return !!this.waits?.forEvents.size;
  }

  /** The waits as a list, which takes a step for each. */
  activeWaits(): OpenWait[] {
    return [...(this.waits?.all() ?? [])];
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

  /** Keeps the function from taking a step's number that an undo has used. */
  skipStep(step: number): void {
    this.#lastStep = Math.max(this.#lastStep, step);
  }

  /** Only history says which signals have had their reply, since the code may have changed. */
  noteReply(step: number): void {
    this.#replied ??= new Set();
    this.#replied.add(step);
  }

  snapshotData(): Encoded | undefined {
    return this.data?.snapshot();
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
    const { listening, abandoned } = this.steps.review();
    const { swallowed } = this.promises;
    if (swallowed && outcome.type === 'signal_received') this.#noteSwallowed(outcome.name, wait, swallowed);
    if (this.conclusion) {
      // A call that a helper awaits may be part of a race that is over.
      const mayHaveLost = this.promises.hasLosers;
      if (this.#mayHaveLost && !mayHaveLost) this.steps.recallAll();
      this.#mayHaveLost = mayHaveLost;
    } else {
      if (!this.steps.canMove()) this.#fault = nonDurableAwait();
      this.throwIfFaulted();
      for (const each of listening) this.#requireSignalsFree(each);
      if (swallowed && wait) this.#requireSignalsFree(wait as OpenWait);
    }
    for (const subject of this.mailbox.takeAbandoned()) this.#abandoned.subjects.push(subject);
    for (const call of abandoned) this.#abandoned.calls.push(call);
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
    if (!this.#isReplaying) this.#reaction.logs.push({ level: 'warn', message, fields: { signal: name } });
    if (!this.isStrict) return;
    this.#swallowedSignals ??= new Map();
    append(this.#swallowedSignals, signalKey(wait?.scope?.branch?.token, name), outcome);
  }

  /** Throws if the wait's branch listens twice for one of its signals, or for one that has already been swallowed. */
  #requireSignalsFree(wait: OpenWait): void {
    const waits = this.steps.waits as ListeningWaits;
    const token = wait.scope?.branch?.token;
    for (const name of waits.signalsOf(wait)) {
      const count = waits.countIn(token, name);
      if (count > 1) throw twoWaitsListen(name);
      const swallowed = count > 0 && this.#swallowedSignals?.get(signalKey(token, name));
      if (!swallowed) continue;
      if (swallowed.some(({ isRead }) => !isRead)) throw signalSwallowed(name);
      swallowed.length = 0;
    }
  }

  get #isReplaying(): boolean {
    return this.#recordedPatches !== undefined;
  }

  throwIfFaulted(): void {
    if (this.#fault) throw this.#fault;
  }

  #turn(begin: () => void): Promise<void> {
    let began = 0;
    let leave: (() => void) | undefined;
    let pause: Promise<void> | undefined;
    return new Promise((resolve, reject) =>
      this.promises.takeTurn(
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
          if (pause) return resolve(pause.then(() => this.#turn(begin)));
          leave?.();
          this.#inTurn = false;
          this.#reaction.busyMs = performance.now() - began;
          try {
            resolve(this.pace?.spent(this.#reaction.busyMs));
          } catch (error) {
            reject(error);
          }
        },
      ),
    );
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
      if (outcome.type === 'event_taken') this.#takeEvent(step as OpenWait);
      else if (outcome.type === 'signal_received') deliverSignal(step, outcome, this.#replier(outcome));
      else deliverOutcome(step, outcome);
    }
  }

  #replier({ step, seq, name }: Omit<SignalReplied, 'type' | 'result'>): (value?: unknown) => void {
    return (value) =>
      this.#guard(() => {
        if (this.#isReplaying || this.#replied?.has(step)) return;
        const result = encode(value, `The reply to "${name}"`);
        this.#emit({ type: 'signal_replied', step, seq, name, result }, result.length);
        this.noteReply(step);
      });
  }

  #receive(event: PendingEvent, owner?: BranchScope): void {
    this.mailbox.add(event, owner);
    this.steps.waits?.noteEvent(subjectOf(event.name));
  }

  #takeEvent(wait: OpenWait): void {
    const match = this.mailbox.take(wait) as WaitMatch;
    // A subject's last event stays, so the other waits have nothing new to find.
    if (!match.pending.closes) this.steps.waits?.noteEvent(subjectOf(match.pending.name));
    deliverMatch(match);
  }

  #start(started: RunStarted): void {
    this.#lastStep = started.stepOffset ?? 0;
    this.isStrict = started.format !== undefined;
    this.data = new DataFields(started.input);
    const context = createContext(
      shortLived<ContextHost>({
        tenant: this.#run.tenant,
        runId: this.#run.runId,
        program: this.program,
        data: this.data,
        setData: (key, value) => this.#setData(key, value),
        requireRoom: (branches) => this.#isReplaying || this.#charge(branches, 0),
        now: () => this.#now,
        isReplaying: () => this.#isReplaying,
        knowsSubject: (subject) => this.mailbox.knows(subject),
        guard: (use) => this.#guard(use),
        noteDropped: () => this.#noteDropped(),
        openStep: (request) => this.#openStep(request),
        setState: (state) => {
          if (state !== this.state) this.#emit({ type: 'state_changed', state });
          this.state = state;
        },
        patched: (name) => this.#patched(name),
        continueAsNew: (input) => {
          this.conclusion = { status: 'continued', input };
        },
        log: (line) => this.#guard(() => this.#log(line)),
      }),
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
    if (!this.#isReplaying && this.#reaction.logs.at(-1)?.message !== message)
      this.#reaction.logs.push({ level: 'warn', message });
  }

  #conclude(describe: () => Conclusion): void {
    this.conclusion ??= this.#guard(describe);
  }

  /** A run keeps its first answer, so that it never mixes the two sides of one patch. */
  #patched(name: string): boolean {
    this.#patches ??= new Map();
    const known = this.#patches.get(name);
    if (known !== undefined) return known;
    const applies = this.#recordedPatches?.includes(name) ?? true;
    this.#patches.set(name, applies);
    if (applies) this.#emit({ type: 'patch_applied', name });
    return applies;
  }

  #openStep(request: StepRequest): Promise<unknown> {
    const event = Object.assign(request, { step: ++this.#lastStep, branch: currentScope()?.branch });
    const payloadBytes = event.type === 'action_scheduled' ? event.payload.length : 0;
    this.#emit(event, payloadBytes + (this.#isReplaying ? 0 : bytesBesidePayload(event)));
    return this.steps.open(event, this.#now);
  }

  #emit(event: RunEvent, bytes = 0): void {
    this.#charge(1, bytes);
    this.#reaction.events.push(event);
  }

  #log(line: LogLine): void {
    if (this.#isReplaying) return;
    const bytes = bytesPerLogLine + roughSize([line.message, line.fields], maxWeighedValues);
    this.#charge(0, bytes);
    this.#reaction.logBytes += bytes;
    this.#reaction.logs.push(line);
  }

  #setData(key: string, value: unknown): void {
    const data = this.data as DataFields;
    if (!this.#isReplaying) this.#stopAt(data.overflow(key, value));
    data.set(key, value);
  }

  /** Throws unless the turn has room for that many more. */
  #charge(events: number, bytes: number): void {
    this.#bytesInTurn += bytes;
    this.#stopAt(turnPastLimits(this.#reaction.events.length + events, this.#bytesInTurn));
  }

  #stopAt(overrun: BatonflowError | undefined): void {
    if (!overrun) return;
    this.promises.isOverrun = true;
    this.#overrun = this.promises.interruption = overrun;
    throw overrun;
  }

  #guard<Result>(use: () => Result): Result | undefined {
    if (this.#fault || this.conclusion || currentScope()?.closed) return undefined;
    if (!this.#inTurn) {
      this.#fault = nonDurableAwait();
      this.#onStray(this.#run);
      return undefined;
    }
    const result = this.#stallOnError(use);
    // It ends the loop that made the excess. Thrown more than once, it would keep one that catches errors spinning.
    const overrun = this.#overrun;
    this.#overrun = undefined;
    if (overrun) throw overrun;
    return result;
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

/** What else makes a step's event long. */
function bytesBesidePayload(event: OpenStep['event']): number {
  const headers = event.type === 'action_scheduled' ? event.headers : undefined;
  let bytes = headers ? JSON.stringify(headers).length : 0;
  if (event.type === 'wait_started') for (const name of event.names) bytes += name.length + 3;
  if (event.branch) for (const address of event.branch.addresses) bytes += address.length + 3;
  return bytes;
}
