import { createHmac, timingSafeEqual } from 'node:crypto';
import { z } from 'zod';
import type { Queryable } from '../database/sql.ts';
import { attempt } from '../forms/json.ts';
import type { IdentityKey, IdentityKeys } from '../outbox/identity.ts';

/** What a link is good for: one person's answer to a task as it then was. */
export interface LinkClaims {
  tenant: string;
  taskId: string;
  userId: string;
  edition: number;
  /** The last entry of the task's history. */
  historyId: number;
  expiresAt: number;
}

const payloadSchema = z.tuple([z.string(), z.string(), z.string(), z.int(), z.int(), z.number()]);
const tokenPattern = /^([\w-]{12})\.([\w-]{1,4000})\.([\w-]{43})$/;

export function signToken(key: IdentityKey, claims: LinkClaims): string {
  const { tenant, taskId, userId, edition, historyId, expiresAt } = claims;
  const text = JSON.stringify([tenant, taskId, userId, edition, historyId, expiresAt]);
  const payload = Buffer.from(text).toString('base64url');
  return `${key.keyId}.${payload}.${signatureOf(key, payload)}`;
}

/** Undefined unless one of the keys signed it. */
export async function readToken(
  db: Queryable,
  keys: IdentityKeys,
  token: string,
): Promise<LinkClaims | undefined> {
  const [, keyId, payload = '', signature = ''] = tokenPattern.exec(token.trim()) ?? [];
  const key = keyId && (await keys.find(db, keyId));
  if (!key || !timingSafeEqual(Buffer.from(signatureOf(key, payload)), Buffer.from(signature)))
    return undefined;
  const read = attempt(() => payloadSchema.parse(JSON.parse(Buffer.from(payload, 'base64url').toString())));
  if (!read) return undefined;
  const [tenant, taskId, userId, edition, historyId, expiresAt] = read;
  return { tenant, taskId, userId, edition, historyId, expiresAt };
}

/** The prefix keeps these apart from the identity snapshots that the same keys sign. */
function signatureOf({ secret }: IdentityKey, payload: string): string {
  return createHmac('sha256', secret).update(`decision link:${payload}`).digest('base64url');
}
