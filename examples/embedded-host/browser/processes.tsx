import { BatonflowProvider, Designer, endSession, type Publication } from 'batonflow/react';
import { type ReactNode, StrictMode, useState } from 'react';
import { createRoot } from 'react-dom/client';
import { Header } from './header.tsx';
import { widgets } from './inbox-settings.ts';
import { beforeSignOut } from './sign-out.ts';

function Processes({ name }: { name?: string }): ReactNode {
  const [latest, setLatest] = useState<Publication>();
  return (
    <BatonflowProvider baseUrl="/workflows" widgets={widgets}>
      <Header name={name} />
      <main className="wide">
        <h1>
          Processes <output>{latest && `Last published: ${latest.name}, version ${latest.version}`}</output>
        </h1>
        <Designer className="card designer" onPublished={setLatest} />
      </main>
    </BatonflowProvider>
  );
}

beforeSignOut(endSession);

const app = document.getElementById('app') as HTMLElement;
createRoot(app).render(
  <StrictMode>
    <Processes name={app.dataset.name} />
  </StrictMode>,
);
