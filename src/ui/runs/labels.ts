import type { RunStatus, RunSummary } from '../../client/resources/runs.ts';
import type { StatusLabel } from '../common/feedback/tag.tsx';
import { humanize } from '../i18n/formats.ts';
import type { Translator } from '../i18n/i18n.tsx';
import { useLocalizer } from '../session/session.ts';

export function runStatusLabels(t: Translator): Record<RunStatus, StatusLabel> {
  return {
    running: { label: t('In progress'), tone: 'accent' },
    stalled: { label: t('Stalled'), tone: 'warning' },
    compensating: { label: t('Being undone'), tone: 'warning' },
    completed: { label: t('Completed'), tone: 'success' },
    failed: { label: t('Failed'), tone: 'danger' },
    canceled: { label: t('Canceled'), tone: 'neutral' },
    terminated: { label: t('Terminated'), tone: 'neutral' },
  };
}

/** A run that was cut short keeps its last state, such as "Waiting for a manager", which is no longer true. */
export function currentState({ status, state }: Pick<RunSummary, 'status' | 'state'>): string | null {
  if (state === null || (status !== 'running' && status !== 'completed')) return null;
  return /\s/.test(state) ? state : humanize(state);
}

export function workflowTitle({ id, title }: { id: string; title: string | null }): string {
  return title === null || title === id ? humanize(id) : title;
}

/** The title of the run's workflow. */
export function workflowTitleOf({
  workflow,
  workflowTitle: title,
}: Pick<RunSummary, 'workflow' | 'workflowTitle'>): string {
  return workflowTitle({ id: workflow, title });
}

/** False for a task from `tasks.create`. Its run is the engine's own, under an id that no workflow can have. */
export function hasWorkflow(workflowId: string): boolean {
  return workflowId !== 'task:direct';
}

interface Holders {
  claimedBy: string | null;
  users: string[];
  roles: string[];
}

/** Returns a function that describes who has an open task. */
export function useAssigneeText(): (holders: Holders) => string {
  const { t, format, nameOf } = useLocalizer();
  return ({ claimedBy, users, roles }) => {
    if (claimedBy) return t('With {people}', { people: nameOf(claimedBy) });
    const anyoneIn = roles.map((role) => t('anyone in the role {role}', { role: humanize(role) }));
    const people = format.list([...[...new Set(users)].map(nameOf), ...anyoneIn], 'disjunction');
    return people ? t('With {people}', { people }) : t('With no one');
  };
}
