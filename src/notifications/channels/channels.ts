import type { Destination } from '../../outbox/entry.ts';
import type { TasksParts } from '../../tasks/parts.ts';
import type { ChannelSettings } from './options.ts';

export class Channels {
  /** For the relay, by target. */
  readonly destinations = new Map<string, Destination>();
  readonly settings: ChannelSettings | undefined;

  constructor(settings: ChannelSettings | undefined, _parts: TasksParts & { pollMs: number }) {
    this.settings = settings;
  }

  start(): void {}

  async stop(): Promise<void> {}

  /** After the relay has stopped. */
  async close(): Promise<void> {}
}
