import type { QueryClient, QueryKey } from '@tanstack/react-query';
import type { Changes } from '../../client/changes.ts';

// A query's key says when it is read again:
//   ['tasks', …]          any task has appeared, changed its state or gone
//   ['task', taskId, …]   that task has, or has a new comment, file or draft
//   ['activity', …]       either of those
//   ['notifications', …]  the person's notifications have changed
//   ['runs', …]           a run, dead letter or schedule that they may see has changed
// Every key but ['people', …] is read again after the person's own write, and on connecting.

/** A read that is under way may predate the change, so it starts over. */
export async function refresh(
  cache: QueryClient,
  isStale: (key: QueryKey) => boolean = ([kind]) => kind !== 'people',
): Promise<void> {
  const filter = { predicate: ({ queryKey }: { queryKey: QueryKey }) => isStale(queryKey) };
  await cache.cancelQueries(filter);
  await cache.invalidateQueries(filter);
}

export function isStaleAfter(batches: readonly Changes[]): (key: QueryKey) => boolean {
  return ([kind, id]) =>
    batches.some(({ reload, tasks = [], notes = [], unread, runs }) => {
      if (reload) return kind !== 'people';
      if (kind === 'task') return [...tasks, ...notes].includes(id as string);
      if (kind === 'activity') return tasks.length + notes.length > 0;
      return (
        (kind === 'tasks' && tasks.length > 0) ||
        (kind === 'notifications' && !!unread) ||
        (kind === 'runs' && !!runs)
      );
    });
}
