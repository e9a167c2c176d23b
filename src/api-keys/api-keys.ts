import { createHash, randomBytes } from 'node:crypto';
import { v7 as uuid } from 'uuid';
import { z } from 'zod';
import { BatonflowError } from '../core/errors.ts';
import { type Right, serviceRightsSchema } from '../core/identity.ts';
import { type Duration, durationSchema } from '../core/time.ts';
import { check, idSchema, isUuid } from '../core/validation.ts';
import { nowPlus } from '../database/clock.ts';
import type { Database } from '../database/database.ts';
import { type Queryable, type Sql, sql, toDate } from '../database/sql.ts';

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

export interface NewApiKey {
  tenant: string;
  /** The service that will hold the key, as history names it. */
  name: string;
  rights: readonly Right[];
  /** Never, unless set. */
  expiresIn?: Duration;
}

export interface ApiKeys {
  /** Only a hash of `secret` is stored, so it cannot be shown again. */
  create(key: NewApiKey): Promise<ApiKey & { secret: string }>;
  /** Every valid key, then the revoked and expired ones, each newest first. At most 2,000. */
  list(tenant: string): Promise<ApiKey[]>;
  /** The next request with the key is refused, on every worker. It may be repeated. */
  revoke(tenant: string, keyId: string): Promise<ApiKey>;
  /** The valid key that has this secret, whose use is then recorded. */
  verify(secret: string): Promise<ApiKey | undefined>;
}

const maxValidKeys = 1000;

const newKeySchema = z.strictObject({
  tenant: idSchema,
  name: idSchema,
  rights: serviceRightsSchema.refine(({ length }) => length > 0, 'must name at least one right'),
  expiresIn: durationSchema.refine((ms) => ms >= 1000, 'must be at least a second').optional(),
});

// A secret reads bfk_<key id><random part><tenant>, all in hex. It names its row, which is then read on one shard.
export const secretPrefix = 'bfk_';
const secretPattern = /^bfk_([\da-f]{32})[\da-f]{64}((?:[\da-f]{2}){1,1024})$/;

const isValid = sql`revoked_at is null and (expires_at is null or expires_at > batonflow.now_v2())`;
const notUsedLately = sql`(last_used_at is null or last_used_at <= batonflow.now_v2() - interval '1 minute')`;

export function createApiKeys({ database }: { database: Database }): ApiKeys {
  const checkTenant = (tenant: string): string => check(idSchema, tenant, 'invalid_argument', 'The tenant');
  return {
    async create(given) {
      const { tenant, name, rights, expiresIn } = check(
        newKeySchema,
        given,
        'invalid_argument',
        'The API key',
      );
      const keyId = uuid();
      const secret = makeSecret(tenant, keyId);
      const [key] = await database.write(undefined, async (tx) => {
        const [valid] = await tx.query<{ count: number }>(
          sql`select count(*) from batonflow.api_keys where tenant = ${tenant} and ${isValid}`,
        );
        if ((valid?.count ?? 0) >= maxValidKeys) return [];
        await tx.query(sql`
          insert into batonflow.api_keys (tenant, key_id, name, rights, secret_hash, created_at, expires_at)
          values (${tenant}, ${keyId}, ${name}, ${rights}::text[], ${hashOf(secret)}, batonflow.now_v2(),
                  ${nowPlus(expiresIn ?? null)})`);
        return readKeys(tx, isKey(tenant, keyId));
      });
      if (key) return { ...key, secret };
      throw new BatonflowError(
        'invalid_argument',
        `A tenant may have ${maxValidKeys} API keys. Revoke one first.`,
      );
    },
    list: async (tenant) => readKeys(database.reader(), sql`tenant = ${checkTenant(tenant)}`),
    async revoke(tenant, keyId) {
      const where = isKey(checkTenant(tenant), keyId);
      const revoke = async (tx: Queryable): Promise<ApiKey[]> => {
        await tx.query(sql`
          update batonflow.api_keys set revoked_at = batonflow.now_v2() where ${where} and revoked_at is null`);
        return readKeys(tx, where);
      };
      const [key] = isUuid(keyId) ? await database.write(undefined, revoke) : [];
      if (key) return key;
      throw new BatonflowError('api_key_not_found', `Tenant "${tenant}" has no API key with that id.`);
    },
    async verify(secret) {
      const claimed = parseSecret(secret);
      if (!claimed) return undefined;
      const where = isKey(claimed.tenant, claimed.keyId);
      const own = database.forTenant(claimed.tenant);
      const [row] = await own.reader().query<Row & { needsMark: boolean }>(sql`
        select ${columns}, ${notUsedLately} as "needsMark" from batonflow.api_keys
         where ${where} and secret_hash = ${hashOf(secret)} and ${isValid}`);
      if (!row) return undefined;
      const { needsMark, ...key } = row;
      const markUsed = sql`update batonflow.api_keys set last_used_at = batonflow.now_v2() where ${where} and ${notUsedLately}`;
      // A key must go on working for reads while the database cannot be written.
      if (needsMark)
        await own
          .write(undefined, (tx) => tx.query(markUsed))
          .catch((err) =>
            database.fallbacks.warn(
              'key_use_unrecorded',
              { err },
              'The use of an API key could not be recorded',
            ),
          );
      return toKey(key);
    },
  };
}

type Times = 'expiresAt' | 'lastUsedAt' | 'revokedAt';
type Row = Omit<ApiKey, 'createdAt' | Times> & { createdAt: number } & Record<Times, number | null>;

const columns = sql`
  tenant, key_id as "keyId", name, to_json(rights) as rights, created_at as "createdAt",
  expires_at as "expiresAt", last_used_at as "lastUsedAt", revoked_at as "revokedAt"`;

function isKey(tenant: string, keyId: string): Sql {
  return sql`tenant = ${tenant} and key_id = ${keyId}`;
}

async function readKeys(db: Queryable, where: Sql): Promise<ApiKey[]> {
  const rows = await db.query<Row>(sql`
    select ${columns} from batonflow.api_keys where ${where}
     order by (${isValid}) desc, key_id desc limit ${2 * maxValidKeys}`);
  return rows.map(toKey);
}

function toKey(row: Row): ApiKey {
  return {
    ...row,
    createdAt: new Date(row.createdAt),
    expiresAt: toDate(row.expiresAt),
    lastUsedAt: toDate(row.lastUsedAt),
    revokedAt: toDate(row.revokedAt),
  };
}

function makeSecret(tenant: string, keyId: string): string {
  const random = randomBytes(32).toString('hex');
  return `${secretPrefix}${keyId.replaceAll('-', '')}${random}${Buffer.from(tenant).toString('hex')}`;
}

/** The key that a secret claims to belong to. */
function parseSecret(secret: string): { tenant: string; keyId: string } | undefined {
  const [, keyId, tenantInHex] = secretPattern.exec(secret) ?? [];
  if (!keyId || !tenantInHex) return undefined;
  const tenant = idSchema.safeParse(Buffer.from(tenantInHex, 'hex').toString()).data;
  return tenant === undefined ? undefined : { tenant, keyId };
}

/** 256 random bits cannot be guessed, so a slow hash would add nothing. */
function hashOf(secret: string): string {
  return createHash('sha256').update(secret).digest('hex');
}
