import { setTimeout as delay } from 'node:timers/promises';
import { z } from 'zod';
import type { Caller } from '../core/identity.ts';
import { check } from '../core/validation.ts';
import type { Notification } from '../notifications/inbox.ts';
import { Crowd } from './crowd.ts';
import { type Snapshot, type SnapshotDependencies, SnapshotReader } from './snapshot.ts';

/** What has changed for one person since the batch before. An empty batch only says that the stream is alive. */
export interface Changes {
  /** The first batch: read everything, since anything may have been missed. */
  reload?: true;
  /** The tasks that have appeared, changed their state or gone. */
  tasks?: string[];
  /** The tasks that have only a new comment, file, view or draft. */
  notes?: string[];
  /** The newest 20 unread notifications, when they differ. */
  unread?: Notification[];
  runs?: true;
}

export interface ChangesOptions {
  /** Whether to follow tasks and their notifications. True unless set. */
  tasks?: boolean;
  /** Whose runs to follow: those that the caller started, unless set. `all` includes schedules and dead letters. */
  runs?: 'none' | 'own' | 'all';
  /** Ends the stream. */
  signal?: AbortSignal;
}

interface ChangesDependencies extends SnapshotDependencies {
  /** This engine's streams, by tenant. */
  crowds: Map<string, Crowd>;
}

const optionsSchema = z.strictObject({
  tasks: z.boolean().default(true),
  runs: z.enum(['none', 'own', 'all']).default('own'),
  signal: z.instanceof(AbortSignal).optional(),
});

// An answer and what its run does next come close together, and should make one batch.
const gatherMs = 50;
const minPauseMs = 100;
// A stream takes at most a tenth of a connection's time, however busy its tenant is.
const pauseFactor = 9;
// How often a stream checks for lost hints, and the longest that it is silent, which keeps proxies from closing it.
const heartbeatMs = 10_000;

/** `guard` runs each read of the database, and throws once the engine has closed. */
export async function* watchChanges(
  deps: ChangesDependencies,
  caller: Caller,
  given: ChangesOptions,
  guard: <Result>(read: () => Promise<Result>) => Promise<Result>,
): AsyncGenerator<Changes> {
  const { signal, ...wanted } = check(
    optionsSchema,
    given,
    'invalid_argument',
    'The options object of changes',
  );
  let wake = (): void => {};
  const onWakeup = (): void => wake();
  const reader = new SnapshotReader(deps, caller, wanted, onWakeup);
  signal?.addEventListener('abort', onWakeup);
  const crowd = deps.crowds.get(caller.tenant) ?? new Crowd(caller.tenant);
  deps.crowds.set(caller.tenant, crowd);
  const hasTurn = crowd.join();
  try {
    let before: Snapshot | undefined;
    let [sentAt, checkedAt] = [0, performance.now()];
    while (!signal?.aborted) {
      const began = performance.now();
      const isCheckDue = began >= checkedAt + heartbeatMs;
      if (isCheckDue) checkedAt = began;
      await guard(async () => {
        if (isCheckDue) await reader.check(crowd, hasTurn());
        await reader.read();
      });
      const now = reader.last;
      const pauseMs = Math.min(heartbeatMs, Math.max(minPauseMs, (performance.now() - began) * pauseFactor));
      const changes: Changes = before ? difference(before, now) : { reload: true, unread: now.unread };
      before = now;
      if (Object.keys(changes).length > 0 || began >= sentAt + heartbeatMs) {
        sentAt = began;
        yield changes;
      }
      await delay(pauseMs);
      if (!reader.isStale && !signal?.aborted)
        await new Promise<void>((resolve) => {
          const leftMs = Math.min(sentAt, checkedAt) + heartbeatMs - performance.now();
          const timer = setTimeout(resolve, Math.max(0, leftMs) + 1).unref();
          wake = () => resolve(clearTimeout(timer));
        });
      if (reader.isStale && !signal?.aborted) await delay(gatherMs);
    }
  } finally {
    reader.close();
    signal?.removeEventListener('abort', onWakeup);
    if (--crowd.size === 0) deps.crowds.delete(caller.tenant);
  }
}

function difference(before: Snapshot, now: Snapshot): Changes {
  const [tasks, notes]: [string[], string[]] = [[], []];
  for (const [taskId, stamp] of now.tasks) {
    const former = before.tasks.get(taskId);
    if (former?.revision !== stamp.revision || former.waiters !== stamp.waiters) tasks.push(taskId);
    else if (former.entries !== stamp.entries || former.drafts !== stamp.drafts) notes.push(taskId);
  }
  for (const [taskId, { open }] of before.tasks) if (open && !now.tasks.has(taskId)) tasks.push(taskId);
  const idsOf = ({ unread }: Snapshot): string => unread.map(({ notificationId }) => notificationId).join();
  return {
    ...(tasks.length > 0 && { tasks }),
    ...(notes.length > 0 && { notes }),
    ...(idsOf(before) !== idsOf(now) && { unread: now.unread }),
    ...(before.runs !== now.runs && { runs: true }),
  };
}
