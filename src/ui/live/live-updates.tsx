import { Text } from '@mantine/core';
import { useCallbackRef, useDocumentVisibility } from '@mantine/hooks';
import { useQueryClient } from '@tanstack/react-query';
import { createContext, type ReactNode, use, useEffect, useRef, useState } from 'react';
import type { Changes } from '../../client/changes.ts';
import { useI18n } from '../i18n/i18n.tsx';
import { useAlerts } from '../notifications/alerts.ts';
import { useSession } from '../session/session.ts';
import { Echoes, EchoesContext } from './echoes.ts';
import { type Batch, catchUp, maxListedUnread } from './queries.tsx';

const [firstRetryMs, lastRetryMs] = [500, 8000];
const recheckMs = 30_000;

const ReconnectingContext = createContext(false);

interface LiveUpdatesProps {
  /** Asks who is signed in. The server knows only the credentials that the stream began with. */
  recheck(): unknown;
  children: ReactNode;
}

/** Refetches queries as the server reports changes. Each connection starts with a reload, to catch up on missed ones. */
export function LiveUpdates({ recheck, children }: LiveUpdatesProps): ReactNode {
  const { client, may } = useSession();
  const cache = useQueryClient();
  const [isReconnecting, setReconnecting] = useState(false);
  const [echoes] = useState(() => new Echoes());
  const recheckAt = useRef(0);
  const alert = useAlerts();
  const notify = useCallbackRef(({ reload, unread }: Changes) => {
    setReconnecting(false);
    if (unread) alert(unread);
    if (!reload && performance.now() < recheckAt.current) return;
    // Pages that have connected together, as after a restart, should not ask together.
    recheckAt.current = performance.now() + recheckMs * (reload ? Math.random() : 1);
    recheck();
  });
  // Hidden tabs disconnect: a browser allows only six connections to a host, across all tabs.
  const listens =
    useDocumentVisibility() !== 'hidden' && may('tasks:work', 'tasks:admin', 'runs:start', 'runs:operate');

  useEffect(() => {
    if (!listens) return;
    const stop = new AbortController();
    const waiting: Batch[] = [];
    let aboutRequests = '';
    let unreadListed = 0;
    let refreshing = Promise.resolve();
    let retryMs = firstRetryMs;
    const onChanges = (changes: Changes): void => {
      retryMs = firstRetryMs;
      echoes.isConnected = true;
      notify(changes);
      const before = aboutRequests;
      aboutRequests =
        changes.unread?.flatMap((each) => (each.runId ? each.notificationId : [])).join() ?? before;
      // Batches that arrive during a refresh share the next one, so that a slow refetch can finish.
      if (waiting.push({ ...changes, requests: aboutRequests !== before }) === 1)
        refreshing = refreshing.then(() => catchUp(cache, waiting.splice(0)));
      unreadListed = changes.unread?.length ?? unreadListed;
      // The stream misses a change among the unread notifications that it does not list.
      const tellsOfUnread = changes.unread || unreadListed < maxListedUnread;
      const kinds = ['tasks', 'task', 'activity', ...(tellsOfUnread ? ['notifications'] : [])];
      echoes.hear(
        changes.tasks ?? [],
        refreshing.then(() => kinds),
      );
    };
    async function follow(): Promise<void> {
      while (!stop.signal.aborted) {
        await client.watchChanges(onChanges, stop.signal).catch(() => {
          if (!stop.signal.aborted) setReconnecting(true);
        });
        if (!stop.signal.aborted) echoes.isConnected = false;
        await new Promise((resume) => setTimeout(resume, retryMs));
        retryMs = Math.min(lastRetryMs, retryMs * 1.5);
      }
    }
    void follow();
    return () => {
      echoes.isConnected = false;
      stop.abort();
    };
  }, [client, cache, echoes, listens, notify]);

  return (
    <ReconnectingContext value={isReconnecting}>
      <EchoesContext value={echoes}>{children}</EchoesContext>
    </ReconnectingContext>
  );
}

export function ConnectionNotice(): ReactNode {
  const { t } = useI18n();
  const isReconnecting = use(ReconnectingContext);
  return (
    <div role="status">
      {isReconnecting && (
        <Text
          size="sm"
          ta="center"
          px="md"
          py={6}
          bg="color-mix(in srgb, var(--bf-warning) 16%, var(--bf-background))"
        >
          {t('Reconnecting… This page will catch up when the server is back.')}
        </Text>
      )}
    </div>
  );
}
