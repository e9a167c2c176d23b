import pg from 'pg';
import { Fallbacks } from '../../core/fallbacks.ts';
import type { Logger } from '../../core/logger.ts';
import type { Adapter, Connection } from '../adapter.ts';
import { breaksConnection, isDiskFull, lostPreparedStatement, unavailable } from '../failures.ts';
import { type Endpoint, endpointOfPool, endpointOfUrl } from './endpoint.ts';
import { Listener } from './listener.ts';
import { Sessions } from './sessions.ts';
import { TableGrowth } from './table-growth.ts';

/** A PostgreSQL server, through our own pool or the host's. */
export class PostgresAdapter implements Adapter {
  readonly embedded = false;
  readonly fallbacks = new Fallbacks();
  readonly #endpoint: Endpoint;
  readonly #pool: pg.Pool;
  readonly #ownsPool: boolean;
  readonly #logger: Logger;
  readonly #sessions: Sessions;
  readonly #growth = new TableGrowth();
  readonly #listener: Listener;
  readonly #listensElsewhere: boolean;
  /** A proxy that delivers notifications gives each client a session of its own. */
  #proxyKeepsSessions = false;
  #hostResetsSessions = false;

  // Without a listener, the error of a connection that the server dropped would end the process.
  readonly #onConnectionError = (error: Error): void => {
    this.fallbacks.count('connection_lost');
    this.#logger.warn({ reason: error.message }, 'A database connection was lost');
  };

  /** `directUrl` leads past a pooler, and is used only to listen. */
  constructor(database: string | pg.Pool, logger: Logger, directUrl?: string) {
    this.#ownsPool = typeof database === 'string';
    this.#logger = logger;
    this.#endpoint =
      typeof database === 'string' ? endpointOfUrl(database, this.fallbacks) : endpointOfPool(database);
    this.#listensElsewhere = !!directUrl;
    this.#listener = new Listener({
      endpoint: directUrl ? endpointOfUrl(directUrl, this.fallbacks) : this.#endpoint,
      isShared: !directUrl,
      notify: (...values) =>
        this.withConnection(({ client }) => client.query('select pg_notify($1, $2)', values), 60_000),
      onError: this.#onConnectionError,
    });
    this.#sessions = new Sessions(this.#ownsPool);
    const { options, Client } = this.#endpoint;
    this.#pool = typeof database === 'string' ? new pg.Pool({ ...options, Client }) : database;
    this.#pool.on('error', this.#onConnectionError);
  }

  get maxConnections(): number {
    return this.#pool.options.max;
  }

  async withConnection<Result>(
    work: (connection: Connection) => Promise<Result>,
    timeoutMs?: number,
  ): Promise<Result> {
    const client = await this.#endpoint
      .connect(() => this.#pool.connect())
      .catch((error) => Promise.reject(unavailable(error)));
    client.on('error', this.#onConnectionError);
    let lost = false;
    const cutOff = (reason: string): void => cut(client, reason);
    const deadline = timeoutMs && cutAfter(client, timeoutMs);
    try {
      const { isDirect, hasCitus, overrides } =
        this.#sessions.recent(client) ?? (await this.#sessions.check(client));
      const keepsSession = !this.#hostResetsSessions && (isDirect || this.#proxyKeepsSessions);
      if (!keepsSession) this.fallbacks.count('statements_unprepared');
      if (overrides) this.fallbacks.count('settings_overridden');
      // On Citus the rows are in shards, which may be on other nodes.
      const growth = keepsSession && !hasCitus ? this.#growth : undefined;
      if (growth?.isDue) await growth.measure(client);
      const discard = (): void => {
        lost = true;
      };
      return await work({ client, keepsSession, growth, overrides, discard, cutOff });
    } catch (error) {
      this.#noteFailure(error);
      lost ||= breaksConnection(error);
      throw error;
    } finally {
      clearTimeout(deadline);
      if (lost) this.fallbacks.count('connection_discarded');
      client.release(lost);
      client.off('error', this.#onConnectionError);
    }
  }

  async withNewConnection<Result>(
    work: (connection: Connection) => Promise<Result>,
    timeoutMs: number,
  ): Promise<Result> {
    const { Client, options, connect } = this.#endpoint;
    const client = await connect(async () => {
      // The work fails with its connection.
      const opening = new Client(options).on('error', () => {});
      await opening.connect();
      return opening;
    });
    const deadline = cutAfter(client, timeoutMs);
    try {
      return await work({ client, keepsSession: false });
    } finally {
      clearTimeout(deadline);
      void client.end();
    }
  }

  #noteFailure(error: unknown): void {
    if (isDiskFull(error)) this.fallbacks.warn('disk_full', { err: error }, "The database's disk is full");
    if (this.#hostResetsSessions || !lostPreparedStatement(error)) return;
    this.#hostResetsSessions = true;
    const message =
      "The pool's sessions are reset or swapped, so statements are not prepared, which is slower";
    this.fallbacks.warn('prepared_statement_lost', {}, message);
  }

  listen(channel: string, onPayload: (payload: string) => void): void {
    let hasWarned = false;
    this.#listener.listen(channel, onPayload, (fault) => {
      const reason = fault?.reason;
      if (!this.#listensElsewhere) this.#proxyKeepsSessions = !reason;
      // Behind a pooler, with no way past it, polling is what the configuration asks for.
      const isExpected = fault?.isPermanent && !this.#listensElsewhere;
      if (reason) this.fallbacks.count('not_listening');
      if (reason && !isExpected && !hasWarned) {
        const what = this.#listensElsewhere
          ? 'directDatabase cannot be used'
          : 'Notifications cannot be received';
        this.#logger.warn({ reason }, `${what}, so other processes' work is found by polling`);
      }
      hasWarned = !!reason;
    });
  }

  /** Returns why `listen` would receive nothing, or undefined. Call it only on an adapter that is not listening. */
  async tryListening(): Promise<string | undefined> {
    return (await this.#listener.open())?.reason;
  }

  async close(): Promise<void> {
    await this.#listener.close();
    if (this.#ownsPool) await this.#pool.end();
    else this.#pool.off('error', this.#onConnectionError);
  }
}

function cut(client: pg.Client, reason: string): void {
  client.connection.stream.destroy(new Error(reason));
}

function cutAfter(client: pg.Client, ms: number): NodeJS.Timeout {
  return setTimeout(() => cut(client, `it did not answer within ${ms / 1000} seconds`), ms);
}
