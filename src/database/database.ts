import { AsyncLocalStorage } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import { Semaphore } from 'async-mutex';
import { BatonflowError } from '../core/errors.ts';
import type { Fallbacks } from '../core/fallbacks.ts';
import { faultPoint } from '../core/fault-points.ts';
import { runSafely } from '../core/logger.ts';
import type { Adapter, Connection } from './adapter.ts';
import { CallerTransactions } from './caller-transactions.ts';
import { shardKeys } from './citus.ts';
import type { Vault } from './encryption/vault.ts';
import { lostPreparedStatement, retryWhileLocked, toDatabaseError } from './failures.ts';
import { nothing, type Queryable, raw, Sql, sql, type Transaction, type Tx, withQuery } from './sql.ts';
import { runStatement } from './statements.ts';

const begin = 'begin isolation level read committed';

// A batch gives up on a lock that someone else holds, and a paused worker gives up the locks that it holds.
const bounds = `set local lock_timeout = '250ms'; set local idle_in_transaction_session_timeout = '60s'`;
const beginBatch = [`${begin}; ${bounds}`];
// Citus passes the whole text of a setting on to its nodes, so that text must not hold the begin.
const beginBatchOnShards = [`${begin}; set local citus.propagate_set_commands = 'local'`, bounds];

// A connection can die silently, as in a failover, and the operating system takes minutes to notice.
const maxSilenceMs = 60_000;

// One for all engines: Node.js never frees a storage that was used, and visits each for every promise.
const enclosing = new AsyncLocalStorage<Map<Database, { tx?: Tx }>>();

/** Statements and transactions, the same on every adapter. */
export class Database implements Queryable {
  readonly adapter: Adapter;
  readonly vault: Vault;
  readonly fallbacks: Fallbacks;
  readonly sharded: boolean;
  readonly #shardKeyOf: (tenant: string) => string;
  readonly #callerTransactions = new CallerTransactions();
  /** Leaves connections for the engine, on whose work an open transaction may be waiting. */
  readonly #hostTransactions: Semaphore;
  readonly #retries: Semaphore;

  static async over(adapter: Adapter, vault: Vault): Promise<Database> {
    const [found] = await new Database(adapter, vault, false).query<{ encoding: string; citus: boolean }>(sql`
      select current_setting('server_encoding') as encoding,
             exists (select from pg_extension where extname = 'citus') as citus`);
    if (found?.encoding === 'UTF8') return new Database(adapter, vault, found.citus);
    throw new BatonflowError(
      'invalid_configuration',
      `The database's encoding is ${found?.encoding}, and Batonflow needs UTF8 for what people type. Use one made ` +
        "with: create database <name> encoding 'UTF8' locale 'C' template template0. pg_dump carries data over.",
    );
  }

  private constructor(adapter: Adapter, vault: Vault, sharded: boolean) {
    this.adapter = adapter;
    this.vault = vault;
    this.fallbacks = adapter.fallbacks;
    this.sharded = sharded;
    this.#shardKeyOf = sharded ? shardKeys(this) : () => '';
    this.#retries = new Semaphore(Math.ceil(adapter.maxConnections / 3));
    this.#hostTransactions = new Semaphore(Math.max(1, adapter.maxConnections - 2));
  }

  query<Row = never>(statement: Sql): Promise<Row[]> {
    const attempt = (): Promise<Row[]> =>
      this.adapter.withConnection((connection) => {
        const run = (): Promise<Row[]> => this.#on(connection).query<Row>(statement);
        return connection.overrides ? inTransaction(connection, [begin], run) : run();
      }, maxSilenceMs);
    return attempt().catch((error) => (lostPreparedStatement(error) ? attempt() : Promise.reject(error)));
  }

  onShard(alias: string, batch: readonly { tenant: string }[]): Sql {
    if (!this.sharded) return nothing;
    const tenants = [...new Set(batch.map(({ tenant }) => tenant))];
    const value = tenants.length > 1 ? sql`any(${tenants}::text[])` : sql`${tenants[0]}`;
    return new Sql([`and ${alias}.tenant = `, ''], [value]);
  }

  /** Work with the same key may share a statement. */
  batchKey({ tenant }: { tenant: string }): string {
    return this.#shardKeyOf(tenant);
  }

  /** Waits for locks without a time limit. */
  transaction<Result>(work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    return this.#transact([begin], work);
  }

  /** Fails rather than wait long for a lock. The embedded database has no other transaction to wait for. */
  batchTransaction<Result>(work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    if (this.adapter.embedded) return this.#transact([begin], work);
    return this.#transact(this.sharded ? beginBatchOnShards : beginBatch, work, maxSilenceMs);
  }

  /** Opens a transaction for the host's own statements. Reads that are made within it join it. */
  hostTransaction<Result>(work: (tx: Tx) => Promise<Result>): Promise<Result> {
    if (this.#enclosingTx) {
      throw new BatonflowError(
        'invalid_transaction',
        'Transactions do not nest. Pass on the tx of the one that is open.',
      );
    }
    const enclose = async (tx: Tx): Promise<Result> => {
      const open: { tx?: Tx } = { tx };
      try {
        return await enclosing.run(new Map(enclosing.getStore()).set(this, open), work, tx);
      } finally {
        open.tx = undefined;
      }
    };
    return this.#hostTransactions.runExclusive(() =>
      this.transaction((tx) => this.#callerTransactions.lend(tx, enclose)),
    );
  }

  /** Runs `work` inside the caller's open transaction, on that connection alone. */
  join<Result>(tx: Tx, work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    return this.#callerTransactions.join(tx, this.#on({ client: tx, keepsSession: false }), work);
  }

  /** Runs `work` in the caller's transaction, or without one in its own, which may then be tried several times. */
  write<Result>(tx: Tx | undefined, work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    return tx ? this.join(tx, work) : retryWhileLocked(() => this.batchTransaction(work), this.#retries);
  }

  /** Like `write`, for work that is made of several writes which each take a `tx`. */
  writeTogether<Result>(tx: Tx | undefined, work: (tx: Tx) => Promise<Result>): Promise<Result> {
    if (tx) return this.underSavepoint(tx, () => work(tx));
    return this.write(undefined, (own) => this.#callerTransactions.lend(own, work));
  }

  /** Undoes `work` if it throws, and leaves the caller's transaction usable. */
  async underSavepoint<Result>(tx: Tx, work: () => Promise<Result>): Promise<Result> {
    const name = `batonflow_${randomUUID().replaceAll('-', '')}`;
    await this.join(tx, (joined) => joined.query(raw(`savepoint ${name}`)));
    try {
      return await work();
    } catch (error) {
      await this.reader(tx).query(raw(`rollback to savepoint ${name}`));
      throw error;
    }
  }

  /** Where a caller's reads go: into its open transaction, if it has one. */
  reader(tx?: Tx): Queryable {
    const client = tx ?? this.#enclosingTx;
    return client ? this.#callerTransactions.reader(client, this.#on({ client, keepsSession: false })) : this;
  }

  /** Throws where `operation` would wait for ever on the connection that its own caller holds. */
  refuseReentry(operation: string): void {
    if (this.adapter.maxConnections > 1 || !this.#enclosingTx) return;
    throw new BatonflowError(
      'invalid_transaction',
      `${operation} was called inside engine.transaction(), which holds the database's one ` +
        'connection. Pass { tx } to a write, and make any other call after the transaction.',
    );
  }

  /** The host's transaction inside which the caller runs, while it is open. */
  get #enclosingTx(): Tx | undefined {
    return enclosing.getStore()?.get(this)?.tx;
  }

  #on(connection: Connection): Queryable {
    return withQuery(this, <Row>(statement: Sql) => runStatement<Row>(connection, statement).catch(rethrow));
  }

  async #transact<Result>(
    opening: readonly string[],
    work: (tx: Transaction) => Promise<Result>,
    timeoutMs?: number,
  ): Promise<Result> {
    const effects: (() => void)[] = [];
    const result = await this.adapter.withConnection(
      (connection) =>
        inTransaction(connection, opening, async () => {
          const afterCommit = (effect: () => void): void => void effects.push(effect);
          const done = await work({ ...this.#on(connection), client: connection.client, afterCommit });
          await faultPoint(this, 'database.beforeCommit');
          return done;
        }),
      timeoutMs,
    );
    await faultPoint(this, 'database.afterCommit');
    for (const effect of effects) runSafely(effect);
    return result;
  }
}

function rethrow(error: unknown): never {
  throw toDatabaseError(error);
}

async function inTransaction<Result>(
  { client, overrides, discard }: Connection,
  opening: readonly string[],
  work: () => Promise<Result>,
): Promise<Result> {
  const send = (text: string): Promise<{ command: string }> => client.query(text).catch(rethrow);
  let result: Result;
  try {
    for (const text of overrides ? overridden(opening, overrides) : opening) await send(text);
    result = await work();
  } catch (error) {
    // A rollback that a pool's query_timeout drops leaves the transaction for the next user to commit.
    await send('rollback').catch(() => discard?.());
    throw error;
  }
  if ((await send('commit')).command === 'COMMIT') return result;
  throw new BatonflowError(
    'invalid_transaction',
    'The transaction was rolled back, because a statement in it failed and its error was caught.',
  );
}

/** The first override shares the round trip of the `begin`. */
function overridden([first, ...rest]: readonly string[], [next, ...more]: readonly string[]): string[] {
  return [`${first}; ${next}`, ...more, ...rest];
}
