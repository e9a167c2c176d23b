import { BatonflowError } from '../core/errors.ts';

function sqlStateOf(error: unknown): string | undefined {
  const { severity, code } = Object(error) as { severity?: unknown; code?: unknown };
  return typeof severity === 'string' && typeof code === 'string' ? code : undefined;
}

/**
 * The server answered with an error, so the statement certainly did not commit. An internal error says no such thing:
 * Citus gives one when it loses a node that may have committed.
 */
export function wasRejected(error: unknown): boolean {
  return /^(?!08|57P|40003|XX)./.test(sqlStateOf(error) ?? '');
}

/** Another transaction was in the way, and the same statement may pass in a moment. */
export function wasContended(error: unknown): boolean {
  return /^(55P03|40001|40P01)$/.test(sqlStateOf(error) ?? '') || wasUnprepared(error);
}

/** The host has reset the session. The statement did not run, and the adapter prepares no more. */
export function wasUnprepared(error: unknown): boolean {
  return sqlStateOf(error) === '26000';
}

/** The trouble lies with the database or the moment, and not with the data that was sent. */
export function isPassing(error: unknown): boolean {
  if (error instanceof BatonflowError) return error.code === 'database_unavailable';
  return /^(08|25|26|40|53|55|57|58|XX)/.test(sqlStateOf(error) ?? '');
}

export function isOutsideTransaction(error: unknown): boolean {
  return sqlStateOf(error) === '25P01';
}

export function unavailable(cause: unknown): BatonflowError {
  const { message, code } = cause as NodeJS.ErrnoException;
  return new BatonflowError('database_unavailable', `The database cannot be used: ${message || code}.`, {
    cause,
  });
}

/** A standby or a demoted primary, a full disk or a failing one. A new connection may reach a better server. */
function takesNoWrites(error: unknown): boolean {
  return /^(25006|53100|58)/.test(sqlStateOf(error) ?? '');
}

/** Passes the server's answers to a statement through, and gives every kind of outage one code. */
export function explain(error: unknown): unknown {
  if (error instanceof BatonflowError) return error;
  return wasRejected(error) && !takesNoWrites(error) ? error : unavailable(error);
}
