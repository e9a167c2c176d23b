import pg from 'pg';
import type { Logger } from '../core/logger.ts';
import { unavailable } from './failures.ts';
import type { Adapter, Connection } from './types.ts';

const reconnectDelayMs = 1000;

/** A PostgreSQL server, through our own pool or the host's. */
export class PostgresAdapter implements Adapter {
  readonly embedded = false;
  readonly #pool: pg.Pool;
  readonly #ownsPool: boolean;
  readonly #logger: Logger;
  readonly #keepsSession = new WeakMap<pg.ClientBase, boolean>();
  #listener: pg.Client | undefined;
  #closed = false;

  // Without a listener, the error of a connection that the server dropped would end the process.
  readonly #onConnectionError = (error: Error): void =>
    this.#logger.warn({ reason: error.message }, 'A database connection was lost');

  constructor(database: string | pg.Pool, logger: Logger) {
    this.#ownsPool = typeof database === 'string';
    this.#logger = logger;
    this.#pool =
      typeof database === 'string'
        ? new pg.Pool({
            connectionString: database,
            fallback_application_name: 'batonflow',
            connectionTimeoutMillis: 30_000,
            keepAlive: true,
            keepAliveInitialDelayMillis: 10_000,
          })
        : database;
    this.#pool.on('error', this.#onConnectionError);
  }

  get maxConnections(): number {
    return this.#pool.options.max;
  }

  async withConnection<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    const client = await this.#pool.connect().catch((error) => Promise.reject(unavailable(error)));
    client.on('error', this.#onConnectionError);
    let lost = false;
    try {
      if (!this.#keepsSession.has(client)) this.#keepsSession.set(client, await isDirect(client));
      return await work({ client, keepsSession: this.#keepsSession.get(client) === true });
    } catch (error) {
      lost = (error as { code?: unknown } | undefined)?.code === 'database_unavailable';
      throw error;
    } finally {
      client.release(lost);
      client.off('error', this.#onConnectionError);
    }
  }

  listen(channel: string, onPayload: (payload: string) => void): void {
    if (this.#closed) return;
    const client = new pg.Client(this.#pool.options);
    this.#listener = client;
    client.on('error', this.#onConnectionError);
    client.on('notification', ({ payload = '' }) => onPayload(payload));
    client.once('end', () => setTimeout(() => this.listen(channel, onPayload), reconnectDelayMs).unref());
    client
      .connect()
      // Behind a pooler the subscription would stay on a server connection that others then borrow.
      .then(async () => (await isDirect(client)) && client.query(`listen ${channel}`))
      .catch(() => client.end());
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#listener?.end();
    if (this.#ownsPool) await this.#pool.end();
    else this.#pool.off('error', this.#onConnectionError);
  }
}

/** A pooler such as PgBouncer greets its clients with a process id that it made up. */
async function isDirect(client: pg.ClientBase): Promise<boolean> {
  const { rows } = await client
    .query('select pg_backend_pid() as pid')
    .catch((error) => Promise.reject(unavailable(error)));
  return Number(rows[0].pid) === (client as { processID?: number }).processID;
}
