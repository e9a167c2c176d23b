import type { ComponentType } from 'react';
import type { Right } from '../../client/types.ts';
import type { Route, View } from '../navigation/route.ts';
import { RequestsScreen } from '../runs/requests-screen.tsx';
import { RunsScreen } from '../runs/runs-screen.tsx';
import type { Session } from '../session/session.ts';
import { InboxScreen } from '../tasks/inbox-screen.tsx';

export interface Section {
  label: string;
  /** The section opens on the first. */
  views: [View, ...View[]];
  /** Any one of them opens the section. */
  rights: Right[];
  Screen: ComponentType<Route>;
}

const sections: Section[] = [
  { label: 'Inbox', views: ['inbox', 'done'], rights: ['tasks:work', 'tasks:admin'], Screen: InboxScreen },
  { label: 'My requests', views: ['requests'], rights: ['runs:start'], Screen: RequestsScreen },
  { label: 'All runs', views: ['runs'], rights: ['runs:operate'], Screen: RunsScreen },
];

export function sectionsFor(session: Session): Section[] {
  return sections.filter(({ rights }) => rights.some(session.may));
}
