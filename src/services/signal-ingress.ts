import { z } from 'zod';
import type { Delivery } from '../core/delivery.ts';
import { type Carrier, readCarrier } from '../core/durable-context.ts';
import { idSchema } from '../core/validation.ts';
import type { Database } from '../database/database.ts';
import { handleOnce } from '../outbox/receipts.ts';
import type { Signaller } from '../runs/signaller.ts';
import { defineService, type Service } from './define-service.ts';

export const signalTarget = 'workflow.signals.post';

/** The payload of `workflow.signals.post`. The tenant and the actor are the delivery's, and cannot be given. */
export interface SignalRequest {
  runId: string;
  name: string;
  payload?: unknown;
  dedupKey?: string;
  /** A branch's token or id. */
  branch?: string | null;
  /** Takes the place of the delivery's durable context. */
  metadata?: Carrier | null;
}

const requestSchema = z.strictObject({
  runId: z.guid().toLowerCase(),
  name: idSchema,
  payload: z.unknown().optional(),
  dedupKey: idSchema.optional(),
  branch: idSchema.nullish(),
  metadata: z.unknown().optional(),
});

interface IngressParts {
  database: Database;
  signaller: Signaller;
}

/** The way into a run for services. Like any operation, it is reached through the outbox and in no other way. */
export function signalIngress(parts: () => IngressParts): Service {
  return defineService('workflow.signals', {
    // Each attempt holds a connection.
    post: {
      payload: requestSchema,
      concurrency: 4,
      handle: (request, delivery) => post(parts(), request, delivery),
    },
  });
}

/** A refusal rolls the receipt back with everything else, so the relay tries again. */
async function post(
  { database, signaller }: IngressParts,
  { metadata, branch: given, ...signal }: z.output<typeof requestSchema>,
  { tenant, actor, context: delivered, idempotencyKey }: Delivery,
): Promise<void> {
  const branch = given ?? undefined;
  // A sender's key is unique only within its run and branch.
  const messageId = `signal:${JSON.stringify([signal.runId, branch, signal.dedupKey ?? { delivery: idempotencyKey }])}`;
  await handleOnce(database, { tenant, messageId }, (tx) => {
    // Read only now, so that a duplicate is never decoded, and a malformed carrier leaves no receipt.
    const context = metadata === undefined || metadata === null ? delivered : readCarrier(metadata);
    return signaller.send({ payload: undefined, ...signal, tenant, actor, branch, context }, tx);
  });
}
