import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { hasCode } from '../../client/api-error.ts';
import type { ActivityEntry, Task, TaskProgress } from '../../client/resources/tasks.ts';
import { useI18n } from '../i18n/i18n.tsx';
import { type PagedQuery, usePagedQuery } from '../live/queries.tsx';
import { useSession } from '../session/session.ts';
import { withTranslatedForm } from './built-in-form.ts';
import { visibleActions } from './history/describe-entry.ts';

export function useTask(taskId: string): UseQueryResult<Task> {
  const { client } = useSession();
  const { t, format } = useI18n();
  const { locale, timeZone } = format;
  return useQuery({
    queryKey: ['task', taskId],
    queryFn: async () => withTranslatedForm(t, await client.tasks.get(taskId, { locale, timeZone })),
  });
}

export function useProgress(taskId: string, enabled = true): UseQueryResult<TaskProgress> {
  const { client } = useSession();
  // Keyed under 'tasks', since a change to any other task of the run shows here.
  return useQuery({
    queryKey: ['tasks', 'progress', taskId],
    queryFn: () => client.tasks.progress(taskId),
    enabled,
  });
}

/** The user can no longer see the task. */
export interface LostAccess {
  reassignedBy: string | undefined;
  excludedFor: 'own_request' | 'other_part' | undefined;
}

export function lostAccessOf(error: unknown): LostAccess | undefined {
  if (!hasCode(error, 'task_not_found')) return undefined;
  const told = (name: string): string | undefined => error.issues.find(({ path }) => path === name)?.message;
  return {
    reassignedBy: told('reassignedBy'),
    excludedFor: told('excludedFor') as LostAccess['excludedFor'],
  };
}

/** Newest first, so that a long history need not be read to its end. */
export function useHistory(taskId: string): PagedQuery<ActivityEntry> {
  const { client } = useSession();
  return usePagedQuery(['task', taskId, 'timeline'], (cursor) =>
    client.tasks.activity({ taskId, action: visibleActions, cursor }),
  );
}
