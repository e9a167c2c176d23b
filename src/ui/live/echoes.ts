import { createContext } from 'react';

/** Kinds of queries, which are the first parts of their keys. */
type Kinds = readonly string[];

const maxWaitMs = 250;

/** The stream reports a person's own change to a task too. Waiting for that echo saves reading everything twice. */
export class Echoes {
  isConnected = false;
  readonly #waiting = new Set<{ taskId: string; resolve(kinds: Kinds | Promise<Kinds>): void }>();

  /** Call it once the change is made. It gives the kinds that the echo has brought up to date: none if it is late. */
  async waitFor(taskId: string): Promise<Kinds> {
    if (!this.isConnected) return [];
    return new Promise((resolve) => {
      const waiter = { taskId, resolve };
      this.#waiting.add(waiter);
      setTimeout(() => {
        this.#waiting.delete(waiter);
        resolve([]);
      }, maxWaitMs);
    });
  }

  /** A batch has named these tasks. `refreshed` settles when a refetch that has yet to begin is done. */
  hear(taskIds: readonly string[], refreshed: Promise<Kinds>): void {
    for (const { taskId, resolve } of this.#waiting) if (taskIds.includes(taskId)) resolve(refreshed);
  }
}

export const EchoesContext = createContext(new Echoes());
