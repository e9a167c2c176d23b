import { currentScope, type Scope } from './scope.ts';

type Callback = (outcome: unknown) => unknown;

/** Someone who is waiting on a promise: an `await`, a combinator such as `Promise.race`, or a `then`. */
interface Follower {
  scope: Scope | undefined;
  resolvers?: [Callback, Callback];
  derived?: StepPromise<unknown>;
}

/** Resolvers that have been called. The entrants of a race share theirs, so the others then know that they lost. */
const spentResolvers = new WeakSet<Callback>();

/** How many steps each resolver has been given to. `Promise.all` gives each its own, and a race gives all one. */
const entrantsOf = new WeakMap<Callback, number>();

let speciesLookup = false;

/**
 * The promise of a durable step. It knows whether anyone still wants its outcome, so that a wait which lost
 * a native `Promise.race` stops taking signals, and takes them again if it is awaited later.
 */
export class StepPromise<Value> extends Promise<Value> {
  readonly resolve: (value: Value) => void;
  readonly reject: (error: unknown) => void;
  readonly #onFollowed: () => void;
  #followers: Follower[] | undefined;

  constructor(onFollowed: () => void) {
    let settlers!: [(value: Value) => void, (error: unknown) => void];
    super((...given) => {
      settlers = given;
    });
    [this.resolve, this.reject] = settlers;
    this.#onFollowed = onFollowed;
    // The workflow may await it later, and until then a rejection is not unhandled.
    this.#subscribe(undefined, () => {});
  }

  static {
    // Both `await` and the combinators read this first. Answering Promise keeps them from wrapping the step.
    Object.defineProperty(StepPromise.prototype, 'constructor', {
      get(this: StepPromise<unknown>): PromiseConstructor {
        if (!speciesLookup && #followers in this) this.#follow({ scope: currentScope() });
        return Promise;
      },
    });
  }

  /** True until it has had followers and all of them have lost interest. */
  get wanted(): boolean {
    if (!this.#followers) return true;
    while (this.#followers.length > 0 && !isInterested(this.#followers.at(-1) as Follower))
      this.#followers.pop();
    return this.#followers.length > 0;
  }

  /** Whether someone waits for it only until something else comes first. */
  get racing(): boolean {
    return (this.#followers ?? []).some(
      (follower) =>
        isInterested(follower) &&
        (follower.scope?.racing ||
          follower.derived?.racing ||
          (!!follower.resolvers && (entrantsOf.get(follower.resolvers[0]) ?? 0) > 1)),
    );
  }

  // biome-ignore lint/suspicious/noThenProperty: this is a promise
  override then<Fulfilled = Value, Rejected = never>(
    onFulfilled?: ((value: Value) => Fulfilled | PromiseLike<Fulfilled>) | null,
    onRejected?: ((error: unknown) => Rejected | PromiseLike<Rejected>) | null,
  ): Promise<Fulfilled | Rejected> {
    if (isResolver(onFulfilled) && isResolver(onRejected)) {
      // The follower that the combinator's look at `constructor` has just added was no `await`.
      const last = this.#followers?.at(-1);
      if (last && !last.resolvers && !last.derived) this.#followers?.pop();
      entrantsOf.set(onFulfilled, (entrantsOf.get(onFulfilled) ?? 0) + 1);
      this.#follow({ scope: currentScope(), resolvers: [onFulfilled, onRejected] });
      return this.#subscribe(spending(onFulfilled), spending(onRejected)) as Promise<Fulfilled | Rejected>;
    }
    let source: StepPromise<unknown> = this as StepPromise<unknown>;
    const follow = (): void => source.#follow({ scope, derived });
    const scope = currentScope();
    const derived: StepPromise<unknown> = new StepPromise(follow);
    // A bare `catch` wants no outcome until someone waits on what it gives.
    if (onFulfilled) follow();
    // A step that a callback gives takes this one's place, so that it too knows who wants it.
    const chaining = (callback?: Callback | null): Callback | undefined =>
      typeof callback !== 'function'
        ? undefined
        : (outcome) => {
            const next = callback(outcome);
            if (!(next instanceof StepPromise)) return next;
            source = next;
            follow();
            return next.#subscribe(undefined, undefined);
          };
    this.#subscribe(chaining(onFulfilled as Callback), chaining(onRejected)).then(
      derived.resolve,
      derived.reject,
    );
    return derived as Promise<Fulfilled | Rejected>;
  }

  /** The native one would pass for a combinator. */
  override finally(onSettled?: (() => void) | null): Promise<Value> {
    const after = (): Promise<void> => Promise.resolve(onSettled?.());
    return this.then(
      (value) => after().then(() => value),
      (error) => after().then(() => Promise.reject(error)),
    );
  }

  #follow(follower: Follower): void {
    this.#followers ??= [];
    this.#followers.push(follower);
    this.#onFollowed();
  }

  #subscribe(onFulfilled: Callback | undefined, onRejected: Callback | undefined): Promise<unknown> {
    speciesLookup = true;
    const next = super.then(onFulfilled, onRejected);
    speciesLookup = false;
    return next;
  }
}

function isInterested({ scope, resolvers, derived }: Follower): boolean {
  return (
    !scope?.closed &&
    !resolvers?.some((resolver) => spentResolvers.has(resolver)) &&
    derived?.wanted !== false
  );
}

function isResolver(callback: unknown): callback is Callback {
  return (
    typeof callback === 'function' &&
    callback.name === '' &&
    Function.prototype.toString.call(callback).endsWith('{ [native code] }')
  );
}

function spending(resolver: Callback): Callback {
  return (outcome) => {
    spentResolvers.add(resolver);
    return resolver(outcome);
  };
}
