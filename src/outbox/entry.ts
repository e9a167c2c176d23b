import type { ErrorRecord } from '../core/error-record.ts';
import type { Actor } from '../core/identity.ts';
import type { RetryPolicy } from '../core/retry-policy.ts';
import type { Encoded } from '../database/codec.ts';

/**
 * A call reports its final outcome to its run. A dispatch reports nothing, and becomes a dead letter when it
 * fails. An undoable dispatch is a dispatch that reports once it is delivered or withdrawn. An event
 * reports nothing and acts for no one, and no failure ends its attempts.
 */
export type EntryKind = 'call' | 'dispatch' | 'undoable_dispatch' | 'event';

export interface Envelope {
  headers: Record<string, string>;
  policy: RetryPolicy;
  identity?: IdentitySnapshot;
  /** An encoded DurableContext. */
  context?: Encoded;
  /** The W3C traceparent under which its attempts are traced. */
  trace?: string;
  /** In place of the entry's id, for a restarted run's step that an earlier run may have delivered. */
  idempotencyKey?: string;
}

/** The person whose transaction wrote an entry, signed together with that entry. */
export interface IdentitySnapshot {
  userId: string;
  keyId: string;
  signature: string;
}

export interface EntryKey {
  tenant: string;
  /** Also the idempotency key. */
  entryId: string;
}

export interface Entry extends EntryKey {
  /** The run that it comes from or is meant for. */
  runId: string | null;
  step: number | null;
  /** The entries of one lane are delivered in the order of their steps. */
  lane: string | null;
  kind: EntryKind;
  target: string;
  payload: Encoded;
  envelope: Envelope;
}

/** Proof of the right to settle an entry. Every write about an attempt is fenced by it. */
export interface Lease extends EntryKey {
  leaseToken: string;
}

export interface LeasedEntry extends Entry, Lease {
  /** Includes the current one. */
  attempts: number;
  failures: number;
  /** The attempts that were answered with "try later", and did not count as failures. */
  deferrals: number;
  /** How long before this attempt the first of those was. */
  deferredForMs: number;
  uncertain: boolean;
  withdrawn: boolean;
  /** How many attempts in a row have lost their worker. */
  interruptions: number;
  /** The worker that the last of those lost, and the longest that any attempt can have run before it lost one. */
  lostWorker?: string | null;
  lostAfterMs?: number | null;
  /** How many attempts in a row have begun with the last crash charged to this entry alone. */
  trials?: number;
  /** At its claim, its run had stalled, or had commands still to apply. */
  isRunBehind?: boolean | null;
  /** Who the attempt acts as, once that is known. */
  actor?: Actor;
  /** The lane that it moves to if it cannot be delivered, so that it holds back only its own recipient's entries. */
  recipientLane?: string;
  /** Why this worker cannot read the payload and the envelope. */
  undecryptable?: Error;
  /** Set if its destination has a rate limit, unless it was withdrawn before its claim. */
  permit?: Permit;
  /** Set by one of the engine's own handlers which, if it succeeds, removes the entry in the commit of its effect. */
  isRemovedByHandler?: boolean;
}

/** No more than `limit` attempts begin in any `perMs`, across all workers. */
export interface RateLimit {
  /** Its operation's id, and then the former ones. */
  ids: string[];
  limit: number;
  perMs: number;
  perTenant: boolean;
}

/** One attempt's share of a rate limit. */
export interface Permit {
  /** Finds out how long it still holds. Call it just before the attempt. */
  prepare(): Promise<void>;
  /** Calls the handler, or throws `PermitLapsed` if it is too late for that. */
  spend(handler: () => unknown): Promise<unknown>;
  /** Gives it back if it was not spent. Resolves once either has been recorded, and never rejects. */
  end(): Promise<void>;
}

export interface AttemptFailure {
  error: ErrorRecord;
  /** The attempt may have had its effect. */
  uncertain: boolean;
  permanent?: boolean;
  /** The receiver is there, and asks to be tried later. */
  deferred?: boolean;
  retryAfterMs?: number;
  /** Set on a final failure if only the attempts ran out, so that another could still succeed. */
  exhausted?: boolean;
  /** A stored value could not be decrypted. That is not the entry's fault, so it uses up no attempt. */
  undecryptable?: boolean;
  /** No attempt was made, because this entry's attempts stop their workers. */
  interrupted?: boolean;
  /** No attempt was made, because its permit had lapsed. It waits for another. */
  lapsed?: boolean;
}

export type AttemptOutcome =
  /** With `isDropped`, the entry is removed although it has not been delivered. */
  { result: Encoded; isDropped?: boolean; failure?: undefined } | { failure: AttemptFailure };

/** Where the entries of one target go. */
export interface Destination {
  /** How many attempts one worker runs at once for a tenant that is alone. */
  slots: number;
  /** How many run at once across all workers. Entries count together when their `name` is the same. */
  limit?: { name: string; limit: number; perTenant: boolean };
  /** `deliver` must then call its handler through the entry's `permit`. */
  rateLimit?: RateLimit;
  /** Its work continues elsewhere when an attempt is aborted. */
  isRemote?: boolean;
  /** For a target whose entries each go to one of many recipients: tells those apart. */
  recipientOf?(entry: LeasedEntry): string;
  /** Called when the relay starts, and when it has stopped. */
  open?(): Promise<void>;
  close?(): void;
  /** `stepAside` lets another attempt have the slot, for one that only waits. */
  deliver(
    entry: LeasedEntry,
    actor: Actor,
    abort: AbortController,
    stepAside: () => void,
  ): Promise<AttemptOutcome>;
}

/** Only a claim can count the attempts of the other workers. */
export function isLimited(destination: Destination | undefined): boolean {
  return destination?.limit !== undefined || destination?.rateLimit !== undefined;
}

export function entryKeyOf({ tenant, entryId }: EntryKey): string {
  return `${tenant}\0${entryId}`;
}

/** For a line in the log. */
export function factsOf({ tenant, entryId, runId, target, attempts }: LeasedEntry): object {
  return { tenant, entryId, runId, target, attempt: attempts };
}

/** The first half of a lease's token names its worker, which tells what one crash has cut short. */
export const workerLength = 18;

export function workerOf(leaseToken: string): string {
  return leaseToken.slice(0, workerLength);
}

let leaseCount = 0;

/** The worker's half is random, so the other only has to differ within this process. */
export function newLeaseToken(worker: string): string {
  return `${worker}-0000-${(++leaseCount).toString(16).padStart(12, '0')}`;
}

export function entryIdOf(runId: string, step: number): string {
  return `${runId}:${step}`;
}

/** Named after the step that it undoes, so that its key is the same after a retry of the run. */
export function undoEntryIdOf(runId: string, step: number): string {
  return `${entryIdOf(runId, step)}:undo`;
}

export function isUndo(entryId: string): boolean {
  return entryId.endsWith(':undo');
}
