import pg from 'pg';
import { BatonflowError } from '../core/errors.ts';
import type { Logger } from '../core/logger.ts';
import { unavailable, wasUnprepared } from './failures.ts';
import type { Adapter, Connection } from './types.ts';

const reconnectDelayMs = 1000;

const optionsFor = (connectionString: string): pg.ClientConfig => ({
  connectionString,
  fallback_application_name: 'batonflow',
  connectionTimeoutMillis: 30_000,
  keepAlive: true,
  keepAliveInitialDelayMillis: 10_000,
});

/** A PostgreSQL server, through our own pool or the host's. */
export class PostgresAdapter implements Adapter {
  readonly embedded = false;
  readonly #pool: pg.Pool;
  readonly #ownsPool: boolean;
  readonly #logger: Logger;
  readonly #directUrl: string | undefined;
  readonly #keepsSession = new WeakMap<pg.ClientBase, boolean>();
  #listener: pg.Client | undefined;
  #hasWarnedOfDeafness = false;
  #hostResetsSessions = false;
  #closed = false;

  // Without a listener, the error of a connection that the server dropped would end the process.
  readonly #onConnectionError = (error: Error): void =>
    this.#logger.warn({ reason: error.message }, 'A database connection was lost');

  /** `directUrl` leads past a pooler, and is used only to listen. */
  constructor(database: string | pg.Pool, logger: Logger, directUrl?: string) {
    this.#directUrl = directUrl;
    this.#ownsPool = typeof database === 'string';
    this.#logger = logger;
    this.#pool = typeof database === 'string' ? new pg.Pool(optionsFor(database)) : database;
    this.#pool.on('error', this.#onConnectionError);
  }

  get maxConnections(): number {
    return this.#pool.options.max;
  }

  async withConnection<Result>(
    work: (connection: Connection) => Promise<Result>,
    withinMs?: number,
  ): Promise<Result> {
    const client = await this.#pool.connect().catch((error) => Promise.reject(unavailable(error)));
    client.on('error', this.#onConnectionError);
    let lost = false;
    const deadline = withinMs && setTimeout(() => cutOff(client, withinMs), withinMs);
    try {
      if (!this.#keepsSession.has(client)) {
        await requireReadable(client);
        this.#keepsSession.set(client, await isDirect(client));
      }
      const keepsSession = !this.#hostResetsSessions && this.#keepsSession.get(client) === true;
      const discard = (): void => {
        lost = true;
      };
      return await work({ client, keepsSession, discard });
    } catch (error) {
      this.#hostResetsSessions ||= wasUnprepared(error);
      lost ||= (error as { code?: unknown } | undefined)?.code === 'database_unavailable';
      throw error;
    } finally {
      clearTimeout(deadline);
      client.release(lost);
      client.off('error', this.#onConnectionError);
    }
  }

  listen(channel: string, onPayload: (payload: string) => void): void {
    if (this.#closed) return;
    const client = new pg.Client(this.#directUrl ? optionsFor(this.#directUrl) : this.#pool.options);
    this.#listener = client;
    client.on('error', this.#onConnectionError);
    client.on('notification', ({ payload = '' }) => onPayload(payload));
    client.once('end', () => setTimeout(() => this.listen(channel, onPayload), reconnectDelayMs).unref());
    this.#subscribe(client, channel).catch((error) => {
      this.#warnOfDeafness(error.message);
      return client.end();
    });
  }

  async #subscribe(client: pg.Client, channel: string): Promise<void> {
    await client.connect();
    // Behind a pooler the subscription would stay on a server connection that others then borrow.
    if (!(await isDirect(client))) return this.#warnOfDeafness('It leads to a pooler.');
    await client.query(`listen ${channel}`);
    this.#hasWarnedOfDeafness = false;
  }

  #warnOfDeafness(reason: string): void {
    if (!this.#directUrl || this.#hasWarnedOfDeafness || this.#closed) return;
    this.#hasWarnedOfDeafness = true;
    this.#logger.warn(
      { reason },
      "directDatabase cannot be used, so other processes' work is found by polling",
    );
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#listener?.end();
    if (this.#ownsPool) await this.#pool.end();
    else this.#pool.off('error', this.#onConnectionError);
  }
}

function cutOff(client: pg.Client, afterMs: number): void {
  client.connection.stream.destroy(new Error(`it gave no answer within ${afterMs / 1000} seconds`));
}

/** Under either setting, answers would be misread without an error: 7 January as 1 July, for one. */
async function requireReadable(client: pg.ClientBase): Promise<void> {
  if ((client as { binary?: boolean }).binary)
    throw new BatonflowError('invalid_configuration', 'Batonflow needs a pool without the option "binary".');
  const { rows } = await client
    .query(`select current_setting('datestyle') as style`)
    .catch((error) => Promise.reject(unavailable(error)));
  if (rows[0].style.startsWith('ISO')) return;
  throw new BatonflowError(
    'invalid_configuration',
    `The connection's DateStyle is "${rows[0].style}", and Batonflow needs ISO. Run: alter role <user> set datestyle = 'ISO'.`,
  );
}

/** A pooler such as PgBouncer greets its clients with a process id that it made up. */
async function isDirect(client: pg.ClientBase): Promise<boolean> {
  const { rows } = await client
    .query('select pg_backend_pid() as pid')
    .catch((error) => Promise.reject(unavailable(error)));
  return Number(rows[0].pid) === (client as { processID?: number }).processID;
}
