import type { QueryClient } from '@tanstack/react-query';

/** Reads again all that is on screen. A read that is under way may predate the change, so it starts over. */
export async function refresh(cache: QueryClient): Promise<void> {
  await cache.cancelQueries();
  await cache.invalidateQueries();
}
