import { setTimeout as delay } from 'node:timers/promises';
import { BatonflowError, hasCode } from '../core/errors.ts';
import type { Fallbacks } from '../core/fallbacks.ts';
import { tlsAdvice } from './server/tls.ts';

/** The server refused a statement for a limit or a right that its administrator has set. */
class RefusedStatement extends BatonflowError {}

class DiskFull extends BatonflowError {}

const remedies: Record<string, string> = {
  '57014': 'Nothing was written. If that recurs, raise statement_timeout for the role.',
  '55P03': 'Nothing was written. If that recurs, raise lock_timeout for the role.',
  '42501': 'Give the role the grants that docs/operate/database.md lists.',
  '53200': 'Nothing was written. The server needs more memory, or a higher max_locks_per_transaction.',
  '53400': 'Nothing was written. If that recurs, raise that limit for the role.',
};

/** The error as the server sent it. */
export function serverErrorOf(error: unknown): Error & { severity?: unknown; code?: unknown } {
  return Object(error instanceof RefusedStatement ? error.cause : error);
}

function sqlStateOf(error: unknown): string | undefined {
  const { severity, code } = serverErrorOf(error);
  return typeof severity === 'string' && typeof code === 'string' ? code : undefined;
}

/**
 * The server answered with an error, so the statement certainly did not commit. An internal error says no such thing:
 * Citus raises one when it loses a node that may have committed.
 */
export function wasRejected(error: unknown): boolean {
  return /^(?!08|25P0[34]|57P|40003|XX)./.test(sqlStateOf(error) ?? '');
}

/** Another transaction was in the way, and the same statement may succeed in a moment. */
export function wasContended(error: unknown): boolean {
  return /^(55P03|40001|40P01)$/.test(sqlStateOf(error) ?? '') || lostPreparedStatement(error);
}

/** The session is not as we left it, since the host has reset it or a pooler has swapped it. The statement did not run, and the adapter prepares no more. */
export function lostPreparedStatement(error: unknown): boolean {
  return /^(26000|42P05)$/.test(sqlStateOf(error) ?? '');
}

export function wasDenied(error: unknown): boolean {
  return sqlStateOf(error) === '42501';
}

export function isDiskFull(error: unknown): boolean {
  return (
    error instanceof DiskFull || [error, Object(error).cause].some((each) => sqlStateOf(each) === '53100')
  );
}

export function breaksConnection(error: unknown): boolean {
  const { code, cause } = Object(error);
  // A Citus coordinator that cannot reach a node is itself sound.
  const isNodeLost = cause?.code === '08006' && cause.severity === 'ERROR';
  return code === 'database_unavailable' && !(error instanceof RefusedStatement) && !isNodeLost;
}

/** The cause is the state of the database, and not the data that was sent. */
export function isTransient(error: unknown): boolean {
  if (error instanceof BatonflowError) return error.code === 'database_unavailable';
  return /^(08|25|26|40|42P05|53|55|57|58|XX)/.test(sqlStateOf(error) ?? '');
}

/** Something that the work needs is out of reach for now. That says nothing about the work, so it must not be refused. */
export function isOutage(error: unknown): boolean {
  return (
    isTransient(error) ||
    hasCode(error, 'directory_unavailable', 'lookup_unavailable', 'too_slow', 'undecryptable')
  );
}

export function isOutsideTransaction(error: unknown): boolean {
  return sqlStateOf(error) === '25P01';
}

export function unavailable(cause: unknown): BatonflowError {
  const { message, code } = cause as NodeJS.ErrnoException;
  const text = `The database cannot be used: ${message || code}.${tlsAdvice(cause)}`;
  return new BatonflowError('database_unavailable', text, { cause });
}

export function diskFull(cause?: unknown): BatonflowError {
  const text = 'The database cannot be used: its disk is full. Nothing that was recorded is lost. Make room.';
  return new DiskFull('database_unavailable', text, { cause });
}

/** A standby or a demoted primary, a full disk or a failing one. A new connection may reach a better server. */
export function isUnwritable(error: unknown): boolean {
  return /^(25006|53100|58)/.test(sqlStateOf(error) ?? '');
}

/** Turns any failure that the statement did not cause into `database_unavailable`, so that work waits for it to end. Returns other errors unchanged. */
export function toDatabaseError(error: unknown): unknown {
  if (error instanceof BatonflowError) return error;
  const remedy = remedies[sqlStateOf(error) ?? ''];
  if (remedy) {
    const text = `The database refused a statement: ${(error as Error).message}. ${remedy}`;
    return new RefusedStatement('database_unavailable', text, { cause: error });
  }
  return wasRejected(error) && !isUnwritable(error) ? error : unavailable(error);
}

export const maxBusyMs = 30_000;
const pauseMs = 50;

/** Retries a transaction that timed out on a lock. It holds no connection in between. */
export async function retryWhileLocked<Result>(
  attempt: (isRetry: boolean) => Promise<Result>,
  fallbacks?: Fallbacks,
): Promise<Result> {
  const giveUpAt = performance.now() + maxBusyMs;
  for (let isRetry = false; performance.now() < giveUpAt; isRetry = true) {
    try {
      return await attempt(isRetry);
    } catch (error) {
      if (!wasContended(error)) throw error;
      if (!isRetry) fallbacks?.count('lock_awaited');
      await delay(pauseMs);
    }
  }
  throw stillLocked();
}

export function stillLocked(): BatonflowError {
  return new BatonflowError(
    'run_busy',
    `Another transaction has held what this call needs for ${maxBusyMs / 1000} seconds, and nothing was written. ` +
      'If that transaction is the one around this call, pass it as { tx }.',
  );
}
