import { TaskBadge } from 'batonflow/react';
import type { ReactNode } from 'react';

export function Header({ name }: { name?: string }): ReactNode {
  const link = (href: string): object => ({
    href,
    'aria-current': href === location.pathname ? 'page' : undefined,
  });
  return (
    <header>
      <strong>Harbour</strong>
      <nav>
        <a {...link('/activities')}>
          Activities <TaskBadge />
        </a>
        <a {...link('/billing')}>Billing</a>
        <a {...link('/processes')}>Processes</a>
      </nav>
      <form method="post" action="/logout">
        {name} <button type="submit">Sign out</button>
      </form>
    </header>
  );
}
