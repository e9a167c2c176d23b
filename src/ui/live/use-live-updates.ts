import { useDocumentVisibility } from '@mantine/hooks';
import { useQueryClient } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import { hasCode } from '../../client/api-error.ts';
import { useSession } from '../session/session.ts';
import { refresh } from './refresh.ts';

export type Connection = 'live' | 'reconnecting' | 'signed-out';

const reconnectMs = 1000;

/** Keeps the screen current. Every connection begins with an event, which catches up on what was missed. */
export function useLiveUpdates(): Connection {
  const { client } = useSession();
  const cache = useQueryClient();
  const visibility = useDocumentVisibility();
  const [connection, setConnection] = useState<Connection>('live');

  useEffect(() => {
    // A browser has only six connections to a host, for all of its tabs.
    if (visibility === 'hidden') return;
    const stop = new AbortController();
    const onChange = (): Promise<void> => {
      setConnection('live');
      return refresh(cache);
    };
    async function follow(): Promise<void> {
      while (!stop.signal.aborted) {
        await client.watchChanges(onChange, stop.signal).catch((error: unknown) => {
          if (!stop.signal.aborted)
            setConnection(hasCode(error, 'unauthenticated') ? 'signed-out' : 'reconnecting');
        });
        await new Promise((resume) => setTimeout(resume, reconnectMs));
      }
    }
    void follow();
    return () => stop.abort();
  }, [client, cache, visibility]);

  return connection;
}
