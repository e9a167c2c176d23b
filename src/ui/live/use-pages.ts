import { type QueryKey, type UseInfiniteQueryResult, useInfiniteQuery } from '@tanstack/react-query';
import type { Page } from '../../client/types.ts';

export type PagedQuery<Item> = UseInfiniteQueryResult<Item[]>;

/** The pages that have been read so far, as one list. */
export function usePages<Item>(
  queryKey: QueryKey,
  read: (cursor: string | null) => Promise<Page<Item>>,
): PagedQuery<Item> {
  return useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => read(pageParam),
    initialPageParam: null as string | null,
    getNextPageParam: (page) => page.nextCursor,
    select: ({ pages }) => pages.flatMap((page) => page.items),
  });
}
