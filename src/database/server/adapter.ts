import pg from 'pg';
import { Fallbacks } from '../../core/fallbacks.ts';
import type { Logger } from '../../core/logger.ts';
import type { Adapter, Connection } from '../adapter.ts';
import { breaksConnection, lostPreparedStatement, unavailable } from '../failures.ts';
import { type Endpoint, endpointOfPool, endpointOfUrl } from './endpoint.ts';
import { Listener } from './listener.ts';
import { Sessions } from './sessions.ts';

/** A PostgreSQL server, through our own pool or the host's. */
export class PostgresAdapter implements Adapter {
  readonly embedded = false;
  readonly fallbacks = new Fallbacks();
  readonly #endpoint: Endpoint;
  readonly #pool: pg.Pool;
  readonly #ownsPool: boolean;
  readonly #logger: Logger;
  readonly #sessions: Sessions;
  readonly #listener: Listener;
  readonly #listensElsewhere: boolean;
  /** A proxy that delivers notifications gives each client a session of its own. */
  #proxyKeepsSessions = false;
  #hostResetsSessions = false;

  // Without a listener, the error of a connection that the server dropped would end the process.
  readonly #onConnectionError = (error: Error): void =>
    this.#logger.warn({ reason: error.message }, 'A database connection was lost');

  /** `directUrl` leads past a pooler, and is used only to listen. */
  constructor(database: string | pg.Pool, logger: Logger, directUrl?: string) {
    this.#ownsPool = typeof database === 'string';
    this.#logger = logger;
    this.#endpoint = typeof database === 'string' ? endpointOfUrl(database) : endpointOfPool(database);
    this.#listensElsewhere = !!directUrl;
    this.#listener = new Listener({
      endpoint: directUrl ? endpointOfUrl(directUrl) : this.#endpoint,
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
    const deadline = timeoutMs && setTimeout(() => cutOff(client, timeoutMs), timeoutMs);
    try {
      const { isDirect, overrides } = this.#sessions.recent(client) ?? (await this.#sessions.check(client));
      const keepsSession = !this.#hostResetsSessions && (isDirect || this.#proxyKeepsSessions);
      const discard = (): void => {
        lost = true;
      };
      return await work({ client, keepsSession, overrides, discard });
    } catch (error) {
      this.#hostResetsSessions ||= lostPreparedStatement(error);
      lost ||= breaksConnection(error);
      throw error;
    } finally {
      clearTimeout(deadline);
      client.release(lost);
      client.off('error', this.#onConnectionError);
    }
  }

  listen(channel: string, onPayload: (payload: string) => void): void {
    let hasWarned = false;
    this.#listener.listen(channel, onPayload, (reason) => {
      if (!this.#listensElsewhere) this.#proxyKeepsSessions = !reason;
      else if (reason && !hasWarned)
        this.#logger.warn(
          { reason },
          "directDatabase cannot be used, so other processes' work is found by polling",
        );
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

function cutOff(client: pg.Client, afterMs: number): void {
  client.connection.stream.destroy(new Error(`it did not answer within ${afterMs / 1000} seconds`));
}
