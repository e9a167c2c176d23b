import { createECDH } from 'node:crypto';
import { z } from 'zod';
import { type Duration, durationSchema } from '../../core/time.ts';
import { functionSchema } from '../../core/validation.ts';
import { linkTexts } from '../../links/texts.ts';

export const outsideChannels = ['email', 'push', 'webhook'] as const;
export type OutsideChannel = (typeof outsideChannels)[number];

type TaskUrl = (task: { tenant: string; taskId: string }) => string;
type RequestUrl = (request: { tenant: string; runId: string }) => string;

/** The words of mail and push messages. A name in braces stands for a value. */
export const defaultTexts = {
  ...linkTexts,
  assignment: 'New task',
  high_priority: 'High priority',
  mention: 'You were mentioned',
  reminder: 'Reminder',
  due_soon: 'Due soon',
  overdue: 'Overdue',
  escalation: 'Escalated',
  reply: 'The requester has replied',
  no_reply: 'The requester has not replied',
  sent_back: 'Your reply is needed',
  reply_reminder: 'Your reply is still needed',
  comment: 'New comment',
  cancellation: 'Canceled',
  approved: 'Approved',
  rejected: 'Rejected',
  completed: 'Decided',
  expired: 'Expired without a decision',
  canceled: 'Canceled',
  withdrawn: 'Withdrawn',
  failed: 'Could not be completed',
  unfinished:
    'It was approved, but a later step did not finish. Ask an administrator before you send it again.',
  by: 'By {name}',
  subjectOfRequests: 'News of {count} of your requests',
  urgent: 'Urgent',
  high: 'High',
  medium: 'Medium',
  low: 'Low',
  subjectOfOne: '{kind}: {title}',
  subjectOfMany: '{count} tasks need your attention',
  priority: 'Priority: {priority}',
  due: 'Due {date}',
  covering: 'For someone you stand in for',
  more: 'And {count} more in your inbox',
  subjectOfStuck: 'Work is stuck, and needs an administrator',
  stuckTasks: 'Tasks that no one can finish: {count}',
  stuckRuns: 'Runs that have stalled: {count}',
  stuckDeadLetters: 'Messages that could not be delivered: {count}',
  footerOfStuck: 'You get this because you are an administrator.',
  footer: 'You can choose what you are told about in the settings of your inbox.',
};

export type TextName = keyof typeof defaultTexts;
export type MessageTexts = Partial<Record<TextName, string>>;

export interface ChannelOptions {
  /** Where people open the standalone inbox. A channel needs this or `taskUrl`. */
  inboxUrl?: string;
  /** The address of a task in the host's own pages. */
  taskUrl?: TaskUrl;
  /** The same for a request. Without this or `inboxUrl`, a message to a requester has no link. */
  requestUrl?: RequestUrl;
  /** Where people reach the handler's page `/decide`, for `decideByLink`. It is beside `inboxUrl` unless set. */
  decideUrl?: string;
  /** `smtp` is a URL such as `smtps://user:password@mail.example.com`. Needs a `directory`. */
  email?: { smtp: string; from: string };
  /** A VAPID key pair, and a `mailto:` or `https:` address at which push services can reach the host. */
  push?: { publicKey: string; privateKey: string; subject: string };
  /** Lets each person name a URL of their own. */
  webhook?: boolean;
  /** How long a person's first notification waits for others to join it. A minute unless set. */
  batchWindow?: Duration;
  /** Hosts, as `name` or `name:port`, that people may name although they are private or speak plain HTTP. */
  allowedHosts?: readonly string[];
  /** Replacements, by locale. */
  texts?: Record<string, MessageTexts>;
}

const maxWindowMs = 24 * 3_600_000;
const text = z.string().trim();
const keySchema = text.transform((key) => Buffer.from(key, 'base64url').toString('base64url'));

const pushSchema = z
  .strictObject({
    publicKey: keySchema,
    privateKey: keySchema,
    subject: text.pipe(z.url({ protocol: /^(mailto|https)$/, error: 'must be a mailto: or https: address' })),
  })
  .refine(isKeyPair, 'must hold a VAPID key pair, as "npx web-push generate-vapid-keys" prints one');

const emailSchema = z.strictObject({
  smtp: text.pipe(z.url({ protocol: /^smtps?$/, error: 'must be an smtp:// or smtps:// URL' })),
  from: text.regex(
    /^(?:[^\s<>@]+@[^\s<>@]+|[^<>\r\n]*<[^\s<>@]+@[^\s<>@]+>)$/,
    'must be an address such as "Tasks <tasks@example.com>"',
  ),
});

const hostSchema = text
  .toLowerCase()
  .regex(/^(?:[\w.-]+|\[[\da-f:]+\])(?::\d+)?$/, 'must be a name or name:port, with no scheme or path');

const textsSchema = z
  .record(z.string(), z.partialRecord(z.enum(Object.keys(defaultTexts) as TextName[]), z.string()))
  .transform(
    (texts): ReadonlyMap<string, MessageTexts> =>
      new Map(Object.entries(texts).map(([tag, own]) => [tag.toLowerCase().replaceAll('_', '-'), own])),
  );

export const channelOptionsSchema = z
  .strictObject({
    inboxUrl: text
      .pipe(z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' }))
      .transform((url) => url.replace(/#.*/, ''))
      .optional(),
    taskUrl: functionSchema<TaskUrl>().optional(),
    requestUrl: functionSchema<RequestUrl>().optional(),
    decideUrl: text
      .pipe(z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' }))
      .optional(),
    email: emailSchema.optional(),
    push: pushSchema.optional(),
    webhook: z.boolean().optional(),
    batchWindow: durationSchema.refine((ms) => ms <= maxWindowMs, 'must be 24 hours at most').default(60_000),
    allowedHosts: z.array(hostSchema).default([]),
    texts: textsSchema.prefault({}),
  })
  .refine(
    (given) => given.inboxUrl || given.taskUrl || !outsideChannels.some((channel) => given[channel]),
    'needs inboxUrl or taskUrl, for the links in its messages',
  );

export type ChannelSettings = z.output<typeof channelOptionsSchema>;

export function channelsOf(settings: ChannelSettings | undefined): OutsideChannel[] {
  return outsideChannels.filter((channel) => settings?.[channel]);
}

function isKeyPair({ publicKey, privateKey }: { publicKey: string; privateKey: string }): boolean {
  try {
    const pair = createECDH('prime256v1');
    pair.setPrivateKey(privateKey, 'base64url');
    return privateKey.length === 43 && pair.getPublicKey('base64url') === publicKey;
  } catch {
    return false;
  }
}
