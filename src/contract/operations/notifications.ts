import { z } from 'zod';
import { pageFields } from '../../core/paging.ts';
import type { PushSubscriptionData } from '../../notifications/api.ts';
import { notificationIdsSchema } from '../../notifications/inbox.ts';
import { notificationChannels, preferenceChangesSchema } from '../../notifications/preferences.ts';
import { runOutcomes } from '../../runs/outcome.ts';
import { rightsFor } from '../../tasks/rules/access.ts';
import {
  type NotificationKind,
  notificationKinds,
  requestNotificationKinds,
  taskNotificationKinds,
} from '../../tasks/task.ts';
import { emptyBody } from '../inputs.ts';
import { engineFields, engineInput, operation } from '../operation.ts';
import { instant, named, namedObject, pageOf, text } from '../schemas.ts';
import { priority, taskStatus } from './tasks.ts';

const kind = z.enum(notificationKinds);
const channel = z.enum(notificationChannels);

const taskNotification = namedObject('TaskNotification', {
  notificationId: text,
  taskId: z.guid(),
  title: text,
  priority,
  status: taskStatus,
  dueDate: instant.nullable(),
  kind: z.enum(taskNotificationKinds),
  kinds: z.array(kind),
  causedBy: text.nullable(),
  covering: z.boolean(),
  at: instant,
  readAt: instant.nullable(),
});

const requestNotification = namedObject('RequestNotification', {
  ...taskNotification.omit({ priority: true, status: true, dueDate: true }).shape,
  runId: z.guid(),
  taskId: z.guid().nullable(),
  kind: z.enum(requestNotificationKinds),
  outcome: z.enum([...runOutcomes, 'failed']).nullable(),
  isUnfinished: z.boolean(),
  reason: text.nullable(),
  covering: z.literal(false),
});

export const notification = z.union([taskNotification, requestNotification]);

const preferences = named('NotificationPreferences', z.record(kind, z.record(channel, z.boolean())));
const marked = z.object({ marked: z.int() });
const removedAddress = z.object({ channel: z.enum(['push', 'webhook']), url: text, removedAt: instant });
const kinds: z.ZodType<NotificationKind[], NotificationKind | NotificationKind[]> = z.array(kind);
const filter = z.object({ ...pageFields, unread: z.boolean().optional(), kind: kinds.optional() });
const subscription: z.ZodType<PushSubscriptionData, PushSubscriptionData> = z.object({
  endpoint: z.url(),
  keys: z.object({ p256dh: text, auth: text }),
});
const rights = [...rightsFor('view'), 'runs:start' as const];

export const notificationOperations = {
  listNotifications: operation('GET /notifications', "List the caller's notifications", {
    rights,
    query: engineInput(filter),
    output: pageOf(notification),
  }),
  countUnread: operation('GET /notifications/unread-count', 'Count unread notifications', {
    rights,
    output: z.object({ count: z.int() }),
  }),
  markRead: operation('POST /notifications/read', 'Mark notifications as read', {
    rights,
    body: engineFields({ notificationIds: notificationIdsSchema }),
    output: marked,
  }),
  markAllRead: operation('POST /notifications/read-all', 'Mark all notifications as read', {
    rights,
    body: emptyBody,
    output: marked,
  }),
  getPreferences: operation(
    'GET /notifications/preferences',
    'Read which channels carry which notifications',
    { rights, output: preferences },
  ),
  setPreferences: operation('POST /notifications/preferences', 'Change some preferences', {
    rights,
    body: engineInput(preferenceChangesSchema),
    output: preferences,
  }),
  getChannels: operation('GET /notifications/channels', 'List the channels that the host offers', {
    rights,
    output: z.object({
      channels: z.array(channel),
      pushPublicKey: text.nullable(),
      removed: z.array(removedAddress).optional(),
    }),
  }),
  addPushSubscription: operation(
    'POST /notifications/push-subscriptions',
    'Subscribe a browser to Web Push',
    {
      description: "The body is the browser's `PushSubscription.toJSON()`.",
      rights,
      body: engineInput(subscription),
      output: z.object({ subscriptionId: text }),
    },
  ),
  removePushSubscription: operation(
    'DELETE /notifications/push-subscriptions/{subscriptionId}',
    'Unsubscribe a browser',
    { rights },
  ),
  getWebhook: operation('GET /notifications/webhook', "Read the caller's webhook", {
    rights,
    output: z.object({ webhook: z.object({ url: text }).nullable() }),
  }),
  setWebhook: operation('POST /notifications/webhook', "Replace the caller's webhook", {
    description: 'Each call makes a new secret, which is given only here.',
    rights,
    body: engineInput(z.strictObject({ url: z.url() })),
    output: z.object({ url: text, secret: text }),
  }),
  removeWebhook: operation('DELETE /notifications/webhook', "Remove the caller's webhook", { rights }),
};
