import { z } from 'zod';
import { BatonflowError, listNames } from '../core/errors.ts';
import { forEachLevel, type Logger, type LogLevel } from '../core/logger.ts';
import { check } from '../core/validation.ts';
import type { StreamEvent } from '../events/event.ts';
import type { EventOptions, EventSettings, EventSubscriber } from '../events/options.ts';
import { type OutsideChannel, outsideChannels } from '../notifications/channels/options.ts';
import type { CapturedMessage } from '../notifications/senders/destination.ts';

/** One attempt at an action or operation. */
export interface Call {
  /** Missing for a workflow's plain function. */
  operation?: string;
  /** These three are missing for an entry that `outbox.enqueue` wrote. */
  workflow?: string;
  action?: string;
  runId?: string;
  /** True when it undoes the action. */
  compensation: boolean;
  tenant: string;
  attempt: number;
  idempotencyKey: string;
  /** By the test's clock. */
  at: Date;
  payload: unknown;
  result?: unknown;
  /** What it threw. */
  error?: unknown;
}

export type CallFilter = Partial<
  Pick<Call, 'operation' | 'workflow' | 'action' | 'runId' | 'tenant' | 'compensation'>
>;

/** A mail, push message or webhook request, as it would have been sent. `at` is by the test's clock. */
export type SentMessage<Channel extends OutsideChannel = OutsideChannel> = CapturedMessage & {
  channel: Channel;
  at: Date;
};

export interface MessageFilter<Channel extends OutsideChannel = OutsideChannel> {
  channel?: Channel;
  tenant?: string;
  userId?: string;
}

export interface LogEntry {
  level: LogLevel;
  message: string;
  fields: object;
}

const text = z.string();
const callFilterSchema = z
  .strictObject({
    operation: text,
    workflow: text,
    action: text,
    runId: text,
    tenant: text,
    compensation: z.boolean(),
  })
  .partial();
const messageFilterSchema = z
  .strictObject({ channel: z.enum(outsideChannels), tenant: text, userId: text })
  .partial();

/** Everything that the engine has called, sent, published and logged, for the test to inspect. */
export class Recording {
  readonly calls: Call[] = [];
  readonly messages: SentMessage[] = [];
  readonly logs: LogEntry[] = [];
  readonly #events = new Map<string, StreamEvent[]>();

  findCalls(filter: CallFilter = {}): Call[] {
    return matching(this.calls, check(callFilterSchema, filter, 'invalid_argument', 'The filter of calls'));
  }

  findMessages<Channel extends OutsideChannel>(filter: MessageFilter<Channel> = {}): SentMessage<Channel>[] {
    const wanted = check(messageFilterSchema, filter, 'invalid_argument', 'The filter of messages');
    return matching(this.messages, wanted) as SentMessage<Channel>[];
  }

  events(sink: string): StreamEvent[] {
    const events = this.#events.get(sink);
    if (events) return [...events];
    throw new BatonflowError(
      'invalid_argument',
      `There is no event sink "${sink}". There are: ${listNames(this.#events.keys())}.`,
    );
  }

  /** Returns sinks that record in place of reaching Redis or a webhook. Functions are still called, through `run`. */
  sinks(configured: EventSettings, run: (handle: () => unknown) => unknown): EventOptions {
    const sinks: EventOptions = {};
    for (const [name, sink] of Object.entries(configured)) {
      if (!sink) continue;
      const events = this.#events.get(name) ?? [];
      const handle: EventSubscriber = async (event, delivery) => {
        await run(() => sink.handle?.(event, delivery));
        events.push(event);
      };
      this.#events.set(name, events);
      sinks[name] = { types: sink.types, payloads: sink.payloads, handle };
    }
    return sinks;
  }

  /** Returns a logger that records each entry and passes it on. */
  logger(next: Logger | undefined): Logger {
    return forEachLevel((level) => (fields, message) => {
      this.logs.push({ level, message, fields });
      next?.[level](fields, message);
    });
  }
}

function matching<Item extends object>(items: readonly Item[], filter: object): Item[] {
  const wanted = Object.entries(filter).filter(([, value]) => value !== undefined);
  return items.filter((item) => wanted.every(([field, value]) => Reflect.get(item, field) === value));
}
