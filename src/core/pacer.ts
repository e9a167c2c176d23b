// Not the global, which a test's fake timers set back to zero. A debt outlives the test, and would grow by that.
import { performance } from 'node:perf_hooks';
import { setTimeout as delay } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Fallbacks } from './fallbacks.ts';

// A computation cannot be stopped, so a payer, such as a tenant, that has had too much of the event loop waits before
// its next one.

/** A shorter computation counts for nothing. */
const minCountedMs = 0.5;
/** Under load, a payer gets this share of the time, with bursts that are `maxDebtMs` above it. */
const timeShare = 0.5;
const maxDebtMs = 25;
/** Below this utilization of the event loop, nothing else wants the time. */
const idleUtilization = 0.2;

interface Debt {
  ms: number;
  /** When `ms` was owed. It shrinks as time passes. */
  at: number;
  repaid?: Promise<void>;
}

// One for all engines, as the event loop is.
const debts = new LRUCache<string, Debt>({ max: 10_000 });

/** Runs a computation whose cost a tenant chooses, such as the check of a form. Hold no lock around this call. */
export async function paced<Result>(
  fallbacks: Fallbacks,
  tenant: string,
  compute: () => Result,
): Promise<Result> {
  for (let pause = pauseOf(fallbacks, tenant); pause; pause = pauseOf(fallbacks, tenant)) await pause;
  const began = performance.now();
  try {
    return compute();
  } finally {
    charge(tenant, performance.now() - began);
  }
}

/** Undefined if the payer may compute now. Otherwise ask again when it resolves. */
export function pauseOf(fallbacks: Fallbacks, payer: string): Promise<void> | undefined {
  const debt = debts.get(payer);
  if (!debt || (!debt.repaid && owed(debt) <= maxDebtMs)) return undefined;
  if (!debt.repaid) fallbacks.count('computation_paced');
  debt.repaid ??= repay(debt).then(() => void debts.delete(payer));
  return debt.repaid;
}

/** For a computation that has just ended. */
export function charge(payer: string, ms: number): void {
  if (ms < minCountedMs) return;
  const before = debts.get(payer);
  const at = performance.now();
  debts.set(payer, { ms: (before ? owed(before, at - ms) : 0) + ms * (1 - timeShare), at });
}

async function repay(debt: Debt): Promise<void> {
  const sliceMs = owed(debt) / 2;
  while (owed(debt) > 0) {
    const before = performance.eventLoopUtilization();
    await delay(sliceMs);
    if (performance.eventLoopUtilization(before).utilization < idleUtilization) return;
  }
}

function owed({ ms, at }: Debt, now: number = performance.now()): number {
  return Math.max(0, ms - (now - at) * timeShare);
}
