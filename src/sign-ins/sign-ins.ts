import { z } from 'zod';
import { groupBy } from '../core/collections.ts';
import { check, idSchema } from '../core/validation.ts';
import { nowPlus, readClock } from '../database/clock.ts';
import type { Database } from '../database/database.ts';
import { sql } from '../database/sql.ts';

interface NewSignIn {
  tenant: string;
  signInId: string;
  userId: string;
  /** Encrypted by the HTTP handler, so that the database alone can neither read nor forge it. */
  content: string;
  lifetimeMs: number;
}

/** The sessions of people who have signed in with `oidc`. Of its methods, an application needs only `endAll`. */
export interface SignIns {
  /** Signs the person out of every browser, from their next request on. Returns how many sessions it ended. */
  endAll(tenant: string, userId: string): Promise<number>;
  /** Past 20 sessions, the person's oldest ends. */
  create(signIn: NewSignIn): Promise<void>;
  /** The content, unless the session has ended. */
  read(tenant: string, signInId: string): Promise<string | undefined>;
  end(tenant: string, signInId: string): Promise<void>;
}

const maxPerPerson = 20;
const maxSwept = 1000;

const personSchema = z.object({ tenant: idSchema, userId: idSchema });

export function createSignIns({ database }: { database: Database }): SignIns {
  return {
    async endAll(tenant, userId) {
      check(personSchema, { tenant, userId }, 'invalid_argument', 'The person');
      return database.write(undefined, async (tx) => {
        // Citus allows no call of the clock in a returning clause.
        const now = await readClock(tx);
        const ended = await tx.query<{ expires_at: number }>(sql`
          delete from batonflow.sign_ins where tenant = ${tenant} and user_id = ${userId} returning expires_at`);
        return ended.filter((row) => row.expires_at > now).length;
      });
    },
    create: ({ tenant, signInId, userId, content, lifetimeMs }) =>
      database.write(undefined, async (tx) => {
        await tx.query(sql`
          delete from batonflow.sign_ins
           where tenant = ${tenant} and sign_in_id in (
             select sign_in_id from batonflow.sign_ins where tenant = ${tenant} and user_id = ${userId}
              order by sign_in_id desc offset ${maxPerPerson - 1})`);
        await tx.query(sql`
          insert into batonflow.sign_ins (tenant, sign_in_id, user_id, content, expires_at)
          values (${tenant}, ${signInId}, ${userId}, ${content}, ${nowPlus(lifetimeMs)})`);
      }),
    async read(tenant, signInId) {
      const [row] = await database
        .forTenant(tenant)
        .reader()
        .query<{ content: string }>(sql`
        select content from batonflow.sign_ins
         where tenant = ${tenant} and sign_in_id = ${signInId} and expires_at > batonflow.now_v2()`);
      return row?.content;
    },
    async end(tenant, signInId) {
      await database.write(undefined, (tx) =>
        tx.query(sql`delete from batonflow.sign_ins where tenant = ${tenant} and sign_in_id = ${signInId}`),
      );
    },
  };
}

/** Removes some of the sessions that have expired. Returns true if there may be more. */
export async function sweepSignIns(database: Database): Promise<boolean> {
  const expired = await database.search<{ tenant: string; signInId: string }>(sql`
    select tenant, sign_in_id as "signInId" from batonflow.sign_ins
     where expires_at <= batonflow.now_v2() limit ${maxSwept}`);
  for (const [tenant, own] of groupBy(expired, (row) => row.tenant)) {
    const ids = own.map(({ signInId }) => signInId);
    await database.query(
      sql`delete from batonflow.sign_ins where tenant = ${tenant} and sign_in_id = any(${ids}::uuid[])`,
    );
  }
  return expired.length === maxSwept;
}
