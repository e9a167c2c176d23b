import { setTimeout as delay } from 'node:timers/promises';
import { BatonflowError } from '../core/errors.ts';
import { wasContended } from './failures.ts';

export const maxBusyMs = 30_000;
const pauseMs = 50;

/** Repeats a transaction that gave up on a lock. It holds no connection in between, so others get their turn. */
export async function untilUncontended<Result>(attempt: () => Promise<Result>): Promise<Result> {
  const giveUpAt = performance.now() + maxBusyMs;
  while (performance.now() < giveUpAt) {
    try {
      return await attempt();
    } catch (error) {
      if (!wasContended(error)) throw error;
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
