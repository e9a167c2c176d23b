import { z } from 'zod';
import { quote } from '../core/errors.ts';
import type { Caller } from '../core/identity.ts';
import { paced } from '../core/pacer.ts';
import type { Page } from '../core/paging.ts';
import { requireRevision } from '../core/revision.ts';
import { check, idSchema } from '../core/validation.ts';
import { announceRun } from '../database/change-hints.ts';
import { readClock } from '../database/clock.ts';
import type { Database } from '../database/database.ts';
import type { Transaction } from '../database/sql.ts';
import type { Wakeups } from '../database/wakeups.ts';
import { checkWrite, type WriteOptions, writeFields, writeSchema } from '../database/write-options.ts';
import type { Catalog } from '../runs/catalog.ts';
import type { Starter } from '../runs/inputs/starter.ts';
import {
  type ExternalCaller,
  externalCallerOf,
  type StartAccessOptions,
  startAccessFields,
} from '../workflow/access.ts';
import { type CheckedSchedule, checkSchedule, checkTiming, inputFor } from './definition.ts';
import { type DropReporter, planToDropAll, reportDropped } from './plan.ts';
import {
  type Schedule,
  type ScheduleDefinition,
  type ScheduleKey,
  type SchedulePreview,
  type ScheduleTiming,
  scheduleNotFound,
  type Timing,
} from './schedule.ts';
import {
  deleteSchedule,
  getSchedule,
  listSchedules,
  lockSchedule,
  readSchedule,
  revisionOfSchedule,
  type ScheduleFacts,
  type ScheduleFilter,
  type StoredSchedule,
  saveProgress,
  upsertSchedule,
} from './store.ts';
import { timeAfter, timesFrom } from './times.ts';

/** One tenant's schedules. */
export interface Schedules {
  /** Replaces a schedule of the same id. If the timing is unchanged it keeps its next time, so every deploy may call this. */
  create(definition: ScheduleDefinition, options?: WriteOptions & StartAccessOptions): Promise<Schedule>;
  /** The times at which a schedule would fire if it were created now: five, or a `count` of up to 50. It stores nothing. */
  preview(timing: ScheduleTiming, options?: { count?: number }): Promise<SchedulePreview>;
  get(id: string): Promise<Schedule>;
  /** In the order of their ids. */
  list(filter?: ScheduleFilter): Promise<Page<Schedule>>;
  /** Drops the times that wait for the last run. */
  pause(id: string, options?: WriteOptions): Promise<Schedule>;
  /** Continues with the first time after now. Times that passed during the pause do not fire. */
  resume(id: string, options?: WriteOptions): Promise<Schedule>;
  /** The runs that it started are not affected. */
  delete(id: string, options?: WriteOptions): Promise<void>;
}

interface SchedulesDependencies extends DropReporter {
  database: Database;
  wakeups: Wakeups;
  catalog: Catalog;
  starter: Starter;
}

const createSchema = z.strictObject({ ...writeFields, ...startAccessFields });

const timesShown = 5;
export const previewOptionsSchema = z.strictObject({ count: z.int().min(1).max(50).default(timesShown) });

export function createSchedules(deps: SchedulesDependencies, caller: Caller): Schedules {
  const { database, wakeups } = deps;
  const { tenant } = caller;
  const keyOf = (id: string): ScheduleKey => {
    if (!idSchema.safeParse(id).success) throw scheduleNotFound(id);
    return { tenant, id };
  };
  const write = async <Result>(
    name: keyof Schedules,
    options: unknown,
    work: (tx: Transaction) => Promise<Result>,
  ): Promise<Result> =>
    database.write(checkWrite(database, `schedules.${name}`, writeSchema, options).tx, async (tx) => {
      const result = await work(tx);
      tx.afterCommit(() => {
        wakeups.announce('schedules-due');
        announceRun(wakeups, tenant);
      });
      return result;
    });
  /** Returns the schedule without the times that have come and not fired. */
  const dropWaiting = (tx: Transaction, stored: StoredSchedule, now: number): StoredSchedule => {
    const { schedule, dropped } = planToDropAll(stored, now);
    reportDropped(deps, tx, stored, dropped);
    return schedule;
  };
  const setPaused = async (tx: Transaction, key: ScheduleKey, paused: boolean): Promise<ScheduleFacts> => {
    const stored = await lockSchedule(tx, key);
    if (stored && stored.paused !== paused)
      await saveProgress(tx, [{ ...dropWaiting(tx, stored, await readClock(tx)), paused }]);
    return getSchedule(tx, key);
  };
  const withTimes = async (schedule: ScheduleFacts): Promise<Schedule> => ({
    ...schedule,
    nextTimes: await paced(database.fallbacks, tenant, () => nextTimesOf(schedule)),
  });

  return {
    async create(given, options) {
      const { checkStartableBy, ...rest } = checkWrite(database, 'schedules.create', createSchema, options);
      const applicant = externalCallerOf(caller, { checkStartableBy });
      const creatorRoles = applicant?.roles ?? null;
      const { revision, ...definition } = checkSchedule(given);
      const key = keyOf(definition.id);
      const firstTime = (replaced: StoredSchedule | undefined, now: number): number => {
        requireRevision(
          revision,
          replaced ? revisionOfSchedule(database.vault, replaced) : null,
          `The schedule ${quote(key.id)}`,
        );
        // It never goes back to a time that has fired, even if the clock has.
        return replaced && hasSameTiming(replaced, definition)
          ? replaced.dueAt
          : timeAfter(definition, now, Math.max(now, replaced?.lastFiredAt ?? now));
      };
      // Before the transaction, since the workflow's schema may be slow.
      const db = database.reader(rest.tx);
      const at = firstTime(await readSchedule(db, key), await readClock(db));
      const minVersion = await checkStart(deps, caller, definition, at, { applicant, tx: rest.tx });
      const created = await write('create', rest, async (tx) => {
        // If there was no row to lock, another transaction may have inserted one. The next round reads it.
        for (;;) {
          const replaced = await lockSchedule(tx, key);
          const now = await readClock(tx);
          const dueAt = firstTime(replaced, now);
          if (replaced && !hasSameTiming(replaced, definition) && !replaced.paused)
            await saveProgress(tx, [dropWaiting(tx, replaced, now)]);
          if (await upsertSchedule(tx, caller, definition, { dueAt, minVersion, creatorRoles }, !!replaced))
            return getSchedule(tx, key);
        }
      });
      return withTimes(created);
    },
    async preview(given, options = {}) {
      const timing = checkTiming(given);
      const { count } = check(
        previewOptionsSchema,
        options,
        'invalid_argument',
        'The options object of schedules.preview',
      );
      const now = await readClock(database.reader());
      const times = await paced(database.fallbacks, tenant, () =>
        timesFrom(timing, timeAfter(timing, now, now), count),
      );
      return { timeZone: timing.timeZone, nextTimes: times.map((at) => new Date(at)) };
    },
    get: async (id) => withTimes(await getSchedule(database.reader(), keyOf(id))),
    async list(filter = {}) {
      const page = await listSchedules(database.reader(), tenant, filter);
      const items: Schedule[] = [];
      for (const schedule of page.items) items.push(await withTimes(schedule));
      return { ...page, items };
    },
    pause: async (id, options) =>
      withTimes(await write('pause', options, (tx) => setPaused(tx, keyOf(id), true))),
    resume: async (id, options) =>
      withTimes(await write('resume', options, (tx) => setPaused(tx, keyOf(id), false))),
    delete: (id, options) =>
      write('delete', options, async (tx) => {
        const stored = await lockSchedule(tx, keyOf(id));
        if (!stored) throw scheduleNotFound(id);
        if (!stored.paused) dropWaiting(tx, stored, await readClock(tx));
        await deleteSchedule(tx, stored);
      }),
  };
}

function nextTimesOf(schedule: ScheduleFacts): Date[] {
  if (!schedule.nextAt) return [];
  try {
    return timesFrom(schedule as Timing, schedule.nextAt.getTime(), timesShown).map((at) => new Date(at));
  } catch {
    // This process may lack the zone. The schedule must still be listed, and a worker reports that when it fires.
    return [schedule.nextAt];
  }
}

function hasSameTiming(a: Timing, b: Timing): boolean {
  return a.cron === b.cron && a.timeZone === b.timeZone && a.everyMs === b.everyMs;
}

/** Throws what a start would throw today. Returns the version of the code that it would use, or 0 for a document. */
async function checkStart(
  { database, catalog, starter }: SchedulesDependencies,
  caller: Caller,
  definition: CheckedSchedule,
  at: number,
  { applicant, tx }: WriteOptions & { applicant: ExternalCaller | undefined },
): Promise<number> {
  const [db, { tenant }] = [database.reader(tx), caller];
  const workflowId = definition.workflow;
  const [candidates = {}] = await catalog.published.newest(db, [{ tenant, workflowId }]);
  const pin = await catalog.chooseForStart(db, { tenant, workflowId }, candidates, { applicant });
  await starter.prepareInput(caller, pin, inputFor(definition, at), { applicant, tx, isScheduled: true });
  return pin.source === 'code' ? pin.version : 0;
}
