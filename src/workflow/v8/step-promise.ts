import { currentScope } from '../execution/scope.ts';
import { Consumer, Demand } from './demand.ts';
import { type Callback, currentWatch, enterCombinator, isResolver, type Resolvers } from './promise-watch.ts';

/** Set during our own call of the native `then`, which reads `constructor` too. */
let speciesLookup = false;

/**
 * The promise of a durable step. It knows whether anyone still wants its outcome, so that a wait which lost
 * a native `Promise.race` stops taking signals, and takes them again if it is awaited later.
 * promise-watch.ts lists the behaviour of V8 that this relies on.
 */
export class StepPromise<Value> extends Promise<Value> {
  readonly resolve: (value: Value) => void;
  readonly reject: (error: unknown) => void;
  readonly demand: Demand;
  /** For the promise of a `then`: the one that it follows. */
  #source: StepPromise<unknown> | undefined;

  /** `onChange` is called when its demand may have changed. */
  constructor(onChange?: () => void) {
    let settlers!: [(value: Value) => void, (error: unknown) => void];
    super((...given) => {
      settlers = given;
    });
    [this.resolve, this.reject] = settlers;
    this.demand = new Demand(onChange);
    // The workflow may await it later, and until then Node must not take a rejection for unhandled.
    this.#subscribe(
      undefined,
      (error) => this.demand.isHandled || currentWatch()?.unhandled.set(this, error),
    );
  }

  static {
    // Both `await` and the combinators read this first. Returning Promise keeps them from wrapping the step.
    Object.defineProperty(StepPromise.prototype, 'constructor', {
      get(this: StepPromise<unknown>): PromiseConstructor {
        if (!speciesLookup && #source in this) this.#addConsumer(new Consumer(this.demand, currentScope()));
        return Promise;
      },
    });
  }

  /** As `Promise.all`, but the steps lose a race when the result does. */
  static together<Value>(steps: readonly Promise<Value>[]): Promise<Value[]> {
    const consumers: Consumer[] = [];
    const all = new StepPromise<Value[]>(() => {
      for (const consumer of consumers) consumer.refresh();
    });
    const outcomes = steps.map((step) => {
      if (!(step instanceof StepPromise)) return step;
      const consumer = new Consumer(step.demand, currentScope(), undefined, all.demand);
      consumers.push(consumer);
      step.#addConsumer(consumer);
      return step.#subscribe(undefined, undefined) as Promise<Value>;
    });
    Promise.all(outcomes).then(all.resolve, all.reject);
    return all;
  }

  /** Whether its value may go to more than one place. */
  get isShared(): boolean {
    return this.demand.isShared;
  }

  // biome-ignore lint/suspicious/noThenProperty: this is a promise
  override then<Fulfilled = Value, Rejected = never>(
    onFulfilled?: ((value: Value) => Fulfilled | PromiseLike<Fulfilled>) | null,
    onRejected?: ((error: unknown) => Rejected | PromiseLike<Rejected>) | null,
  ): Promise<Fulfilled | Rejected> {
    const scope = currentScope();
    if (isResolver(onFulfilled) && isResolver(onRejected)) {
      const resolvers: Resolvers = [onFulfilled, onRejected];
      const consumer = new Consumer(this.demand, scope, resolvers);
      const callbacks = enterCombinator(resolvers, () => consumer.refresh());
      this.demand.retractAwait();
      this.#addConsumer(consumer);
      return this.#subscribe(...callbacks) as Promise<Fulfilled | Rejected>;
    }
    const derived = new StepPromise<unknown>();
    const follow = (source: StepPromise<unknown>, wantsOutcome: boolean): void => {
      derived.#source = source;
      derived.demand.source = new Consumer(source.demand, scope, undefined, derived.demand);
      if (wantsOutcome) source.#addConsumer(derived.demand.source);
      else source.#markHandled();
    };
    // A bare `catch` wants no outcome until something waits on the promise that it returns.
    follow(this as StepPromise<unknown>, !!onFulfilled);
    // A step that a callback returns takes this one's place, so that it too knows who wants it.
    const chaining = (callback?: Callback | null): Callback | undefined =>
      typeof callback !== 'function'
        ? undefined
        : (outcome) => {
            const next = callback(outcome);
            if (!(next instanceof StepPromise)) return next;
            follow(next, true);
            return next.#subscribe(undefined, undefined);
          };
    this.#subscribe(chaining(onFulfilled as Callback), chaining(onRejected)).then(
      derived.resolve,
      derived.reject,
    );
    return derived as Promise<Fulfilled | Rejected>;
  }

  /** The native one passes `then` two native functions, which would be mistaken for a combinator. */
  override finally(onSettled?: (() => void) | null): Promise<Value> {
    const after = (): Promise<void> => Promise.resolve(onSettled?.());
    return this.then(
      (value) => after().then(() => value),
      (error) => after().then(() => Promise.reject(error)),
    );
  }

  #markHandled(): void {
    this.demand.isHandled = true;
    this.demand.passOn();
    currentWatch()?.noteConsumed(this);
  }

  #addConsumer(consumer: Consumer): void {
    this.demand.add(consumer);
    const watch = currentWatch();
    watch?.noteConsumed(this);
    if (!watch?.hasSwallowed) return;
    // A chain can lead back to itself.
    const chain = new Set([this.#source]);
    for (const each of chain) {
      if (!each) return;
      watch.noteConsumed(each);
      chain.add(each.#source);
    }
  }

  #subscribe(onFulfilled: Callback | undefined, onRejected: Callback | undefined): Promise<unknown> {
    speciesLookup = true;
    const next = super.then(onFulfilled, onRejected);
    speciesLookup = false;
    return next;
  }
}
