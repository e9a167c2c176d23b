import { useCallbackRef, useShallowEffect } from '@mantine/hooks';
import { type ReactNode, useMemo, useState, useSyncExternalStore } from 'react';
import { createPortal } from 'react-dom';
import { lazyComponent } from '../common/feedback/error-boundary.tsx';
import { HostWidgets, toFormWidgets, type Widgets } from '../forms/host-widgets.ts';
import { type Links, LinksContext } from '../navigation/links.tsx';
import { AttachElement, NoSession, SessionProvider } from '../session/session-provider.tsx';
import type { ApiConnection } from '../session/session-tracker.ts';
import type { EmbedStore, MountedEmbed } from './embed-store.ts';
import { eventBoundary } from './event-boundary.ts';
import type { Answered, EmbedSettings, SentRequest } from './options.ts';
import { CompactInbox } from './parts/compact-inbox.tsx';
import { CountBadge, NoCount } from './parts/count-badge.tsx';
import { Drawer } from './parts/drawer.tsx';
import {
  AppearanceContext,
  SessionPortal,
  type ShadowContainer,
  shadowContainerIn,
  ThemedPortal,
} from './shadow-container.tsx';

const CompactRequests = lazyComponent(
  async () => (await import('./parts/compact-requests.tsx')).CompactRequests,
);

const EmbeddedAttention = lazyComponent(
  async () => (await import('../console/attention/embedded-attention.tsx')).EmbeddedAttention,
);

const EmbeddedDesigner = lazyComponent(
  async () => (await import('./parts/embedded-designer.tsx')).EmbeddedDesigner,
);

export interface EmbeddedAppProps extends EmbedSettings {
  store: EmbedStore;
  widgets?: Widgets;
  onAnswered?(answered: Answered): void;
  onSent?(sent: SentRequest): void;
}

/** The one React tree behind all that a page embeds. It renders each embed into the shadow root of its element. */
export function EmbeddedApp({ store, onAnswered, onSent, ...settings }: EmbeddedAppProps): ReactNode {
  const { baseUrl, credentials, locale, timeZone, colorScheme = 'light' } = settings;
  const [strings, widgets] = [useShallowStable(settings.strings), useShallowStable(settings.widgets)];
  const [askForToken, hasToken] = [useCallbackRef(settings.token), !!settings.token];
  const appearance = useMemo(
    () => ({
      strings,
      colorScheme,
      locale: ifSupported(locale?.replaceAll('_', '-'), (known) => new Intl.DateTimeFormat(known)),
      timeZone: ifSupported(timeZone, (known) => new Intl.DateTimeFormat('en', { timeZone: known })),
    }),
    [strings, locale, timeZone, colorScheme],
  );
  const links = useMemo(
    (): Links => ({
      openTask: (taskId) => store.open(taskId),
      openRequest: (place) => store.openRequest(place),
    }),
    [store],
  );
  // The event boundary needs an element in React's tree, but not in the host's page.
  const [detached] = useState(() => document.createElement('div'));
  return createPortal(
    <div {...eventBoundary}>
      <AppearanceContext value={appearance}>
        <HostWidgets value={useMemo(() => toFormWidgets(widgets), [widgets])}>
          <LinksContext value={links}>
            <Embeds
              key={JSON.stringify([baseUrl, credentials, hasToken])}
              store={store}
              connection={{ baseUrl, credentials, token: hasToken ? askForToken : undefined }}
              onAnswered={onAnswered}
              onSent={onSent}
            />
          </LinksContext>
        </HostWidgets>
      </AppearanceContext>
    </div>,
    detached,
  );
}

type EmbedsProps = Pick<EmbeddedAppProps, 'store' | 'onAnswered' | 'onSent'> & { connection: ApiConnection };

function Embeds({ store, connection, ...listeners }: EmbedsProps): ReactNode {
  const { embeds, drawer } = useSyncExternalStore(store.subscribe, store.read);
  // Holds the drawer and the toasts. It is at the end of the body, since any embed may be hidden.
  const [layerHost] = useState(() => document.createElement('batonflow-layer'));
  const layer = shadowContainerIn(layerHost, 'none');
  return (
    <SessionProvider
      connection={connection}
      frame={(screen) => (
        <>
          <AttachElement element={layerHost} to={document.body} />
          <SessionPortal container={layer} into={layer.portal}>
            {screen}
          </SessionPortal>
        </>
      )}
      fallback={(props) =>
        embeds.map((embed) => (
          <ThemedPortal key={embed.key} container={containerOf(embed)}>
            {embed.kind !== 'badge' && <NoSession {...props} />}
            {embed.kind === 'badge' && props.state.status !== 'unknown' && <NoCount {...embed.options} />}
          </ThemedPortal>
        ))
      }
      onPersonChange={store.close}
    >
      {embeds.map((embed) => (
        <SessionPortal key={embed.key} container={containerOf(embed)}>
          {embed.kind === 'badge' && <CountBadge {...embed.options} />}
          {embed.kind === 'requests' && (
            <CompactRequests {...embed.options} onOpen={(place) => store.openRequest(place, embed.host)} />
          )}
          {embed.kind === 'attention' && <EmbeddedAttention />}
          {embed.kind === 'designer' && <EmbeddedDesigner {...embed.options} />}
          {embed.kind === 'inbox' && (
            <CompactInbox
              {...embed.options}
              onOpen={(taskId, taskIds) => store.open(taskId, { taskIds, from: embed.host })}
            />
          )}
        </SessionPortal>
      ))}
      {drawer && <Drawer layer={layer} store={store} drawer={drawer} {...listeners} />}
    </SessionProvider>
  );
}

function containerOf({ host, kind }: MountedEmbed): ShadowContainer {
  if (kind === 'designer') return shadowContainerIn(host, 'workspace');
  return shadowContainerIn(host, kind === 'badge' ? 'inline' : 'block');
}

/** A host may pass an object literal, which is new on each of its renders. */
function useShallowStable<Value>(value: Value): Value {
  const [stable, setStable] = useState(value);
  useShallowEffect(() => setStable(value), [value]);
  return stable;
}

/** Locales and zones often come from a user's profile, and an invalid one must not crash the host's page. */
function ifSupported(name: string | undefined, check: (name: string) => unknown): string | undefined {
  try {
    if (name) check(name);
    return name || undefined;
  } catch {
    console.warn(`Batonflow uses the browser's own setting, as the browser does not know "${name}".`);
    return undefined;
  }
}
