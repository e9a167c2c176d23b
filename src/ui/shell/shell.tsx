import { useDocumentTitle } from '@mantine/hooks';
import type { ReactNode } from 'react';
import { EmptyState } from '../common/empty-state.tsx';
import { ConnectionNotice } from '../live/connection-notice.tsx';
import { useRoute } from '../navigation/route.ts';
import { useSession } from '../session/session.ts';
import { Header } from './header.tsx';
import { sectionsFor } from './sections.ts';
import classes from './shell.module.css';

export function Shell(): ReactNode {
  const route = useRoute();
  const sections = sectionsFor(useSession());
  const named = sections.find(({ views }) => views.some((view) => view === route.view));
  const current = named ?? sections[0];
  useDocumentTitle(current ? `${current.label} · Batonflow` : 'Batonflow');

  return (
    <div className={classes.shell}>
      <Header sections={sections} current={current} />
      {current ? (
        <>
          <ConnectionNotice />
          <current.Screen {...(named ? route : { view: current.views[0] })} />
        </>
      ) : (
        <EmptyState title="Nothing here for you yet">
          Ask your administrator for access to tasks or requests.
        </EmptyState>
      )}
    </div>
  );
}
