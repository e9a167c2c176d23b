import { Mutex } from 'async-mutex';
import { BatonflowError } from '../core/errors.ts';
import { isOutsideTransaction } from './failures.ts';
import { lentClient } from './lent-client.ts';
import { type Queryable, type Sql, sql, type Transaction, type Tx, withQuery } from './sql.ts';

// We are not told when the host commits a transaction of its own. Polling finds the work in any case.
const commitGuessesMs = [5, 50, 250];

/** Lets writes join a transaction that the host controls. */
export class CallerTransactions {
  readonly #lent = new WeakMap<Tx, Transaction>();
  readonly #mutexes = new WeakMap<Tx, Mutex>();

  /** Lends the transaction's client to the host. It stops working when `work` ends, since the connection then serves others. */
  async lend<Result>(transaction: Transaction, work: (tx: Tx) => Promise<Result>): Promise<Result> {
    let open = true;
    const refusal = 'This transaction has ended. Await its writes inside it.';
    const tx = lentClient(transaction.client, () => open, refusal);
    this.#lent.set(tx, transaction);
    try {
      return await work(tx);
    } finally {
      // A write that has begun is finished, so that no half of one commits.
      await this.#mutexOf(tx).runExclusive(() => {
        open = false;
      });
    }
  }

  /** Writes on one transaction run one at a time: they share its locks, which therefore cannot keep them apart. */
  join<Result>(tx: Tx, statements: Queryable, work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    return this.#mutexOf(tx).runExclusive(async () => {
      const lent = this.#lent.get(tx);
      if (!lent) {
        await requireOpenTransaction(statements);
        statements.fallbacks.count('commit_time_guessed');
      }
      // The proxy gets a mutex of its own, since a recorder writes on it while this one is held.
      return work({
        ...statements,
        client: new Proxy(tx, {}),
        afterCommit: lent?.afterCommit ?? runAtLikelyCommitTimes,
      });
    });
  }

  reader(tx: Tx, db: Queryable): Queryable {
    return withQuery(db, <Row>(statement: Sql) =>
      this.#mutexOf(tx).runExclusive(() => db.query<Row>(statement)),
    );
  }

  #mutexOf(tx: Tx): Mutex {
    const mutex = this.#mutexes.get(tx) ?? new Mutex();
    this.#mutexes.set(tx, mutex);
    return mutex;
  }
}

/** The commit will be that of our write too, so it must be durable. The setting ends with the transaction. */
async function requireOpenTransaction(statements: Queryable): Promise<void> {
  try {
    await statements.query(sql`savepoint batonflow; release savepoint batonflow;
      select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off'`);
  } catch (error) {
    if (!isOutsideTransaction(error)) throw error;
    throw new BatonflowError(
      'invalid_transaction',
      'tx is not inside a transaction. Pass the pg client on which you ran BEGIN, or use engine.transaction().',
    );
  }
}

function runAtLikelyCommitTimes(effect: () => void): void {
  for (const delayMs of commitGuessesMs) setTimeout(effect, delayMs).unref();
}
