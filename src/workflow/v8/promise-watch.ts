import { setImmediate } from 'node:timers';
import { promiseHooks } from 'node:v8';

// Watches the promises that a workflow creates by itself, such as those of its async helpers, to learn whether
// anything handles their failure and whether they have lost a native `Promise.race`. It never changes their timing.
//
// Only this folder depends on how V8 implements promises, so run the workflow tests on each new Node.js version.
// It relies on four things:
// 1. `await p` reads `p.constructor`. If that is `Promise`, it subscribes directly and never calls `p.then`.
// 2. A combinator (`Promise.race`, `all`, `any` or `allSettled`) reads `constructor` too, and then calls `then` with
//    two native functions that have no name. They are called resolvers here.
// 3. The entrants of one combinator share resolvers, which shows which promises compete.
// 4. `v8.promiseHooks` reports each promise synchronously, as it is created and as it settles.

export type Callback = (outcome: unknown) => unknown;
// Not a WeakMap: a minor garbage collection keeps all its values, and each of these leads to a whole execution.
const shared = Symbol('combinator');

type Resolver = Callback & { [shared]?: Combinator };
export type Resolvers = readonly [Resolver, Resolver];

/** The promises that share one resolver. `Promise.race` gives all its entrants the same pair, and `Promise.all` one `reject`. */
interface Combinator {
  entrants: number;
  /** The first to call the resolver decides, so the others have lost. */
  decided: boolean;
  /** The entrants that are not steps, and are still pending. */
  helpers?: Set<Watched>;
  /** Told when it turns out to be a race, and when it is decided. */
  listeners: (() => void)[];
}

interface Consumers {
  /** Each `await`, each `then` that takes a value, and each undecided combinator. */
  readers: number;
}

const consumers = Symbol('consumers');

/** It has `consumers` once anything has subscribed to it. */
type Watched = Promise<unknown> & { [consumers]?: Consumers };

/** The watch of the workflow whose turn is in progress. */
let current: PromiseWatch | undefined;
/** Set while this module subscribes, so that it does not count itself as a consumer. */
let subscribing = false;
/** The promise whose `constructor` has just been read. A combinator does that too, before it calls `then`. */
let lastConstructorRead: Watched | undefined;

/** An outcome that went only to a helper which had already lost its race. */
export interface SwallowedOutcome {
  /** The workflow has since come back to one of the promises that it settled. */
  isRead: boolean;
}

/** The promises of one workflow function. */
export class PromiseWatch {
  /** The errors of the rejected promises that nothing has subscribed to. */
  readonly unhandled = new Map<Promise<unknown>, unknown>();
  /** The undecided races that have a helper among their entrants. */
  readonly races = new Set<Combinator>();
  /** The pending helpers that have lost a race, each with the turn in which it did. */
  readonly losers = new Map<Watched, number>();
  turn = 0;
  /** Set if the last turn's outcome was swallowed. */
  swallowed: SwallowedOutcome | undefined;
  #unread: WeakMap<Promise<unknown>, SwallowedOutcome> | undefined;
  /** The losers that may have no consumer. One that has gets back in by losing again. */
  #unwanted: Watched[] | undefined;
  /** Set once the function has passed a limit. It may still make countless promises, so those are only kept harmless. */
  isOverrun = false;
  /** Thrown at the next combinator, which then leaves the rest of its entrants alone. */
  interruption: Error | undefined;

  /**
   * Gives a workflow one turn of the event loop to itself. `begin` hands it an outcome, every continuation
   * that follows from it runs, and then `end` is called. Nothing else runs between two adjacent immediates.
   */
  takeTurn(begin: () => void, end: () => void): void {
    let stopInit: ReturnType<typeof promiseHooks.onInit>;
    let stopTracing: (() => void) | undefined;
    setImmediate(() => {
      current = this;
      this.swallowed = undefined;
      stopInit = promiseHooks.onInit(watch);
      if (this.losers.size > 0) stopTracing = this.#trace();
      begin();
    });
    setImmediate(() => {
      stopInit();
      stopTracing?.();
      current = lastConstructorRead = undefined;
      end();
    });
  }

  get hasLosers(): boolean {
    for (let loser = this.#unwanted?.at(-1); loser; loser = this.#unwanted?.at(-1)) {
      if (this.losers.has(loser) && countConsumers(loser) === 0) return true;
      this.#unwanted?.pop();
    }
    return false;
  }

  get hasSwallowed(): boolean {
    return !!this.#unread;
  }

  noteLoser(helper: Watched): void {
    this.losers.set(helper, this.turn);
    this.#unwanted ??= [];
    this.#unwanted.push(helper);
  }

  noteConsumed(promise: Promise<unknown>): void {
    this.unhandled.delete(promise);
    const swallowed = this.#unread?.get(promise);
    if (swallowed) swallowed.isRead = true;
  }

  /** Follows the turn's outcome through the promises that it settles. It is swallowed if its one path ends in a loser. */
  #trace(): () => void {
    const settled: Watched[] = [];
    let [isShared, isDropped] = [false, false];
    const stop = promiseHooks.onSettled((promise: Watched & { isShared?: boolean }) => {
      const count = countConsumers(promise);
      settled.push(promise);
      isShared ||= promise.isShared || count > 1;
      isDropped ||= count === 0 && (this.losers.get(promise) ?? this.turn) < this.turn;
    });
    return () => {
      stop();
      if (isShared || !isDropped) return;
      this.swallowed = { isRead: false };
      this.#unread ??= new WeakMap();
      for (const promise of settled) this.#unread.set(promise, this.swallowed);
    };
  }
}

export function currentWatch(): PromiseWatch | undefined {
  return current;
}

function countConsumers({ [consumers]: own }: Watched): number {
  return own?.readers ?? 0;
}

export function isResolver(callback: unknown): callback is Callback {
  return (
    typeof callback === 'function' &&
    callback.name === '' &&
    Function.prototype.toString.call(callback).endsWith('{ [native code] }')
  );
}

export function isDecided(resolvers: Resolvers): boolean {
  return resolvers.some((resolver) => resolver[shared]?.decided);
}

export function isRace([resolve]: Resolvers): boolean {
  return (resolve[shared]?.entrants ?? 0) > 1;
}

/**
 * Registers an entrant, and returns the callbacks to subscribe in place of the resolvers. `onChange` is called when
 * `isRace` or `isDecided` may have changed.
 */
export function enterCombinator(
  resolvers: Resolvers,
  onChange: () => void,
  helper?: Watched,
): [Callback, Callback] {
  if (current?.interruption) {
    const { interruption } = current;
    current.interruption = undefined;
    throw interruption;
  }
  const own = resolvers.map((resolver) => {
    resolver[shared] ??= { entrants: 0, decided: false, listeners: [] };
    const combinator = resolver[shared];
    if (++combinator.entrants === 2) combinator.listeners[0]?.();
    combinator.listeners.push(onChange);
    if (helper) combinator.helpers = (combinator.helpers ?? new Set()).add(helper);
    return combinator;
  }) as [Combinator, Combinator];
  if (own[0].entrants > 1 && own[0].helpers) current?.races.add(own[0]);

  const deciding = (side: 0 | 1) => (outcome: unknown) => {
    if (helper) {
      for (const combinator of own) combinator.helpers?.delete(helper);
      current?.losers.delete(helper);
    }
    // A rejection does not end a `Promise.any`, whose entrants each have their own `reject`.
    const isOver = side === 0 || own[1].entrants > 1 || own[0].helpers?.size === 0;
    if (isOver) current?.races.delete(own[0]);
    if (!own[side].decided) {
      own[side].decided = true;
      for (const loser of own[side].helpers ?? []) current?.noteLoser(loser);
      for (const listener of own[side].listeners.splice(0)) listener();
    }
    return resolvers[side](outcome);
  };
  return [deciding(0), deciding(1)];
}

function consumersOf(promise: Watched): Consumers {
  current?.noteConsumed(promise);
  promise[consumers] ??= { readers: 0 };
  return promise[consumers];
}

function subscribe(promise: Watched, onFulfilled: unknown, onRejected: unknown): Promise<unknown> {
  const was = subscribing;
  subscribing = true;
  try {
    return Promise.prototype.then.call(promise, onFulfilled as Callback, onRejected as Callback);
  } finally {
    subscribing = was;
  }
}

const watchedPrototype: object = Object.create(Promise.prototype, {
  // `await` reads this. Returning Promise keeps it from wrapping the promise, which would take more microtasks.
  constructor: {
    get(this: Watched): PromiseConstructor {
      if (subscribing || this === watchedPrototype) return Promise;
      consumersOf(this).readers++;
      lastConstructorRead = this;
      return Promise;
    },
  },
  // biome-ignore lint/suspicious/noThenProperty: this is a promise
  then: {
    writable: true,
    value(this: Watched, onFulfilled?: unknown, onRejected?: unknown): Promise<unknown> {
      const own = consumersOf(this);
      if (!isResolver(onFulfilled) || !isResolver(onRejected)) {
        if (onFulfilled) own.readers++;
        return subscribe(this, onFulfilled, onRejected);
      }
      if (lastConstructorRead !== this) own.readers++;
      const resolvers: Resolvers = [onFulfilled, onRejected];
      let isCounted = true;
      const recount = (): void => {
        if (!isCounted || !isDecided(resolvers)) return;
        isCounted = false;
        own.readers--;
      };
      recount();
      return subscribe(this, ...enterCombinator(resolvers, recount, this));
    },
  },
});

let isInHook = false;

/**
 * A workflow may start an async helper and await it some steps later. If the helper failed meanwhile with no handler
 * at all, Node would end the process, and every worker that replayed the run after it.
 */
function watch(promise: Watched, parent: Promise<unknown> | undefined): void {
  lastConstructorRead = undefined;
  // A step subscribes to itself.
  if (isInHook || 'isShared' in promise) return;
  isInHook = true;
  try {
    if (current?.isOverrun) return void subscribe(promise, undefined, ignore);
    // Those that `await` and steps make for their own use never reach the workflow.
    const isPlain = (!parent || subscribing) && Object.getPrototypeOf(promise) === Promise.prototype;
    subscribe(promise, undefined, (error: unknown) => {
      if (isPlain && !promise[consumers]) current?.unhandled.set(promise, error);
    });
    if (isPlain) Object.setPrototypeOf(promise, watchedPrototype);
  } finally {
    isInHook = false;
  }
}

function ignore(): void {}
