import type { Failure } from '../../outbox/entry.ts';
import type { Message } from './digest.ts';

export interface Sending {
  tenant: string;
  /** The same on every attempt. */
  messageId: string;
  signal: AbortSignal;
}

/** Makes one attempt at a message, and gives why it failed. What it throws is tried again too. */
export type Sender = (message: Message, sending: Sending) => Promise<Failure | undefined>;

export function failure(code: string, message: string, more: Partial<Failure> = {}): Failure {
  return { error: { name: 'Error', code, message }, uncertain: false, ...more };
}
