import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import type { TaskFilter, TaskSummary, TasksClient } from '../../../client/resources/tasks.ts';
import { limits } from '../../../core/limits.ts';
import { useNow } from '../../common/values/time.tsx';
import { useSession } from '../../session/session.ts';
import { maxCounted, type TaskCount } from '../../task/labels.ts';
import type { ListQuery } from '../inbox-route.ts';
import { conditionsOf, countGroups, groupKeyOf, midnight, type TaskGroup } from './groups.ts';

interface Rows {
  tasks: TaskSummary[];
  hasMore: boolean;
}

export interface ListSection extends TaskGroup, Rows {
  /** 0 while the group is collapsed. */
  pages: number;
}

export interface Listing extends TaskCount {
  sections: ListSection[];
  /** The key of the query that produced it, which is the previous query's while the next one loads. */
  key: string;
}

/** More pages of the same list have the same key. */
export function listKeyOf({ pages: _, ...query }: ListQuery): string {
  return JSON.stringify(query);
}

const rowsPerPage = 50;
const rowsPerGroupPage = 20;
const maxUnfoldedGroups = 8;

/** Loads the whole list in one query, so that its counts and rows change together. */
export function useListing(query: ListQuery): UseQueryResult<Listing> {
  const { tasks } = useSession().client;
  const now = useNow();
  return useQuery({
    queryKey: ['tasks', 'listing', query.view, query, midnight(now)],
    queryFn: ({ client, queryKey }) => readListing(tasks, query, now, client.getQueryData(queryKey)),
    placeholderData: (shown, earlier) => (earlier?.queryKey[2] === query.view ? shown : undefined),
    gcTime: 30_000,
  });
}

async function readListing(
  tasks: TasksClient,
  query: ListQuery,
  now: number,
  last?: Listing,
): Promise<Listing> {
  const { group: grouping, order } = query;
  const key = listKeyOf(query);
  if (grouping) {
    const { total, groups } = await countGroups(tasks, query, grouping, now);
    const reading = groups.map(async (group, position) => {
      const pages = query.pages[groupKeyOf(group)] ?? (position >= maxUnfoldedGroups ? 0 : 1);
      const rows = await readRows(tasks, { ...group.conditions, order }, pages * rowsPerGroupPage);
      return { ...group, pages, ...rows };
    });
    return { key, total, sections: await Promise.all(reading) };
  }

  const conditions = conditionsOf(query, now);
  const pages = query.pages[''] ?? 1;
  const reading = readRows(tasks, { ...conditions, order }, pages * rowsPerPage);
  const count = (): Promise<TaskCount> => tasks.count({ ...conditions, upTo: maxCounted });
  // A list that was shown whole probably still fits, and its rows then say how many there are.
  const counting = last?.sections.every(({ hasMore }) => !hasMore)
    ? reading.then((rows): TaskCount | Promise<TaskCount> =>
        rows.hasMore ? count() : { total: rows.tasks.length },
      )
    : count();
  const [{ total, capped }, rows] = await Promise.all([counting, reading]);
  const sections = rows.tasks.length > 0 ? [{ conditions, count: total, pages, ...rows }] : [];
  return { key, total, capped, sections };
}

async function readRows(tasks: TasksClient, query: TaskFilter, wanted: number): Promise<Rows> {
  // A task that changes between two requests can come twice.
  const found = new Map<string, TaskSummary>();
  let cursor: string | null | undefined;
  while (found.size < wanted && cursor !== null) {
    const limit = Math.min(wanted - found.size, limits.maxPageSize);
    const page = await tasks.list({ ...query, limit, cursor });
    for (const task of page.items) found.set(task.taskId, task);
    cursor = page.nextCursor;
  }
  return { tasks: [...found.values()], hasMore: !!cursor };
}
