import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type pg from 'pg';
import { withTimeout } from '../../core/async.ts';
import type { Endpoint } from './endpoint.ts';
import { processIdOf } from './sessions.ts';
import { tlsAdvice } from './tls.ts';

const reconnectDelayMs = 1000;
const probeWaitMs = 2000;
const probeAgainMs = 60_000;
// Behind a pooler a subscription stays on a server connection that others borrow, so the probe uses a channel of its own.
const probeChannel = 'batonflow_probe';

export interface ListenerOptions {
  endpoint: Endpoint;
  /** Whether the endpoint is the one that the other connections use, and so certainly the same database. */
  isShared: boolean;
  /** Sends on another connection. */
  notify(channel: string, payload: string): Promise<unknown>;
  onError(error: Error): void;
}

/** The one connection that receives other processes' notifications. */
export class Listener {
  readonly #options: ListenerOptions;
  readonly #closing = new AbortController();
  #client: pg.Client | undefined;

  constructor(options: ListenerOptions) {
    this.#options = options;
  }

  /**
   * Reconnects until it is closed. After each attempt it calls `onOutcome`, with the reason if that failed. Each time
   * that it begins to listen it passes on an empty payload, in place of those that it has missed.
   */
  listen(
    channel: string,
    onPayload: (payload: string) => void,
    onOutcome: (fault?: ListenFailure) => void,
  ): void {
    if (this.#closing.signal.aborted) return;
    const again = (delayMs: number): void =>
      void setTimeout(() => this.listen(channel, onPayload, onOutcome), delayMs).unref();
    const subscribe = async (client: pg.Client): Promise<void> => {
      client.on('notification', (message) => message.channel === channel && onPayload(message.payload ?? ''));
      // To the server, a connection that only listens is idle.
      await client.query('set idle_session_timeout = 0');
      await client.query(`listen ${channel}`);
      client.once('end', () => again(reconnectDelayMs));
      onPayload('');
    };
    void this.open(subscribe).then((fault) => {
      if (this.#closing.signal.aborted) return;
      onOutcome(fault);
      if (fault) again(fault.isPermanent ? probeAgainMs : reconnectDelayMs);
    });
  }

  /** Connects, and hands over the client if notifications reach it. Otherwise returns the reason. */
  async open(use?: (client: pg.Client) => Promise<void>): Promise<ListenFailure | undefined> {
    let fault: ListenFailure;
    try {
      const client = await this.#options.endpoint.connect(() => this.#connect());
      if (await this.#receivesNotifications(client)) return void (await use?.(client));
      fault = {
        reason: 'Notifications do not arrive: it leads to a pooler, or to another database.',
        isPermanent: true,
      };
    } catch (error) {
      const { message, code } = error as NodeJS.ErrnoException;
      // A standby, or a proxy that refuses to listen, answers the same a second later.
      fault = {
        reason: `${message || code}.${tlsAdvice(error)}`,
        isPermanent: /^(0A|25|42)/.test(code ?? ''),
      };
    }
    void this.#client?.end();
    return fault;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#client?.end();
  }

  async #connect(): Promise<pg.Client> {
    this.#closing.signal.throwIfAborted();
    const { Client, options } = this.#options.endpoint;
    const client = new Client(options);
    client.on('error', this.#options.onError);
    this.#client = client;
    await client.connect();
    return client;
  }

  async #receivesNotifications(client: pg.Client): Promise<boolean> {
    const { rows } = await client.query('select pg_backend_pid() as pid');
    if (this.#options.isShared && Number(rows[0].pid) === processIdOf(client)) return true;
    const token = randomUUID();
    let heard = false;
    const arrival = new Promise<void>((resolve) => {
      client.once('end', resolve).on('notification', ({ payload }) => {
        heard ||= payload === token;
        if (heard) resolve();
      });
    });
    await client.query(`listen ${probeChannel}`);
    await this.#options.notify(probeChannel, token);
    // A busy process runs its timers before it reads its sockets.
    await withTimeout(probeWaitMs, arrival, () => nextTurn());
    // Read first, since a pooler may deliver the notification along with the next answer.
    const hears = heard;
    await client.query(`unlisten ${probeChannel}`);
    return hears;
  }
}

interface ListenFailure {
  reason: string;
  isPermanent: boolean;
}
