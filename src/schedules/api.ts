import type { Caller } from '../core/identity.ts';
import type { Page } from '../core/paging.ts';
import { idSchema } from '../core/validation.ts';
import { readClock } from '../database/clock.ts';
import type { Queryable, Transaction } from '../database/types.ts';
import { checkWrite, type WriteOptions, writeSchema } from '../database/write-options.ts';
import type { Catalog } from '../runs/catalog.ts';
import { encodeInput } from '../workflow/admission.ts';
import { type Definition, inputFor, readDefinition } from './definition.ts';
import type { SchedulesParts } from './parts.ts';
import {
  getSchedule,
  listSchedules,
  lockSchedule,
  type ScheduleFilter,
  type StoredSchedule,
} from './read.ts';
import { type Schedule, type ScheduleDefinition, type ScheduleKey, scheduleNotFound } from './schedule.ts';
import { timeAfter } from './times.ts';
import { deleteSchedule, saveProgress, upsertSchedule } from './write.ts';

/** One tenant's schedules. */
export interface Schedules {
  /** Replaces a schedule of the same id. With the timing unchanged it keeps its place, so every deploy may call this. */
  create(definition: ScheduleDefinition, options?: WriteOptions): Promise<Schedule>;
  get(id: string): Promise<Schedule>;
  /** In the order of their ids. */
  list(filter?: ScheduleFilter): Promise<Page<Schedule>>;
  pause(id: string, options?: WriteOptions): Promise<Schedule>;
  /** Goes on with the first time after now. What passed meanwhile is not fired. */
  resume(id: string, options?: WriteOptions): Promise<Schedule>;
  /** Leaves the runs that it started. */
  delete(id: string, options?: WriteOptions): Promise<void>;
}

export function createSchedules({ database, wakeups, catalog }: SchedulesParts, caller: Caller): Schedules {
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
        wakeups.announce(`changed:${tenant}`);
      });
      return result;
    });
  const setPaused = async (tx: Queryable, key: ScheduleKey, paused: boolean): Promise<Schedule> => {
    const stored = await lockSchedule(tx, key);
    if (stored && stored.paused !== paused) {
      const dueAt = paused ? stored.dueAt : timeOnResuming(stored, await readClock(tx));
      await saveProgress(tx, [{ ...stored, paused, queued: false, dueAt }]);
    }
    return getSchedule(tx, key);
  };

  return {
    async create(given, options) {
      const definition = readDefinition(given);
      const key = keyOf(definition.id);
      return write('create', options, async (tx) => {
        const replaced = await lockSchedule(tx, key);
        const dueAt = timeOnCreating(definition, replaced, await readClock(tx));
        const minVersion = await checkStart(tx, catalog, tenant, definition, dueAt);
        await upsertSchedule(tx, caller, definition, { dueAt, minVersion });
        return getSchedule(tx, key);
      });
    },
    get: async (id) => getSchedule(database.reader(), keyOf(id)),
    list: (filter = {}) => listSchedules(database.reader(), tenant, filter),
    pause: (id, options) => write('pause', options, (tx) => setPaused(tx, keyOf(id), true)),
    resume: (id, options) => write('resume', options, (tx) => setPaused(tx, keyOf(id), false)),
    delete: (id, options) =>
      write('delete', options, async (tx) => {
        if (!(await deleteSchedule(tx, keyOf(id)))) throw scheduleNotFound(id);
      }),
  };
}

// Neither of these goes back to a time that has fired, even if the clock has.

function timeOnCreating(definition: Definition, replaced: StoredSchedule | undefined, now: number): number {
  const { cron, timeZone, everyMs } = definition;
  if (replaced?.cron === cron && replaced.timeZone === timeZone && replaced.everyMs === everyMs)
    return replaced.dueAt;
  return timeAfter(definition, now, Math.max(now, replaced?.lastFiredAt ?? now));
}

function timeOnResuming(stored: StoredSchedule, now: number): number {
  return stored.dueAt > now ? stored.dueAt : timeAfter(stored, stored.dueAt, now);
}

/** Throws what a start would throw today. Gives the version of the code that it would take, or 0 for a document. */
async function checkStart(
  db: Queryable,
  catalog: Catalog,
  tenant: string,
  definition: Definition,
  at: number,
): Promise<number> {
  const workflowId = definition.workflow;
  const [document] = await catalog.published.newest(db, [{ tenant, workflowId }]);
  const pin = await catalog.choose(db, tenant, workflowId, document);
  await encodeInput(await catalog.workflowOf(db, pin), workflowId, inputFor(definition, at));
  return pin.source === 'code' ? pin.version : 0;
}
