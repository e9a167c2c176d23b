import { BatonflowError } from '../../core/errors.ts';
import { encodeOwn } from '../../database/codec.ts';
import { sql, type Transaction } from '../../database/sql.ts';
import { isLost, maxWaitsListed, type StoredWait } from '../../runs/run.ts';
import type { SubjectEvent } from '../../workflow/history.ts';
import type { TaskChange } from '../rules/change.ts';
import { isPastExpiry, type TaskState } from '../rules/state.ts';
import type { LockedTask } from '../storage/commit.ts';
import { taskEventName } from '../task.ts';

// An answer is acknowledged only if the run will read it. If a timeout is already due, or another event is about to win
// the race that the task is in, the answer is refused with `task_deadline_passed`.

/** Whether the run would read `event`, which only a replay can tell. It is asked under the run's lock, and answered outside. */
export interface ReplayQuestion {
  event: SubjectEvent;
  /** The run's revision and the time when it was asked. */
  revision: number;
  at: number;
  /** Whether it arises from commands that a worker has yet to apply. */
  isTransient: boolean;
}

export interface Replayed extends Pick<ReplayQuestion, 'revision' | 'at'> {
  /** Undefined if this process cannot tell. */
  isRead: boolean | undefined;
}

/**
 * Throws if the run would not read the answer in `change`.
 * Returns a question if that takes a replay, and `replayed` is not of the run as it is. `tx` holds the run.
 */
export async function requireInTime(
  tx: Transaction,
  change: TaskChange,
  run: LockedTask,
  replayed: Replayed | undefined,
): Promise<ReplayQuestion | undefined> {
  const { task } = change;
  if (isPastExpiry(task, run.now)) throw new BatonflowError('task_closed', 'This task has expired.');
  const name = taskEventName(task.taskId, 'Complete');
  const waits = run.waits ?? [];
  const wait = waitForAnswer(run);
  // Any timer may be racing the task, inside a helper function. A full list may have been cut before this task's wait.
  const isLate =
    wait || waits.length >= maxWaitsListed ? isTimerDue(run) : (run.deadlineAt ?? Infinity) <= run.now;
  if (isLate) throw tryAgain('The time for this answer has run out');
  // A run with unapplied commands may be about to wait for the task again.
  const hasMovedOn = isLost(waits, name);
  if (hasMovedOn && !run.isBehind) throw notAwaited(waits);
  const hasRival = !hasMovedOn && (await hasCompetingCommand(tx, task, run));
  if (!hasMovedOn && !hasRival && !wait?.lost) return undefined;

  if (replayed?.revision !== run.runRevision) {
    // A vote that leaves the task open has no event, so an empty answer stands in for the one that will end it.
    const event = change.events.find((each) => each.name === name) ?? { name, payload: encodeOwn({}) };
    return { event, revision: run.runRevision, at: run.now, isTransient: hasRival || hasMovedOn };
  }
  if (replayed.isRead) {
    // Nothing has reached the run since then, and a timer that the replay did not see must not overtake the answer.
    change.recordedAt = replayed.at;
    return undefined;
  }
  if (hasRival) throw overtaken();
  throw hasMovedOn || replayed.isRead === false ? notAwaited(waits) : cannotTell();
}

export function overtaken(): BatonflowError {
  return tryAgain('Something else has reached the workflow before this answer');
}

/** Whether the run waits for the task's answer only until something else comes first. */
export function isInRace(run: LockedTask): boolean {
  const wait = waitForAnswer(run);
  return !!wait && (!!wait.racing || !wait.names.every((name) => name.startsWith(eventPrefixOf(run))));
}

/**
 * Whether the run waits for this task alone, and for none of these events. They cannot move it then, and no check of a
 * later answer looks at them.
 */
export function ignores(run: LockedTask, events: readonly SubjectEvent[]): boolean {
  const wait = run.waits?.length === 1 ? waitForAnswer(run) : undefined;
  if (!wait || wait.lost || wait.index || isInRace(run)) return false;
  return events.every(({ name, closes }) => !closes && !wait.names.includes(name));
}

function waitForAnswer({ taskId, waits }: LockedTask): StoredWait | undefined {
  return waits?.find(
    ({ names, lost }) => lost !== 'yes' && names.includes(taskEventName(taskId, 'Complete')),
  );
}

function eventPrefixOf({ taskId }: LockedTask): string {
  return taskEventName(taskId, 'Complete').replace(/Complete$/, '');
}

function isTimerDue({ waits, deadlineAt, timerAt, now }: LockedTask): boolean {
  const times = [deadlineAt, timerAt, ...(waits ?? []).map(({ until }) => until)];
  return times.some((at) => typeof at === 'number' && at <= now);
}

/** Whether the run has an unapplied command that could win the race. */
async function hasCompetingCommand(tx: Transaction, task: TaskState, run: LockedTask): Promise<boolean> {
  if (!isInRace(run)) return false;
  const awaited = (run.waits ?? []).flatMap(({ kind, names }) => (kind === 'event' ? names : []));
  const unapplied = await tx.query(sql`
    select from batonflow.commands c
     where c.tenant = ${task.tenant} and c.run_id = ${task.runId}
       and case c.kind when 'event' then not starts_with(c.name, ${eventPrefixOf(run)})
                       when 'signal' then c.name = any(${awaited}::text[]) and ${run.isBehind}
                       else c.kind = 'result' end
     limit 1`);
  return unapplied.length > 0;
}

function tooLate(message: string): BatonflowError {
  return new BatonflowError('task_deadline_passed', message);
}

function tryAgain(cause: string): BatonflowError {
  return tooLate(`${cause}. If the task is still open in a moment, send it again.`);
}

function notAwaited(waits: readonly StoredWait[]): BatonflowError {
  if (waits.some(({ kind }) => kind === 'action')) return tryAgain('The workflow is busy with another step');
  return tooLate(
    'The workflow has gone on without this answer, so it was not taken. It can be sent again if the workflow comes ' +
      'back to the task.',
  );
}

function cannotTell(): BatonflowError {
  return tooLate(
    'The workflow may have gone on without this answer, so it was not taken. A function of it has lost a ' +
      'Promise.race, and only a process with its code can tell whether that one asked. Use context.race there.',
  );
}
