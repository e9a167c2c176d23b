import type { ErrorRecord } from '../core/error-record.ts';
import type { Actor } from '../core/identity.ts';
import type { RetryPolicy } from '../core/retry-policy.ts';
import type { Encoded } from '../database/codec.ts';

/**
 * A call reports its final outcome to its run. A dispatch reports nothing, and becomes a dead letter when it
 * fails. An undoable dispatch is a dispatch that reports once it is delivered or withdrawn.
 */
export type EntryKind = 'call' | 'dispatch' | 'undoable_dispatch';

export interface Envelope {
  headers: Record<string, string>;
  actor: Actor;
  policy: RetryPolicy;
}

export interface Entry {
  tenant: string;
  /** Also the idempotency key. */
  entryId: string;
  runId: string;
  step: number;
  kind: EntryKind;
  target: string;
  payload: Encoded;
  envelope: Envelope;
}

/** Proof of the right to settle an entry. Every write about an attempt is fenced by it. */
export interface Lease {
  tenant: string;
  entryId: string;
  leaseToken: string;
}

export interface LeasedEntry extends Entry, Lease {
  /** The present one included. */
  attempts: number;
  failures: number;
  uncertain: boolean;
  withdrawn: boolean;
}

export interface Failure {
  error: ErrorRecord;
  /** The attempt may have had its effect. */
  uncertain: boolean;
  permanent?: boolean;
  retryAfterMs?: number;
}

export type AttemptOutcome = { result: Encoded; failure?: undefined } | { failure: Failure };

/** Where the entries of one target go. */
export interface Destination {
  /** How many attempts one worker runs at once. */
  concurrency: number;
  deliver(entry: LeasedEntry, abort: AbortController): Promise<AttemptOutcome>;
}

export function entryIdOf(runId: string, name: string | number): string {
  return `${runId}:${name}`;
}
