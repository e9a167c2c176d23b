import type { TaskOrder, TaskStatus } from '../../client/resources/tasks.ts';
import { humanize } from '../i18n/formats.ts';
import type { Translator } from '../i18n/i18n.tsx';
import { hasWorkflow } from '../runs/labels.ts';
import type { Localizer } from '../session/session.ts';
import type { DueFilter, Facet, Grouping } from './inbox-route.ts';

export function statusNames(t: Translator): Record<TaskStatus, string> {
  return {
    pending: t('Unclaimed'),
    claimed: t('Claimed'),
    completed: t('Completed'),
    canceled: t('Canceled'),
    expired: t('Expired'),
  };
}

export type DueSpan = DueFilter | 'earlier' | 'none';

export function dueNames(t: Translator): Record<DueSpan, string> {
  return {
    overdue: t('Overdue'),
    earlier: t('Due before today'),
    today: t('Due today'),
    week: t('Due within 7 days'),
    later: t('Due later'),
    none: t('No due date'),
  };
}

export function facetNames(t: Translator): Record<Facet, string> {
  return { taskType: t('Task type'), workflow: t('Workflow'), assignee: t('Assignee'), role: t('Role') };
}

export function groupingNames(t: Translator): Record<Grouping, string> {
  const { taskType, workflow } = facetNames(t);
  return { priority: t('Priority'), taskType, workflow, assignment: t('Assignment'), due: t('Due date') };
}

export function orderNames(t: Translator): Record<TaskOrder, string> {
  return {
    priority: t('Most urgent first'),
    due: t('Earliest due first'),
    newest: t('Newest first'),
    oldest: t('Oldest first'),
    recent: t('Last changed first'),
  };
}

export function facetValueName(
  { t, nameOf }: Pick<Localizer, 't' | 'nameOf'>,
  facet: Facet,
  { key, label }: { key: string; label?: string },
): string {
  if (facet === 'workflow' && !hasWorkflow(key)) return t('No workflow');
  return facet === 'assignee' ? nameOf(key) : (label ?? humanize(key));
}
