import type { Delivery } from '../core/delivery.ts';
import { toErrorRecord } from '../core/error-record.ts';
import { hasCode } from '../core/errors.ts';
import type { Logger } from '../core/logger.ts';
import { validate } from '../core/user-code.ts';
import { decode, encode, encodeOwn } from '../database/codec.ts';
import {
  type AttemptFailure,
  type AttemptOutcome,
  type Destination,
  isUndo,
  type LeasedEntry,
} from '../outbox/entry.ts';
import { PermitLapsed } from '../outbox/permits.ts';
import type { Operation } from '../workflow/actions.ts';
import { deliveryOf } from './attempt-delivery.ts';
import { DeliveryError, PermanentError, RetryAfterError } from './handler-errors.ts';
import { idsOf, type Operations, type OutboxDestination } from './operations.ts';
import { addressOf, signalTarget } from './signal-ingress.ts';

const usualSlots = 100;

/** The destination of each operation that this process can deliver to, under its id and its former ids. */
export function operationDestinations(operations: Operations, logger: Logger): [string, Destination][] {
  return operations.deliverable.flatMap((operation) => {
    const destination = toDestination(operation, operations.destinationOf(operation), logger);
    return idsOf(operation).map((id): [string, Destination] => [id, destination]);
  });
}

/** Delivers an operation's entries to its service's destination, or without one to its own handler. */
function toDestination(
  operation: Operation,
  remote: OutboxDestination | undefined,
  logger: Logger,
): Destination {
  return {
    slots: operation.slots ?? Math.max(usualSlots, operation.concurrency?.limit ?? 0),
    limit: operation.concurrency && { name: operation.id, ...operation.concurrency },
    rateLimit: operation.rateLimit && { ids: idsOf(operation), ...operation.rateLimit },
    isRemote: remote !== undefined,
    recipientOf: operation.id === signalTarget ? ({ payload }) => addressOf(decode(payload)) : undefined,
    deliver(entry, actor, abort, stepAside) {
      const invoked = invoke(operation, remote, entry, deliveryOf({ entry, abort, stepAside }, actor));
      return operation.oneWay ? invoked.then((outcome) => dropFailure(entry, outcome, logger)) : invoked;
    },
  };
}

function dropFailure(
  { tenant, target }: LeasedEntry,
  outcome: AttemptOutcome,
  logger: Logger,
): AttemptOutcome {
  const { failure } = outcome;
  if (!failure || failure.undecryptable || failure.lapsed) return outcome;
  logger.warn({ tenant, target, error: failure.error }, 'A one-way message failed');
  return { result: encodeOwn(undefined), isDropped: true };
}

export function checkPayload(operation: Operation, payload: unknown): Promise<unknown> {
  const subject = `The payload of ${operation.id}`;
  return validate(operation.payload || undefined, payload, 'invalid_payload', subject);
}

async function invoke(
  operation: Operation,
  remote: OutboxDestination | undefined,
  entry: LeasedEntry,
  delivery: Delivery,
): Promise<AttemptOutcome> {
  // What a failure would mean at the point that has been reached.
  let classify = classifyPayloadError;
  try {
    const given = decode(entry.payload);
    const payload = operation.payload ? await checkPayload(operation, given) : given;

    classify = classifyHandlerError;
    // The remote service applies its own schema, and so gets the payload as it was sent.
    const handle = (): unknown =>
      remote ? remote.deliver(operation.id, given, delivery) : operation.handle?.(payload as never, delivery);
    const returned = await (entry.permit ? entry.permit.spend(handle) : handle());

    classify = classifyResultError;
    const subject = `The result of ${operation.id}`;
    // No one reads the result of a dispatch or of an undo, so it cannot fail one.
    const isRead = entry.kind === 'call' && !isUndo(entry.entryId);
    let result = isRead ? returned : undefined;
    if (isRead && operation.result)
      result = await validate(operation.result, returned, 'invalid_result', subject);
    return { result: encode(result, subject) };
  } catch (thrown) {
    return { failure: { error: toErrorRecord(thrown), ...classify(thrown) } };
  }
}

/** A schema that gives no answer has not refused the value. */
function classifyPayloadError(thrown: unknown): Omit<AttemptFailure, 'error'> {
  return { permanent: !hasCode(thrown, 'too_slow'), uncertain: false };
}

function classifyResultError(thrown: unknown): Omit<AttemptFailure, 'error'> {
  return { ...classifyPayloadError(thrown), uncertain: true };
}

function classifyHandlerError(thrown: unknown): Omit<AttemptFailure, 'error'> {
  if (thrown instanceof PermitLapsed) return { lapsed: true, uncertain: false };
  if (thrown instanceof PermanentError) return { permanent: true, uncertain: false };
  if (thrown instanceof RetryAfterError)
    return { deferred: true, retryAfterMs: thrown.delayMs, uncertain: thrown.uncertain };
  if (thrown instanceof DeliveryError) return { uncertain: thrown.uncertain };
  return { uncertain: true, undecryptable: hasCode(thrown, 'undecryptable') };
}
