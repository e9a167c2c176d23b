import { z } from 'zod';
import { oneOrMany } from '../core/paging.ts';
import { functionSchema, nameSchema } from '../core/validation.ts';
import { webhookSecretSchema, webhookUrlSchema } from '../core/webhooks.ts';
import {
  type ApprovalEventType,
  approvalEventTypes,
  type RunEventType,
  runEventTypes,
  type StreamEvent,
  type TaskEventType,
  taskEventTypes,
} from './event.ts';

/** Receives one event. If it throws, the event is delivered again, and the later ones of its run wait. */
export type EventSubscriber = (
  event: StreamEvent,
  delivery: { attempt: number; signal: AbortSignal },
) => unknown;

const families = ['batonflow.run.*', 'batonflow.task.*', 'batonflow.approval.*'] as const;

export type EventSinkOptions = {
  /** All, unless set. */
  types?: readonly (RunEventType | TaskEventType | ApprovalEventType | (typeof families)[number])[];
  /** Adds inputs, results, errors, reasons, titles, context and form answers. */
  payloads?: boolean;
} & (
  | { redis: { url: string; stream?: string; maxLength?: number } }
  | { webhook: { url: string; secret: string | readonly string[] } }
  | { handle: EventSubscriber }
);

/** The sinks by name. `false` retires one, and drops its pending events. */
export type EventOptions = Record<string, EventSinkOptions | false>;

const maxSinks = 20;

const redisSchema = z.strictObject({
  url: z.url({ protocol: /^rediss?$/, error: 'must be a URL such as redis://host:6379' }),
  stream: z.string().min(1).default('batonflow:events'),
  maxLength: z.int().min(1).optional(),
});

const webhookSchema = z.strictObject({ url: webhookUrlSchema, secret: oneOrMany(webhookSecretSchema) });

const sinkSchema = z
  .strictObject({
    types: z
      .array(z.enum([...families, ...runEventTypes, ...taskEventTypes, ...approvalEventTypes]))
      .min(1)
      .default([...families]),
    payloads: z.boolean().default(false),
    redis: redisSchema.optional(),
    webhook: webhookSchema.optional(),
    handle: functionSchema<EventSubscriber>().optional(),
  })
  .refine(
    ({ redis, webhook, handle }) => [redis, webhook, handle].filter(Boolean).length === 1,
    'must have exactly one of redis, webhook and handle',
  );

export const eventOptionsSchema = z
  .record(
    nameSchema,
    // Only false retires a sink. A null is more likely a setting that is missing.
    z.preprocess((given) => (given === false ? null : (given ?? undefined)), sinkSchema.nullable()),
  )
  .refine((sinks) => Object.keys(sinks).length <= maxSinks, `must have at most ${maxSinks} sinks`);

export type RedisSettings = z.output<typeof redisSchema>;
export type WebhookSettings = z.output<typeof webhookSchema>;
export type SinkSettings = z.output<typeof sinkSchema>;
/** Null for a retired sink. */
export type EventSettings = Record<string, SinkSettings | null>;

export interface Sink {
  /** Resolves once the sink has the event. */
  publish: EventSubscriber;
  close?(): void;
}
