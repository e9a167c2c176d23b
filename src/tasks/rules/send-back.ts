import type { ReplyFile } from '../task.ts';
import type { TaskChange } from './change.ts';
import type { Alarm, Question, TaskState } from './state.ts';

// Sending a task back to its requester. These functions are pure, and assume that access has been checked.
//
// A send-back moves every deadline on by the longest pause, and a reply takes back the part that was not used. So lists,
// alarms and expiry need not know of pauses, and a pause that runs out needs no write in order to end.

const dayMs = 86_400_000;
const maxPauseMs = 14 * dayMs;
const remindAfterMs = [2 * dayMs, 7 * dayMs, 12 * dayMs];

const dueKinds: Alarm['kind'][] = ['due_soon', 'overdue'];
const pausedKinds: Alarm['kind'][] = ['reminder', 'escalation', ...dueKinds];

export function sendBack(change: TaskChange, reason: string, idempotencyKey: string | undefined): void {
  const { task, actor } = change;
  const { now } = task;
  const until = now + maxPauseMs;
  const moved = moveDeadlines(task, { after: now, byMs: maxPauseMs, withDueDate: true });
  const question: Question = {
    by: actor.userId as string,
    at: now,
    until,
    dueDate: moved.dueDate,
    count: (task.question?.count ?? 0) + 1,
    isAnswered: false,
  };
  const alarms: Alarm[] = [
    ...moved.alarms,
    ...remindAfterMs.map((ms): Alarm => ({ kind: 'reply_reminder', at: now + ms })),
    { kind: 'resume', at: until },
  ];
  change.record('sent_back', { ...moved, alarms, question }, { reason }).idempotencyKey = idempotencyKey;
}

/** A reply that comes after the pause has run out is taken too, and moves no deadline. */
export function reply(
  change: TaskChange,
  { text, files }: { text: string; files: ReplyFile[] },
  idempotencyKey: string | undefined,
): void {
  const { task } = change;
  const question = task.question as Question;
  const moved = moveDeadlines(task, {
    after: question.until,
    byMs: Math.min(0, task.now - question.until),
    // A due date that someone has set during the pause is meant as it is.
    withDueDate: task.dueDate === question.dueDate,
  });
  const fields = { ...moved, question: { ...question, isAnswered: true }, edition: task.edition + 1 };
  change.record('replied', fields, { text, files }).idempotencyKey = idempotencyKey;
  change.notify(['reply']);
}

/** Applies and removes the alarms of a send-back that are due. */
export function fireSendBackAlarms(change: TaskChange): void {
  const { alarms, now, createdBy } = change.task;
  const due = alarms.filter((alarm) => isOfSendBack(alarm) && alarm.at <= now);
  if (due.length === 0) return;
  const rest = alarms.filter((alarm) => !due.includes(alarm));
  if (due.some(({ kind }) => kind === 'resume')) {
    change.record('resumed', { alarms: rest });
    change.notify(['no_reply']);
  } else change.record('reminded', { alarms: rest }, { requester: createdBy as string });
}

function isOfSendBack({ kind }: Alarm): boolean {
  return kind === 'reply_reminder' || kind === 'resume';
}

/** Moves the deadlines that lie after a moment, and drops the alarms of an earlier send-back. */
function moveDeadlines(
  { alarms, dueDate, expiresAt }: TaskState,
  { after, byMs, withDueDate }: { after: number; byMs: number; withDueDate: boolean },
): Pick<TaskState, 'alarms' | 'dueDate' | 'expiresAt'> {
  const move = (at: number): number => (at > after ? at + byMs : at);
  const isPaused = ({ kind }: Alarm): boolean =>
    pausedKinds.includes(kind) && (withDueDate || !dueKinds.includes(kind));
  return {
    alarms: alarms
      .filter((alarm) => !isOfSendBack(alarm))
      .map((alarm) => (isPaused(alarm) ? { ...alarm, at: move(alarm.at) } : alarm)),
    dueDate: dueDate !== null && withDueDate ? move(dueDate) : dueDate,
    expiresAt: expiresAt === null ? null : move(expiresAt),
  };
}
