import type { StandardSchemaV1 } from '@standard-schema/spec';
import { z } from 'zod';
import type { Delivery } from '../core/delivery.ts';
import {
  type AttemptOptions,
  attemptOptionsSchema,
  type CheckedAttemptOptions,
} from '../core/retry-policy.ts';
import { check } from '../core/validation.ts';

export type Handler<Payload = never, Result = unknown> = (payload: Payload, delivery: Delivery) => Result;

/** One thing that a service does. `defineService` makes these. */
export interface Operation<Payload = never, Result = unknown> {
  /** `service.operation` */
  readonly id: string;
  readonly service: string;
  readonly title?: string;
  readonly description?: string;
  /** The id of the operation that it compensates. */
  readonly undoes?: string;
  /** False when it takes none. */
  readonly payload?: StandardSchemaV1 | false;
  readonly result?: StandardSchemaV1;
  /** Missing when the service lives elsewhere, behind a destination. */
  readonly handle?: Handler;
  readonly oneWay?: boolean;
  readonly openToTenants?: boolean | { undoes: string };
  readonly formerIds?: readonly string[];
  readonly attempts: CheckedAttemptOptions;
  /** Holds across workers. */
  readonly concurrency?: { limit: number; perTenant: boolean };
  readonly rateLimit?: { limit: number; perMs: number; perTenant: boolean };
  /** How many attempts one worker runs at once, where that is not the usual number. */
  readonly slots?: number;
  /** Never set: it carries the types. */
  readonly signature?: (payload: Payload) => Result;
}

/** An operation, its id, or a plain function, which becomes a private operation of the workflow. */
export type Target = Operation | Handler | string;

/** What a compensating handler is told about the step that it undoes. */
export interface CompensatedStep<Payload = unknown, Result = unknown> {
  payload: Payload;
  /** Missing when the step's outcome is unknown. */
  result?: Result;
  /** The key that the step itself was delivered with. */
  idempotencyKey: string;
}

// biome-ignore lint/suspicious/noExplicitAny: what is unknown of a step, its undo may take to be anything
type OrAny<Value> = unknown extends Value ? any : Value;

export interface ActionOptions<Payload = unknown, Result = unknown> extends AttemptOptions {
  /** Undoes the step if the run later fails or is canceled. */
  compensate?:
    | Operation<CompensatedStep<OrAny<Payload>, OrAny<Result>>>
    | Handler<CompensatedStep<Payload, Result>>
    | string;
}

export interface CallOptions<Payload = unknown, Result = unknown> extends ActionOptions<Payload, Result> {
  /**
   * When the attempts run out, the call rejects, and the run stalls if that error leaves the function. With `fail` the
   * run fails instead. With `stall` it stalls at once, and no `catch` sees the error. `runs.retry` continues from this step.
   */
  onExhausted?: 'fail' | 'stall';
}

export interface Action<Payload = never, Result = unknown> {
  readonly mode: 'call' | 'dispatch';
  readonly target: Target;
  readonly compensate?: Target;
  readonly onExhausted?: 'fail' | 'stall';
  readonly attempts: CheckedAttemptOptions;
  /** Never set: it carries the types. */
  readonly signature?: (payload: Payload) => Result;
}

/** A workflow's use of an operation, waiting for its result. */
export function call<Payload = unknown, Result = unknown>(
  target: Operation<Payload, Result> | Handler<Payload, Result> | string,
  options?: CallOptions<NoInfer<Payload>, NoInfer<Awaited<Result>>>,
): Action<NoInfer<Payload>, NoInfer<Awaited<Result>>> {
  return toAction('call', target, options);
}

/** A workflow's use of an operation that continues once the request is committed. */
export function dispatch<Payload = unknown>(
  target: Operation<Payload> | Handler<Payload> | string,
  options?: ActionOptions<NoInfer<Payload>>,
): Action<NoInfer<Payload>, void> {
  return toAction('dispatch', target, options);
}

const targetSchema = z.custom<Target>(
  (target) => ['string', 'function'].includes(typeof target) || typeof Object(target).service === 'string',
  'must be an operation of a service, its id, or a function',
);

const optionsSchema = attemptOptionsSchema.extend({
  // A misspelt operation is undefined, and must not be mistaken for "no compensation".
  compensate: targetSchema.exactOptional(),
});

const callOptionsSchema = optionsSchema.extend({ onExhausted: z.enum(['fail', 'stall']).optional() });

function toAction<Payload, Result>(
  mode: Action['mode'],
  target: unknown,
  options: unknown,
): Action<Payload, Result> {
  const { compensate, onExhausted, ...attempts } = check<z.output<typeof callOptionsSchema>>(
    mode === 'call' ? callOptionsSchema : optionsSchema,
    options ?? {},
    'invalid_configuration',
    `The options object of ${mode}()`,
  );
  return {
    mode,
    target: check(targetSchema, target, 'invalid_configuration', `The target of ${mode}()`),
    compensate,
    onExhausted,
    attempts,
  };
}
