import { decode, type Encoded } from '../../database/codec.ts';
import { type ChildOptions, childEventName, startChildAction } from '../children.ts';
import type {
  ActionExhausted,
  ActionScheduled,
  EarlyEnding,
  OperationRoute,
  RunAmended,
  RunEvent,
} from '../history.ts';

export interface CompensableStep {
  scheduled: ActionScheduled;
  route: OperationRoute;
  result?: Encoded;
  /** In place of a result that is not kept in memory: how many events come before the one that has it. */
  resultIndex?: number;
  /** It has failed, perhaps after having its effect. No later refusal changes that. */
  uncertain?: boolean;
}

export type CompensationMove =
  | { move: 'wait' | 'finish' }
  | { move: 'undo'; undoable: CompensableStep }
  | { move: 'stall'; undoable: CompensableStep; error: Encoded };

/** The results that arrive while a run is being undone are past every limit on its history. */
const maxLateResultBytes = 8 * 1024 * 1024;

/** Tracks a run's side effects from its history alone, so that the run can be compensated without its function. */
export class CompensationState {
  /** Set once the function's part is over, and the run is being undone. After an amendment it then begins again. */
  ending: EarlyEnding | (RunAmended & { status: 'amended' }) | undefined;
  lastStep = 0;
  /** The side-effect recorders that the run has used. */
  readonly recorders = new Set<string>();
  /** The tokens of the branches that have dispatched, with undefined for the run's own flow. */
  readonly dispatchers = new Set<string | undefined>();
  /** The calls that have run out of attempts and wait for a retry, by step. */
  readonly exhausted = new Map<number, ActionExhausted>();
  /** The steps of the calls of `context.compensate()` that are under way, the oldest first. */
  requests: readonly number[] = [];
  /** For each child that ends with the run and has yet to, the event that will say so. */
  readonly openChildren = new Set<string>();
  /** The names of the events that have ended a task, a child or a wait for a shared task. */
  readonly lastEvents = new Set<string>();
  /** The steps that are starting such a child. */
  readonly #childStarts = new Set<number>();
  /** Steps whose outbox entry will report back. */
  readonly #unsettled = new Set<number>();
  /** Steps that have had, or may have had, an effect to undo, oldest first. */
  #undoable: CompensableStep[] = [];
  /** Those that failed with no effect, by step. A retry may send one again. */
  readonly #refused = new Map<number, CompensableStep>();
  #undo: { step: number; undoes: number; error?: Encoded } | undefined;
  #eventCount = 0;
  #lateResultBytes = 0;

  get hasUnsettled(): boolean {
    return this.#unsettled.size > 0;
  }

  get hasUndoable(): boolean {
    return this.#undoable.length > 0;
  }

  /** Whether a new round, of this run or of an ancestor, is waiting for everything that this one began to be over. */
  get isAwaited(): boolean {
    return (
      this.ending?.status === 'amended' ||
      (this.ending?.status === 'canceled' && this.ending.cause === 'amended')
    );
  }

  /** What `nextRequestedMove` needs, for a transition that may yet be discarded. */
  copyForRequests(): CompensationState {
    const copy = new CompensationState();
    copy.lastStep = this.lastStep;
    copy.requests = this.requests;
    copy.#undoable = [...this.#undoable];
    copy.#undo = this.#undo && { ...this.#undo };
    for (const step of this.#unsettled) copy.#unsettled.add(step);
    for (const [step, refused] of this.#refused) copy.#refused.set(step, refused);
    return copy;
  }

  note(event: RunEvent): void {
    this.#eventCount++;
    if ('step' in event && event.step !== undefined) this.lastStep = Math.max(this.lastStep, event.step);
    switch (event.type) {
      case 'run_started':
        this.lastStep = event.stepOffset ?? 0;
        return;
      case 'action_exhausted':
        this.exhausted.set(event.step, event);
        return;
      case 'action_scheduled':
        if (event.undoesEarlier) {
          this.requests = [...this.requests, event.step];
          return;
        }
        if (event.keepsEarlier) {
          this.#keep();
          return;
        }
        if (event.mode === 'record') this.recorders.add(event.target);
        if (event.carry?.isKept) {
          const { undo } = event.carry;
          if (undo && event.compensate)
            this.#undoable.push({
              scheduled: event,
              route: event.compensate,
              result: undo.result,
              uncertain: true,
            });
          return;
        }
        if (event.action === startChildAction && !decode<ChildOptions>(event.payload).detached)
          this.#childStarts.add(event.step);
        if (event.mode === 'dispatch') this.dispatchers.add(event.branch?.token);
        if (event.mode === 'call' || event.compensate) this.#unsettled.add(event.step);
        // A step that is sent under an earlier run's key may have had its effect there.
        if (event.compensate)
          this.#undoable.push({ scheduled: event, route: event.compensate, uncertain: !!event.carry?.key });
        return;
      case 'action_committed':
        if (this.#childStarts.delete(event.step))
          this.openChildren.add(childEventName(decode<string>(event.result), 'Ended'));
        return;
      case 'event_received':
        this.openChildren.delete(event.name);
        if (event.closes) this.lastEvents.add(event.name);
        return;
      case 'action_completed':
        this.#unsettled.delete(event.step);
        if (event.step === this.requests[0]) this.requests = this.requests.slice(1);
        else if (event.step === this.#undo?.step) {
          this.#replace(this.#undo.undoes, () => []);
          this.#undo = undefined;
        } else this.#replace(event.step, (undoable) => [this.#withResult(undoable, event.result)]);
        return;
      case 'action_failed':
        this.#unsettled.delete(event.step);
        if (event.step === this.#undo?.step) this.#undo.error = event.error;
        else this.#replace(event.step, (undoable) => this.#afterFailure(undoable, event.uncertain));
        return;
      case 'compensation_started':
        this.ending = event.ending;
        return;
      case 'run_amended':
        // A cancellation that came after it may have been seen first.
        if (!this.ending || this.ending.status === 'amended') this.ending = { ...event, status: 'amended' };
        return;
      case 'undo_scheduled':
        this.#unsettled.add(event.step);
        this.#undo = { step: event.step, undoes: event.undoes };
        return;
      case 'run_retried':
        for (const { step, reopens } of this.exhausted.values()) if (!reopens) this.exhausted.delete(step);
        for (const step of event.resent ?? []) this.#resend(step);
        if (this.#undo?.error) this.#undo = undefined;
    }
  }

  /** Newest first, one at a time, and only when nothing is in flight, so that no compensation overtakes its step. */
  nextMove(): CompensationMove {
    if (this.isAwaited && this.hasUnsettled) return { move: 'wait' };
    const undoable = this.#undoable.at(-1);
    if (!undoable) return { move: this.isAwaited && this.openChildren.size > 0 ? 'wait' : 'finish' };
    return this.hasUnsettled ? { move: 'wait' } : this.#moveFor(undoable);
  }

  /** The same for the oldest of `requests`. The function goes on meanwhile, so only the step itself is waited for. */
  nextRequestedMove(): CompensationMove & { step?: number } {
    const undoable = this.#undoable[this.#placeOf(this.requests[0] as number) - 1];
    if (this.#undo && !this.#undo.error) return { move: 'wait' };
    if (!undoable) return { move: 'finish' };
    const { step } = undoable.scheduled;
    return this.#unsettled.has(step) ? { move: 'wait', step } : this.#moveFor(undoable);
  }

  /** What a `context.compensate()` has already asked for is undone all the same. */
  #keep(): void {
    const asked = this.requests.at(-1) ?? 0;
    this.#undoable.length = this.#placeOf(asked);
    for (const step of this.#refused.keys()) if (step > asked) this.#refused.delete(step);
  }

  #moveFor(undoable: CompensableStep): CompensationMove {
    if (!this.#undo?.error) return { move: 'undo', undoable };
    const failed = this.#undoable[this.#placeOf(this.#undo.undoes)] as CompensableStep;
    return { move: 'stall', undoable: failed, error: this.#undo.error };
  }

  #withResult(undoable: CompensableStep, result: Encoded): CompensableStep {
    if (this.ending) this.#lateResultBytes += result.length;
    const isKept = this.#lateResultBytes <= maxLateResultBytes;
    return isKept ? { ...undoable, result } : { ...undoable, resultIndex: this.#eventCount - 1 };
  }

  #afterFailure(undoable: CompensableStep, uncertain: boolean): CompensableStep[] {
    if (uncertain || undoable.uncertain) return [{ ...undoable, uncertain: true }];
    this.#refused.set(undoable.scheduled.step, undoable);
    return [];
  }

  #resend(step: number): void {
    this.exhausted.delete(step);
    this.#unsettled.add(step);
    const undoable = this.#refused.get(step);
    if (!undoable) return;
    this.#refused.delete(step);
    this.#undoable.splice(this.#placeOf(step), 0, undoable);
  }

  #replace(step: number, replace: (undoable: CompensableStep) => CompensableStep[]): void {
    const index = this.#placeOf(step);
    const undoable = this.#undoable[index];
    if (undoable?.scheduled.step === step) this.#undoable.splice(index, 1, ...replace(undoable));
  }

  /** Where the step is among the undoable ones, or would be. */
  #placeOf(step: number): number {
    let [low, high] = [0, this.#undoable.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#undoable[middle] as CompensableStep).scheduled.step < step) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
