import { z } from 'zod';
import { check, idSchema } from './validation.ts';

/** What a person may do over HTTP. In the host's process only `tasks:admin` makes a difference. */
export const rights = ['tasks:work', 'tasks:admin', 'runs:start', 'runs:signal', 'runs:operate'] as const;
export type Right = (typeof rights)[number];

/** A person, as the host's authentication knows them. */
export interface Identity {
  tenant: string;
  userId: string;
  roles?: readonly string[];
  rights?: readonly Right[];
}

/** Who caused something. */
export type Actor =
  | { kind: 'user'; userId: string; reason?: undefined }
  | { kind: 'system'; reason: string; userId?: undefined };

/** A checked identity, or the system acting within one tenant. */
export interface Caller {
  tenant: string;
  actor: Actor;
  roles: readonly string[];
  rights: readonly Right[];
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

export function systemCaller(tenant: string): Caller {
  return {
    tenant: check(idSchema, tenant, 'invalid_identity', 'The tenant'),
    actor: systemActor('application'),
    roles: [],
    rights,
  };
}

export function systemActor(reason: string): Actor {
  return { kind: 'system', reason };
}
