import { createHash } from 'node:crypto';
import { z } from 'zod';
import { type Carrier, type Delivery, readCarrier } from '../core/delivery.ts';
import { BatonflowError, hasCode } from '../core/errors.ts';
import { idSchema, nameSchema } from '../core/validation.ts';
import { type Encoded, encode, encodeOwn } from '../database/codec.ts';
import type { Database } from '../database/database.ts';
import { handleOnce } from '../outbox/receipts.ts';
import type { Executor } from '../runs/executor/executor.ts';
import type { Signaller } from '../runs/inputs/signaller.ts';
import type { CommandRequest } from '../runs/storage/command-writer.ts';
import { predatesRound } from '../runs/storage/next-round.ts';
import { defineService, type Service, withSlots } from './define-service.ts';
import { PermanentError } from './handler-errors.ts';
import { LockWaits } from './lock-waits.ts';

export const signalTarget = 'workflow.signals.post';

/** The payload of `workflow.signals.post`. The tenant and the actor are the delivery's, and cannot be given. */
export interface SignalRequest {
  /** Give this, or `workflow` and `key`. */
  runId?: string;
  workflow?: string;
  key?: string;
  name: string;
  payload?: unknown;
  dedupKey?: string;
  /** A branch's token or id. */
  branch?: string | null;
  /** Takes the place of the delivery's durable context. */
  metadata?: Carrier | null;
}

const requestSchema = z
  .strictObject({
    runId: z.guid().toLowerCase().optional(),
    workflow: nameSchema.optional(),
    key: idSchema.optional(),
    name: idSchema,
    payload: z.unknown().optional(),
    dedupKey: idSchema.optional(),
    branch: idSchema.nullish(),
    metadata: z.unknown().optional(),
  })
  .refine(
    ({ runId, workflow, key }) => (runId ? !workflow && !key : workflow && key),
    'must have either runId, or workflow and key',
  );

/** The size limits apply to the signal's payload and to its carrier separately. */
export function encodeSignalRequest(request: SignalRequest): Encoded {
  encode(request.payload, `The payload of signal "${request.name}"`);
  encode(request.metadata, 'The carrier');
  return encodeOwn(request);
}

/** Tells apart the runs that requests are for. The request has not been checked yet. */
export function addressOf(request: unknown): string {
  const { runId, workflow, key } = Object(request) as Record<string, unknown>;
  const parts = typeof runId === 'string' ? [runId.toLowerCase()] : [workflow, key];
  return JSON.stringify(parts.filter((part) => typeof part === 'string'));
}

export interface IngressDependencies {
  database: Database;
  executor: Executor;
  signaller: Signaller;
}

/** The operation with which services signal runs. Like any operation, it is reached through the outbox and in no other way. */
export function signalIngress(deps: () => IngressDependencies): Service {
  const lockWaits = new LockWaits();
  const service = defineService('workflow.signals', {
    post: {
      payload: requestSchema,
      handle: (request, delivery) => post(deps(), lockWaits, request, delivery).catch(rethrow),
    },
  });
  return withSlots(service, 'pooled');
}

/** A full run may catch up, and a missing one may be about to start, so those refusals are retried. */
function rethrow(error: unknown): never {
  const isPermanent =
    hasCode(error, 'run_ended', 'signal_not_declared') ||
    hasCode(error, 'invalid_payload', 'invalid_carrier', 'payload_too_large', 'unstorable_value');
  throw isPermanent ? new PermanentError(error.message, { code: error.code }) : error;
}

/** A refusal rolls the receipt back with everything else. */
async function post(
  { database, executor, signaller }: IngressDependencies,
  lockWaits: LockWaits,
  { metadata, branch: given, runId, workflow, key, ...signal }: z.output<typeof requestSchema>,
  delivery: Delivery,
): Promise<void> {
  const { tenant, actor, context: delivered, idempotencyKey } = delivery;
  const branch = given ?? undefined;
  const address = runId ?? { workflow: workflow as string, key: key as string };
  // A sender's key is unique only within its run and branch.
  const messageId = `signal:${createHash('sha256')
    .update(JSON.stringify([address, branch, signal.dedupKey ?? { delivery: idempotencyKey }]))
    .digest('base64url')}`;
  const prepare = async (): Promise<CommandRequest> => {
    const context = metadata === undefined || metadata === null ? delivered : readCarrier(metadata);
    return signaller.prepare(address, { payload: undefined, ...signal, tenant, actor, branch, context });
  };
  // The signal's schema may be slow, and so runs before the transaction. A duplicate is dropped, whatever is wrong with it.
  const prepared = prepare();
  await Promise.allSettled([prepared]);
  await lockWaits.write(database, delivery, addressOf({ runId, workflow, key }), (tx) =>
    handleOnce(database, tx, { tenant, messageId }, async () => {
      const request = await prepared;
      let round = 1;
      const decide: CommandRequest['decide'] = (run) => {
        round = run.round;
        return request.decide(run);
      };
      await executor.submit({ ...request, decide }, tx);
      if (round > 1 && (await predatesRound(database.reader(tx), request, idempotencyKey)))
        throw new BatonflowError(
          'run_ended',
          `Run ${request.runId} has been amended since this signal was posted.`,
        );
    }),
  );
}
