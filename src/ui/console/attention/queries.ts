import { useQuery } from '@tanstack/react-query';
import { useSession } from '../../session/session.ts';
import { maxCounted, type TaskCount } from '../../task/labels.ts';

/** Runs and dead letters have no count of their own, so this many are read. */
const limit = 25;

/** How much needs attention, of what the person's rights show. Undefined while it loads, or without those rights. */
export function useAttentionCount(): TaskCount | undefined {
  const { client, may } = useSession();
  const tasks = useQuery({
    queryKey: ['tasks', 'attention count'],
    queryFn: () => client.tasks.count({ view: 'attention', upTo: maxCounted }),
    enabled: may('tasks:admin'),
  });
  const runs = useQuery({
    queryKey: ['runs', 'attention count'],
    queryFn: () =>
      Promise.all([client.runs.list({ status: 'stalled', limit }), client.deadLetters.list({ limit })]),
    enabled: may('runs:operate'),
  });
  if (!tasks.data && !runs.data) return undefined;
  const pages = runs.data ?? [];
  return {
    total: pages.reduce((sum, { items }) => sum + items.length, tasks.data?.total ?? 0),
    capped: tasks.data?.capped || pages.some(({ nextCursor }) => nextCursor !== null),
  };
}
