import { AsyncLocalStorage } from 'node:async_hooks';

// Node tracks async context only from the first use, so hosts without context.race do not pay for it.
const entered = new AsyncLocalStorage<Scope>();

/** One entrant of `context.race`, with everything that it starts. */
export class Scope {
  readonly #parent: Scope | undefined = currentScope();
  #closed = false;

  get closed(): boolean {
    return this.#closed || this.#parent?.closed === true;
  }

  close(): void {
    this.#closed = true;
  }

  run<Result>(work: () => Result): Result {
    return entered.run(this, work);
  }
}

/** Undefined in the workflow function's own flow. */
export function currentScope(): Scope | undefined {
  return entered.getStore();
}

export function race(entrants: readonly (() => unknown)[]): Promise<unknown> {
  const entries = entrants.map((entrant) => ({ entrant, scope: new Scope() }));
  return new Promise((resolve, reject) => {
    for (const { entrant, scope } of entries) {
      const finish =
        (settle: (outcome: unknown) => void) =>
        (outcome: unknown): void => {
          if (scope.closed) return;
          for (const other of entries) if (other.scope !== scope) other.scope.close();
          settle(outcome);
        };
      scope.run(async () => await entrant()).then(finish(resolve), finish(reject));
    }
  });
}
