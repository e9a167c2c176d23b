import { z } from 'zod';
import { check, idSchema } from './validation.ts';

/** Facts that travel with a piece of work, such as a trace or a locale, by namespace. */
export type DurableContext = Record<string, Record<string, unknown>>;

/** Durable context as it is handed to `workflow.signals.post`. */
export interface Carrier {
  context: DurableContext;
}

// Identity travels in a signed snapshot of its own. What a carrier claims of it is never kept.
const identityNamespaces = /^identity([-_]?snapshot)?$/i;

export const durableContextSchema: z.ZodType<DurableContext> = z
  .record(idSchema, z.record(z.string(), z.unknown()))
  .transform((context) =>
    Object.fromEntries(Object.entries(context).filter(([name]) => !identityNamespaces.test(name))),
  );

const carrierSchema = z.object({ context: durableContextSchema.default({}) });

export function readCarrier(carrier: unknown): DurableContext {
  return check(carrierSchema, carrier, 'invalid_carrier', 'The carrier').context;
}
