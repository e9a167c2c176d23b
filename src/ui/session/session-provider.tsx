import { Button } from '@mantine/core';
import { useCallbackRef } from '@mantine/hooks';
import { LogOut } from 'lucide-react';
import {
  Activity,
  type ReactNode,
  useEffect,
  useLayoutEffect,
  useMemo,
  useState,
  useSyncExternalStore,
} from 'react';
import { Preloader } from '../common/feedback/preload.ts';
import { EmptyState, Loaded } from '../common/feedback/states.tsx';
import { Toasts } from '../common/feedback/toasts.tsx';
import { useI18n } from '../i18n/i18n.tsx';
import { LiveUpdates } from '../live/live-updates.tsx';
import { QueryProvider } from '../live/queries.tsx';
import { clearPersonalStorage } from './end-session.ts';
import { Names, SessionContext, type UserSession } from './session.ts';
import {
  type ApiConnection,
  type SessionState,
  SessionTracker,
  type SignedInUser,
} from './session-tracker.ts';

interface SessionProviderProps {
  /** Read once. To change it, give the provider a new `key`. */
  connection: ApiConnection;
  /** Attaches the user's screen to the page. It must detach it when its effects are cleaned up. */
  frame(screen: ReactNode): ReactNode;
  /** Rendered while there is no active session. */
  fallback(props: NoSessionProps): ReactNode;
  /** Called before another user's screen replaces the previous one. */
  onPersonChange?(): void;
  children: ReactNode;
}

/**
 * Shows its children to the signed-in user, and keeps their queries up to date. While the session is expired they are
 * detached but keep their state, so that the same user finds what they had typed.
 */
export function SessionProvider(props: SessionProviderProps): ReactNode {
  const { connection, frame, fallback, onPersonChange, children } = props;
  const reportChange = useCallbackRef(onPersonChange);
  const [tracker] = useState(() => new SessionTracker(connection, reportChange));
  useEffect(() => tracker.start(), [tracker]);
  const state = useSyncExternalStore(tracker.subscribe, tracker.read);
  const { status, person } = state;
  // Runs after the screen has unmounted, since that may have written to storage.
  useEffect(() => {
    if (status === 'ended') clearPersonalStorage();
  }, [status]);
  return (
    <>
      {status !== 'active' && fallback({ state, onRetry: tracker.check })}
      {person && (
        <QueryProvider key={person.key} isPaused={status !== 'active'}>
          <Activity mode={status === 'active' ? 'visible' : 'hidden'}>
            {frame(
              <SignedIn person={person} recheck={tracker.check}>
                {children}
                <Preloader />
              </SignedIn>,
            )}
          </Activity>
        </QueryProvider>
      )}
    </>
  );
}

interface SignedInProps {
  person: SignedInUser;
  recheck(): unknown;
  children: ReactNode;
}

function SignedIn({ person: { client, me }, recheck, children }: SignedInProps): ReactNode {
  const session = useMemo(
    (): UserSession => ({
      client,
      me,
      may: (...rights) => rights.some((right) => me.rights.includes(right)),
      names: new Names(client.people),
    }),
    [client, me],
  );
  return (
    <SessionContext value={session}>
      <Toasts>
        <LiveUpdates recheck={recheck}>{children}</LiveUpdates>
      </Toasts>
    </SessionContext>
  );
}

export interface NoSessionProps {
  state: SessionState;
  onRetry(): unknown;
  /** Where a person can sign in, if that is known. */
  signInHref?: string;
}

/** Shown while there is no active session. */
export function NoSession({ state: { status, error }, onRetry, signInHref }: NoSessionProps): ReactNode {
  const { t } = useI18n();
  if (status === 'unknown')
    return <Loaded query={{ data: undefined, error: error ?? null, refetch: onRetry }}>{() => null}</Loaded>;
  const action = signInHref ? (
    <Button component="a" href={signInHref} target="_blank">
      {t('Sign in')}
    </Button>
  ) : (
    <Button variant="default" onClick={() => onRetry()}>
      {t('Try again')}
    </Button>
  );
  return (
    <div role="alert">
      <EmptyState icon={LogOut} title={t('You have been signed out')} action={status === 'expired' && action}>
        {status === 'expired'
          ? t('Sign in again in another tab, and you can carry on here where you left off.')
          : t('Reload the page to sign in again.')}
      </EmptyState>
    </div>
  );
}

interface AttachElementProps {
  element: HTMLElement;
  to: ParentNode;
}

/**
 * Attaches an element while this component is visible. A hidden `Activity` alone would leave a portal's content in
 * the document. Render it before the portal, so that the portal's effects find their elements attached.
 */
export function AttachElement({ element, to }: AttachElementProps): ReactNode {
  useLayoutEffect(() => {
    to.append(element);
    return () => element.remove();
  }, [element, to]);
  return null;
}
