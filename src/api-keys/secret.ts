import { createHash, randomBytes } from 'node:crypto';
import { idSchema } from '../core/validation.ts';

// A secret reads bfk_<key id><random part><tenant>, all in hex. It names its row, which is then read on one shard.

export const secretPrefix = 'bfk_';

const shape = /^bfk_([\da-f]{32})[\da-f]{64}((?:[\da-f]{2}){1,1024})$/;

export function makeSecret(tenant: string, keyId: string): string {
  const random = randomBytes(32).toString('hex');
  return `${secretPrefix}${keyId.replaceAll('-', '')}${random}${Buffer.from(tenant).toString('hex')}`;
}

/** The row that a secret claims to belong to. */
export function placeOf(secret: string): { tenant: string; keyId: string } | undefined {
  const [, keyId, tenantInHex] = shape.exec(secret) ?? [];
  if (!keyId || !tenantInHex) return undefined;
  const tenant = idSchema.safeParse(Buffer.from(tenantInHex, 'hex').toString()).data;
  return tenant === undefined ? undefined : { tenant, keyId };
}

/** 256 random bits cannot be guessed, so a slow hash would add nothing. */
export function hashOf(secret: string): string {
  return createHash('sha256').update(secret).digest('hex');
}
