export type { Notifications } from './api.ts';
export type { OfferedChannels, PushSubscriptionData } from './channels/api.ts';
export type { ChannelOptions } from './channels/options.ts';
export type { MessageTexts } from './channels/texts.ts';
export type { NotificationFilter, TaskNotification } from './inbox.ts';
export type { NotificationChannel, NotificationPreferences, PreferenceChanges } from './preferences.ts';
