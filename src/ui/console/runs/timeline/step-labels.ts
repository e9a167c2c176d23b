import type { HistoryEvent, PendingDelivery } from '../../../../client/resources/runs.ts';
import type { StatusLabel } from '../../../common/feedback/tag.tsx';
import { humanize } from '../../../i18n/formats.ts';
import type { Translator } from '../../../i18n/i18n.tsx';
import { runStatusLabels } from '../../../runs/labels.ts';
import { subjectOf, type TimelineStep } from './steps.ts';

/** The title that the workflow gave a task, or else its type. */
export function taskTitleOf(t: Translator, { opening }: TimelineStep): string {
  const { title, taskType } = Object(opening.payload);
  if (typeof title === 'string') return title;
  return typeof taskType === 'string' ? humanize(taskType) : t('A task');
}

export function titleOf(t: Translator, step: TimelineStep): string {
  const { action = '', names = [], payload } = step.opening;
  switch (step.kind) {
    case 'task':
      return taskTitleOf(t, step);
    case 'child':
      return t('Child run: {workflow}', { workflow: humanize(String(Object(payload).workflow)) });
    case 'undo':
      return t('Undo: {action}', { action: humanize(action) });
    case 'wait': {
      if (names.length === 0) return t('Timer');
      const signals = names.filter((name) => !subjectOf(name));
      if (signals.length === 0) return t('Wait with a time limit');
      return t('Signal: {names}', { names: step.outcome?.name ?? signals.join(', ') });
    }
    case 'event':
      return eventTitle(t, step.opening);
    default:
      return humanize(action);
  }
}

function eventTitle(t: Translator, event: HistoryEvent): string {
  const { type, state = '', name = '', action, target = '' } = event;
  const taskEvents: Record<string, string> = { Claimed: t('Task claimed'), Unclaimed: t('Task released') };
  const titles: Partial<Record<HistoryEvent['type'], string>> = {
    run_started: event.round ? t('Began round {round}', { round: event.round }) : t('Started'),
    run_amended: t('Amended'),
    state_changed: t('State: {state}', { state }),
    patch_applied: t('Patch: {name}', { name }),
    event_received: taskEvents[subjectOf(name)?.event ?? ''] ?? t('Event: {name}', { name }),
    signal_refused: t('Signal refused: {name}', { name }),
    compensation_started: t('Began to undo its steps'),
    dead_letter_discarded: t('Discarded, never delivered: {action}', {
      action: action ? humanize(action) : target,
    }),
    run_continued: t('Continued as new'),
    run_retried: t('Retried'),
    run_canceled: event.cause === 'withdrawn' ? t('Withdrawn') : t('Canceled'),
    run_terminated: t('Terminated'),
    run_completed: t('Completed'),
    run_failed: t('Failed'),
  };
  return titles[type] ?? humanize(type);
}

/** Returns undefined for a standalone event, which has no outcome. */
export function outcomeOf(
  t: Translator,
  { kind, opening, outcome, exhaustion, discard, abandoned }: TimelineStep,
  live: { delivery?: PendingDelivery; isAwaited: boolean },
): StatusLabel | undefined {
  if (kind === 'event') return undefined;
  if (discard) return { label: t('Discarded'), tone: 'danger' };
  if (live.delivery?.standing === 'exhausted') return { label: t('Out of attempts'), tone: 'danger' };
  if (live.delivery?.lastError) return { label: t('Retrying'), tone: 'warning' };
  const done: StatusLabel = { label: t('Done'), tone: 'success' };
  switch (outcome?.type) {
    case undefined:
      if (exhaustion && !live.delivery) return { label: t('Out of attempts'), tone: 'danger' };
      if (live.isAwaited)
        return { label: kind === 'call' || kind === 'undo' ? t('Running') : t('Waiting'), tone: 'accent' };
      return { label: abandoned ? t('Left unfinished') : t('Not awaited'), tone: 'neutral' };
    case 'action_failed':
      if (outcome.error?.code === 'withdrawn') return { label: t('Withdrawn'), tone: 'neutral' };
      return { label: t('Failed'), tone: 'danger' };
    case 'action_committed':
      return kind === 'dispatch' ? { label: t('Handed off'), tone: 'success' } : done;
    case 'timer_fired':
      return opening.names?.length ? { label: t('Timed out'), tone: 'warning' } : done;
    case 'signal_received':
      return { label: t('Received'), tone: 'success' };
    case 'event_received':
      return endingLabel(t, outcome);
    default:
      return done;
  }
}

function endingLabel(t: Translator, { name = '', payload }: HistoryEvent): StatusLabel {
  const runs = runStatusLabels(t);
  const event = subjectOf(name)?.event;
  if (event === 'Ended') return runs[(payload as { status: keyof typeof runs }).status];
  if (event === 'Expired') return { label: t('Expired'), tone: 'warning' };
  return event === 'Canceled' ? runs.canceled : { label: t('Answered'), tone: 'success' };
}
