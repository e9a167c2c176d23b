import { AsyncLocalStorage } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import { BatonflowError } from '../core/errors.ts';
import { FairSemaphore } from '../core/fair-semaphore.ts';
import type { Fallbacks } from '../core/fallbacks.ts';
import { faultPoint } from '../core/fault-points.ts';
import { runSafely } from '../core/logger.ts';
import type { Adapter, Connection } from './adapter.ts';
import { CallerTransactions } from './caller-transactions.ts';
import { shardKeys } from './citus.ts';
import { Contention } from './contention.ts';
import type { Vault } from './encryption/vault.ts';
import {
  isUnwritable,
  lostPreparedStatement,
  maxBusyMs,
  retryWhileLocked,
  stillLocked,
  toDatabaseError,
  unavailable,
} from './failures.ts';
import { isFailureOfLentClient } from './lent-client.ts';
import { Outages } from './outages.ts';
import { Silence } from './silence.ts';
import { nothing, type Queryable, raw, Sql, sql, type Transaction, type Tx, withQuery } from './sql.ts';
import { runStatement } from './statements.ts';
import { Watchdog } from './watchdog.ts';

const begin = 'begin isolation level read committed';

/** How long a batch waits for a lock. `brief` is for work that loses little by trying again. */
const lockWaits = { usual: '250ms', brief: '25ms' };

type LockWait = keyof typeof lockWaits;

/** A batch gives up on a lock that someone else holds, and a paused worker gives up the locks that it holds. */
function beginBatch(sharded: boolean, lockWait: LockWait): string[] {
  const bounds = `set local lock_timeout = '${lockWaits[lockWait]}'; set local idle_in_transaction_session_timeout = '60s'`;
  // Citus passes the whole text of a setting on to its nodes, so that text must not hold the begin.
  return sharded
    ? [`${begin}; set local citus.propagate_set_commands = 'local'`, bounds]
    : [`${begin}; ${bounds}`];
}

// A connection can die silently, as in a failover, and the operating system takes minutes to notice.
const maxSilenceMs = 60_000;

// One for all engines: Node.js never frees a storage that was used, and visits each for every promise.
const enclosing = new AsyncLocalStorage<Map<Adapter, { tx?: Tx }>>();

// As long as the pool waits for a connection.
const maxTurnWaitMs = 30_000;

/** The owner of the transactions that name no tenant. No tenant's id is empty. */
const host = '';

/** What a database and its views for tenants have in common. */
interface Shared {
  contention: Contention;
  watchdog: Watchdog;
  callerTransactions: CallerTransactions;
  /** The connections that callers may hold. The others are left to the batches and the background jobs. */
  callers: FairSemaphore;
  /** Fewer than those, since an open transaction may be waiting for a call. */
  hostTransactions: FairSemaphore;
  shardKeyOf?: (tenant: string) => string;
  outages?: Outages;
  silence?: Silence;
}

function newShared({ maxConnections, fallbacks }: Adapter): Shared {
  const spare = maxConnections < 8 ? 1 : 2;
  const forCallers = maxConnections < 3 ? maxConnections : maxConnections - spare;
  return {
    contention: new Contention(maxConnections, fallbacks),
    watchdog: new Watchdog(fallbacks),
    callerTransactions: new CallerTransactions(),
    callers: new FairSemaphore({ total: forCallers, forNewcomers: spare }),
    hostTransactions: new FairSemaphore({ total: Math.max(1, forCallers - 1), forNewcomers: 1 }),
  };
}

/** Statements and transactions, the same on every adapter. */
export class Database implements Queryable {
  readonly adapter: Adapter;
  readonly vault: Vault;
  readonly fallbacks: Fallbacks;
  readonly contention: Contention;
  readonly watchdog: Watchdog;
  readonly outages: Outages;
  readonly sharded: boolean;
  readonly #shared: Shared;
  readonly #callerTransactions: CallerTransactions;
  /** In whose turn this view takes connections. The engine's own work waits for none. */
  readonly #owner: string | undefined;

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

  private constructor(
    adapter: Adapter,
    vault: Vault,
    sharded: boolean,
    shared: Shared = newShared(adapter),
    owner?: string,
  ) {
    this.adapter = adapter;
    this.vault = vault;
    this.fallbacks = adapter.fallbacks;
    this.contention = shared.contention;
    this.watchdog = shared.watchdog;
    this.sharded = sharded;
    this.#shared = shared;
    this.#callerTransactions = shared.callerTransactions;
    this.#owner = owner;
    shared.outages ??= new Outages(this);
    this.outages = shared.outages;
    if (!sharded) return;
    shared.shardKeyOf ??= shardKeys(this, shared.contention);
    shared.silence ??= new Silence(shared.outages);
  }

  /**
   * The same database, for a tenant's calls. Tenants take turns at the connections, and however slow or many the calls
   * of one are, some connections are left for other tenants, and some for the engine's own work.
   */
  forTenant(tenant: string): Database {
    return new Database(this.adapter, this.vault, this.sharded, this.#shared, tenant);
  }

  query<Row = never>(statement: Sql): Promise<Row[]> {
    const attempt = (): Promise<Row[]> =>
      this.#withConnection((connection) => {
        const run = (): Promise<Row[]> => this.#on(connection).query<Row>(statement);
        return connection.overrides ? inTransaction(connection, [begin], run) : run();
      }, maxSilenceMs);
    return attempt().catch((error) => (lostPreparedStatement(error) ? attempt() : Promise.reject(error)));
  }

  search<Row = never>(statement: Sql): Promise<Row[]> {
    return this.sharded ? this.outages.search(statement) : this.query(statement);
  }

  onShard(alias: string, batch: readonly { tenant: string }[]): Sql {
    if (!this.sharded) return nothing;
    const tenants = [...new Set(batch.map(({ tenant }) => tenant))];
    const value = tenants.length > 1 ? sql`any(${tenants}::text[])` : sql`${tenants[0]}`;
    return new Sql([`and ${alias}.tenant = `, ''], [value]);
  }

  /** Work with the same key may share a statement. */
  batchKey({ tenant }: { tenant: string }): string {
    return this.#shared.shardKeyOf?.(tenant) ?? '';
  }

  /** Waits for locks without a time limit. */
  transaction<Result>(work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    return this.#transact([begin], work);
  }

  /** Fails rather than wait long for a lock. The embedded database has no other transaction to wait for. */
  batchTransaction<Result>(
    work: (tx: Transaction) => Promise<Result>,
    lockWait: LockWait = 'usual',
  ): Promise<Result> {
    if (this.adapter.embedded) return this.#transact([begin], work);
    return this.#transact(beginBatch(this.sharded, lockWait), work, maxSilenceMs);
  }

  /** Opens a transaction for the host's own statements. Reads that are made within it join it. */
  hostTransaction<Result>(work: (tx: Tx) => Promise<Result>): Promise<Result> {
    if (this.#enclosingTx) {
      throw new BatonflowError(
        'invalid_transaction',
        'Transactions do not nest. Pass on the tx of the one that is open.',
      );
    }
    // A tenant's transactions have turns of their own, since they may be waiting for its other calls.
    const owner = this.#owner === undefined ? host : `${this.#owner}\0transactions`;
    const { hostTransactions, callers } = this.#shared;
    const engines = new Database(this.adapter, this.vault, this.sharded, this.#shared);
    return hostTransactions.run(owner, () =>
      callers.run(owner, () => engines.transaction((tx) => this.lend(tx, work))),
    );
  }

  /** Lends an open transaction to the host's code, for as long as `work` takes. Reads that are made within it join it. */
  lend<Result>(transaction: Transaction, work: (tx: Tx) => Promise<Result>): Promise<Result> {
    return this.#callerTransactions.lend(transaction, async (tx) => {
      const open: { tx?: Tx } = { tx };
      try {
        return await enclosing.run(new Map(enclosing.getStore()).set(this.adapter, open), work, tx);
      } finally {
        open.tx = undefined;
      }
    });
  }

  /** Runs `work` inside the caller's open transaction, on that connection alone. */
  join<Result>(tx: Tx, work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    return this.#callerTransactions.join(tx, this.#on({ client: tx, keepsSession: false }), work);
  }

  /** Runs `work` in the caller's transaction, or without one in its own, which may then be tried several times. */
  write<Result>(tx: Tx | undefined, work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    if (tx) return this.join(tx, work);
    const giveUpAt = performance.now() + maxBusyMs;
    // Any number of callers who wait for one locked run leave connections for the rest, their own tenant's included.
    const retry = (): Promise<Result> =>
      this.contention.retries.run(this.#owner ?? host, () =>
        performance.now() < giveUpAt ? this.batchTransaction(work) : Promise.reject(stillLocked()),
      );
    return retryWhileLocked(
      (isRetry) => (isRetry ? retry() : this.batchTransaction(work, 'brief')),
      this.fallbacks,
    );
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

  /** Whether the caller runs inside an open `engine.transaction()`. */
  get isInHostTransaction(): boolean {
    return this.#enclosingTx !== undefined;
  }

  /** The host's transaction inside which the caller runs, while it is open. */
  get #enclosingTx(): Tx | undefined {
    return enclosing.getStore()?.get(this.adapter)?.tx;
  }

  #withConnection<Result>(
    work: (connection: Connection) => Promise<Result>,
    timeoutMs?: number,
  ): Promise<Result> {
    const { adapter } = this;
    const { silence } = this.#shared;
    const watched: typeof work = silence
      ? (connection) => silence.watch(connection, timeoutMs === undefined, () => work(connection))
      : work;
    if (this.#owner === undefined) return adapter.withConnection(watched, timeoutMs);
    const maxWaitMs = adapter.embedded ? undefined : maxTurnWaitMs;
    return this.#shared.callers.run(this.#owner, () => adapter.withConnection(watched, timeoutMs), maxWaitMs);
  }

  #on(connection: Connection): Queryable {
    const { silence } = this.#shared;
    const run = <Row>(statement: Sql): Promise<Row[]> =>
      runStatement<Row>(connection, statement, this.fallbacks).catch(rethrow);
    return withQuery(
      this,
      silence ? <Row>(statement: Sql) => silence.send(connection, statement, () => run<Row>(statement)) : run,
    );
  }

  async #transact<Result>(
    opening: readonly string[],
    work: (tx: Transaction) => Promise<Result>,
    timeoutMs?: number,
  ): Promise<Result> {
    const effects: (() => void)[] = [];
    const result = await this.#withConnection(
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
    const isLost = await send('rollback').then(
      () => false,
      () => true,
    );
    // A rollback that a pool's query_timeout drops leaves the transaction for the next user to commit.
    if (isLost) discard?.();
    // The host's statement failed through no fault of its own, so the work is as worth repeating as after one of ours.
    throw isFailureOfLentClient(error) && (isLost || isUnwritable(error)) ? unavailable(error) : error;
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
