import pg from 'pg';
import { BatonflowError } from '../../core/errors.ts';
import type { Fallbacks } from '../../core/fallbacks.ts';
import { clearerError, dependsOnTls, withTlsModes } from './tls.ts';

/** A server's address, and how to connect to it. */
export interface Endpoint {
  options: pg.ClientConfig;
  Client: new (options?: pg.ClientConfig) => pg.Client;
  /** Runs `open`, and again if the server wants the connection with TLS in place of without, or the reverse. */
  connect<Client>(open: () => Promise<Client>): Promise<Client>;
}

// Longer than a caller waits for the pool, so that its second attempt uses the fallback.
const fallbackMs = 60_000;

/** The host's own pool already says how to connect. */
export function endpointOfPool({ options }: pg.Pool): Endpoint {
  return { options, Client: pg.Client, connect: (open) => open() };
}

export function endpointOfUrl(url: string, fallbacks?: Fallbacks): Endpoint {
  const [first, second] = readUrl(url);
  const options: pg.ClientConfig = {
    connectionString: first,
    fallback_application_name: 'batonflow',
    connectionTimeoutMillis: 30_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
  };
  if (!second) return { options, Client: pg.Client, connect: (open) => open() };

  let fallBackUntil = 0;
  class Client extends pg.Client {
    constructor() {
      const isFallback = performance.now() < fallBackUntil;
      super({ ...options, connectionString: isFallback ? second : first });
      if (isFallback) fallbacks?.count('other_tls_mode');
      const onRefusal = (error: unknown): void => {
        if (dependsOnTls(error)) fallBackUntil = isFallback ? 0 : performance.now() + fallbackMs;
      };
      this.connection.once('error', onRefusal).once('errorMessage', onRefusal);
      this.once('connect', () => this.connection.off('error', onRefusal).off('errorMessage', onRefusal));
    }
  }
  return {
    options,
    Client,
    connect: (open) =>
      open().catch((error) => {
        if (!dependsOnTls(error)) throw error;
        return open().catch((again) => Promise.reject(clearerError(error, again)));
      }),
  };
}

/** `pg` reads the string, and the files that it names, only when it makes a client. */
function readUrl(url: string): ReturnType<typeof withTlsModes> {
  try {
    const urls = withTlsModes(url);
    for (const each of urls) new pg.Client(each);
    return urls;
  } catch (cause) {
    const { code, message, path } = cause as NodeJS.ErrnoException;
    let reason = message.replace(/\.$/, '');
    if (path) reason = `${path}, which sslrootcert, sslcert or sslkey names, cannot be read (${code})`;
    else if (code === 'ERR_INVALID_URL' || cause instanceof URIError)
      reason = 'it is not a URL. In a password, write # as %23, / as %2F, ? as %3F and % as %25';
    throw new BatonflowError('invalid_configuration', `The connection string cannot be used: ${reason}.`);
  }
}
