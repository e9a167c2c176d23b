import type { ErrorRecord } from '../core/error-record.ts';
import { BatonflowError, quote } from '../core/errors.ts';
import type { Actor } from '../core/identity.ts';
import { isUuid } from '../core/validation.ts';
import type { Encoded } from '../database/codec.ts';
import { rowsOf, type Sql, type Transaction } from '../database/sql.ts';
import type { DeadLetter } from '../outbox/dead-letters.ts';
import type { Workflow } from '../workflow/define-workflow.ts';
import type { Branch } from '../workflow/history.ts';
import type { VersionPin, WorkflowSource } from './catalog.ts';
import type { RunOutcome } from './outcome.ts';

export const runStatuses = [
  'running',
  'stalled',
  'compensating',
  'completed',
  'failed',
  'canceled',
  'terminated',
] as const;
export type RunStatus = (typeof runStatuses)[number];

export interface RunKey {
  tenant: string;
  runId: string;
}

/** An input that has been checked, and what follows from it. */
export interface PreparedInput {
  input: Encoded;
  inputChecked: boolean;
  title?: string;
  attributes?: Record<string, string | number>;
  /** For a workflow with a form: stores the request's files and values with the run. It may still refuse them. */
  keep?(tx: Transaction, runId: string): Promise<void>;
}

/** A run's start, as it is recorded. */
export interface NewRun extends RunKey, VersionPin, PreparedInput {
  /** What a worker must have in order to execute it. */
  requires: readonly string[];
  key?: string;
  /** Its key and attributes, by which a search finds its tasks. */
  searchText?: string;
  parentRunId?: string;
  /** For a child on the fast path: the outbox entry of its start, which its commit checks and removes. */
  sent?: { entryId: string; detached: boolean };
  deadlineAt?: number;
  trace?: string;
  /** Missing if this process lacks its code. The start can then only be recorded. */
  workflow?: Workflow;
  /** Set on a guess: the fast path skips the start if the tenant has published a document of this id. */
  yieldsToDocument?: boolean;
  /** Its workflow has a `concurrency`, so it is recorded, and waits for a place. */
  queued?: boolean;
  actor: Actor;
  idempotency?: { key: string; inputDigest: string };
}

/** The reply to a start or a command, once it is durable. */
export interface Receipt {
  runId: string;
  duplicate: boolean;
}

/** One thing that an open run is waiting for. */
export interface Waiting<Time = Date> {
  kind: 'action' | 'event' | 'sleep';
  /** The action, or the signals and task events of one wait. */
  names: string[];
  until?: Time;
  branch?: Branch;
  /** True if the run stops waiting for it when something else comes first. */
  racing?: true;
}

/** A run's row lists this many of its waits. Signals and answers are checked against the others too: see `wait-index.ts`. */
export const maxWaitsListed = 50;

export interface StoredWait extends Waiting<number> {
  /**
   * `yes` marks an entry that is not a wait: it names the events that nothing would read, and with no names stands for all.
   * `perhaps` marks a wait that may be inside a helper which has lost a race.
   */
  lost?: 'yes' | 'perhaps';
  /** Marks an entry that is not a wait. It stands for those in the table of waits, and names their signals. */
  index?: WaitIndexFacts;
}

/** What holds for all the waits in a run's index. */
export interface WaitIndexFacts {
  /** Of all its rows. */
  digest: string;
  /** Any wait for a subject may be in a helper that races, or in one that has lost. */
  helpersRace: boolean;
  hasLosers: boolean;
  /** Whether a wait that timed out counts as lost. */
  timeoutsAreLost: boolean;
}

export function isLost(waits: readonly StoredWait[], eventName: string): boolean {
  return waits.some(({ lost, names }) => lost === 'yes' && (names.length === 0 || names.includes(eventName)));
}

export interface RunSummary {
  runId: string;
  workflow: string;
  workflowTitle: string | null;
  version: number;
  /** Where its definition comes from. */
  source: WorkflowSource;
  /** From the workflow's `runTitle`, if the process that started the run had it. */
  title: string | null;
  /** The business key. */
  key: string | null;
  /** From the workflow's `attributes`, as its title is. */
  attributes: Record<string, string | number>;
  parentRunId: string | null;
  /** The ended run that it is a restart of, and the run that is a restart of it. */
  restartOf: string | null;
  restartedAs: string | null;
  status: RunStatus;
  /** That of its last approval or deciding task. Null while that is open, and never `approved` once the run has gone wrong. */
  outcome: RunOutcome | null;
  /** 1 until the run is amended. */
  round: number;
  /** False for an open run that no live worker can execute. */
  served: boolean;
  /** It waits for a place under its workflow's `concurrency`. Its status is `running` meanwhile. */
  queued: boolean;
  /** The last `context.setState`. */
  state: string | null;
  startedBy: Actor;
  createdAt: Date;
  updatedAt: Date;
  endedAt: Date | null;
}

/** Who has ended a run early, and why. */
export interface Cancellation {
  kind: 'canceled' | 'terminated' | 'withdrawn';
  actor: Actor;
  reason: string | null;
  at: Date;
}

export interface Run extends RunSummary {
  input: unknown;
  data: Record<string, unknown>;
  waitingFor: Waiting[];
  /** While it is queued: 1 if it is its tenant's next. 1,000 stands for that or any later place. */
  queuePosition: number | null;
  deadline: Date | null;
  /** Set once the run has completed. */
  result: unknown;
  /** Whether the run has completed, and its workflow shows the result to the person who started it. */
  showResult: boolean;
  /** Why the run failed, or why it is stalled and what to do next. */
  error: ErrorRecord | null;
  /** Set once it has been withdrawn or terminated, or has taken up a cancellation. */
  cancellation: Cancellation | null;
  /** The first 50 of its dispatches, and of the signals posted to it, that could not be delivered. */
  deadLetters: DeadLetter[];
}

/** A run whose worker has stopped this often in a row while moving it is a suspect, and is moved apart from other suspects. */
export const suspectAfter = 2;

export function hasEnded(status: RunStatus): boolean {
  return status !== 'running' && status !== 'stalled' && status !== 'compensating';
}

/** For maps. A run's id has a fixed length, so no two keys run together. */
export function keyOf({ tenant, runId }: RunKey): string {
  return runId + tenant;
}

export const runKeyFields = {
  tenant: ['text', (run: RunKey): string => run.tenant],
  run_id: ['uuid', (run: RunKey): string => run.runId],
} as const;

/** The runs' keys as a table `k`. */
export function runKeyRows(runs: readonly RunKey[]): Sql {
  return rowsOf('k', runs, runKeyFields);
}

/** The key for an id that a caller has given. One that is no UUID is not found. */
export function runKeyOf(tenant: string, runId: unknown): RunKey {
  if (!isUuid(runId)) throw runNotFound(runId);
  return { tenant, runId: runId.toLowerCase() };
}

export function runNotFound(runId: unknown): BatonflowError {
  return new BatonflowError('run_not_found', `There is no run ${quote(runId)}.`);
}

export function runEnded(run: {
  runId: string;
  status: RunStatus;
  restartedAs?: string | null;
}): BatonflowError {
  const { runId, status, restartedAs } = run;
  const state = hasEnded(status) ? `has ended as ${status}` : 'is being canceled or undone';
  const successor = restartedAs ? ` It has been restarted as run ${restartedAs}.` : '';
  return new BatonflowError('run_ended', `Run ${runId} ${state}.${successor}`);
}
