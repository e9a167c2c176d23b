import { BatonflowProvider, endSession, MyRequests, TaskInbox, useTaskDrawer } from 'batonflow/react';
import { type ReactNode, StrictMode, useState } from 'react';
import { createRoot } from 'react-dom/client';
import { Header } from './header.tsx';
import { strings, widgets } from './inbox-settings.ts';
import { beforeSignOut } from './sign-out.ts';

const visits = [
  ['Quarterly check at Alder Clinic', '09:30 to 11:00 · with Tess'],
  ['Site survey for Kestrel Logistics', '13:00 to 14:30'],
];
const tickets = [
  ['Printers offline on the second floor', 'Moss & Finch · waiting for parts'],
  ['VPN drops every afternoon', 'Kestrel Logistics · in progress'],
  ['Laptops for three new teachers', 'Brightwater School · new'],
];

async function token(): Promise<string> {
  const response = await fetch('/inbox-token');
  if (!response.ok) throw new Error('Signed out.');
  return response.text();
}

function Activities({ name }: { name?: string }): ReactNode {
  const [lastAnswered, setLastAnswered] = useState<string>();
  return (
    <BatonflowProvider
      baseUrl="/workflows"
      token={token}
      strings={strings}
      widgets={widgets}
      onAnswered={({ taskId }) => setLastAnswered(taskId)}
    >
      <Header name={name} />
      <main>
        <h1>User activities</h1>
        <div className="columns">
          <section className="card">
            <h2>Sign-offs {lastAnswered && <Reopen taskId={lastAnswered} />}</h2>
            <TaskInbox />
          </section>
          <div>
            <section className="card">
              <h2>My requests</h2>
              <MyRequests />
            </section>
            <Card title="Today's visits" items={visits} />
            <Card title="My tickets" items={tickets} />
          </div>
        </div>
      </main>
    </BatonflowProvider>
  );
}

function Reopen({ taskId }: { taskId: string }): ReactNode {
  const { openTask } = useTaskDrawer();
  return (
    <button type="button" onClick={() => openTask(taskId)}>
      Show my last one
    </button>
  );
}

function Card({ title, items }: { title: string; items: string[][] }): ReactNode {
  return (
    <section className="card">
      <h2>{title}</h2>
      <ul>
        {items.map(([text, facts]) => (
          <li key={text}>
            {text} <small>{facts}</small>
          </li>
        ))}
      </ul>
    </section>
  );
}

beforeSignOut(endSession);

const app = document.getElementById('app') as HTMLElement;
createRoot(app).render(
  <StrictMode>
    <div>
      <Activities name={app.dataset.name} />
    </div>
  </StrictMode>,
);
