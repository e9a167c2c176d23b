import { minBy } from '../../core/collections.ts';
import { BatonflowError } from '../../core/errors.ts';
import type { Queryable } from '../../database/sql.ts';
import { childEventName } from '../../workflow/children.ts';
import type { Execution } from '../../workflow/execution/execution.ts';
import type { ActionScheduled, Carry, OutcomeEvent, RunEvent, WaitStarted } from '../../workflow/history.ts';
import type { RunKey } from '../run.ts';
import {
  type Carried,
  type CarriedOutcome,
  type CarriedStep,
  isKept,
  type RestartRequest,
  readCarried,
} from '../storage/carried-steps.ts';
import { pagesOfHistory } from '../storage/history.ts';
import {
  type Fingerprint,
  fingerprintOf,
  hasSameTarget,
  inSameBranch,
  isSameWait,
  mayBeRenamed,
} from './carried-matches.ts';

export const restartRecorderName = 'batonflow:restarts';

/** An outcome that a restarted run has taken over, for the recorder that shows it in the run's request. */
export interface KeptEffect extends RunKey {
  request: RestartRequest;
  earlierRuns: string[];
  step: CarriedStep;
  event: CarriedOutcome['event'];
}

export interface DueOutcome extends CarriedOutcome {
  of: CarriedStep;
  /** The new run's step. A signal has none, and goes to whichever wait accepts it. */
  step?: number;
}

/**
 * Gives a restarted run the outcomes that it keeps, as its function takes the same steps. Both the match and the outcome
 * go into the run's own history, so replay and compensation need nothing of this.
 */
export class Carryover {
  readonly carried: Carried;
  readonly bytes: number;
  /** How much of the run's history it has noted. */
  position = 0;
  readonly #run: RunKey;
  readonly #times: Set<number>;
  readonly #earlierTimes: ReadonlySet<number>;
  /** By their indexes, the carried steps that no step has matched, and those that one with another payload has. */
  readonly #free: Map<number, CarriedStep>;
  readonly #matchedLoosely = new Map<number, CarriedStep>();
  /** By their order. */
  readonly #due = new Map<number, DueOutcome>();
  readonly #fingerprints = new Map<CarriedStep, Fingerprint>();
  /** The ids of the earlier runs' tasks that it has taken over. */
  readonly keptTasks: string[] = [];

  constructor({ tenant, runId }: RunKey, carried: Carried & { bytes: number }) {
    this.bytes = carried.bytes;
    this.#run = { tenant, runId };
    this.carried = carried;
    this.#times = new Set(carried.times);
    this.#earlierTimes = new Set(carried.times);
    this.#free = new Map(carried.steps.entries());
    for (const of of carried.steps)
      for (const outcome of of.outcomes)
        if (outcome.event.type === 'signal_received') this.#due.set(outcome.order, { ...outcome, of });
  }

  /** Brings `known`, or a new one, to the end of the stored history. Undefined once the run has begun anew. */
  static async of(
    db: Queryable,
    run: RunKey & { position: number },
    known: Carryover | undefined,
  ): Promise<Carryover | undefined> {
    const { tenant, runId, position: until } = run;
    const carryover =
      known ?? new Carryover(run, (await readCarried(db, run)) as Carried & { bytes: number });
    for await (const page of pagesOfHistory(db, { tenant, runId, position: carryover.position, until })())
      for (const { at, events } of page)
        for (const event of events) {
          if (event.type === 'run_continued') return undefined;
          carryover.note(event, at);
        }
    carryover.position = until;
    return carryover;
  }

  note(event: RunEvent, at: number): void {
    this.#times.add(at);
    if ('kept' in event && event.kept !== undefined) this.#due.delete(event.kept);
    if (!('carry' in event) || !event.carry) return;
    const { index, isKept, isLoose } = event.carry;
    const of = this.carried.steps[index] as CarriedStep;
    this.#free.delete(index);
    if (isLoose) this.#matchedLoosely.set(index, of);
    if (!isKept) return;
    for (const outcome of of.outcomes) {
      if (outcome.event.type === 'signal_received') continue;
      this.#due.set(outcome.order, { ...outcome, of, step: event.step });
      if (of.kind === 'task' && outcome.event.type === 'event_received' && outcome.event.closes)
        this.keptTasks.push(outcome.event.name.split(':')[1] as string);
    }
  }

  /** Marks a step that the function has just taken with what it takes over. Throws if that could double an effect. */
  match(event: ActionScheduled | WaitStarted, execution: Execution, now: number): void {
    this.#times.add(now);
    const carry =
      event.type === 'wait_started' ? this.#matchWait(event, now) : this.#matchAction(event, execution);
    if (carry) event.carry = carry;
    this.note(event, now);
  }

  /** The kept outcome of a dispatch or a record. */
  commitOf(step: number): DueOutcome {
    const isCommit = (due: DueOutcome): boolean => due.step === step && due.event.type === 'action_committed';
    return [...this.#due.values()].find(isCommit) as DueOutcome;
  }

  /** Of the kept outcomes that the function can take now, the one that came first in the earlier run. */
  next({ waits, steps }: Execution): DueOutcome | undefined {
    const ready = [...this.#due.values()].flatMap((due): DueOutcome | [] => {
      const { event } = due;
      if (event.type === 'signal_received') {
        const wait = waits?.accepting({ name: event.name, branch: event.to });
        return wait ? { ...due, step: wait.event.step } : [];
      }
      if (event.type !== 'timer_fired') return due;
      const wait = steps.find(due.step as number);
      return waits && wait?.promise.demand.wanted && !wait.scope?.closed ? due : [];
    });
    return minBy(ready, ({ order }) => order);
  }

  /** The outcome as the new run's history has it. */
  outcomeOf({ event, step, order }: DueOutcome): OutcomeEvent {
    // Below the number of any command, and in the earlier run's order.
    if (event.type === 'event_received') return { ...event, seq: order / (order + 1), kept: order };
    const own = { step: step as number, kept: order };
    return event.type === 'signal_received' ? { ...event, ...own, seq: 0 } : { ...event, ...own };
  }

  /** The kept steps that the function has not taken and that a failure is to undo, as steps after `lastStep`. */
  unreached(lastStep: number): ActionScheduled[] {
    return [...this.#free]
      .filter(([, step]) => step.isUndoable && isKept(step) && step.key !== undefined)
      .map((each, index) => {
        const { branch: _, ...taken } = each[1].taken as ActionScheduled;
        return {
          ...taken,
          step: lastStep + index + 1,
          carry: { ...carryOf(each, taken), isUnreached: true },
        };
      });
  }

  effectOf({ of: step, event }: DueOutcome): KeptEffect | undefined {
    const { request, earlierRuns } = this.carried;
    const isShown = step.kind === 'approval' || step.kind === 'task' || step.kind === 'child';
    return isShown ? { ...this.#run, request, earlierRuns, step, event } : undefined;
  }

  #matchWait(wait: WaitStarted, now: number): Carry | undefined {
    for (const { child } of this.carried.steps)
      if (child?.isOpen && wait.names.includes(childEventName(child.runId, 'Ended')))
        throw diverged(
          `waits for the child ${child.runId}, which reports to an earlier run`,
          'once that child has ended',
        );
    for (const [index, step] of this.#free)
      if (isSameWait(step, wait, now)) return { index, isKept: isKept(step) || undefined };
    return undefined;
  }

  #matchAction(event: ActionScheduled, execution: Execution): Carry | undefined {
    if (event.undoesEarlier || event.keepsEarlier) return undefined;
    const own = new Map<boolean, Fingerprint>();
    const hasPayload = (step: CarriedStep, how: keyof Fingerprint): boolean => {
      const isTask = step.kind === 'task';
      if (!own.has(isTask)) own.set(isTask, this.#fingerprint(event, isTask, this.#times));
      return this.#fingerprintOf(step)[how] === own.get(isTask)?.[how];
    };
    const isCandidate = ([, step]: [number, CarriedStep]): boolean => {
      const { taken } = step;
      if (taken.type !== 'action_scheduled') return false;
      if (taken.action === event.action) return true;
      return (
        mayBeRenamed(execution.program, taken, event) &&
        (hasSameTarget(taken, event) || hasPayload(step, 'exact'))
      );
    };
    const isSame = (step: CarriedStep, how: keyof Fingerprint): boolean => {
      const taken = step.taken as ActionScheduled;
      return taken.mode === event.mode && hasSameTarget(taken, event) && hasPayload(step, how);
    };
    const candidates = [...this.#free].filter(isCandidate);
    for (const how of ['exact', 'timeless'] as const) {
      // An effect that stands comes first, so that an attempt which failed before it is not made in its place.
      const same = minBy(
        candidates.filter(([, step]) => isSame(step, how)),
        ([, step]) =>
          (isKept(step) ? 0 : mayHaveEffect(step) ? 2 : 4) + Number(!inSameBranch(step.taken, event)),
      );
      if (same) return carryOf(same, event);
    }
    if ([...this.#matchedLoosely].filter(isCandidate).some(([, step]) => isSame(step, 'timeless')))
      throw diverged(
        `takes "${event.action}" in another order than the earlier run did`,
        'with code that keeps that order',
      );
    if (candidates.some(([, step]) => step.isFinal))
      throw diverged(
        'asks for something else than the earlier run, which was rejected',
        'with code that asks the same, or have its requester send it again',
      );
    const others = candidates.filter(([, step]) => !step.isAftermath);
    // Another branch of the same fork has steps of its own, but new code may have moved a step into a fork or out of one.
    const changed =
      others.find(([, step]) => inSameBranch(step.taken, event)) ??
      others.find(([, step]) => step.key !== undefined && step.taken.branch?.fork !== event.branch?.fork);
    return changed && this.#matchChanged(changed, event, execution);
  }

  /** The step is in the place of a carried one, with another payload or target. */
  #matchChanged(
    [index, step]: [number, CarriedStep],
    event: ActionScheduled,
    execution: Execution,
  ): Carry | undefined {
    // People are asked again. Their earlier answer stays free for the request that it was given to.
    if (step.kind === 'task' || step.kind === 'approval') return undefined;
    // If a step that was handled went well this time, what the run did in its place would stand beside it.
    if (!mayHaveEffect(step) && step.cause !== 'handled') return { index };
    const { ifChanged } = this.carried.request;
    const taken = step.taken as ActionScheduled;
    // A corrected payload is the usual fix for a call that failed. Among calls made at once, it could be another's.
    const isCorrection =
      step.cause === 'uncertain' &&
      hasSameTarget(taken, event) &&
      inSameBranch(taken, event) &&
      ![...execution.neededCalls()].some(
        (other) => other.step !== event.step && !other.carry?.isKept && inSameBranch(other, event),
      );
    // What people approved in a child, they approved for its earlier input.
    const canKeep = step.kind !== 'child' && (taken.mode === event.mode || !isKept(step));
    if (isCorrection || (ifChanged === 'keep' && canKeep))
      return { ...carryOf([index, step], event), isLoose: true };
    if (ifChanged === 'repeat') return undefined;
    throw diverged(
      `takes "${event.action}" with another payload or target than the earlier run, ${whyItMatters(step)}`,
      `with ifChanged set to ${canKeep ? '"keep" or ' : ''}"repeat"`,
    );
  }

  #fingerprintOf(step: CarriedStep): Fingerprint {
    const known =
      this.#fingerprints.get(step) ??
      this.#fingerprint(step.taken as ActionScheduled, step.kind === 'task', this.#earlierTimes);
    this.#fingerprints.set(step, known);
    return known;
  }

  #fingerprint({ payload }: ActionScheduled, isTask: boolean, times: ReadonlySet<number>): Fingerprint {
    return fingerprintOf(payload, isTask, [this.#run.runId, ...this.carried.earlierRuns], times);
  }
}

function mayHaveEffect({ cause, key }: CarriedStep): boolean {
  return key !== undefined || cause === 'done' || cause === 'resumed';
}

function whyItMatters(step: CarriedStep): string {
  if (step.cause === 'handled') return 'which went another way when it failed';
  return `where it ${isKept(step) ? 'had' : 'may have had'} its effect`;
}

function carryOf([index, step]: [number, CarriedStep], { compensate }: ActionScheduled): Carry {
  const { key, cause, outcomes, child } = step;
  if (!isKept(step)) return { index, key, child: cause === 'resumed' ? child?.runId : undefined };
  const [{ event }] = outcomes as [CarriedOutcome];
  if (!compensate || key === undefined) return { index, key, isKept: true };
  const result = event.type === 'action_completed' ? event.result : undefined;
  return {
    index,
    key,
    isKept: true,
    undo: { payload: step.sent ?? (step.taken as ActionScheduled).payload, result },
  };
}

function diverged(problem: string, how: string): BatonflowError {
  return new BatonflowError(
    'restart_diverged',
    `This restarted run ${problem}. Nothing has been sent for that step. To go on, terminate the run and restart it ${how}.`,
  );
}
