import type { EventSubscriber } from '../options.ts';

export interface Sink {
  /** Resolves once the sink has the event. */
  publish: EventSubscriber;
  close?(): void;
}
