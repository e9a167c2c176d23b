import { z } from 'zod';
import { BatonflowError } from './errors.ts';
import { check, idSchema, textSchema } from './validation.ts';

/** What a person may do over HTTP. In the host's process only `tasks:admin` makes a difference. */
export const rights = [
  'tasks:work',
  'tasks:admin',
  'tasks:configure',
  'tasks:create',
  'runs:start',
  'runs:signal',
  'runs:operate',
  'documents:publish',
] as const;
export type Right = (typeof rights)[number];

/** A person, as the host's authentication knows them. */
export interface Identity {
  tenant: string;
  userId: string;
  roles?: readonly string[];
  rights?: readonly Right[];
}

/**
 * Who caused something. `onBehalfOf` is the person whose transaction led a service or the system to act, or on a
 * task, the person whom a substitute or a delegate stood in for.
 */
export type Actor =
  | { kind: 'user'; userId: string; onBehalfOf?: string }
  | { kind: 'service'; serviceId: string; onBehalfOf?: string; userId?: undefined }
  | { kind: 'system'; reason: string; onBehalfOf?: string; userId?: undefined }
  /** `degraded`: an identity came along but could not be verified. `none`: the engine carries no identity. */
  | { kind: 'degraded' | 'none'; onBehalfOf?: undefined; userId?: undefined };

export const actorSchema: z.ZodType<Actor> = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('user'), userId: idSchema }),
  z.object({ kind: z.literal('service'), serviceId: idSchema, onBehalfOf: idSchema.optional() }),
  z.object({ kind: z.literal('system'), reason: textSchema, onBehalfOf: idSchema.optional() }),
  z.object({ kind: z.enum(['degraded', 'none']) }),
]);

export function personBehind(actor: Actor): string | undefined {
  return actor.userId ?? actor.onBehalfOf;
}

/** Values that travel with a piece of work, such as a trace or a locale, by namespace. */
export type DurableContext = Record<string, Record<string, unknown>>;

/** How a person's call reached the engine. */
export type Channel = 'http' | 'link' | 'process';

/** A checked identity, or the system acting within one tenant. */
export interface Caller {
  tenant: string;
  actor: Actor;
  roles: readonly string[];
  rights: readonly Right[];
  /** A service that is not the host's own code, such as the holder of an API key. */
  limited?: true;
  /** `process` unless set. */
  channel?: Channel;
  /** Passed on with the caller's signals and outbox entries. */
  context?: DurableContext;
  /** For a handler's session: the idempotency key of the delivery that it serves. */
  deliveryKey?: string;
}

// Other fields are ignored, so that a host can pass its own session object.
export const identitySchema = z.object({
  tenant: idSchema,
  userId: idSchema,
  roles: z.array(idSchema).default([]),
  rights: z.array(z.enum(rights)).default([]),
});

export function userCaller(identity: Identity): Caller {
  const { userId, ...rest } = check(identitySchema, identity, 'invalid_identity', 'The identity');
  return { ...rest, actor: { kind: 'user', userId } };
}

/** The host's own code, which may manage all of the tenant. It is not a person, and so cannot complete a task. */
export function trustedCaller(tenant: string, given: unknown, context?: DurableContext): Caller {
  const actor = check(actorSchema, given, 'invalid_identity', 'The actor');
  if (actor.kind === 'user')
    throw new BatonflowError('invalid_identity', 'A person acts through engine.as().');
  check(idSchema, tenant, 'invalid_identity', 'The tenant');
  return { tenant, actor, roles: [], rights, context };
}

/** A service may have every right but `tasks:work`. */
export const serviceRightsSchema: z.ZodType<Right[]> = z
  .array(z.enum(rights))
  .refine(
    (given) => !given.includes('tasks:work'),
    'tasks:work is for people, and a service reads tasks with tasks:admin',
  )
  .transform((given) => [...new Set(given)]);

/** The service with these rights alone, and no role. */
export function limitedCaller(tenant: string, service: Actor, given: readonly Right[]): Caller {
  const own = check(serviceRightsSchema, given, 'invalid_identity', 'The list of rights');
  return { ...trustedCaller(tenant, service), rights: own, limited: true };
}

export function systemActor(reason: string, onBehalfOf?: string): Actor {
  return { kind: 'system', reason, ...(onBehalfOf !== undefined && { onBehalfOf }) };
}
