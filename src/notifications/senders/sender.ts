import type { AttemptFailure } from '../../outbox/entry.ts';
import type { ChannelMessage, DigestItem, RequestDigestItem } from '../channels/digest.ts';

/** A message as it would leave. `to` is a mail address, a push endpoint or a webhook's URL. */
export type OutgoingMessage = { to: string } & (
  | { channel: 'email'; from: string; subject: string; text: string; html: string }
  | { channel: 'push'; title: string; body: string; url: string }
  | {
      channel: 'webhook';
      count: number;
      tasks: (DigestItem & { url: string })[];
      requests?: (RequestDigestItem & { url: string })[];
    }
);

export interface SendContext {
  tenant: string;
  /** The same on every attempt. */
  messageId: string;
  signal: AbortSignal;
  /** Takes the message in place of the network. */
  capture?(outgoing: OutgoingMessage): undefined;
}

/** Makes one attempt at a message, and returns the failure, if any. A thrown error is retried too. */
export type Sender = (message: ChannelMessage, sending: SendContext) => Promise<AttemptFailure | undefined>;

export function failure(code: string, message: string, more: Partial<AttemptFailure> = {}): AttemptFailure {
  return { error: { name: 'Error', code, message }, uncertain: false, ...more };
}
