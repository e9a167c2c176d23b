import type { Assignment, Priority, TaskSummary } from '../../client/resources/tasks.ts';
import type { StatusLabel, Tone } from '../common/feedback/tag.tsx';
import { humanize } from '../i18n/formats.ts';
import type { Translator } from '../i18n/i18n.tsx';
import type { Localizer } from '../session/session.ts';

export { isOpen } from '../../tasks/task.ts';

/** The most urgent first. */
export function priorityNames(t: Translator): Record<Priority, string> {
  return { urgent: t('Urgent'), high: t('High'), medium: t('Medium'), low: t('Low') };
}

export const priorityTones: Record<Priority, Tone> = {
  urgent: 'danger',
  high: 'warning',
  medium: 'neutral',
  low: 'neutral',
};

export type Decided = Partial<Pick<TaskSummary, 'outcome' | 'decision'>>;

/** The label of the decision's button. */
export function decisionName({ value, label }: NonNullable<TaskSummary['decision']>): string {
  return label === String(value) ? humanize(label) : label;
}

/** A task's status, or its decision if it is completed. */
export function taskStatusLabel(
  t: Translator,
  { status, outcome, decision }: Pick<TaskSummary, 'status'> & Decided,
): StatusLabel {
  const labels = {
    pending: { label: t('Open'), tone: 'accent' },
    claimed: { label: t('Claimed'), tone: 'accent' },
    approved: { label: t('Approved'), tone: 'success' },
    rejected: { label: t('Rejected'), tone: 'danger' },
    completed: { label: t('Done'), tone: 'success' },
    canceled: { label: t('Canceled'), tone: 'neutral' },
    expired: { label: t('Expired'), tone: 'warning' },
  } as const;
  const byStatus = labels[outcome ?? status];
  if (!decision) return byStatus;
  // If there are several ways not to approve, such as asking for more, a rejection is not shown in red.
  const isYesOrNo = outcome === 'approved' || (outcome === 'rejected' && decision.choices <= 2);
  return { label: decisionName(decision), tone: isYesOrNo ? byStatus.tone : 'neutral' };
}

const maxNamed = 6;

export function formatAssignees({ t, format, nameOf }: Localizer, { users, roles }: Assignment): string {
  const named = [...users.slice(0, maxNamed).map(nameOf), ...roles.slice(0, maxNamed).map(humanize)];
  const restCount = users.length + roles.length - named.length;
  return format.list(restCount > 0 ? [...named, t.count(restCount, '1 other', '{count} others')] : named);
}

export function formatPerson({ t, nameOf }: Localizer, userId: string, onBehalfOf?: string | null): string {
  return onBehalfOf
    ? t('{name} (for {other})', { name: nameOf(userId), other: nameOf(onBehalfOf) })
    : nameOf(userId);
}

/** Counts stop here, because an exact count takes time in proportion to the number of tasks. */
export const maxCounted = 1000;

export interface TaskCount {
  total: number;
  capped?: boolean;
}

export function formatCount(t: Translator, { total, capped }: TaskCount): string {
  return capped ? t('{count}+', { count: total }) : t('{count}', { count: total });
}

export function formatTaskCount(t: Translator, { total, capped }: TaskCount): string {
  return capped ? t('{count}+ tasks', { count: total }) : t.count(total, '{count} task', '{count} tasks');
}
