import type { HistoryEvent, PendingDelivery } from '../../../../client/resources/runs.ts';
import type { StatusLabel } from '../../../common/feedback/tag.tsx';
import { humanize } from '../../../i18n/formats.ts';
import type { I18n, Translator } from '../../../i18n/i18n.tsx';
import { runStatusLabels } from '../../../runs/labels.ts';
import { outcomeLabels, type RunOutcome } from '../../common/values.tsx';
import { joinAction, subjectOf, type TimelineStep } from './steps.ts';

/** Of `context.keep()`. */
const keepTarget = 'workflow.keep';

/** The title that the workflow gave a task, or else its type. */
export function taskTitleOf(t: Translator, { opening }: TimelineStep): string {
  const { title, taskType } = Object(opening.payload);
  if (typeof title === 'string') return title;
  return typeof taskType === 'string' ? humanize(taskType) : t('A task');
}

export function titleOf(t: Translator, step: TimelineStep): string {
  const { action = '', names = [], payload } = step.opening;
  switch (step.kind) {
    case 'task': {
      const [title, stage] = [taskTitleOf(t, step), Object(payload).stage?.name];
      if (action === joinAction) return t('Shared task: {title}', { title });
      return typeof stage === 'string' ? t('{stage}: {title}', { stage, title }) : title;
    }
    case 'approval': {
      const { policy } = Object(payload);
      return typeof policy === 'string'
        ? t('Approval by the policy {policy}', { policy: humanize(policy) })
        : t('Approval');
    }
    case 'compensation':
      return t('Undo the steps so far');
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
      return step.opening.target === keepTarget ? t('Made the steps so far final') : humanize(action);
  }
}

/** Which version of its policy an approval took, and which stages apply. */
export function describeApproval({ t, format }: I18n, { begun }: TimelineStep): string | undefined {
  if (!begun) return undefined;
  const stages = format.list(begun.groups.flat().map(({ name }) => name));
  const facts = { version: String(begun.policy?.version) };
  const version =
    begun.policy?.scope === 'system'
      ? t('Built-in version {version}.', facts)
      : t('Your own version {version}.', facts);
  const asked = stages
    ? t('Stages: {stages}.', { stages })
    : t('No stage applied, so it was approved without a vote.');
  return begun.policy ? `${version} ${asked}` : asked;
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
    signal_replied: t('Replied to the signal {name}', { name }),
    compensation_started: t('Began to undo its steps'),
    dead_letter_discarded: t('Discarded, never delivered: {action}', {
      action: action ? humanize(action) : target,
    }),
    run_continued: t('Continued as new'),
    run_restarted: t('Restarted as a new run'),
    restart_began: t('Restarted from an earlier run'),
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
  { kind, opening, outcome, exhaustion, discard, abandonedAt }: TimelineStep,
  live: { delivery?: PendingDelivery; isAwaited: boolean },
): StatusLabel | undefined {
  if (kind === 'event') return undefined;
  if (discard) return { label: t('Discarded'), tone: 'danger' };
  if (live.delivery?.standing === 'exhausted') return { label: t('Out of attempts'), tone: 'danger' };
  if (live.delivery?.standing === 'throttled') return { label: t('Rate limited'), tone: 'neutral' };
  if (live.delivery?.lastError) return { label: t('Retrying'), tone: 'warning' };
  const done: StatusLabel = { label: t('Done'), tone: 'success' };
  switch (outcome?.type) {
    case undefined:
      if (exhaustion && !live.delivery) return { label: t('Out of attempts'), tone: 'danger' };
      if (live.isAwaited)
        return {
          label: kind === 'call' || kind === 'undo' || kind === 'compensation' ? t('Running') : t('Waiting'),
          tone: 'accent',
        };
      if (abandonedAt && kind === 'wait' && opening.names?.length)
        return { label: t('No longer awaited'), tone: 'neutral' };
      return { label: abandonedAt ? t('Left unfinished') : t('Not awaited'), tone: 'neutral' };
    case 'action_failed':
      if (outcome.error?.code === 'withdrawn') return { label: t('Withdrawn'), tone: 'neutral' };
      return { label: t('Failed'), tone: 'danger' };
    case 'action_committed':
      if (kind === 'approval') return outcomeLabels(t).approved;
      return kind === 'dispatch' && opening.target !== keepTarget
        ? { label: t('Handed off'), tone: 'success' }
        : done;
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

export function endingLabel(
  t: Translator,
  { name = '', payload, outcome: decided }: HistoryEvent,
): StatusLabel {
  const runs = runStatusLabels(t);
  const { kind, event } = subjectOf(name) ?? {};
  const ending = Object(payload) as { outcome?: RunOutcome; status: keyof typeof runs };
  // The payload of any other task is its answer, whose fields may have any name.
  const outcome = kind === 'SharedTask' ? ending.outcome : decided;
  if (outcome === 'approved' || outcome === 'rejected' || outcome === 'expired')
    return outcomeLabels(t)[outcome];
  if (kind === 'SharedTask')
    return outcome === 'completed' ? { label: t('Answered'), tone: 'success' } : runs.canceled;
  if (event === 'Ended') return runs[ending.status];
  if (event === 'Expired') return { label: t('Expired'), tone: 'warning' };
  return event === 'Canceled' ? runs.canceled : { label: t('Answered'), tone: 'success' };
}
