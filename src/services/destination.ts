import type { Delivery } from '../core/delivery.ts';
import { toErrorRecord } from '../core/error-record.ts';
import { validate } from '../core/validation.ts';
import { decode, encode } from '../database/codec.ts';
import type { AttemptOutcome, Destination, Failure, LeasedEntry } from '../outbox/entry.ts';
import type { Operation } from '../workflow/actions.ts';
import { PermanentError, RetryAfterError } from './handler-errors.ts';

const defaultConcurrency = 100;

/** Delivers entries to an operation's handler in this process. */
export function operationDestination(operation: Operation): Destination {
  return {
    concurrency: operation.concurrency ?? defaultConcurrency,
    deliver: (entry, abort) => invoke(operation, entry, abort),
  };
}

async function invoke(
  operation: Operation,
  entry: LeasedEntry,
  abort: AbortController,
): Promise<AttemptOutcome> {
  // What a failure would mean at the point that has been reached.
  let classify = (_thrown: unknown): Omit<Failure, 'error'> => ({ permanent: true, uncertain: false });
  try {
    const given = decode(entry.payload);
    const payload = await validate(
      operation.payload,
      given,
      'invalid_payload',
      `The payload of ${operation.id}`,
    );

    classify = classifyHandlerError;
    const returned = await operation.handle(payload as never, deliveryOf(entry, abort));

    classify = () => ({ permanent: true, uncertain: true });
    const subject = `The result of ${operation.id}`;
    // No one reads a dispatch's result, so it cannot fail one.
    const result =
      entry.kind === 'call'
        ? await validate(operation.result, returned, 'invalid_result', subject)
        : undefined;
    return { result: encode(result, subject) };
  } catch (thrown) {
    return { failure: { error: toErrorRecord(thrown), ...classify(thrown) } };
  }
}

function classifyHandlerError(thrown: unknown): Omit<Failure, 'error'> {
  if (thrown instanceof PermanentError) return { permanent: true, uncertain: false };
  if (thrown instanceof RetryAfterError) return { retryAfterMs: thrown.delayMs, uncertain: false };
  return { uncertain: true };
}

function deliveryOf({ entryId, attempts, tenant, envelope }: LeasedEntry, abort: AbortController): Delivery {
  return {
    idempotencyKey: entryId,
    attempt: attempts,
    tenant,
    actor: { ...envelope.actor },
    headers: envelope.headers,
    context: {},
    // Node makes the signal on first use, and most handlers never look.
    get signal(): AbortSignal {
      return abort.signal;
    },
  };
}
