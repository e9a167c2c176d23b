import { type Queryable, sql } from '../../database/sql.ts';
import type { PersonKey } from '../../people/absences.ts';

export interface PushAddress {
  endpoint: string;
  keys: { p256dh: string; auth: string };
}

export interface WebhookAddress {
  url: string;
  secret: string;
}

export interface AddressKey extends PersonKey {
  addressId: string;
}

const maxPerChannel = 10;

/** Takes the address from whoever had it. Past the limit, the person's oldest is deleted. */
export async function writeAddress(
  tx: Queryable,
  { tenant, userId, addressId }: AddressKey,
  channel: 'push' | 'webhook',
  address: PushAddress | WebhookAddress,
): Promise<void> {
  // One person's writes are serialized, so that the limit holds.
  const lock = JSON.stringify(['batonflow.addresses', tenant, userId]);
  await tx.query(sql`select pg_advisory_xact_lock(hashtextextended(${lock}, 0))`);
  await tx.query(sql`
    insert into batonflow.notification_addresses (tenant, address_id, user_id, channel, address, created_at)
    values (${tenant}, ${addressId}, ${userId}, ${channel}, ${tx.vault.encrypt(JSON.stringify(address))}, batonflow.now_v2())
    on conflict (tenant, address_id) do update
      set user_id = excluded.user_id, address = excluded.address, created_at = excluded.created_at,
          removed_at = null`);
  await tx.query(sql`
    delete from batonflow.notification_addresses
     where tenant = ${tenant} and user_id = ${userId} and address_id in (
       select address_id from batonflow.notification_addresses
        where tenant = ${tenant} and user_id = ${userId} and channel = ${channel} and address_id <> ${addressId}
        order by removed_at is not null, created_at desc, address_id offset ${maxPerChannel - 1})`);
}

interface StoredAddress<Address> {
  address: Address;
  /** The stored text, which distinguishes it from a later address under the same id. */
  encrypted: string;
  /** Since it was last saved. */
  ageMs: number;
}

/** Undefined once it has been removed, or has passed to someone else. */
export async function readAddress<Address extends PushAddress | WebhookAddress>(
  db: Queryable,
  { tenant, userId, addressId }: AddressKey,
): Promise<StoredAddress<Address> | undefined> {
  const [row] = await db.query<Omit<StoredAddress<Address>, 'address'>>(sql`
    select address as encrypted, (extract(epoch from batonflow.now_v2() - created_at) * 1000)::bigint as "ageMs"
      from batonflow.notification_addresses
     where tenant = ${tenant} and address_id = ${addressId} and user_id = ${userId} and removed_at is null`);
  return row && { ...row, address: JSON.parse(db.vault.decrypt(row.encrypted)) };
}

/** An address whose own server has said that it takes no more messages. */
export interface RemovedAddress {
  channel: 'push' | 'webhook';
  url: string;
  removedAt: Date;
}

/** Keeps only the URL, for the person to see. It skips an address that was replaced after it was read. */
export async function markRemoved(
  db: Queryable,
  { tenant, addressId }: AddressKey,
  encrypted: string,
  url: string,
): Promise<void> {
  await db.query(sql`
    update batonflow.notification_addresses
       set address = ${db.vault.encrypt(JSON.stringify({ url }))}, removed_at = batonflow.now_v2()
     where tenant = ${tenant} and address_id = ${addressId} and address = ${encrypted}`);
}

export async function listRemoved(db: Queryable, tenant: string, userId: string): Promise<RemovedAddress[]> {
  const rows = await db.query<{ channel: RemovedAddress['channel']; address: string; removedAt: number }>(sql`
    select channel, address, removed_at as "removedAt" from batonflow.notification_addresses
     where tenant = ${tenant} and user_id = ${userId} and removed_at is not null
     order by removed_at, address_id`);
  return rows.map(({ channel, address, removedAt }) => ({
    channel,
    url: JSON.parse(db.vault.decrypt(address)).url,
    removedAt: new Date(removedAt),
  }));
}

export function listAddresses(
  db: Queryable,
  tenant: string,
  userId: string,
): Promise<{ addressId: string; channel: string }[]> {
  return db.query(sql`
    select address_id as "addressId", channel from batonflow.notification_addresses
     where tenant = ${tenant} and user_id = ${userId} and removed_at is null`);
}

export async function deleteAddress(db: Queryable, { tenant, userId, addressId }: AddressKey): Promise<void> {
  await db.query(sql`
    delete from batonflow.notification_addresses
     where tenant = ${tenant} and address_id = ${addressId} and user_id = ${userId}`);
}
