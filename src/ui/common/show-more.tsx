import { Button } from '@mantine/core';
import type { ReactNode } from 'react';
import type { PagedQuery } from '../live/use-pages.ts';

export function ShowMore({ query }: { query: PagedQuery<unknown> }): ReactNode {
  if (!query.hasNextPage) return null;
  return (
    <Button variant="subtle" loading={query.isFetchingNextPage} onClick={() => query.fetchNextPage()}>
      Show more
    </Button>
  );
}
