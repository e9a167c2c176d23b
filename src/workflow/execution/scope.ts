import { AsyncLocalStorage } from 'node:async_hooks';
import type { Branch } from '../history.ts';

// Node tracks async context only from the first use, so hosts without races and forks do not pay for it.
const entered = new AsyncLocalStorage<BranchScope>();

/** One entrant of `context.race` or one branch of a fork, with everything that it starts. */
export class BranchScope {
  #closed = false;
  #children: BranchScope[] | undefined;
  #listeners: (() => void)[] | undefined;
  /** The innermost branch that it is in. */
  readonly branch: Branch | undefined;
  /** Whether it, or a scope around it, is closed when another finishes first. */
  readonly racing: boolean;

  constructor(racing: boolean, branch?: Branch) {
    const parent = currentScope();
    this.racing = racing || parent?.racing === true;
    this.branch = branch ?? parent?.branch;
    if (parent?.closed) this.#closed = true;
    else if (parent) {
      parent.#children ??= [];
      parent.#children.push(this);
    }
  }

  get closed(): boolean {
    return this.#closed;
  }

  /** Calls `listener` when it is closed, or at once if it already is. */
  onClose(listener: () => void): void {
    this.#listeners ??= [];
    if (this.#closed) listener();
    else this.#listeners.push(listener);
  }

  /** Closes the scopes within it too. */
  close(): void {
    const closing: BranchScope[] = [this];
    for (const scope of closing) {
      scope.#closed = true;
      for (const child of scope.#children ?? []) closing.push(child);
      for (const listener of scope.#listeners ?? []) listener();
      scope.#children = scope.#listeners = undefined;
    }
  }

  run<Result>(work: () => Result): Result {
    return entered.run(this, work);
  }
}

/** Undefined in the workflow function's own flow. */
export function currentScope(): BranchScope | undefined {
  return entered.getStore();
}
