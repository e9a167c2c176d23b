import { createHmac, timingSafeEqual } from 'node:crypto';
import { z } from 'zod';
import { BatonflowError } from '../core/errors.ts';
import { type Actor, systemActor } from '../core/identity.ts';
import type { Logger } from '../core/logger.ts';
import { check, functionSchema, idSchema } from '../core/validation.ts';
import type { Queryable } from '../database/types.ts';
import type { Entry, IdentitySnapshot } from './entry.ts';
import { type IdentityKey, IdentityKeys, storedKeys } from './identity-keys.ts';

/** Names the service that a delivery acts as. Giving nothing leaves it the system. */
export type ServiceIdentityResolver = (entry: { tenant: string; target: string }) => string | undefined;

export interface IdentityOptions {
  /** Secrets of at least 32 characters, the signing one first. `'stored'`, the default, is the database's own. */
  keys?: readonly string[];
  /** What a snapshot that cannot be verified leads to. `REFUSE` unless set. */
  onUnverifiable?: 'REFUSE' | 'CONTINUE_WITHOUT_IDENTITY';
  resolveService?: ServiceIdentityResolver;
}

export const identityOptionsSchema = z.strictObject({
  keys: z
    .array(
      z
        .string()
        .refine(
          (key) => key === storedKeys || key.length >= 32,
          `must be "${storedKeys}" or have at least 32 characters`,
        ),
    )
    .min(1)
    .default([storedKeys]),
  onUnverifiable: z.enum(['REFUSE', 'CONTINUE_WITHOUT_IDENTITY']).default('REFUSE'),
  resolveService: functionSchema<ServiceIdentityResolver>().optional(),
});

type Settings = z.output<typeof identityOptionsSchema>;

/** Carries, across the outbox, who a delivery acts for. Without settings it carries nothing. */
export class IdentityCarriage {
  readonly keys: IdentityKeys;
  readonly #settings: Settings | null;
  readonly #database: Queryable;
  readonly #logger: Logger;

  constructor(settings: Settings | null, database: Queryable, logger: Logger) {
    this.keys = new IdentityKeys(settings ? settings.keys : []);
    this.#settings = settings;
    this.#database = database;
    this.#logger = logger;
  }

  snapshot(entry: Entry, userId: string | undefined): IdentitySnapshot | undefined {
    if (!this.#settings || userId === undefined) return undefined;
    const key = this.keys.signing;
    return { userId, keyId: key.keyId, signature: sign(key, entry, userId) };
  }

  /** Throws if the entry must not be delivered. */
  async actorOf(entry: Entry): Promise<Actor> {
    if (!this.#settings) return { kind: 'none' };
    const { tenant, target, entryId, envelope } = entry;
    if (envelope.identity && !(await this.#verifies(entry, envelope.identity))) {
      const problem = 'The identity snapshot of an outbox entry cannot be verified';
      if (this.#settings.onUnverifiable === 'REFUSE') {
        throw new BatonflowError(
          'unverifiable_identity',
          `${problem}: it was changed, or this worker lacks its key.`,
        );
      }
      this.#logger.warn(
        { tenant, target, entryId, identity: 'DEGRADED' },
        `${problem}, so it acts for no one`,
      );
      return { kind: 'degraded' };
    }
    const serviceId = this.#settings.resolveService?.({ tenant, target });
    const actor: Actor =
      serviceId === undefined
        ? systemActor(target)
        : { kind: 'service', serviceId: check(idSchema, serviceId, 'invalid_identity', "The service's id") };
    return envelope.identity ? ({ ...actor, onBehalfOf: envelope.identity.userId } as Actor) : actor;
  }

  async #verifies(entry: Entry, { userId, keyId, signature }: IdentitySnapshot): Promise<boolean> {
    const key = await this.keys.find(this.#database, keyId);
    if (!key) return false;
    const [expected, given] = [Buffer.from(sign(key, entry, userId)), Buffer.from(String(signature))];
    return expected.length === given.length && timingSafeEqual(expected, given);
  }
}

/** Covers the entry too, so that a snapshot is good for nothing else. */
function sign({ secret }: IdentityKey, { tenant, entryId, target, payload }: Entry, userId: string): string {
  return createHmac('sha256', secret)
    .update(JSON.stringify([tenant, entryId, target, userId]))
    .update(payload)
    .digest('base64url');
}
