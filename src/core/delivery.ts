import type { Actor } from './identity.ts';

/** What a handler knows about the attempt that it is serving. */
export interface Delivery {
  /** The same on every attempt. Pass it to the system that you call, so that a repeat has no effect. */
  idempotencyKey: string;
  /** Counts from 1. */
  attempt: number;
  tenant: string;
  /** Whose start, signal or answer led to this step. */
  actor: Actor;
  headers: Record<string, string>;
  /** Durable context, by namespace. */
  context: Record<string, Record<string, unknown>>;
  /** Aborted when the attempt times out, loses its lease, or outlasts the engine's shutdown. */
  signal: AbortSignal;
}
