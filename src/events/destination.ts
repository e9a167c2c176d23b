import { setTimeout as delay } from 'node:timers/promises';
import { toErrorRecord } from '../core/error-record.ts';
import type { Fallbacks } from '../core/fallbacks.ts';
import { decode, encodeOwn } from '../database/codec.ts';
import type { Destination } from '../outbox/entry.ts';
import { RetryAfterError } from '../services/handler-errors.ts';
import type { StreamEvent } from './event.ts';
import type { Sink, SinkSettings } from './options.ts';

const slots = 32;
const outagePauseMs = 1000;
const minRetryAfterMs = 1000;

/** Publishes an entry's events to the sink one by one. `subscribe` is called when the worker starts. */
export function sinkDestination(
  settings: SinkSettings | null,
  subscribe: () => Promise<void>,
  fallbacks: Fallbacks,
): Destination {
  let sink: Sink | undefined;
  /** The runs that have failed since the last success. Many mean an outage, and a few mean refused events. */
  const failing = new Set<string | null>();
  return {
    slots,
    async open() {
      sink ??= await openSink(settings);
      await subscribe();
    },
    close: () => sink?.close?.(),
    async deliver({ payload, attempts: attempt, lane }, _actor, { signal }) {
      try {
        for (const event of decode<StreamEvent[]>(payload)) {
          signal.throwIfAborted();
          await (sink as Sink).publish(event, { attempt, signal });
        }
        failing.clear();
        return { result: encodeOwn(undefined), isDropped: settings === null };
      } catch (thrown) {
        // Keeping the slot bounds what an outage costs the database and the log, however long the backlog.
        if (failing.size < slots) failing.add(lane);
        else {
          fallbacks.count('sink_slowed');
          await delay(outagePauseMs, undefined, { signal }).catch(() => {});
        }
        // Attempts have no limit, so a delay of zero would keep the worker spinning.
        const askedMs = thrown instanceof RetryAfterError ? thrown.delayMs : undefined;
        const retryAfterMs = askedMs === undefined ? undefined : Math.max(askedMs, minRetryAfterMs);
        return { failure: { error: toErrorRecord(thrown), uncertain: true, retryAfterMs } };
      }
    },
  };
}

async function openSink(settings: SinkSettings | null): Promise<Sink> {
  if (settings?.redis) return (await import('./sinks/redis.ts')).redisSink(settings.redis);
  if (settings?.webhook) return (await import('./sinks/webhook.ts')).webhookSink(settings.webhook);
  // A retired sink's pending events are discarded.
  return { publish: settings?.handle ?? ((): void => {}) };
}
