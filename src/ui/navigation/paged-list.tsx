import { Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { Loaded } from '../common/loaded.tsx';
import { ShowMore } from '../common/show-more.tsx';
import type { PagedQuery } from '../live/use-pages.ts';

interface Props<Item> {
  query: PagedQuery<Item>;
  empty: ReactNode;
  children(item: Item): ReactNode;
}

export function PagedList<Item>({ query, empty, children }: Props<Item>): ReactNode {
  return (
    <Stack px={8} pb="md" gap="xs">
      <Loaded query={query}>
        {(items) =>
          items.length === 0 ? (
            empty
          ) : (
            <Stack component="ul" gap={4} m={0} p={0} style={{ listStyle: 'none' }}>
              {items.map(children)}
            </Stack>
          )
        }
      </Loaded>
      <ShowMore query={query} />
    </Stack>
  );
}
