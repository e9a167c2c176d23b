import { clearTimeout, setTimeout } from 'node:timers';
import { Mutex } from 'async-mutex';
import { once } from '../core/async.ts';
import type { Delivery } from '../core/delivery.ts';
import type { Database } from '../database/database.ts';
import { wasContended } from '../database/failures.ts';
import type { Tx } from '../database/sql.ts';
import { attemptOf } from './attempt-delivery.ts';

/** A batch does not tell that it has skipped a locked row, so a write that takes this long is taken to be waiting. */
export const lockedAfterMs = 250;

/**
 * Keeps a held lock from occupying the few slots of the engine's own services. An attempt that meets one gives up its
 * slot while it waits. The later ones for the same run do so at once, and wait behind it without a connection.
 */
export class LockWaits {
  /** For each run that is locked, the attempts that wait. */
  readonly #lines = new Map<string, Mutex>();

  /** `work` calls `onLocked` if it has to wait for the run that `address` names. */
  async #run<Result>(
    delivery: Delivery,
    address: string,
    work: (onLocked: () => void) => Promise<Result>,
  ): Promise<Result> {
    const key = `${delivery.tenant}\0${address}`;
    const stepAside = once(() => attemptOf(delivery)?.stepAside());
    const joined = this.#lines.get(key);
    // Most attempts meet no lock, and so need no line.
    let line = joined;
    let leave: Promise<() => void> | undefined;
    if (joined) {
      stepAside();
      leave = joined.acquire();
      await leave;
    }
    try {
      if (joined) delivery.signal.throwIfAborted();
      return await work(() => {
        line ??= new Mutex();
        leave ??= line.acquire();
        if (!this.#lines.has(key)) this.#lines.set(key, line);
        stepAside();
      });
    } finally {
      if (line && this.#lines.get(key) === line) this.#lines.delete(key);
      if (leave) (await leave)();
    }
  }

  /** The same for a write that joins a batch. */
  inBatch<Result>(delivery: Delivery, address: string, write: () => Promise<Result>): Promise<Result> {
    return this.#run(delivery, address, (onLocked) => {
      const timer = setTimeout(onLocked, lockedAfterMs);
      return write().finally(() => clearTimeout(timer));
    });
  }

  /** The same for work that is one transaction. */
  write<Result>(
    database: Database,
    delivery: Delivery,
    address: string,
    work: (tx: Tx) => Promise<Result>,
  ): Promise<Result> {
    return this.#run(delivery, address, (onLocked) =>
      database.forTenant(delivery.tenant).writeTogether(undefined, (tx) =>
        work(tx).catch((error) => {
          if (wasContended(error)) onLocked();
          throw error;
        }),
      ),
    );
  }
}
