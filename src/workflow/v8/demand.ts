import type { BranchScope } from '../execution/scope.ts';
import { currentWatch, isDecided, isRace, type Resolvers } from './promise-watch.ts';

// Who wants the outcome of a step's promise. Each change is passed on as it happens, so asking costs nothing, however
// many steps are open.

/** Something that waits on a promise: an `await`, a combinator such as `Promise.race`, or a `then`. */
export class Consumer {
  readonly demand: Demand;
  readonly resolvers: Resolvers | undefined;
  /** For a `then`: the demand for the promise that it returned. */
  readonly derived: Demand | undefined;
  readonly #scope: BranchScope | undefined;
  /** A bare `catch` does not count until something waits on the promise that it returns. */
  counts = false;
  isInterested = false;
  isRacing = false;
  isAttached = false;
  lostInTurn = 0;

  constructor(demand: Demand, scope: BranchScope | undefined, resolvers?: Resolvers, derived?: Demand) {
    this.demand = demand;
    this.#scope = scope;
    this.resolvers = resolvers;
    this.derived = derived;
    scope?.onClose(() => this.refresh());
  }

  refresh(): void {
    if (this.update()) this.demand.passOn();
  }

  /** Brings its demand's counts up to date. False if they were. */
  update(): boolean {
    const { demand, resolvers, derived } = this;
    const isInterested =
      this.counts &&
      !this.#scope?.closed &&
      !(resolvers && isDecided(resolvers)) &&
      derived?.wanted !== false;
    const isRacing =
      isInterested && !!(this.#scope?.racing || derived?.racing || (resolvers && isRace(resolvers)));
    const isAttached = isInterested && !derived?.isDetached;
    if (!isInterested && this.isInterested) this.lostInTurn = currentTurn();
    else if (
      isInterested === this.isInterested &&
      isRacing === this.isRacing &&
      isAttached === this.isAttached
    )
      return false;
    demand.interested += +isInterested - +this.isInterested;
    demand.racers += +isRacing - +this.isRacing;
    demand.attached += +isAttached - +this.isAttached;
    this.isInterested = isInterested;
    this.isRacing = isRacing;
    this.isAttached = isAttached;
    return true;
  }
}

/** The consumers of one promise. */
export class Demand {
  /** Whether anything has subscribed to the promise. */
  isHandled = false;
  /** For the promise of a `then`: its part in the demand for the promise that it follows. */
  source: Consumer | undefined;
  interested = 0;
  racers = 0;
  attached = 0;
  readonly #onChange: (() => void) | undefined;
  #consumers: Consumer[] | undefined;

  constructor(onChange?: () => void) {
    this.#onChange = onChange;
  }

  /** True until it has had consumers and all of them have lost interest. */
  get wanted(): boolean {
    return !this.#consumers || this.interested > 0;
  }

  /** Whether someone waits for it only until something else comes first. */
  get racing(): boolean {
    return this.racers > 0;
  }

  /** Whether it ends in a `catch`, and nothing waits for it. */
  get isDetached(): boolean {
    return this.isHandled && this.attached === 0;
  }

  /** Whether its value may go to more than one place. */
  get isShared(): boolean {
    this.#newest();
    const open = (this.#consumers ?? []).filter(({ resolvers }) => !resolvers || !isDecided(resolvers));
    return new Set(open.map((consumer) => consumer.derived ?? consumer)).size > 1;
  }

  /** Adds the consumer, and so renews the interest in the promises that this one follows. */
  add(consumer: Consumer): void {
    let demand: Demand = this;
    for (let next: Consumer | undefined = consumer; next; next = demand.source) {
      if (next.demand.#newest() === next) break;
      demand = next.demand;
      demand.isHandled = true;
      demand.#consumers ??= [];
      demand.#consumers.push(next);
      next.counts = true;
      next.lostInTurn = currentTurn();
      next.update();
    }
    demand.passOn();
  }

  /** Takes back the `await` that a combinator's look at `constructor` seemed to be. `add` must follow. */
  retractAwait(): void {
    const last = this.#newest();
    if (!last || last.resolvers || last.derived) return;
    this.#consumers?.pop();
    last.counts = false;
    last.update();
  }

  /** Passes a change back along a chain of `then`s, for as far as it matters. */
  passOn(): void {
    let demand: Demand = this;
    while (demand.source?.update()) demand = demand.source.demand;
    demand.#onChange?.();
  }

  /** Forgets the newest consumers that had lost interest before this turn. */
  #newest(): Consumer | undefined {
    let last = this.#consumers?.at(-1);
    while (last && !last.isInterested && last.lostInTurn < currentTurn()) {
      this.#consumers?.pop();
      last = this.#consumers?.at(-1);
    }
    return last;
  }
}

function currentTurn(): number {
  return currentWatch()?.turn ?? 0;
}
