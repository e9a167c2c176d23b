import { createHash, randomBytes } from 'node:crypto';
import { sql } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';

export interface IdentityKey {
  keyId: string;
  secret: string;
}

/** In a list of keys, stands for those that the database holds. */
export const storedKeys = 'stored';

/** The keys of identity snapshots. The first signs, and every one verifies, so that rotation strands no entry. */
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
      values (${(await readStored(tx)).length + 1}, ${randomBytes(32).toString('base64url')}, batonflow.now())`);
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
