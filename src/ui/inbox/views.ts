import {
  CheckCheck,
  Forward,
  Hand,
  Inbox,
  Layers,
  type LucideIcon,
  SendHorizontal,
  TriangleAlert,
  User,
  Users,
} from 'lucide-react';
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

export const views: Record<TaskView, View> = {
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
  requested: {
    icon: SendHorizontal,
    label: (t) => t('Requested by me'),
    hint: (t) => t('Tasks from your requests appear here, if you may see them.'),
    includesClosed: true,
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
  attention: {
    icon: TriangleAlert,
    label: (t) => t('Needs attention'),
    hint: (t) => t('Tasks that no one can finish appear here.'),
    onlyOpen: true,
  },
};

/** The first is the person's default. */
export function viewsFor({ may }: Pick<UserSession, 'may'>): TaskView[] {
  return (Object.keys(views) as TaskView[]).filter((view) =>
    may(view === 'all' || view === 'attention' ? 'tasks:admin' : 'tasks:work'),
  );
}

export function defaultOrderOf(view: TaskView): TaskOrder {
  return views[view].includesClosed ? 'recent' : 'priority';
}
