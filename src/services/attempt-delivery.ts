import type { Delivery } from '../core/delivery.ts';
import type { Actor } from '../core/identity.ts';
import { decode } from '../database/codec.ts';
import type { LeasedEntry } from '../outbox/entry.ts';

/** What is behind a delivery. */
export interface OwnAttempt {
  entry: LeasedEntry;
  abort: AbortController;
  /** Gives up its slot. */
  stepAside(): void;
}

const behind = Symbol('attempt');

type AttemptDelivery = Delivery & { [behind]: OwnAttempt };

// Node makes the signal on first use, and most handlers never look. All share one getter, since V8 keeps an object's own
// in the old generation, and with it the whole attempt until a major collection.
const signal: PropertyDescriptor = {
  enumerable: true,
  configurable: true,
  get(this: AttemptDelivery): AbortSignal {
    return this[behind].abort.signal;
  },
};

/** What a handler is told of its attempt. */
export function deliveryOf(attempt: OwnAttempt, actor: Actor): Delivery {
  const { entryId, attempts, tenant, envelope } = attempt.entry;
  const delivery: Omit<Delivery, 'signal'> = {
    idempotencyKey: envelope.idempotencyKey ?? entryId,
    attempt: attempts,
    tenant,
    actor: { ...actor },
    headers: envelope.headers,
    context: envelope.context ? decode(envelope.context) : {},
  };
  Object.defineProperty(delivery, behind, { value: attempt });
  return Object.defineProperty(delivery, 'signal', signal) as Delivery;
}

/** For the engine's own services. Undefined for a delivery that has come over HTTP. */
export function attemptOf(delivery: Delivery): OwnAttempt | undefined {
  return (delivery as Partial<AttemptDelivery>)[behind];
}
