import { toErrorRecord } from '../../core/error-record.ts';
import { hasCode } from '../../core/errors.ts';
import { decode, encodeOwn } from '../../database/codec.ts';
import type { Queryable } from '../../database/sql.ts';
import type { Destination } from '../../outbox/entry.ts';
import type { ChannelMessage } from '../channels/digest.ts';
import type { ChannelSettings, OutsideChannel } from '../channels/options.ts';
import { hasUnknownLocale } from './render.ts';
import type { OutgoingMessage, SendContext, Sender } from './sender.ts';

// Mail servers limit the connections of one client. The other addresses are anyone's, and some will be slow.
const slots = { email: 5, push: 50, webhook: 50 };

export type CapturedMessage = OutgoingMessage & { tenant: string; userId: string };

export type Capture = (message: CapturedMessage) => void;

export type AddLinks = (tenant: string, message: ChannelMessage) => Promise<ChannelMessage>;

/** A channel's library is loaded with its first message. */
export function channelDestination(
  db: Queryable,
  settings: ChannelSettings,
  channel: OutsideChannel,
  currentCapture: () => Capture | undefined,
  addLinks: AddLinks,
): Destination {
  let sender: Sender | undefined;
  return {
    slots: slots[channel],
    async deliver({ tenant, entryId, payload }, _actor, { signal }) {
      sender ??= await loadSender(db, settings, channel);
      try {
        const stored = decode<ChannelMessage>(payload);
        const message = channel === 'email' ? await addLinks(tenant, stored) : stored;
        if (channel !== 'webhook' && hasUnknownLocale(message)) db.fallbacks.count('unknown_locale');
        const take = currentCapture();
        const capture: SendContext['capture'] =
          take && ((outgoing) => void take({ tenant, userId: message.userId, ...outgoing }));
        const failure = await sender(message, { tenant, messageId: entryId, signal, capture });
        return failure ? { failure } : { result: encodeOwn(null) };
      } catch (error) {
        if (!hasCode(error, 'undecryptable')) throw error;
        return { failure: { error: toErrorRecord(error), uncertain: false, undecryptable: true } };
      }
    },
  };
}

async function loadSender(
  db: Queryable,
  settings: ChannelSettings,
  channel: OutsideChannel,
): Promise<Sender> {
  const { email, push } = settings;
  if (channel === 'email' && email) return (await import('./mail.ts')).mailSender(settings, email);
  if (!(await import('./guarded-post.ts')).readOwnNetworks()) {
    const message =
      "The server's network interfaces cannot be listed, so people's URLs are not checked against its subnets";
    db.fallbacks.warn('own_networks_unknown', { channel }, message);
  }
  if (channel === 'push' && push) return (await import('./push.ts')).pushSender(db, settings, push);
  return (await import('./webhook.ts')).webhookSender(db, settings);
}
