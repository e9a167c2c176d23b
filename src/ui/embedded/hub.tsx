import { useCallbackRef, useShallowEffect } from '@mantine/hooks';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useLayoutEffect, useMemo, useState, useSyncExternalStore } from 'react';
import { createPortal } from 'react-dom';
import { type Client, createClient } from '../../client/client.ts';
import type { Me } from '../../client/types.ts';
import { Loaded } from '../common/loaded.tsx';
import { HostWidgets } from '../forms/widgets-context.ts';
import { QueryScope } from '../live/query-scope.tsx';
import { type Places, PlacesContext } from '../navigation/places.tsx';
import { SessionProvider } from '../session/session-provider.tsx';
import type { Board, Placed } from './board.ts';
import { boundary } from './boundary.ts';
import { CompactInbox } from './compact-inbox.tsx';
import { CountBadge } from './count-badge.tsx';
import { Drawer } from './drawer.tsx';
import { type Island, islandIn, showPortal } from './island.ts';
import { LookContext, OnIsland } from './on-island.tsx';
import type { Answered, Settings } from './options.ts';
import { createTokenClient } from './token-client.ts';
import { toFormWidgets, type Widgets } from './widgets.ts';

export interface HubProps extends Settings {
  board: Board;
  widgets?: Widgets;
  onAnswered?(answered: Answered): void;
}

const retryMs = 10_000;

/** The one tree behind all that a page embeds. It draws each part into the shadow root of that part's element. */
export function Hub({ board, onAnswered, ...settings }: HubProps): ReactNode {
  const { baseUrl, credentials, locale, timeZone, colorScheme = 'light' } = settings;
  const [strings, widgets] = [useSteady(settings.strings), useSteady(settings.widgets)];
  const [askForToken, hasToken] = [useCallbackRef(settings.token), !!settings.token];
  const client = useMemo(
    () => (hasToken ? createTokenClient(baseUrl, askForToken) : createClient({ baseUrl, credentials })),
    [baseUrl, credentials, hasToken, askForToken],
  );
  const look = useMemo(
    () => ({
      strings,
      colorScheme,
      locale: ifKnown(locale?.replaceAll('_', '-'), (known) => new Intl.DateTimeFormat(known)),
      timeZone: ifKnown(timeZone, (known) => new Intl.DateTimeFormat('en', { timeZone: known })),
    }),
    [strings, locale, timeZone, colorScheme],
  );
  const places = useMemo((): Places => ({ openTask: (taskId) => board.open(taskId) }), [board]);
  // The boundary needs an element in React's tree, but none in the host's page.
  const [nowhere] = useState(() => document.createElement('div'));
  return createPortal(
    <div {...boundary}>
      <LookContext value={look}>
        <HostWidgets value={useMemo(() => toFormWidgets(widgets), [widgets])}>
          <PlacesContext value={places}>
            <QueryScope key={JSON.stringify([baseUrl, credentials, hasToken])}>
              <Parts board={board} client={client} onAnswered={onAnswered} />
            </QueryScope>
          </PlacesContext>
        </HostWidgets>
      </LookContext>
    </div>,
    nowhere,
  );
}

function Parts({
  board,
  client,
  onAnswered,
}: Pick<HubProps, 'board' | 'onAnswered'> & { client: Client }): ReactNode {
  const { parts, opened } = useSyncExternalStore(board.subscribe, board.read);
  const layer = useLayer();
  const identity = useQuery({
    queryKey: ['me'],
    queryFn: client.me,
    refetchInterval: ({ state }) => !state.data && retryMs,
  });
  const me = identity.data;
  const knowing = useMemo(() => me && startingAs(me, client), [me, client]);

  if (!knowing || !layer) {
    return parts.map((part) => (
      <OnIsland key={part.key} island={islandOf(part)}>
        {part.kind === 'inbox' && <Loaded query={identity}>{() => null}</Loaded>}
      </OnIsland>
    ));
  }
  return (
    <OnIsland island={layer} into={layer.portal}>
      <SessionProvider client={knowing}>
        {parts.map((part) => (
          <OnIsland key={part.key} island={islandOf(part)}>
            {part.kind === 'badge' ? (
              <CountBadge {...part.options} />
            ) : (
              <CompactInbox
                {...part.options}
                onOpen={(taskId, among) => board.open(taskId, { among, from: part.host })}
              />
            )}
          </OnIsland>
        ))}
        {opened && <Drawer layer={layer} board={board} opened={opened} onAnswered={onAnswered} />}
      </SessionProvider>
    </OnIsland>
  );
}

function islandOf({ host, kind }: Placed): Island {
  return islandIn(host, kind === 'inbox' ? 'block' : 'inline-block');
}

/** The island of the drawer and the alerts. It is at the end of the body, as any part may be hidden. */
function useLayer(): Island | undefined {
  const [layer, setLayer] = useState<Island>();
  useLayoutEffect(() => {
    const host = document.body.appendChild(document.createElement('batonflow-layer'));
    const island = islandIn(host, 'contents');
    showPortal(island);
    setLayer(island);
    return () => host.remove();
  }, []);
  return layer;
}

/** Saves the session from asking again what has just been asked. */
function startingAs(me: Me, client: Client): Client {
  const answers = [me];
  return { ...client, me: async () => answers.pop() ?? client.me() };
}

/** A host may write an object in place, which is then new on each of its renders. */
function useSteady<Value>(value: Value): Value {
  const [steady, setSteady] = useState(value);
  useShallowEffect(() => setSteady(value), [value]);
  return steady;
}

/** These often come from a person's profile, and a bad one must not take the host's page down. */
function ifKnown(name: string | undefined, tryOut: (name: string) => unknown): string | undefined {
  try {
    if (name) tryOut(name);
    return name || undefined;
  } catch {
    console.warn(`Batonflow uses the browser's own setting, as the browser does not know "${name}".`);
    return undefined;
  }
}
