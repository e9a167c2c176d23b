import { type ReactNode, useState } from 'react';
import { createClient } from '../../client/client.ts';
import { KeyboardProvider } from '../keyboard/shortcuts.tsx';
import { type Places, PlacesContext } from '../navigation/places.tsx';
import { hrefOf, navigate } from '../navigation/route.ts';
import { DemoSignIn } from '../session/demo-sign-in.tsx';
import { SessionProvider } from '../session/session-provider.tsx';
import { Surface } from '../surface/surface.tsx';
import { useAppearance } from './appearance.ts';
import { type PageSettings, ProductName } from './page-settings.ts';
import { Shell } from './shell.tsx';

const hrefOfTask = (taskId: string): string => hrefOf(['inbox', 'actionable', taskId]);

const places: Places = {
  hrefOfTask,
  openTask: (taskId) => navigate(hrefOfTask(taskId)),
  hrefOfRun: (runId, as) => hrefOf([as === 'operator' ? 'runs' : 'requests', runId]),
};

/** The inbox and the console as a page of their own. */
export function App({
  settings: { title = 'Batonflow', strings, locale, demoUsers },
}: {
  settings: PageSettings;
}): ReactNode {
  const [colorScheme] = useAppearance();
  const [client] = useState(() => createClient({ baseUrl: '.' }));
  return (
    <Surface colorScheme={colorScheme} strings={strings} locale={locale}>
      <ProductName value={title}>
        <PlacesContext value={places}>
          <KeyboardProvider>
            {demoUsers ? (
              <DemoSignIn users={demoUsers}>
                <Shell />
              </DemoSignIn>
            ) : (
              <SessionProvider client={client}>
                <Shell />
              </SessionProvider>
            )}
          </KeyboardProvider>
        </PlacesContext>
      </ProductName>
    </Surface>
  );
}
