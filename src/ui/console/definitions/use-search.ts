import { useDebouncedValue } from '@mantine/hooks';
import type { Page } from '../../../client/types.ts';
import { type PagedQuery, usePages } from '../../live/use-pages.ts';

export const maxSearchLength = 200;
const pauseMs = 200;

/** A list that is read again when the typing pauses. */
export function useSearch<Item>(
  key: unknown[],
  typed: string,
  read: (search: string, cursor: string | null) => Promise<Page<Item>>,
): PagedQuery<Item> {
  const [search] = useDebouncedValue(typed.trim().slice(0, maxSearchLength), pauseMs);
  return usePages(['definitions', 'list', ...key, search], (cursor) => read(search, cursor));
}
