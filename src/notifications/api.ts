import { createHash, ECDH, randomBytes } from 'node:crypto';
import { z } from 'zod';
import { BatonflowError } from '../core/errors.ts';
import type { Caller } from '../core/identity.ts';
import type { Page } from '../core/paging.ts';
import { check, idSchema } from '../core/validation.ts';
import { changeTopics } from '../database/change-hints.ts';
import type { Database } from '../database/database.ts';
import type { Queryable, Transaction, Tx } from '../database/sql.ts';
import type { Wakeups } from '../database/wakeups.ts';
import { checkWrite, type WriteOptions, writeSchema } from '../database/write-options.ts';
import type { People } from '../people/people.ts';
import { requireUserId } from '../tasks/rules/access.ts';
import {
  type AddressKey,
  deleteAddress,
  listRemoved,
  type RemovedAddress,
  readAddress,
  type WebhookAddress,
  writeAddress,
} from './channels/addresses.ts';
import type { Channels } from './channels/channels.ts';
import { channelsOf } from './channels/options.ts';
import {
  countUnread,
  listNotifications,
  markUnread,
  type Notification,
  type NotificationFilter,
  notificationIdsSchema,
  type Recipient,
  recipientOf,
} from './inbox.ts';
import {
  type NotificationChannel,
  type NotificationPreferences,
  type PreferenceChanges,
  readPreferences,
  writePreferences,
} from './preferences.ts';
import { urlProblem } from './senders/guarded-post.ts';

export interface OfferedChannels {
  /** `inbox`, and those that the host has configured. */
  channels: NotificationChannel[];
  /** For the browser's `pushManager.subscribe`. */
  pushPublicKey: string | null;
  /** The caller's addresses that have been refused permanently, if any. Each is listed until it is set or removed. */
  removed?: RemovedAddress[];
}

/** What a browser's `PushSubscription.toJSON()` returns. */
export interface PushSubscriptionData {
  endpoint?: string;
  expirationTime?: number | null;
  keys?: Record<string, string>;
}

/**
 * One person's notifications about the tasks that they may see now, and about their own requests. The list goes back
 * 30 days, to at most the newest 1,000 that name them, the newest 1,000 for their roles and the newest 1,000 of requests.
 */
export interface Notifications {
  /** The newest first. */
  list(filter?: NotificationFilter): Promise<Page<Notification>>;
  unreadCount(filter?: Pick<NotificationFilter, 'kind'>): Promise<number>;
  /** Takes up to 200 ids, and ignores those that are not the caller's. `marked` counts those that were unread. */
  markRead(notificationIds: readonly string[], options?: WriteOptions): Promise<{ marked: number }>;
  /** Marks those that exist now. One that commits a moment later is unread, whatever its time. */
  markAllRead(options?: WriteOptions): Promise<{ marked: number }>;
  getPreferences(): Promise<NotificationPreferences>;
  /** Changes only what is given. */
  setPreferences(changes: PreferenceChanges, options?: WriteOptions): Promise<NotificationPreferences>;
  getChannels(): Promise<OfferedChannels>;
  /** Takes the subscription from whoever had it. A person keeps their newest 10. */
  addPushSubscription(
    subscription: PushSubscriptionData,
    options?: WriteOptions,
  ): Promise<{ subscriptionId: string }>;
  /** Ignores one that is not the caller's. */
  removePushSubscription(subscriptionId: string, options?: WriteOptions): Promise<void>;
  getWebhook(): Promise<{ url: string } | null>;
  /** Replaces the person's webhook and its secret, which is returned only here. */
  setWebhook(webhook: { url: string }, options?: WriteOptions): Promise<{ url: string; secret: string }>;
  removeWebhook(options?: WriteOptions): Promise<void>;
}

interface NotificationsDependencies {
  database: Database;
  people: People;
  wakeups: Wakeups;
  channels: Channels;
}

const maxUrlLength = 2048;

const pushKeysSchema = z.object({
  p256dh: z.string().max(100).refine(isPublicKey, 'must be an uncompressed P-256 key in base64url'),
  auth: z
    .string()
    .max(30)
    .refine((auth) => Buffer.from(auth, 'base64url').length === 16, 'must be 16 bytes in base64url'),
});

export function createNotifications(
  { database, people, wakeups, channels }: NotificationsDependencies,
  caller: Caller,
): Notifications {
  const { tenant, actor } = caller;
  const { settings } = channels;
  const userId = (): string => requireUserId(caller, 'have notifications');
  const keyOf = (addressId: string): AddressKey => ({ tenant, userId: userId(), addressId });
  const webhookKey = (): AddressKey => keyOf(`webhook:${userId()}`);
  const announce = (tx: Transaction): void =>
    tx.afterCommit(() => wakeups.announce(changeTopics.person(tenant, userId())));
  const write = <Result>(
    method: keyof Notifications,
    options: unknown,
    work: (tx: Transaction) => Promise<Result>,
  ): Promise<Result> =>
    database.write(checkWrite(database, `notifications.${method}`, writeSchema, options).tx, work);

  const asRecipient = <Result>(
    read: (db: Queryable, recipient: Recipient) => Promise<Result>,
    tx?: Tx,
  ): Promise<Result> =>
    people.readAs(database.reader(tx), caller, async (db, principal) =>
      read(db, await recipientOf(db, principal, userId())),
    );

  const mark = async ({ tx }: WriteOptions, ids?: readonly string[]): Promise<{ marked: number }> => {
    const reader = await asRecipient(async (_, recipient) => recipient, tx);
    return database.write(tx, async (own) => {
      const marked = await markUnread(own, reader, ids);
      if (marked > 0) announce(own);
      return { marked };
    });
  };

  const urlSchemaOf = (channel: 'push' | 'webhook'): z.ZodType<string> => {
    if (!settings?.[channel]) {
      const advice = `The host switches it on with the option notifications.${channel}.`;
      throw new BatonflowError('invalid_argument', `The channel "${channel}" is off. ${advice}`);
    }
    return z
      .string()
      .trim()
      .max(maxUrlLength)
      .transform((url, context) => {
        const problem = urlProblem(url, settings.allowedHosts);
        if (!problem) return new URL(url).href;
        context.addIssue(problem);
        return z.NEVER;
      });
  };

  return {
    list: (filter = {}) => asRecipient((db, recipient) => listNotifications(db, recipient, filter)),
    unreadCount: (filter = {}) => asRecipient((db, recipient) => countUnread(db, recipient, filter)),
    markRead: async (ids, options) =>
      mark(
        checkWrite(database, 'notifications.markRead', writeSchema, options),
        check(notificationIdsSchema, ids, 'invalid_argument', 'The list of notification ids'),
      ),
    markAllRead: async (options) =>
      mark(checkWrite(database, 'notifications.markAllRead', writeSchema, options)),
    getPreferences: async () => readPreferences(database.reader(), tenant, userId()),
    setPreferences: async (changes, options) =>
      write('setPreferences', options, async (tx) => {
        await writePreferences(tx, tenant, userId(), changes);
        announce(tx);
        return readPreferences(tx, tenant, userId());
      }),

    async getChannels() {
      const removed = actor.kind === 'user' ? await listRemoved(database.reader(), tenant, actor.userId) : [];
      return {
        channels: ['inbox', ...channelsOf(settings)],
        pushPublicKey: settings?.push?.publicKey ?? null,
        ...(removed.length > 0 && { removed }),
      };
    },
    async addPushSubscription(given, options) {
      const schema = z.object({ endpoint: urlSchemaOf('push'), keys: pushKeysSchema });
      const address = check(schema, given, 'invalid_argument', 'The subscription');
      const key = keyOf(createHash('sha256').update(address.endpoint).digest('hex'));
      await write('addPushSubscription', options, (tx) => writeAddress(tx, key, 'push', address));
      return { subscriptionId: key.addressId };
    },
    async removePushSubscription(subscriptionId, options) {
      const key = keyOf(check(idSchema, subscriptionId, 'invalid_argument', "The subscription's id"));
      await write('removePushSubscription', options, (tx) => deleteAddress(tx, key));
    },
    async getWebhook() {
      const stored = await readAddress<WebhookAddress>(database.reader(), webhookKey());
      return stored ? { url: stored.address.url } : null;
    },
    async setWebhook(given, options) {
      const schema = z.strictObject({ url: urlSchemaOf('webhook') });
      const { url } = check(schema, given, 'invalid_argument', 'The webhook');
      const address = { url, secret: `whsec_${randomBytes(32).toString('base64')}` };
      await write('setWebhook', options, (tx) => writeAddress(tx, webhookKey(), 'webhook', address));
      return address;
    },
    removeWebhook: async (options) =>
      write('removeWebhook', options, (tx) => deleteAddress(tx, webhookKey())),
  };
}

function isPublicKey(text: string): boolean {
  const key = Buffer.from(text, 'base64url');
  try {
    return key.equals(ECDH.convertKey(key, 'prime256v1') as Buffer);
  } catch {
    return false;
  }
}
