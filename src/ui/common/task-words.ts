import type { Priority, TaskSummary } from '../../client/tasks.ts';
import type { Translator } from '../i18n/translator.ts';
import type { Tone } from './tag.tsx';

export function isOpen({ status }: Pick<TaskSummary, 'status'>): boolean {
  return status === 'pending' || status === 'claimed';
}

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

/** Where a task stands, which for a completed one is how it was decided. */
export function standingOf(
  t: Translator,
  { status, outcome }: Pick<TaskSummary, 'status' | 'outcome'>,
): { label: string; tone: Tone } {
  const standings = {
    pending: { label: t('Open'), tone: 'accent' },
    claimed: { label: t('Claimed'), tone: 'accent' },
    approved: { label: t('Approved'), tone: 'success' },
    rejected: { label: t('Rejected'), tone: 'danger' },
    completed: { label: t('Done'), tone: 'success' },
    canceled: { label: t('Canceled'), tone: 'neutral' },
    expired: { label: t('Expired'), tone: 'warning' },
  } as const;
  return standings[outcome ?? status];
}
