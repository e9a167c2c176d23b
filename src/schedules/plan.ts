import type { StoredSchedule } from './read.ts';
import { firstKept, timeAfter } from './times.ts';

const timesKept = { latest: 1, all: 100 } as const;

export interface Plan {
  /** The schedule afterwards, but for what the start adds. */
  schedule: StoredSchedule;
  /** The time to start a run for, if any. */
  fireAt?: number;
}

/** Deals with one of a due schedule's times. If it keeps more, it is still due afterwards. */
export function planOf(schedule: StoredSchedule, now: number, lastRunIsOpen: boolean): Plan {
  if (lastRunIsOpen && schedule.overlap === 'queue') return { schedule: { ...schedule, queued: true } };
  const { at, dropped } = firstKept(schedule, schedule.dueAt, now, timesKept[schedule.missed]);
  const skips = lastRunIsOpen && schedule.overlap === 'skip';
  const counts = { ...schedule.counts };
  counts[schedule.queued ? 'skipped' : 'missed'] += dropped;
  if (skips) counts.skipped += 1;
  return {
    schedule: { ...schedule, queued: false, dueAt: timeAfter(schedule, at, at), counts },
    fireAt: skips ? undefined : at,
  };
}
