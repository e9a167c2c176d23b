import { QueryClient, QueryClientProvider } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';

/** A cache that lives as long as this component, so that a new key forgets all that was read. */
export function QueryScope({ children }: { children: ReactNode }): ReactNode {
  const [cache] = useState(createCache);
  return <QueryClientProvider client={cache}>{children}</QueryClientProvider>;
}

function createCache(): QueryClient {
  // The change stream says when to read again. A server on this computer is in reach even when offline.
  return new QueryClient({
    defaultOptions: {
      queries: { networkMode: 'always', retry: false, refetchOnWindowFocus: false },
      mutations: { networkMode: 'always' },
    },
  });
}
