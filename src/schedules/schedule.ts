import type { ErrorRecord } from '../core/error-record.ts';
import { BatonflowError, quote } from '../core/errors.ts';
import type { Actor } from '../core/identity.ts';
import type { Duration } from '../core/time.ts';

export const overlapPolicies = ['skip', 'allow', 'queue', 'cancel'] as const;
/** What happens when a time comes while the schedule's last run is still open. */
export type OverlapPolicy = (typeof overlapPolicies)[number];

export const missedPolicies = ['latest', 'all'] as const;
/** Which times fire when several have passed. `all` is the latest 100, the oldest first. */
export type MissedPolicy = (typeof missedPolicies)[number];

export type ScheduleDefinition = {
  /** Unique in the tenant. */
  id: string;
  workflow: string;
  input?: unknown;
  /** A field of each run's input that is set to the time it was scheduled for, as ISO text in UTC. */
  timeField?: string;
  /** `queue` unless set. */
  overlap?: OverlapPolicy;
  /** `all` needs the overlap `allow` or `queue`. With one of those and a `timeField` it is the default, and otherwise `latest` is. */
  missed?: MissedPolicy;
  /** The one that `get` returned, or null if there must be no such schedule yet. A mismatch is `version_conflict`. */
  revision?: string | null;
} & ScheduleTiming;

export type ScheduleTiming =
  | {
      cron: string;
      /** An IANA name. UTC unless set. */
      timeZone?: string;
      every?: undefined;
    }
  | { every: Duration; cron?: undefined; timeZone?: undefined };

export interface SchedulePreview {
  /** Null for an interval. */
  timeZone: string | null;
  nextTimes: Date[];
}

/** When a schedule fires. */
export type Timing =
  { cron: string; timeZone: string; everyMs: null } | { cron: null; timeZone: null; everyMs: number };

/** What became of a schedule's times. */
export interface ScheduleCounts {
  started: number;
  /** Dropped because the run before was still open. */
  skipped: number;
  /** Dropped because no worker ran. */
  missed: number;
  /** The start was refused. */
  refused: number;
}

/** Why a time started no run. `paused` is a time that came during a pause, which `counts` leaves out. */
export const dropReasons = ['skipped', 'missed', 'refused', 'paused'] as const;
export type DropReason = (typeof dropReasons)[number];

export interface Schedule {
  id: string;
  workflow: string;
  input: unknown;
  timeField: string | null;
  cron: string | null;
  timeZone: string | null;
  everyMs: number | null;
  overlap: OverlapPolicy;
  missed: MissedPolicy;
  /** Changes with the definition. Pass it to `create`, so as not to undo someone else's change. */
  revision: string;
  paused: boolean;
  /** A time has come, and waits for the last run to end. */
  queued: boolean;
  /** Null while paused or queued. */
  nextAt: Date | null;
  /** `nextAt` and the four times after it. Empty while paused or queued. */
  nextTimes: Date[];
  /** The time that the last run was scheduled for. */
  lastFiredAt: Date | null;
  lastRunId: string | null;
  /** Why a start was refused. The next start clears it. */
  lastError: ErrorRecord | null;
  counts: ScheduleCounts;
  /** Who created or last replaced it. */
  createdBy: Actor;
  createdAt: Date;
}

export interface ScheduleKey {
  tenant: string;
  id: string;
}

export function scheduleNotFound(id: unknown): BatonflowError {
  return new BatonflowError('schedule_not_found', `There is no schedule ${quote(id)}.`);
}
