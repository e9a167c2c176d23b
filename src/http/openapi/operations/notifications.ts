import { z } from 'zod';
import { limits } from '../../../core/limits.ts';
import * as answer from '../answers/collaboration.ts';
import { count, flag, pageOf, text, uuid } from '../answers/common.ts';
import { nothing, page } from '../inputs.ts';
import { noContent, type Operations, taskReaders as rights } from '../operation.ts';

export const notificationOperations: Operations = {
  'GET /notifications': {
    id: 'listNotifications',
    summary: "List the caller's notifications",
    rights,
    query: page.extend({ unread: flag.optional(), kind: z.array(answer.kind).optional() }),
    answers: { 200: pageOf(answer.notification) },
  },
  'GET /notifications/unread-count': {
    id: 'countUnread',
    summary: 'Count unread notifications',
    rights,
    answers: { 200: z.object({ count }) },
  },
  'POST /notifications/read': {
    id: 'markRead',
    summary: 'Mark notifications as read',
    rights,
    body: z.strictObject({ notificationIds: z.array(uuid).max(limits.maxPageSize) }),
    answers: { 200: answer.marked },
  },
  'POST /notifications/read-all': {
    id: 'markAllRead',
    summary: 'Mark all notifications as read',
    rights,
    body: nothing,
    answers: { 200: answer.marked },
  },
  'GET /notifications/preferences': {
    id: 'getPreferences',
    summary: 'Read which channels carry which notifications',
    rights,
    answers: { 200: answer.preferences },
  },
  'POST /notifications/preferences': {
    id: 'setPreferences',
    summary: 'Change some preferences',
    rights,
    body: z.partialRecord(answer.kind, z.partialRecord(answer.channel, flag)),
    answers: { 200: answer.preferences },
  },
  'GET /notifications/channels': {
    id: 'getChannels',
    summary: 'List the channels that the host offers',
    rights,
    answers: { 200: answer.offeredChannels },
  },
  'POST /notifications/push-subscriptions': {
    id: 'addPushSubscription',
    summary: 'Subscribe a browser to Web Push',
    description: "The body is the browser's `PushSubscription.toJSON()`.",
    rights,
    body: z.object({ endpoint: z.url(), keys: z.object({ p256dh: text, auth: text }) }),
    answers: { 200: answer.subscribed },
  },
  'DELETE /notifications/push-subscriptions/{subscriptionId}': {
    id: 'removePushSubscription',
    summary: 'Unsubscribe a browser',
    rights,
    answers: noContent,
  },
  'GET /notifications/webhook': {
    id: 'getWebhook',
    summary: "Read the caller's webhook",
    rights,
    answers: { 200: z.object({ webhook: answer.webhook }) },
  },
  'POST /notifications/webhook': {
    id: 'setWebhook',
    summary: "Replace the caller's webhook",
    description: 'Each call makes a new secret, which is given only here.',
    rights,
    body: z.strictObject({ url: z.url() }),
    answers: { 200: answer.newWebhook },
  },
  'DELETE /notifications/webhook': {
    id: 'removeWebhook',
    summary: "Remove the caller's webhook",
    rights,
    answers: noContent,
  },
};
