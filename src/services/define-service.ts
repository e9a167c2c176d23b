import type { StandardSchemaV1 } from '@standard-schema/spec';
import { z } from 'zod';
import { mapValues } from '../core/collections.ts';
import { fieldError, listNames } from '../core/errors.ts';
import { type AttemptOptions, attemptOptionsSchema } from '../core/retry-policy.ts';
import { type Duration, durationSchema } from '../core/time.ts';
import {
  check,
  functionSchema,
  idSchema,
  nameSchema,
  standardSchema,
  textSchema,
} from '../core/validation.ts';
import type { CompensatedStep, Handler, Operation } from '../workflow/actions.ts';

// biome-ignore lint/suspicious/noExplicitAny: with no schema, the handler's own annotation says what it takes
type Annotated = any;

export interface OperationOptions<Payload = unknown, Step = Annotated> extends AttemptOptions {
  /** What the designer calls it, such as "Book the days off". */
  title?: string;
  /** Tells someone who is not a programmer what it does. */
  description?: string;
  /** A schema, or false if the operation takes no payload. */
  payload?: StandardSchemaV1<unknown, Payload> | false;
  result?: StandardSchemaV1;
  /** How many attempts may run at once across all workers: in all, or for each tenant. */
  concurrency?: number | { limit: number; perTenant?: boolean };
  /** How many attempts may begin in any window of the length `per`, across all workers: in all, or for each tenant. */
  rateLimit?: { limit: number; per: Duration; perTenant?: boolean };
  /** Ids that it had before a rename, which stored runs, documents and entries may still use. */
  formerIds?: readonly string[];
  /** It acknowledges nothing: it is tried once, and only `outbox.enqueue` may use it. */
  oneWay?: boolean;
  /** Lets tenants' documents use it. With `undoes`, only as the compensation of that operation. */
  openToTenants?: boolean | { undoes: string };
  /** The name of the operation of this service that it compensates. That gives its handler's `step` a type. */
  undoes?: string;
  /** Leave it out for a service that lives elsewhere, and give the engine a destination for that service. */
  handle?: Handler<unknown extends Payload ? Step : Payload>;
}

type PayloadOf<Options> = Options extends { payload: infer Schema extends StandardSchemaV1 }
  ? StandardSchemaV1.InferInput<Schema>
  : Options extends { handle: Handler<infer Payload> }
    ? Payload
    : unknown;

type ResultOf<Options> = Options extends { result: infer Schema extends StandardSchemaV1 }
  ? StandardSchemaV1.InferOutput<Schema>
  : Options extends { handle: Handler<never, infer Result> }
    ? Awaited<Result>
    : unknown;

/** What the operation `Name` is told about the step that it undoes. */
type UndoneBy<Known, Name> = Name extends keyof Known
  ? Known[Name] extends { undoes: infer Undone extends keyof Known }
    ? CompensatedStep<PayloadOf<Known[Undone]>, ResultOf<Known[Undone]>>
    : Annotated
  : Annotated;

/** A service's operations, by name. */
export type Service = Record<string, Operation>;

const maxRateLimit = 1_000_000;
const [minRateWindowMs, maxRateWindowMs] = [10, 31 * 86_400_000];

const rateLimitSchema = z
  .strictObject({
    limit: z.int().min(1).max(maxRateLimit),
    per: z
      .unknown()
      // As milliseconds, a 1 or a 60 that means seconds would limit next to nothing.
      .refine((per) => !(typeof per === 'number' && per > 0 && per < 100), 'needs a unit, as in "60 seconds"')
      .pipe(durationSchema)
      .refine((ms) => ms >= minRateWindowMs && ms <= maxRateWindowMs, 'must be from 10 ms to 31 days'),
    perTenant: z.boolean().default(false),
  })
  .transform(({ per, ...rest }) => ({ ...rest, perMs: per }));

const operationsSchema = z.record(
  nameSchema,
  attemptOptionsSchema.extend({
    title: idSchema.optional(),
    description: textSchema.optional(),
    payload: z.union([z.literal(false), standardSchema], 'must be a Standard Schema or false').optional(),
    result: standardSchema.optional(),
    concurrency: z
      .preprocess(
        (given) => (typeof given === 'number' ? { limit: given } : given),
        z.strictObject({ limit: z.int32().min(1), perTenant: z.boolean().default(false) }),
      )
      .optional(),
    rateLimit: rateLimitSchema.optional(),
    formerIds: z
      .array(z.string().regex(/^[\w][\w.-]*$/, 'must be an id such as service.operation'))
      .optional(),
    oneWay: z.boolean().optional(),
    openToTenants: z.union([z.boolean(), z.strictObject({ undoes: z.string() })]).optional(),
    undoes: nameSchema.optional(),
    handle: functionSchema<Handler>().optional(),
  }),
);

// `Known` is what the compiler can tell of the operations before it has typed their handlers' parameters.
export function defineService<Payloads, Operations extends Record<string, object>, const Known = unknown>(
  name: string,
  operations: Operations & {
    [Name in keyof Payloads]: OperationOptions<Payloads[Name], NoInfer<UndoneBy<Known, Name>>>;
  } & { [Name in keyof Known]: { [Option in keyof Known[Name]]: Known[Name][Option] } },
): { [Name in keyof Operations]: Operation<PayloadOf<Operations[Name]>, ResultOf<Operations[Name]>> } {
  check(nameSchema, name, 'invalid_configuration', "A service's name");
  const checked = check(operationsSchema, operations, 'invalid_configuration', `Service "${name}"`);
  for (const [operation, { undoes }] of Object.entries(checked)) {
    if (undoes === undefined || Object.hasOwn(checked, undoes)) continue;
    const message = `must be one of the service's operations: ${listNames(Object.keys(checked))}`;
    throw fieldError('invalid_configuration', `Service "${name}" is not valid`, [
      { path: `${operation}.undoes`, message },
    ]);
  }
  return Object.fromEntries(
    Object.entries(checked).map(([operation, { retry, timeout, undoes, ...rest }]): [string, Operation] => [
      operation,
      {
        ...rest,
        ...(undoes && { undoes: `${name}.${undoes}` }),
        service: name,
        id: `${name}.${operation}`,
        attempts: { retry, timeout },
      },
    ]),
  ) as never;
}

export const serviceSchema: z.ZodType<Service> = z.custom<Service>(
  (given) =>
    Object(given) === given && Object.values(given as object).every((each) => each?.id && each.attempts),
  'must be made by defineService',
);

/** An attempt that is not batched takes a connection from the pool, so few run at once. `bulk` fills two batches. */
const slotCounts = { pooled: 4, batched: 100, bulk: 500 };

/** For the engine's own services. */
export function withSlots(service: Service, kind: keyof typeof slotCounts): Service {
  return mapValues(service, (operation) => ({ ...operation, slots: slotCounts[kind] }));
}
