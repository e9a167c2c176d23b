import type { HistoryEvent } from '../../client/types.ts';
import type { Moment } from '../common/history.tsx';
import { formatInstant } from '../common/time.tsx';
import { humanize } from '../common/words.ts';

const taskEvent = /^Task:[^:]+:(\w+)$/;
const taskVerbs: Record<string, string> = { Complete: 'completed', Unclaimed: 'released' };

/** A run's history in plain words, less the events that only repeat their neighbours. */
export function describeHistory(events: HistoryEvent[], nameOf: (userId: string) => string): Moment[] {
  const openings = new Map<number | undefined, HistoryEvent>();
  return events.flatMap((event) => {
    if (!openings.has(event.step)) openings.set(event.step, event);
    const by = event.actor?.userId ? ` by ${nameOf(event.actor.userId)}` : '';
    const text = describe(event, openings.get(event.step) ?? event, by);
    return text ? { at: event.at, text, note: event.error?.message ?? event.reason } : [];
  });
}

/** `opening` is the event that began the same step. */
function describe(event: HistoryEvent, opening: HistoryEvent, by: string): string | undefined {
  const action = `“${humanize(opening.action ?? '')}”`;
  const step = opening.type === 'undo_scheduled' ? `Undoing ${action}` : action;
  switch (event.type) {
    case 'run_started':
      return `Started${by}`;
    case 'state_changed':
      return `Moved to “${event.state}”`;
    case 'action_scheduled':
      if (event.action === 'createHumanTask') return describeNewTask(event.payload);
      if (event.target === 'children') return 'Started another workflow';
      return event.mode === 'call' ? `${step} began` : `${step} was handed off`;
    case 'undo_scheduled':
      return `${step} began`;
    case 'action_committed':
    case 'event_taken':
    case 'patch_applied':
      return undefined;
    case 'action_completed':
      return `${step} succeeded`;
    case 'action_failed':
      return `${step} failed`;
    case 'action_exhausted':
      return `${step} ran out of attempts`;
    case 'run_continued':
      return 'Continued as new';
    case 'wait_started':
      return describeWait(event);
    case 'timer_fired':
      return opening.names?.length ? 'The wait timed out' : 'The pause ended';
    case 'signal_received':
    case 'event_received':
      return describeArrival(event.name ?? '') + by;
    case 'signal_refused':
      return `Refused the signal “${event.name}”`;
    case 'compensation_started':
      return 'Began to undo its steps';
    case 'run_retried':
      return `Retried${by}`;
    case 'run_canceled':
      return `Canceled${by}`;
    case 'run_terminated':
      return `Terminated${by}`;
    case 'run_completed':
      return 'Completed';
    case 'run_failed':
      return 'Failed';
  }
}

function describeNewTask(request: unknown): string {
  const { title, taskType = '' } = (request ?? {}) as { title?: string; taskType?: string };
  return `Created the task “${title ?? humanize(taskType)}”`;
}

function describeWait({ names = [], dueAt }: HistoryEvent): string {
  const until = dueAt ? ` until ${formatInstant(dueAt)}` : '';
  if (names[0]?.startsWith('Run:')) return 'Waiting for the other workflow';
  const awaited = new Set(names.map((name) => (taskEvent.test(name) ? 'a task' : `the signal “${name}”`)));
  return awaited.size === 0 ? `Paused${until}` : `Waiting for ${[...awaited].join(' or ')}${until}`;
}

function describeArrival(name: string): string {
  if (name.startsWith('Run:')) return 'The other workflow ended';
  const happened = taskEvent.exec(name)?.[1];
  return happened ? `Task ${taskVerbs[happened] ?? happened.toLowerCase()}` : `Signal “${name}” sent`;
}
