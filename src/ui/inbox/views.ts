import { CheckCheck, Forward, Hand, Inbox, Layers, type LucideIcon, User, Users } from 'lucide-react';
import type { TaskOrder, TaskStatus, TaskView } from '../../client/resources/tasks.ts';
import type { Translator } from '../i18n/i18n.tsx';
import type { UserSession } from '../session/session.ts';

export const openStatuses: readonly TaskStatus[] = ['pending', 'claimed'];

interface View {
  icon: LucideIcon;
  label(t: Translator): string;
  /** The text of the empty view. */
  hint(t: Translator): string;
  /** It never holds a closed task. */
  onlyOpen?: boolean;
  /** It includes closed tasks unless a status filter is set. */
  includesClosed?: boolean;
}

/** People's own requests, and what needs an administrator, each have a screen of their own. */
export type InboxView = Exclude<TaskView, 'requested' | 'attention'>;

export const views: Record<InboxView, View> = {
  actionable: {
    icon: Inbox,
    label: (t) => t('Inbox'),
    hint: (t) => t('New tasks appear here as they arrive.'),
  },
  mine: {
    icon: User,
    label: (t) => t('Mine'),
    hint: (t) => t('Tasks that name you, or that you claim, appear here.'),
    onlyOpen: true,
  },
  available: {
    icon: Hand,
    label: (t) => t('Available to me'),
    hint: (t) => t('Tasks that anyone in your role can take appear here.'),
    onlyOpen: true,
  },
  covering: {
    icon: Users,
    label: (t) => t('Covering for others'),
    hint: (t) => t('While you stand in for a colleague, their tasks appear here.'),
    onlyOpen: true,
  },
  delegated: {
    icon: Forward,
    label: (t) => t('Delegated'),
    hint: (t) => t('Tasks that you have passed to a colleague appear here.'),
  },
  done: {
    icon: CheckCheck,
    label: (t) => t('Done'),
    hint: (t) => t('Tasks that you have answered appear here.'),
    includesClosed: true,
  },
  all: {
    icon: Layers,
    label: (t) => t('All tasks'),
    hint: (t) => t("Everyone's open tasks appear here."),
  },
};

/** The first is the person's default. */
export function viewsFor({ may }: Pick<UserSession, 'may'>): InboxView[] {
  return (Object.keys(views) as InboxView[]).filter((view) =>
    may(view === 'all' ? 'tasks:admin' : 'tasks:work'),
  );
}

export function defaultOrderOf(view: InboxView): TaskOrder {
  return views[view].includesClosed ? 'recent' : 'priority';
}
