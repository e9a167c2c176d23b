import { sql } from '../../database/sql.ts';
import type { Queryable } from '../../database/types.ts';

export interface PushAddress {
  endpoint: string;
  keys: { p256dh: string; auth: string };
}

export interface WebhookAddress {
  url: string;
  secret: string;
}

export interface AddressKey {
  tenant: string;
  userId: string;
  addressId: string;
}

const maxPerChannel = 10;

/** Takes the address from whoever had it. Past the limit, the person's oldest goes. */
export async function writeAddress(
  tx: Queryable,
  { tenant, userId, addressId }: AddressKey,
  channel: 'push' | 'webhook',
  address: PushAddress | WebhookAddress,
): Promise<void> {
  // One person's writes take turns, so that the limit holds.
  const lock = JSON.stringify(['batonflow.addresses', tenant, userId]);
  await tx.query(sql`select pg_advisory_xact_lock(hashtextextended(${lock}, 0))`);
  await tx.query(sql`
    insert into batonflow.notification_addresses (tenant, address_id, user_id, channel, address, created_at)
    values (${tenant}, ${addressId}, ${userId}, ${channel}, ${tx.vault.seal(JSON.stringify(address))}, batonflow.now())
    on conflict (tenant, address_id) do update
      set user_id = excluded.user_id, address = excluded.address, created_at = excluded.created_at`);
  await tx.query(sql`
    delete from batonflow.notification_addresses
     where tenant = ${tenant} and user_id = ${userId} and address_id in (
       select address_id from batonflow.notification_addresses
        where tenant = ${tenant} and user_id = ${userId} and channel = ${channel} and address_id <> ${addressId}
        order by created_at desc, address_id offset ${maxPerChannel - 1})`);
}

/** Undefined once it has been removed, or has passed to someone else. */
export async function readAddress<Address extends PushAddress | WebhookAddress>(
  db: Queryable,
  { tenant, userId, addressId }: AddressKey,
): Promise<Address | undefined> {
  const [row] = await db.query<{ address: string }>(sql`
    select address from batonflow.notification_addresses
     where tenant = ${tenant} and address_id = ${addressId} and user_id = ${userId}`);
  return row && JSON.parse(db.vault.open(row.address));
}

export function listAddresses(
  db: Queryable,
  tenant: string,
  userId: string,
): Promise<{ addressId: string; channel: string }[]> {
  return db.query(sql`
    select address_id as "addressId", channel from batonflow.notification_addresses
     where tenant = ${tenant} and user_id = ${userId}`);
}

export async function deleteAddress(db: Queryable, { tenant, userId, addressId }: AddressKey): Promise<void> {
  await db.query(sql`
    delete from batonflow.notification_addresses
     where tenant = ${tenant} and address_id = ${addressId} and user_id = ${userId}`);
}
