import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import type { Task, TaskHistoryEntry, TaskSummary } from '../../client/types.ts';
import { type PagedQuery, usePages } from '../live/use-pages.ts';
import { useWrite, type Write } from '../live/use-write.ts';
import { useSession } from '../session/session.ts';

const filters = {
  open: { order: 'priority' },
  done: { status: ['completed', 'canceled', 'expired'], order: 'recent' },
} as const;

/** Includes what colleagues hold, so that a task does not vanish when one of them claims it. */
export function useTasks(which: keyof typeof filters): PagedQuery<TaskSummary> {
  const { tasks } = useSession().client;
  return usePages(['tasks', which], (cursor) => tasks.list({ ...filters[which], view: 'all', cursor }));
}

export function useTask(taskId: string): UseQueryResult<Task> {
  const { tasks } = useSession().client;
  return useQuery({ queryKey: ['task', taskId], queryFn: () => tasks.get(taskId) });
}

export function useTaskHistory(taskId: string): PagedQuery<TaskHistoryEntry> {
  const { tasks } = useSession().client;
  return usePages(['task', taskId, 'history'], (cursor) => tasks.history(taskId, { cursor }));
}

export function useChangeClaim(taskId: string): Write<'claim' | 'unclaim'> {
  const { tasks } = useSession().client;
  return useWrite((action) => tasks[action](taskId));
}

export function useCompleteTask(taskId: string): Write<unknown> {
  const { tasks } = useSession().client;
  return useWrite((formData) => tasks.complete(taskId, formData));
}
