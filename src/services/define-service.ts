import type { StandardSchemaV1 } from '@standard-schema/spec';
import { z } from 'zod';
import { type AttemptOptions, attemptOptionsSchema } from '../core/retry-policy.ts';
import { check, functionSchema, nameSchema, standardSchema } from '../core/validation.ts';
import type { Handler, Operation } from '../workflow/actions.ts';

export interface OperationOptions<Payload = unknown> extends AttemptOptions {
  payload?: StandardSchemaV1<unknown, Payload>;
  result?: StandardSchemaV1;
  /** How many attempts one worker runs at once. 100 by default. */
  concurrency?: number;
  // biome-ignore lint/suspicious/noExplicitAny: with no schema, the handler's own annotation says what it takes
  handle: Handler<unknown extends Payload ? any : Payload>;
}

type PayloadOf<Options> = Options extends { payload: infer Schema extends StandardSchemaV1 }
  ? StandardSchemaV1.InferInput<Schema>
  : Options extends { handle: Handler<infer Payload> }
    ? Payload
    : never;

type ResultOf<Options> = Options extends { result: infer Schema extends StandardSchemaV1 }
  ? StandardSchemaV1.InferOutput<Schema>
  : Options extends { handle: Handler<never, infer Result> }
    ? Awaited<Result>
    : never;

/** A service's operations, by name. */
export type Service = Record<string, Operation>;

const operationsSchema = z.record(
  nameSchema,
  attemptOptionsSchema.extend({
    payload: standardSchema.optional(),
    result: standardSchema.optional(),
    concurrency: z.int32().min(1).optional(),
    handle: functionSchema<Handler>(),
  }),
);

export function defineService<Payloads, Operations extends Record<string, { handle: unknown }>>(
  name: string,
  operations: Operations & { [Name in keyof Payloads]: OperationOptions<Payloads[Name]> },
): { [Name in keyof Operations]: Operation<PayloadOf<Operations[Name]>, ResultOf<Operations[Name]>> } {
  check(nameSchema, name, 'invalid_configuration', "A service's name");
  const checked = check(operationsSchema, operations, 'invalid_configuration', `Service "${name}"`);
  return Object.fromEntries(
    Object.entries(checked).map(([operation, { retry, timeout, ...rest }]): [string, Operation] => [
      operation,
      { ...rest, id: `${name}.${operation}`, attempts: { retry, timeout } },
    ]),
  ) as never;
}
