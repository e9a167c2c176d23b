import { BatonflowError } from '../../core/errors.ts';
import { Loop } from '../../core/loop.ts';
import { TenantQueue } from '../../database/tenant-queue.ts';
import type { Destination } from '../../outbox/entry.ts';
import { type AddLinks, type Capture, channelDestination } from '../senders/destination.ts';
import { channelTarget, closing, declareChannels } from './batches.ts';
import { type ChannelDependencies, collecting } from './collect.ts';
import { collectingForRequesters } from './collect-for-requesters.ts';
import { type ChannelSettings, channelsOf } from './options.ts';

type Queue = Pick<TenantQueue<unknown>, 'start' | 'wake' | 'stop'>;

const declareEveryMs = 60_000;

/** Turns notifications into messages: it collects them in each reader's batch, and hands batches to the outbox. */
export class Channels {
  /** If set, it receives every message, and none leaves the process. */
  capture: Capture | undefined;
  /** For the relay, by target. */
  readonly destinations = new Map<string, Destination>();
  readonly settings: ChannelSettings | undefined;
  readonly #deps: ChannelDependencies;
  readonly #declaring: Loop;
  readonly #queues: Queue[] = [];

  constructor(
    settings: ChannelSettings | undefined,
    deps: ChannelDependencies & { pollMs: number; addLinks: AddLinks },
  ) {
    const { database, people, pollMs } = deps;
    if (settings?.email && !people.hasDirectory) {
      throw new BatonflowError(
        'invalid_configuration',
        "notifications.email needs the option directory, which supplies people's mail addresses.",
      );
    }
    const own = channelsOf(settings);
    const onError = (err: unknown): void =>
      database.fallbacks.warn(
        'job_failed',
        { job: 'declaring channels', err },
        'A background job failed, and is tried again',
      );
    this.settings = settings;
    this.#deps = deps;
    this.#declaring = new Loop(
      // It writes to every Citus node.
      async () => (database.outages.isOngoing ? undefined : declareChannels(database, own)),
      declareEveryMs,
      onError,
      database.watchdog.watch('declaring channels'),
    );
    if (!settings || own.length === 0) return;
    const collector = new TenantQueue(
      collecting(deps, settings.batchWindow, () => sender.wake()),
      database,
      pollMs,
    );
    const sender: Queue = new TenantQueue(
      closing(deps, (tenant) => collector.postponedOf(tenant)),
      database,
      pollMs,
    );
    const forRequesters = collectingForRequesters(database, settings.batchWindow, () => sender.wake());
    this.#queues.push(collector, new TenantQueue(forRequesters, database, pollMs), sender);
    for (const channel of own)
      this.destinations.set(
        channelTarget(channel),
        channelDestination(database, settings, channel, () => this.capture, deps.addLinks),
      );
  }

  /** Once this resolves, new notifications are sent. It never rejects, since the loop tries again and reports. */
  async start(): Promise<void> {
    this.#declaring.start();
    for (const queue of this.#queues) queue.start();
    if (this.#queues.length > 0)
      await declareChannels(this.#deps.database, channelsOf(this.settings)).catch(() => {});
  }

  /** Looks for due work before the next poll. */
  wake(): void {
    for (const queue of this.#queues) queue.wake();
  }

  async stop(): Promise<void> {
    await Promise.all([this.#declaring, ...this.#queues].map((job) => job.stop()));
  }
}
