import { createHash, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { z } from 'zod';
import { BatonflowError } from '../core/errors.ts';
import { type Actor, systemActor } from '../core/identity.ts';
import type { Logger } from '../core/logger.ts';
import { check, functionSchema, idSchema } from '../core/validation.ts';
import { type Queryable, sql } from '../database/sql.ts';
import type { Entry, IdentitySnapshot } from './entry.ts';

/** Names the service that a delivery acts as. If it returns nothing, the delivery acts as the system. */
export type ServiceIdentityResolver = (entry: { tenant: string; target: string }) => string | undefined;

export interface IdentityOptions {
  /** Secrets of at least 32 characters, the signing one first. `'stored'`, the default, is the database's own. */
  keys?: readonly string[];
  /** What a snapshot that cannot be verified leads to. `REFUSE` unless set. */
  onUnverifiable?: 'REFUSE' | 'CONTINUE_WITHOUT_IDENTITY';
  resolveService?: ServiceIdentityResolver;
}

/** In a list of keys, stands for those that the database holds. */
const storedKeys = 'stored';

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

/** Signs into each entry whom its delivery acts for, and verifies that on delivery. Without settings it does nothing. */
export class IdentityPropagator {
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
      this.#database.fallbacks.count('identity_degraded');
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

/** Covers the entry too, so that a snapshot cannot be reused on another. */
function sign({ secret }: IdentityKey, { tenant, entryId, target, payload }: Entry, userId: string): string {
  return createHmac('sha256', secret)
    .update(JSON.stringify([tenant, entryId, target, userId]))
    .update(payload)
    .digest('base64url');
}

export interface IdentityKey {
  keyId: string;
  secret: string;
}

/** The keys of identity snapshots. The first signs, and every one verifies, so that older entries survive a rotation. */
export class IdentityKeys {
  readonly #configured: readonly string[];
  #keys: IdentityKey[] = [];

  constructor(configured: readonly string[]) {
    this.#configured = configured;
  }

  /** Known once `store` has run. */
  get signing(): IdentityKey {
    return this.#keys[0] as IdentityKey;
  }

  async find(db: Queryable, keyId: string): Promise<IdentityKey | undefined> {
    const known = (): IdentityKey | undefined => this.#keys.find((key) => key.keyId === keyId);
    // Another process may have rotated.
    if (!known()) await this.reload(db);
    return known();
  }

  /** Generates the first stored key, if one is wanted. `tx` must hold the set-up lock. */
  async store(tx: Queryable): Promise<void> {
    if (this.#configured.includes(storedKeys) && (await readStored(tx)).length === 0) await this.rotate(tx);
    await this.reload(tx);
  }

  /** Stores a new key. `tx` must hold the set-up lock. */
  async rotate(tx: Queryable): Promise<void> {
    await tx.query(sql`
      insert into batonflow.identity_keys (generation, secret, created_at)
      values (${(await readStored(tx)).length + 1}, ${randomBytes(32).toString('base64url')}, batonflow.now_v2())`);
  }

  async reload(db: Queryable): Promise<void> {
    const stored = this.#configured.includes(storedKeys) ? await readStored(db) : [];
    this.#keys = this.#configured
      .flatMap((key) => (key === storedKeys ? stored : key))
      .map((secret) => ({
        secret,
        keyId: createHash('sha256').update(`key id:${secret}`).digest('base64url').slice(0, 12),
      }));
  }
}

async function readStored(db: Queryable): Promise<string[]> {
  const rows = await db.query<{ secret: string }>(
    sql`select secret from batonflow.identity_keys order by generation desc`,
  );
  return rows.map(({ secret }) => secret);
}
