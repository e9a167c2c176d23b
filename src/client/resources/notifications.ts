import type * as channels from '../../notifications/api.ts';
import type * as inbox from '../../notifications/inbox.ts';
import type { NotificationPreferences, PreferenceChanges } from '../../notifications/preferences.ts';
import type * as requests from '../../notifications/requests.ts';
import { createCall } from '../call.ts';
import type { Transport } from '../transport.ts';
import type { Page, Sent } from '../types.ts';

export type {
  NotificationChannel,
  NotificationPreferences,
  PreferenceChanges,
} from '../../notifications/preferences.ts';
export type { NotificationKind } from '../../tasks/task.ts';
export type OfferedChannels = Sent<channels.OfferedChannels>;
export type TaskNotification = Sent<inbox.TaskNotification>;
export type RequestNotification = Sent<requests.RequestNotification>;
export type Notification = TaskNotification | RequestNotification;

/** As `session.notifications`. */
export interface NotificationsClient {
  list(filter?: inbox.NotificationFilter): Promise<Page<Notification>>;
  unreadCount(): Promise<number>;
  markRead(notificationIds: readonly string[]): Promise<{ marked: number }>;
  markAllRead(): Promise<{ marked: number }>;
  getPreferences(): Promise<NotificationPreferences>;
  setPreferences(changes: PreferenceChanges): Promise<NotificationPreferences>;
  getChannels(): Promise<OfferedChannels>;
  addPushSubscription(subscription: channels.PushSubscriptionData): Promise<{ subscriptionId: string }>;
  removePushSubscription(subscriptionId: string): Promise<void>;
  getWebhook(): Promise<{ url: string } | null>;
  setWebhook(webhook: { url: string }): Promise<{ url: string; secret: string }>;
  removeWebhook(): Promise<void>;
}

export function notificationsClient(transport: Transport): NotificationsClient {
  const call = createCall(transport);
  return {
    list: (filter) => call('GET /notifications', filter),
    unreadCount: async () => (await call('GET /notifications/unread-count')).count,
    markRead: (notificationIds) => call('POST /notifications/read', { notificationIds }),
    markAllRead: () => call('POST /notifications/read-all'),
    getPreferences: () => call('GET /notifications/preferences'),
    setPreferences: (changes) => call('POST /notifications/preferences', changes),
    getChannels: () => call('GET /notifications/channels'),
    addPushSubscription: (subscription) => call('POST /notifications/push-subscriptions', subscription),
    removePushSubscription: (id) => call('DELETE /notifications/push-subscriptions/{subscriptionId}', id),
    getWebhook: async () => (await call('GET /notifications/webhook')).webhook,
    setWebhook: (webhook) => call('POST /notifications/webhook', webhook),
    removeWebhook: () => call('DELETE /notifications/webhook'),
  };
}
