import { allowedNotifications } from '../../notifications/inbox.ts';
import { defineHandlers, requireRight } from './define-handlers.ts';

export const peopleHandlers = defineHandlers({
  async findPeople({ people }, { caller, query: { userId, role, search = '' } }) {
    if (userId !== undefined) return { items: await people.find([userId].flat()) };
    requireRight(caller, 'tasks:work', 'tasks:admin', 'tasks:configure', 'documents:publish', 'runs:operate');
    return { items: await (role === undefined ? people.search(search) : people.holdersOf(role)) };
  },
  getAbsence: ({ people }, { userId }) => people.getAbsence({ userId }),
  setAbsence: ({ people }, { userId, body }) => people.setAbsence(body, { userId }),
  clearAbsence: ({ people }, { userId }) => people.clearAbsence({ userId }),
  listAbsences: async ({ people }, { userId }) => ({ items: await people.listAbsences({ userId }) }),
  addAbsence: ({ people }, { userId, body }) => people.addAbsence(body, { userId }),
  removeAbsence: ({ people }, { userId, absenceId }) => people.removeAbsence(absenceId, { userId }),
  listSubstitutes: async ({ people }, { userId, query }) => ({
    items: await people.substitutes(query, { userId }),
  }),

  listNotifications: ({ notifications }, { caller, query }) =>
    notifications.list(allowedNotifications(caller, query)),
  countUnread: async ({ notifications }, { caller }) => ({
    count: await notifications.unreadCount(allowedNotifications(caller, {})),
  }),
  markRead: ({ notifications }, { body }) => notifications.markRead(body.notificationIds),
  markAllRead: ({ notifications }) => notifications.markAllRead(),
  getPreferences: ({ notifications }) => notifications.getPreferences(),
  setPreferences: ({ notifications }, { body }) => notifications.setPreferences(body),
  getChannels: ({ notifications }) => notifications.getChannels(),
  addPushSubscription: ({ notifications }, { body }) => notifications.addPushSubscription(body),
  removePushSubscription: ({ notifications }, { subscriptionId }) =>
    notifications.removePushSubscription(subscriptionId),
  getWebhook: async ({ notifications }) => ({ webhook: await notifications.getWebhook() }),
  setWebhook: ({ notifications }, { body }) => notifications.setWebhook(body),
  removeWebhook: ({ notifications }) => notifications.removeWebhook(),
});
