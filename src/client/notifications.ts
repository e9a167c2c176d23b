import type * as notifications from '../notifications/index.ts';
import type { Transport } from './transport.ts';
import type { Page, Sent } from './types.ts';

export type {
  NotificationChannel,
  NotificationPreferences,
  PreferenceChanges,
} from '../notifications/index.ts';
export type { NotificationKind } from '../tasks/task.ts';
export type TaskNotification = Sent<notifications.TaskNotification>;

/** As `session.notifications`. */
export interface NotificationsClient {
  list(filter?: notifications.NotificationFilter): Promise<Page<TaskNotification>>;
  unreadCount(): Promise<number>;
  markRead(notificationIds: readonly string[]): Promise<{ marked: number }>;
  markAllRead(): Promise<{ marked: number }>;
  getPreferences(): Promise<notifications.NotificationPreferences>;
  setPreferences(changes: notifications.PreferenceChanges): Promise<notifications.NotificationPreferences>;
}

export function notificationsClient({ get, post }: Transport): NotificationsClient {
  return {
    list: (filter) => get('v1/notifications', filter),
    unreadCount: async () => (await get<{ count: number }>('v1/notifications/unread-count')).count,
    markRead: (notificationIds) => post('v1/notifications/read', { notificationIds }),
    markAllRead: () => post('v1/notifications/read-all'),
    getPreferences: () => get('v1/notifications/preferences'),
    setPreferences: (changes) => post('v1/notifications/preferences', changes),
  };
}
