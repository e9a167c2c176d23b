import { useQueryClient } from '@tanstack/react-query';
import { useEffect } from 'react';

/** What a publication does not change, or what the person is about to confirm. */
const leftAlone = new Set<unknown>(['catalog', 'comparison', 'review']);

/**
 * The change stream does not tell of a colleague's publication. So while there is an `occasion`, definitions are read
 * again when it changes, and when the person returns to the window.
 */
export function useFreshVersions(occasion: unknown): void {
  const cache = useQueryClient();
  useEffect(() => {
    if (!occasion) return;
    const readAgain = (): void =>
      void cache.invalidateQueries({
        predicate: ({ queryKey: [kind, part] }) => kind === 'definitions' && !leftAlone.has(part),
      });
    readAgain();
    window.addEventListener('focus', readAgain);
    return () => window.removeEventListener('focus', readAgain);
  }, [cache, occasion]);
}
