import type { Failure } from '../command.ts';

export interface DevOptions {
  config: string;
  port: number;
  dataDir?: string;
  debug?: boolean;
}

/** What the process that runs the configuration tells the one that watches its files. */
export type Report =
  | { kind: 'read'; file: string; stamp: string }
  | { kind: 'ready'; url: string; port: number; storage: string }
  | ({ kind: 'failed' } & Failure);

/** How long a request or a handler may delay a reload. A handler that is cut short is tried again. */
export const devGraceMs = 2000;
