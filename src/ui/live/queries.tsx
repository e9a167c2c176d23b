import {
  QueryClient,
  QueryClientProvider,
  type QueryKey,
  QueryObserver,
  type UseInfiniteQueryResult,
  type UseMutationResult,
  useInfiniteQuery,
  useMutation,
  useQueryClient,
} from '@tanstack/react-query';
import { type ReactNode, useLayoutEffect, useState } from 'react';
import type { Changes } from '../../client/changes.ts';
import { eachItem } from '../../client/paging.ts';
import type { Page } from '../../client/types.ts';

const handOverMs = 1000;

/** Provides a query cache that lives as long as this component, so that a new `key` drops all cached data. */
export function QueryProvider({ isPaused, children }: { isPaused: boolean; children: ReactNode }): ReactNode {
  const [cache] = useState(createCache);
  // A hidden screen has no observers. If its data were garbage-collected, it would come back loading, without its forms.
  useLayoutEffect(() => {
    if (!isPaused) return;
    const releases = cache
      .getQueryCache()
      .getAll()
      .map(({ options, queryKey }) =>
        new QueryObserver(cache, { ...options, queryKey, enabled: false }).subscribe(() => {}),
      );
    // The screen's own observers resubscribe in a later effect.
    return () =>
      void setTimeout(() => {
        for (const release of releases) release();
      }, handOverMs);
  }, [cache, isPaused]);
  return <QueryClientProvider client={cache}>{children}</QueryClientProvider>;
}

function createCache(): QueryClient {
  // The change stream triggers refetches. A server on this computer is reachable even when the browser is offline.
  return new QueryClient({
    defaultOptions: {
      queries: { networkMode: 'always', retry: false, refetchOnWindowFocus: false },
      mutations: { networkMode: 'always' },
    },
  });
}

// A query's key determines when it is refetched:
//   ['tasks', …]          any task has appeared, changed its state or gone
//   ['task', taskId, …]   that task has, or has a new comment, file or draft
//   ['activity', …]       either of those
//   ['notifications', …]  the person's notifications have changed
//   ['runs', …]           a run, dead letter or schedule that they may see has changed
//   ['requests', …]       either of those two
// Every key but ['people', …] is refetched after the user's own mutation, and on connecting.

/** Refetches the stale queries. A fetch in flight may predate the change, so it is restarted. */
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
      if (kind === 'tasks') return tasks.length > 0;
      if (kind === 'notifications') return !!unread;
      if (kind === 'requests') return !!runs || !!unread;
      return kind === 'runs' && !!runs;
    });
}

export type ApiMutation<Input, Output = void> = UseMutationResult<Output, Error, Input>;

/** A mutation that stays pending until the queries are refetched. It refetches after errors too, which often mean stale data. */
export function useApiMutation<Input = void, Output = unknown>(
  write: (input: Input) => Promise<Output>,
): ApiMutation<Input, Output> {
  const cache = useQueryClient();
  return useMutation({ mutationFn: write, onSettled: () => refresh(cache) });
}

export const emptyPage: Page<never> = { items: [], nextCursor: null };

export type PagedQuery<Item> = UseInfiniteQueryResult<Item[]>;

/** An infinite query whose data is the loaded pages as one list. */
export function usePagedQuery<Item>(
  queryKey: QueryKey,
  read: (cursor: string | null) => Promise<Page<Item>>,
): PagedQuery<Item> {
  return useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => readAtLeast(read, 1, { cursor: pageParam, maxRequests: 10 }),
    initialPageParam: null as string | null,
    getNextPageParam: (page) => page.nextCursor,
    select: ({ pages }) => pages.flatMap((page) => page.items),
  });
}

/** Joins pages until they have `count` items. A search among very many runs may return several empty pages first. */
export async function readAtLeast<Item>(
  read: (cursor: string | null) => Promise<Page<Item>>,
  count: number,
  {
    cursor = null,
    maxRequests = Number.POSITIVE_INFINITY,
  }: { cursor?: string | null; maxRequests?: number } = {},
): Promise<Page<Item>> {
  let page = await read(cursor);
  for (let requests = 1; page.nextCursor && page.items.length < count && requests < maxRequests; requests++) {
    const { items, nextCursor } = await read(page.nextCursor);
    page = { items: [...page.items, ...items], nextCursor };
  }
  return page;
}

/** Reads every page. Only for lists that are known to be short. */
export async function readAllPages<Item>(
  read: (page: { cursor?: string }) => Promise<Page<Item>>,
): Promise<Item[]> {
  const items: Item[] = [];
  for await (const item of eachItem(read)) items.push(item);
  return items;
}

/** Query options for data that is read once per mount and never refetched, because the user is about to act on it. */
export const readOnce = { staleTime: 'static', gcTime: 0 } as const;
