import { VisuallyHidden } from '@mantine/core';
import { type ReactNode, use, useState } from 'react';
import { createPortal } from 'react-dom';
import type { DemoUser, PageOptions } from '../../http/inbox-page.ts';
import { type Links, LinksContext } from '../navigation/links.tsx';
import { requestLinks } from '../navigation/request-links.ts';
import { hrefOf, navigate, readRoute } from '../navigation/route.ts';
import { KeyboardProvider } from '../navigation/shortcuts.tsx';
import { AttachElement, NoSession, SessionProvider } from '../session/session-provider.tsx';
import type { ApiConnection } from '../session/session-tracker.ts';
import { ThemeProvider } from '../theme/theme-provider.tsx';
import { useAppearance } from './appearance.ts';
import { ProductName } from './brand.tsx';
import { DemoSignIn } from './demo-sign-in.tsx';
import { Shell } from './shell.tsx';

export interface PageSettings extends PageOptions {
  /** Set under `batonflow dev`. */
  demoUsers?: DemoUser[];
}

const hrefOfTask = (taskId: string): string => hrefOf(['inbox', 'actionable', taskId]);

const links: Links = {
  hrefOfTask,
  openTask: (taskId) => navigate(hrefOfTask(taskId)),
  ...requestLinks(),
  hrefOfRun: (runId, as) => hrefOf([as === 'operator' ? 'runs' : 'requests', runId]),
};

interface AppProps extends Pick<ApiConnection, 'firstCheck'> {
  settings: PageSettings;
}

/** The inbox and the console as a page of their own. */
export function App({ settings, firstCheck }: AppProps): ReactNode {
  const { title = 'Batonflow', strings, locale, demoUsers } = settings;
  const [colorScheme] = useAppearance();
  const [screen] = useState(() => document.createElement('div'));
  return (
    <ThemeProvider portal={screen} colorScheme={colorScheme} strings={strings} locale={locale}>
      <ProductName value={title}>
        <LinksContext value={links}>
          <KeyboardProvider>
            {demoUsers ? (
              <DemoSignIn users={demoUsers}>
                {(user) => <SignedInPage key={user} screen={screen} headers={{ 'x-demo-user': user }} />}
              </DemoSignIn>
            ) : (
              <SignedInPage screen={screen} firstCheck={firstCheck} />
            )}
          </KeyboardProvider>
        </LinksContext>
      </ProductName>
    </ThemeProvider>
  );
}

interface SignedInPageProps extends Pick<ApiConnection, 'headers' | 'firstCheck'> {
  /** The element that holds the person's screen, with its dialogs and menus. */
  screen: HTMLElement;
}

/** The screen of whoever is signed in. */
function SignedInPage({ screen, ...connection }: SignedInPageProps): ReactNode {
  const product = use(ProductName);
  return (
    <SessionProvider
      connection={{ baseUrl: '.', ...connection }}
      frame={(content) => (
        <>
          <AttachElement element={screen} to={document.body} />
          {createPortal(content, screen)}
        </>
      )}
      fallback={(props) => {
        const me = props.state.person?.me;
        return (
          <main>
            <VisuallyHidden component="h1">{product}</VisuallyHidden>
            <NoSession {...props} signInHref={me && 'canSignOut' in me ? '.' : undefined} />
          </main>
        );
      }}
      // The URL's parameters hold the previous user's search.
      onPersonChange={() => navigate(hrefOf(readRoute(location.hash).path), { replace: true })}
    >
      <Shell />
    </SessionProvider>
  );
}
