import { minBy } from '../../core/collections.ts';
import { type HistoryDetails, type NotificationKind, type Priority, priorities } from '../task.ts';
import { isHighPriority, releaseClaim } from './assignment.ts';
import type { TaskChange } from './change.ts';
import { expire } from './ending.ts';
import { fireSendBackAlarms } from './send-back.ts';
import { type Alarm, type EscalationAlarm, isPastExpiry, type TaskState } from './state.ts';

// Due dates, reminders and escalations. These functions are pure.

const maxWarningMs = 86_400_000;

/** A task is due soon when a quarter of its time is left, and no earlier than a day ahead. */
export function dueAlarms(dueAt: number | null, now: number): Alarm[] {
  if (dueAt === null) return [];
  const overdue: Alarm = { kind: 'overdue', at: dueAt };
  if (dueAt <= now) return [overdue];
  return [{ kind: 'due_soon', at: dueAt - Math.min(maxWarningMs, Math.ceil((dueAt - now) / 4)) }, overdue];
}

/** Applies every alarm that is due. After an outage, people get one notification for all of them. */
export function fireAlarms(change: TaskChange): void {
  if (isPastExpiry(change.task, change.task.now)) {
    expire(change);
    return;
  }
  fireSendBackAlarms(change);
  const { alarms, now } = change.task;
  const due = alarms.filter(({ at }) => at <= now).sort((a, b) => a.at - b.at);
  const has = (kind: Alarm['kind']): boolean => due.some((alarm) => alarm.kind === kind);
  const wasHighPriority = isHighPriority(change.task);
  change.task = { ...change.task, alarms: alarms.filter(({ at }) => at > now) };
  if (has('reminder')) change.record('reminded', {});
  const levelBefore = change.task.escalationLevel;
  for (const alarm of due) {
    if (alarm.kind !== 'escalation') continue;
    if (needsDirectory(change.task, alarm)) leaveToReview(change, alarm);
    else escalate(change, alarm);
  }
  const kinds: (NotificationKind | false)[] = [
    change.task.escalationLevel > levelBefore && 'escalation',
    has('overdue') && 'overdue',
    has('reminder') && 'reminder',
    has('due_soon') && !has('overdue') && 'due_soon',
    !wasHighPriority && isHighPriority(change.task) && 'high_priority',
  ];
  if (kinds.some(Boolean)) change.notify(kinds.filter((kind) => kind !== false));
}

/** An escalation also waits behind an earlier one that does. */
function needsDirectory({ eligibleIf, routing }: TaskState, { to }: EscalationAlarm): boolean {
  return (
    eligibleIf.length > 0 || !!to.assigneeManager || !!routing.escalations || routing.manager === 'wanted'
  );
}

function leaveToReview(change: TaskChange, alarm: EscalationAlarm): void {
  const { routing } = change.task;
  change.task = {
    ...change.task,
    routing: { ...routing, escalations: [...(routing.escalations ?? []), alarm] },
  };
  change.needsReview = true;
}

export function escalate(
  change: TaskChange,
  { to, priority: wanted }: EscalationAlarm,
  why: Pick<HistoryDetails, 'cause' | 'reason' | 'passedOver'> = {},
): void {
  // A claim would keep out the people whom the task is escalated to.
  if (to.roles.length + to.users.length > 0) releaseClaim(change, 'The task was escalated.');
  const { assignment, priority, escalationLevel } = change.task;
  const after = {
    assignment: {
      roles: [...new Set([...assignment.roles, ...to.roles])],
      users: [...new Set([...assignment.users, ...to.users])],
    },
    priority: minBy([priority, wanted ?? priority], (each) => priorities.indexOf(each)) as Priority,
  };
  const before = { assignment, priority };
  change.record('escalated', { ...after, escalationLevel: escalationLevel + 1 }, { before, after, ...why });
}
