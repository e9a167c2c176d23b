import type { ActionScheduled, WaitStarted } from '../history.ts';
import { StepPromise } from '../v8/step-promise.ts';
import type { ListeningWaits } from './listening.ts';
import type { OpenStep, OpenWait } from './open-step.ts';
import { currentScope } from './scope.ts';

type OpenAction = OpenStep<ActionScheduled>;

/** What a turn did to the open steps. */
interface StepChanges {
  /** The waits that have begun to listen. */
  listening: OpenWait[];
  /** The calls whose branch has been closed. */
  abandoned: number[];
}

/** The steps that a function has started and that have no outcome yet. A turn pays only for those that it touches. */
export class OpenSteps {
  /** Missing until the function first waits. */
  waits: ListeningWaits | undefined;
  readonly #newWaits: () => ListeningWaits;
  readonly #all = new Map<number, OpenStep>();
  /** The calls whose outcome something still awaits. */
  readonly #calls = new Set<OpenAction>();
  readonly #uncommitted = new Set<OpenAction>();
  /** The steps that may have become wanted or unwanted since `review`. */
  #touched: number[] = [];

  constructor(newWaits: () => ListeningWaits) {
    this.#newWaits = newWaits;
  }

  open(event: ActionScheduled | WaitStarted, startedAt: number): Promise<unknown> {
    const scope = currentScope();
    const id = event.step;
    const touch = (): void => void this.#touched.push(id);
    const step: OpenStep = { event, startedAt, scope, promise: new StepPromise(touch), isAbandoned: false };
    this.#all.set(id, step);
    if (event.type === 'action_scheduled' && event.mode !== 'call') this.#uncommitted.add(step as OpenAction);
    else if (scope) scope.onClose(touch);
    touch();
    return step.promise;
  }

  find(id: number): OpenStep | undefined {
    return this.#all.get(id);
  }

  close(id: number): OpenStep | undefined {
    const step = this.#all.get(id);
    if (!step) return undefined;
    this.#all.delete(id);
    if (step.event.type === 'wait_started') this.waits?.delete(step as OpenWait);
    else (step.event.mode === 'call' ? this.#calls : this.#uncommitted).delete(step as OpenAction);
    return step;
  }

  /** Takes in what a turn has done. Until then, the other methods know only the turns before it. */
  review(): StepChanges {
    const changes: StepChanges = { listening: [], abandoned: [] };
    for (const id of this.#touched) {
      const step = this.#all.get(id);
      if (step?.event.type === 'wait_started') this.#reviewWait(step as OpenWait, changes);
      else if (step?.event.mode === 'call') this.#reviewCall(step as OpenAction, changes);
    }
    this.#touched = [];
    return changes;
  }

  #reviewWait(wait: OpenWait, changes: StepChanges): void {
    this.waits ??= this.#newWaits();
    if (!isWanted(wait)) {
      this.waits.delete(wait);
      this.waits.giveUp(wait, 'lost');
    } else if (this.waits.add(wait)) changes.listening.push(wait);
  }

  #reviewCall(call: OpenAction, changes: StepChanges): void {
    if (isWanted(call)) this.#calls.add(call);
    else this.#calls.delete(call);
    if (!call.scope?.closed || call.isAbandoned) return;
    call.isAbandoned = true;
    changes.abandoned.push(call.event.step);
  }

  /** A timeout of 0 only polls, and so gives nothing up. */
  noteTimeout(wait: OpenWait): void {
    if ((wait.event.dueAt as number) > wait.startedAt) this.waits?.giveUp(wait, 'timedOut');
  }

  /** Undefined unless it is a call whose outcome can still reach the function. */
  openCall(id: number): ActionScheduled | undefined {
    const step = this.#all.get(id);
    return step?.event.type === 'action_scheduled' && !step.scope?.closed ? step.event : undefined;
  }

  /** Deleting a call from it sets that aside, until its demand changes or `recallAll` is called. */
  get awaitedCalls(): Set<OpenAction> {
    return this.#calls;
  }

  recallAll(): void {
    for (const step of this.#all.values())
      if (step.event.type === 'action_scheduled' && step.event.mode === 'call' && isWanted(step))
        this.#calls.add(step as OpenAction);
  }

  /** The oldest dispatch or record that the transition has yet to include. */
  nextUncommitted(): ActionScheduled | undefined {
    return this.#uncommitted.values().next().value?.event;
  }

  get uncommittedCount(): number {
    return this.#uncommitted.size;
  }

  /** False when no outcome could ever move the function again. */
  canMove(): boolean {
    return this.#uncommitted.size + this.#calls.size + (this.waits?.size ?? 0) > 0;
  }
}

function isWanted({ scope, promise }: OpenStep): boolean {
  return !scope?.closed && promise.demand.wanted;
}
