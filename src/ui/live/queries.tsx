import {
  partialMatchKey,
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
import { type ReactNode, use, useLayoutEffect, useState } from 'react';
import type { Changes } from '../../client/changes.ts';
import { eachItem } from '../../client/paging.ts';
import type { Page } from '../../client/types.ts';
import { EchoesContext } from './echoes.ts';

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
//   ['requests', …]       such a run has, or the person's notifications about their requests
// Every key but ['people', …] is refetched on connecting, and after the user's own mutation unless that spares it.

/** Refetches the stale queries. A fetch in flight may predate the change, so it is restarted. */
export async function refresh(
  cache: QueryClient,
  isStale: (key: QueryKey) => boolean = ([kind]) => kind !== 'people',
): Promise<void> {
  const filter = { predicate: ({ queryKey }: { queryKey: QueryKey }) => isStale(queryKey) };
  await cache.cancelQueries(filter);
  await cache.invalidateQueries(filter);
}

export interface Batch extends Changes {
  /** The unread notifications about the person's own requests have changed. */
  requests: boolean;
}

export const unreadCountKey = ['notifications', 'unread'] as const;

/** The most unread notifications that a batch lists. */
export const maxListedUnread = 20;

/** Brings the queries up to date with these batches. */
export async function catchUp(cache: QueryClient, batches: readonly Batch[]): Promise<void> {
  const isStale = isStaleAfter(batches);
  const unread = batches.findLast((batch) => batch.unread)?.unread;
  if (!unread || unread.length >= maxListedUnread) return refresh(cache, isStale);
  // The batch lists them all, so their number needs no request.
  await cache.cancelQueries({ queryKey: unreadCountKey });
  cache.setQueryData(unreadCountKey, unread.length);
  await refresh(cache, (key) => isStale(key) && !partialMatchKey(key, unreadCountKey));
}

function isStaleAfter(batches: readonly Batch[]): (key: QueryKey) => boolean {
  return ([kind, id]) =>
    batches.some(({ reload, tasks = [], notes = [], unread, runs, requests }) => {
      if (reload) return kind !== 'people';
      if (kind === 'task') return [...tasks, ...notes].includes(id as string);
      if (kind === 'activity') return tasks.length + notes.length > 0;
      if (kind === 'tasks') return tasks.length > 0;
      if (kind === 'notifications') return !!unread;
      if (kind === 'requests') return !!runs || requests;
      return kind === 'runs' && !!runs;
    });
}

export type ApiMutation<Input, Output = void> = UseMutationResult<Output, Error, Input>;

/**
 * A mutation that stays pending until the queries are refetched, but for the `spared` kinds, which it cannot change.
 * It refetches them all after an error, which often means stale data. One that is sure to change the state of the task
 * `changedTaskId` leaves to the stream what that would refetch anyway.
 */
export function useApiMutation<Input = void, Output = unknown>(
  write: (input: Input) => Promise<Output>,
  spared: readonly string[] = [],
  changedTaskId?: string,
): ApiMutation<Input, Output> {
  const cache = useQueryClient();
  const echoes = use(EchoesContext);
  return useMutation({
    mutationFn: write,
    async onSettled(_output, error) {
      if (error) return refresh(cache);
      const fresh = ['people', ...spared, ...(changedTaskId ? await echoes.waitFor(changedTaskId) : [])];
      return refresh(cache, ([kind]) => !fresh.includes(kind as string));
    },
  });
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
