import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { createClient } from '../client/client.ts';
import { loadLibrariesOf } from './forms/late/load.ts';
import { LibraryLoader } from './forms/late/use-libraries.ts';
import { readRoute } from './navigation/route.ts';
import type { PageSettings } from './shell/app.tsx';
import { App } from './shell/app.tsx';
import { preloadSection } from './shell/sections.ts';

// All URLs here are relative to the directory, and some hosts, such as Next.js, strip its trailing slash.
if (!location.pathname.endsWith('/'))
  history.replaceState(history.state, '', `${location.pathname}/${location.search}${location.hash}`);

// The network is otherwise idle until the page knows who is signed in.
preloadSection(readRoute(location.hash).path[0]);

const settings: PageSettings = await (await fetch('settings.json')).json();
// The reply travels while the page first renders, which then deals with a failure. A demo has nobody signed in yet.
const firstCheck = settings.demoUsers ? undefined : createClient({ baseUrl: '.' }).me();
firstCheck?.catch(() => {});
for (const [name, value] of Object.entries(settings.theme ?? {}))
  document.documentElement.style.setProperty(name, value);
if (settings.strings && settings.locale) document.documentElement.lang = settings.locale;

createRoot(document.getElementById('page') as HTMLElement).render(
  <StrictMode>
    <LibraryLoader value={loadLibrariesOf}>
      <App settings={settings} firstCheck={firstCheck} />
    </LibraryLoader>
  </StrictMode>,
);

// `serviceWorker` is missing on an insecure page, and the inbox works without it.
navigator.serviceWorker?.register('service-worker.js').catch(() => {});
