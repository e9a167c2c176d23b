import type pg from 'pg';
import type { Fallbacks } from '../core/fallbacks.ts';

/** A connection that is borrowed for one piece of work. */
export interface Connection {
  client: pg.ClientBase;
  /** Whether statements prepared on this connection are still there for the next statement. */
  keepsSession: boolean;
  /** Plans from before `outdatedAt` are discarded. Without it, they last for `planLifetimeMs`. */
  growth?: { readonly outdatedAt: number | undefined };
  /** Set if the session's own settings are unsuitable: the statements that must follow each `begin`. A single statement then needs a transaction too. */
  overrides?: readonly string[];
  /** Closes the connection when it is returned. */
  discard?(): void;
  /** Breaks the connection now, and so fails what is under way on it. */
  cutOff?(reason: string): void;
}

/** All that differs between a PostgreSQL server and the embedded database. */
export interface Adapter {
  /** One connection, and no other process. */
  readonly embedded: boolean;
  readonly maxConnections: number;
  readonly fallbacks: Fallbacks;
  /** Known only of the embedded database, which looks again as it is used. */
  readonly isDiskFull?: boolean;
  /** A server's connection is cut if `work` outlasts `timeoutMs`. */
  withConnection<Result>(
    work: (connection: Connection) => Promise<Result>,
    timeoutMs?: number,
  ): Promise<Result>;
  /** The same on a connection that is opened for `work`, and so is to be had when all the others are stuck. */
  withNewConnection?<Result>(
    work: (connection: Connection) => Promise<Result>,
    timeoutMs: number,
  ): Promise<Result>;
  /** Receives other processes' notifications on `channel` until the adapter closes. */
  listen(channel: string, onPayload: (payload: string) => void): void;
  close(): Promise<void>;
}
