import { fieldError } from '../core/errors.ts';
import { compileCron, type NextTime } from './cron.ts';
import type { Timing } from './schedule.ts';

// A schedule's times, in epoch milliseconds.

/** Cron times are counted one by one, so a long outage is not counted to its end. */
const maxCounted = 1000;

/** The first time after `after`. An interval's times are whole intervals away from `origin`. */
export function timeAfter(timing: Timing, origin: number, after: number): number {
  if (timing.cron !== null) return nextOf(compileCron(timing.cron, timing.timeZone), after);
  return origin + (Math.floor((after - origin) / timing.everyMs) + 1) * timing.everyMs;
}

/** `first` and the times that follow it, each found from the one before as it is when that fires. */
export function timesFrom(timing: Timing, first: number, count: number): number[] {
  const times = [first];
  for (let at = first; times.length < count; times.push(at)) at = timeAfter(timing, at, at);
  return times;
}

/** Of the times from `dueAt` to `now`, keeps the latest `keep`. Returns the first of those, and how many came before. */
export function firstKept(
  timing: Timing,
  dueAt: number,
  now: number,
  keep: number,
): { at: number; dropped: number } {
  if (timing.cron === null) {
    const dropped = Math.max(0, Math.floor((now - dueAt) / timing.everyMs) + 1 - keep);
    return { at: dueAt + dropped * timing.everyMs, dropped };
  }
  const cron = compileCron(timing.cron, timing.timeZone);
  const passed = [dueAt, ...timesBetween(cron, dueAt, now, maxCounted + keep)];
  const dropped = Math.max(0, passed.length - keep);
  if (dropped <= maxCounted) return { at: passed[dropped] as number, dropped };

  // Bisects for the moment after which just `keep` times are left.
  let [early, late] = [dueAt, now];
  while (late - early > 1000) {
    const middle = Math.floor((early + late) / 2);
    if (timesBetween(cron, middle, now, keep).length === keep) early = middle;
    else late = middle;
  }
  return { at: nextOf(cron, early), dropped: maxCounted };
}

function timesBetween(cron: NextTime, after: number, until: number, limit: number): number[] {
  const times: number[] = [];
  for (let at = nextOf(cron, after); at <= until && times.length < limit; at = nextOf(cron, at))
    times.push(at);
  return times;
}

function nextOf(cron: NextTime, after: number): number {
  const next = cron(after);
  if (next !== undefined) return next;
  throw fieldError('invalid_schedule', 'The schedule is not valid', [
    { path: 'cron', message: 'never fires, since no date matches it' },
  ]);
}
