import type { Right } from '../core/identity.ts';
import { sql, toDate } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';

export interface ApiKey {
  tenant: string;
  keyId: string;
  /** The service's name. It is the `serviceId` of whatever the key does, so a key's successor can share it. */
  name: string;
  rights: Right[];
  createdAt: Date;
  expiresAt: Date | null;
  /** To the minute. */
  lastUsedAt: Date | null;
  revokedAt: Date | null;
}

type Times = 'expiresAt' | 'lastUsedAt' | 'revokedAt';
type Row = Omit<ApiKey, 'createdAt' | Times> & { createdAt: number } & Record<Times, number | null>;
type Place = Pick<ApiKey, 'tenant' | 'keyId'>;

const columns = sql`
  tenant, key_id as "keyId", name, to_json(rights) as rights, created_at as "createdAt",
  expires_at as "expiresAt", last_used_at as "lastUsedAt", revoked_at as "revokedAt"`;

const isValid = sql`revoked_at is null and (expires_at is null or expires_at > batonflow.now())`;

function toKey(row: Row): ApiKey {
  return {
    ...row,
    createdAt: new Date(row.createdAt),
    expiresAt: toDate(row.expiresAt),
    lastUsedAt: toDate(row.lastUsedAt),
    revokedAt: toDate(row.revokedAt),
  };
}

/** Gives nothing when the tenant already has `maxValid` valid keys. */
export async function insertKey(
  db: Queryable,
  key: Place & Pick<ApiKey, 'name' | 'rights'> & { hash: string; expiresInMs?: number },
  maxValid: number,
): Promise<ApiKey | undefined> {
  const [held] = await db.query<{ count: number }>(
    sql`select count(*)::int from batonflow.api_keys where tenant = ${key.tenant} and ${isValid}`,
  );
  if ((held?.count ?? 0) >= maxValid) return undefined;
  await db.query(sql`
    insert into batonflow.api_keys (tenant, key_id, name, rights, secret_hash, created_at, expires_at)
    values (${key.tenant}, ${key.keyId}, ${key.name}, ${key.rights}::text[], ${key.hash}, batonflow.now(),
            batonflow.now() + ${key.expiresInMs ?? null}::float8 * interval '1 millisecond')`);
  return readKey(db, key);
}

export async function listKeys(db: Queryable, tenant: string, limit: number): Promise<ApiKey[]> {
  const rows = await db.query<Row>(sql`
    select ${columns} from batonflow.api_keys where tenant = ${tenant}
     order by (${isValid}) desc, key_id desc limit ${limit}`);
  return rows.map(toKey);
}

export async function revokeKey(db: Queryable, { tenant, keyId }: Place): Promise<ApiKey | undefined> {
  const key = sql`tenant = ${tenant} and key_id = ${keyId}`;
  await db.query(
    sql`update batonflow.api_keys set revoked_at = batonflow.now() where ${key} and revoked_at is null`,
  );
  return readKey(db, { tenant, keyId });
}

async function readKey(db: Queryable, { tenant, keyId }: Place): Promise<ApiKey | undefined> {
  const rows = await db.query<Row>(
    sql`select ${columns} from batonflow.api_keys where tenant = ${tenant} and key_id = ${keyId}`,
  );
  return rows.map(toKey)[0];
}

export async function findValidKey(
  db: Queryable,
  { tenant, keyId }: Place,
  hash: string,
): Promise<{ key: ApiKey; usedLately: boolean } | undefined> {
  const [found] = await db.query<Row & { usedLately: boolean }>(sql`
    select ${columns}, (last_used_at > batonflow.now() - interval '1 minute') is true as "usedLately"
      from batonflow.api_keys
     where tenant = ${tenant} and key_id = ${keyId} and secret_hash = ${hash} and ${isValid}`);
  if (!found) return undefined;
  const { usedLately, ...row } = found;
  return { key: toKey(row), usedLately };
}

export async function markUsed(db: Queryable, { tenant, keyId }: Place): Promise<void> {
  await db.query(sql`
    update batonflow.api_keys set last_used_at = batonflow.now()
     where tenant = ${tenant} and key_id = ${keyId}
       and (last_used_at is null or last_used_at <= batonflow.now() - interval '1 minute')`);
}
