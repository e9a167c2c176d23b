import type { ActionScheduled, WaitStarted } from './events.ts';
import { currentScope, type Scope } from './scope.ts';
import { StepPromise } from './step-promise.ts';

export interface Step<Event = ActionScheduled | WaitStarted> {
  event: Event;
  startedAt: number;
  scope: Scope | undefined;
  promise: StepPromise<unknown>;
}

export type Wait = Step<WaitStarted>;

/** The steps that a function has started and that have no outcome yet. */
export class OpenSteps {
  readonly #all = new Map<number, Step>();
  // Steps leave these when they are found unwanted, so that a loop of lost races stays linear.
  readonly #waits = new Set<Wait>();
  readonly #calls = new Set<Step<ActionScheduled>>();
  readonly #uncommitted = new Set<Step<ActionScheduled>>();

  open(event: ActionScheduled | WaitStarted, startedAt: number): Promise<unknown> {
    const home = this.#homeOf(event);
    const step: Step = {
      event,
      startedAt,
      scope: currentScope(),
      promise: new StepPromise(() => this.#all.has(event.step) && home.add(step)),
    };
    this.#all.set(event.step, step);
    home.add(step);
    return step.promise;
  }

  close(id: number): Step | undefined {
    const step = this.#all.get(id);
    if (!step) return undefined;
    this.#all.delete(id);
    this.#homeOf(step.event).delete(step);
    return step;
  }

  /** The waits and sleeps that someone wants. The others take no signal and set no timer. */
  listening(): Wait[] {
    return [...wanted(this.#waits)];
  }

  awaitedCalls(): Iterable<Step<ActionScheduled>> {
    return wanted(this.#calls);
  }

  /** The oldest dispatch or record that the transition has yet to take in. */
  nextUncommitted(): ActionScheduled | undefined {
    return this.#uncommitted.values().next().value?.event;
  }

  /** False when no outcome could ever move the function again. */
  canMove(): boolean {
    return this.#uncommitted.size > 0 || !wanted(this.#calls).next().done || !wanted(this.#waits).next().done;
  }

  #homeOf(event: Step['event']): Set<Step> {
    if (event.type === 'wait_started') return this.#waits;
    return event.mode === 'call' ? this.#calls : this.#uncommitted;
  }
}

function* wanted<Kind extends Step>(steps: Set<Kind>): Generator<Kind> {
  for (const step of steps) {
    if (!step.scope?.closed && step.promise.wanted) yield step;
    else steps.delete(step);
  }
}
