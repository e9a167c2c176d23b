import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { CommandError, exitCodes } from './command.ts';

type Handler = Parameters<typeof getRequestListener>[0];

export interface Address {
  host: string;
  port: number;
  /** How many of the following ports may stand in for one that is in use. */
  spares?: number;
  /** How the user chooses another, for messages. */
  flags: { host?: string; port: string };
}

// Longer than the minute for which load balancers keep a connection, so that they never reuse a closed one.
const keepAliveTimeout = 65_000;

/** An HTTP server that takes its port before there is an engine, and can stop without cutting a request short. */
export class Listener {
  handler: Handler = () => new Response('Starting\n', { status: 503, headers: { 'retry-after': '1' } });
  readonly #server: Server;
  readonly #streams = new Set<() => void>();
  #closing = false;

  private constructor() {
    const answer: Handler = async (request, bindings) => {
      const response = (await this.handler(request, bindings)) as Response;
      if (this.#closing) bindings.outgoing.setHeader('connection', 'close');
      if (!response.headers.get('content-type')?.startsWith('text/event-stream')) return response;
      const { stream, end } = endable();
      if (this.#closing) end();
      this.#streams.add(end);
      bindings.outgoing.once('close', () => this.#streams.delete(end));
      return new Response(response.body?.pipeThrough(stream), response);
    };
    this.#server = createServer({ keepAliveTimeout }, getRequestListener(answer));
  }

  static async open(address: Address): Promise<Listener> {
    const listener = new Listener();
    for (let spare = 0; ; spare++) {
      try {
        await once(listener.#server.listen(address.port + spare, address.host), 'listening');
        return listener;
      } catch (error) {
        const failure = error as NodeJS.ErrnoException;
        if (failure.code !== 'EADDRINUSE' || spare >= (address.spares ?? 0)) throw refusal(address, failure);
      }
    }
  }

  get port(): number {
    return (this.#server.address() as AddressInfo).port;
  }

  get url(): string {
    const { address, port } = this.#server.address() as AddressInfo;
    return `http://${isIPv6(address) ? `[${address}]` : address}:${port}`;
  }

  /** Takes no more requests, ends event streams, and gives the requests under way `graceMs` to finish. */
  async close(graceMs: number): Promise<void> {
    this.#closing = true;
    const closed = new Promise((resolve) => this.#server.close(resolve));
    for (const end of this.#streams) end();
    // A response that began before now has promised to keep its connection.
    const sweep = setInterval(() => this.#server.closeIdleConnections(), 20);
    const deadline = setTimeout(() => this.#server.closeAllConnections(), graceMs);
    await closed;
    clearInterval(sweep);
    clearTimeout(deadline);
  }
}

/** Passes bytes on until `end`, which the reader sees as an ordinary end and the writer as a cancellation. */
function endable(): { stream: TransformStream; end(): void } {
  let controller: TransformStreamDefaultController;
  const stream = new TransformStream({
    start(given) {
      controller = given;
    },
  });
  return { stream, end: () => controller.terminate() };
}

function refusal({ host, port, flags }: Address, cause: NodeJS.ErrnoException): CommandError {
  if (cause.code === 'EADDRINUSE') {
    const message = `Port ${port} is in use. Choose another with ${flags.port}.`;
    return new CommandError(exitCodes.unavailable, message, { cause });
  }
  const message =
    flags.host && (cause.code === 'EADDRNOTAVAIL' || cause.syscall === 'getaddrinfo')
      ? `"${host}" is not an address of this machine. Choose another with ${flags.host}.`
      : `Port ${port} cannot be used (${cause.message}). Choose another with ${flags.port}.`;
  return new CommandError(exitCodes.usage, message, { cause });
}
