export type { Notifications } from './api.ts';
export type { NotificationFilter, TaskNotification } from './inbox.ts';
export type { NotificationChannel, NotificationPreferences, PreferenceChanges } from './preferences.ts';
