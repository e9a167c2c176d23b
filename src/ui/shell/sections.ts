import {
  Activity,
  CalendarClock,
  ChartColumn,
  FileCode,
  type LucideIcon,
  MailWarning,
  Send,
  TriangleAlert,
  Workflow,
} from 'lucide-react';
import type { ComponentType } from 'react';
import type { Right } from '../../client/types.ts';
import { lazyComponent } from '../common/feedback/error-boundary.tsx';
import type { Translator } from '../i18n/i18n.tsx';
import { InboxScreen, preloadOpenTask } from '../inbox/inbox-screen.tsx';
import type { UserSession } from '../session/session.ts';

export interface Section {
  /** The first segment of its routes. */
  id: string;
  label(t: Translator): string;
  /** The inbox has none, since the sidebar shows its views. */
  icon?: LucideIcon;
  inConsole?: boolean;
  /** Any one of these rights shows the section. */
  rights: Right[];
  Screen: ComponentType;
}

const sections: Section[] = [
  { id: 'inbox', label: (t) => t('Inbox'), rights: ['tasks:work', 'tasks:admin'], Screen: InboxScreen },
  {
    id: 'requests',
    label: (t) => t('My requests'),
    icon: Send,
    rights: ['runs:start'],
    Screen: lazyComponent(async () => (await import('../requests/requests-screen.tsx')).RequestsScreen),
  },
  {
    id: 'activity',
    label: (t) => t('Activity'),
    icon: Activity,
    rights: ['tasks:work', 'tasks:admin'],
    Screen: lazyComponent(async () => (await import('../activity/activity-screen.tsx')).ActivityScreen),
  },
  {
    id: 'runs',
    label: (t) => t('Runs'),
    icon: Workflow,
    inConsole: true,
    rights: ['runs:operate'],
    Screen: lazyComponent(async () => (await import('../console/runs/runs-screen.tsx')).RunsScreen),
  },
  {
    id: 'attention',
    label: (t) => t('Needs attention'),
    icon: TriangleAlert,
    inConsole: true,
    rights: ['tasks:admin', 'runs:operate'],
    Screen: lazyComponent(
      async () => (await import('../console/attention/attention-screen.tsx')).AttentionScreen,
    ),
  },
  {
    id: 'dead-letters',
    label: (t) => t('Dead letters'),
    icon: MailWarning,
    inConsole: true,
    rights: ['runs:operate'],
    Screen: lazyComponent(
      async () => (await import('../console/dead-letters/dead-letters-screen.tsx')).DeadLettersScreen,
    ),
  },
  {
    id: 'schedules',
    label: (t) => t('Schedules'),
    icon: CalendarClock,
    inConsole: true,
    rights: ['runs:operate'],
    Screen: lazyComponent(
      async () => (await import('../console/schedules/schedules-screen.tsx')).SchedulesScreen,
    ),
  },
  {
    id: 'definitions',
    label: (t) => t('Definitions'),
    icon: FileCode,
    inConsole: true,
    rights: ['tasks:configure', 'tasks:admin', 'documents:publish', 'runs:operate'],
    Screen: lazyComponent(
      async () => (await import('../console/definitions/definitions-screen.tsx')).DefinitionsScreen,
    ),
  },
  {
    id: 'insight',
    label: (t) => t('Insight'),
    icon: ChartColumn,
    inConsole: true,
    rights: ['tasks:admin'],
    Screen: lazyComponent(async () => (await import('../console/insight/insight-screen.tsx')).InsightScreen),
  },
];

export function sectionsFor({ may }: UserSession): Section[] {
  return sections.filter(({ rights }) => may(...rights));
}

/** Loads what a person who opens the page at this section is about to need. */
export function preloadSection(id = 'inbox'): void {
  if (id === 'inbox') preloadOpenTask();
}
