import { randomUUID } from 'node:crypto';
import { Semaphore } from 'async-mutex';
import { allFinished } from '../../core/async.ts';
import { hasCode } from '../../core/errors.ts';
import type { Caller } from '../../core/identity.ts';
import type { RetryPolicy } from '../../core/retry-policy.ts';
import { nowPlus } from '../../database/clock.ts';
import { encodeOwn } from '../../database/codec.ts';
import { type Queryable, sql } from '../../database/sql.ts';
import { type DueItem, findDueTenants, isNoneOf, type QueuedWork } from '../../database/tenant-queue.ts';
import type { Entry } from '../../outbox/entry.ts';
import { insertEntries } from '../../outbox/write-entries.ts';
import type { KnownPerson, People, Principal } from '../../people/people.ts';
import { notificationKinds } from '../../tasks/task.ts';
import { readPreferences } from '../preferences.ts';
import { listAddresses } from './addresses.ts';
import { type ChannelDependencies, retryDelayMs } from './collect.ts';
import { type ChannelMessage, readDigest, readRequestDigest } from './digest.ts';
import type { OutsideChannel } from './options.ts';

// About half a day of attempts, which an address that asks for short pauses must not use up in minutes.
const policy: RetryPolicy = {
  maxAttempts: 20,
  deferForMs: 24 * 3_600_000,
  initialDelayMs: 10_000,
  maxDelayMs: 3_600_000,
  timeoutMs: 60_000,
};
const peopleAtOnce = 4;
const maxNames = 20;

export function channelTarget(channel: OutsideChannel): string {
  return `batonflow:${channel}`;
}

/** Someone whose window has ended, with what the directory says of them. */
interface Recipient {
  userId: string;
  person?: KnownPerson;
  /** Undefined for someone who has left. */
  reader?: Principal;
  /** By id, the names of those who have caused notifications about the person's requests. */
  names?: Map<string, string | undefined>;
  isDirectoryDown?: boolean;
}

/** Turns each person's batch into messages when its window ends. `failingOf` names notifications not to wait for. */
export function closing(
  deps: ChannelDependencies,
  failingOf: (tenant: string) => string[],
): QueuedWork<Recipient> {
  const { database } = deps;
  return {
    name: 'sending notifications',
    pageSize: 8,
    maxUnderWay: 24,
    findTenants: () => findDueTenants(database, sql`batonflow.notification_batches`, sql`due_at`),
    read: (tenant, except, limit) => readDue(deps, tenant, except, limit, failingOf(tenant)),
    async commit(tenant, recipients) {
      const enabled = await readEnabledChannels(database);
      const slots = new Semaphore(peopleAtOnce);
      const closed = await allFinished(
        recipients.map((each) => slots.runExclusive(() => closeBatch(deps, tenant, each, enabled))),
      );
      return recipients.filter((_, index) => !closed[index]).map(({ userId }) => userId);
    },
  };
}

/** A batch stays open until all that committed within its window is collected, and any backlog after an outage too. */
async function readDue(
  { database, people }: ChannelDependencies,
  tenant: string,
  except: string[],
  limit: number,
  failing: string[],
): Promise<DueItem<Recipient>[]> {
  const due = await database.query<{ userId: string }>(sql`
    with uncollected as materialized (
      select collect_at from batonflow.task_notifications
       where tenant = ${tenant} and collect_at is not null and ${isNoneOf(sql`notification_id`, failing)}
       order by collect_at limit 1)
    select user_id as "userId"
      from (select user_id, due_at from batonflow.notification_batches
             where tenant = ${tenant} and due_at <= batonflow.now_v2() and ${isNoneOf(sql`user_id`, except)}
             order by due_at limit ${limit}) b
     where not exists (select from uncollected
                        where collect_at <= b.due_at or collect_at < batonflow.now_v2() - interval '1 minute')`);
  return Array.from(new Set(due.map(({ userId }) => userId)), (userId) => ({
    key: userId,
    prepare: () => lookUp({ database, people }, tenant, userId),
  }));
}

async function lookUp(
  { database, people }: { database: Queryable; people: People },
  tenant: string,
  userId: string,
): Promise<Recipient> {
  try {
    const person = await people.find(tenant, userId);
    if (people.hasDirectory && !person) return { userId };
    const caller: Caller = {
      tenant,
      actor: { kind: 'user', userId },
      roles: person?.roles ?? [],
      rights: [],
    };
    const reader = await people.principalOf(database, caller);
    return { userId, person, reader, names: await readNames(database, people, tenant, userId) };
  } catch (error) {
    if (!hasCode(error, 'directory_unavailable')) throw error;
    return { userId, isDirectoryDown: true };
  }
}

async function readNames(
  db: Queryable,
  people: People,
  tenant: string,
  userId: string,
): Promise<Recipient['names']> {
  if (!people.hasDirectory) return undefined;
  const causers = await db.query<{ id: string }>(sql`
    select distinct caused_by as id
      from (select caused_by from batonflow.request_notifications
             where tenant = ${tenant} and user_id = ${userId} and read_at is null and caused_by is not null
               and created_at > batonflow.now_v2() - interval '48 hours'
             order by created_at desc limit ${maxNames}) newest`);
  const named = causers.map(async ({ id }) => [id, (await people.find(tenant, id))?.name] as const);
  return new Map(await Promise.all(named));
}

/** Replaces a person's batch with outbox entries, in one commit. Returns false if another worker has it. */
async function closeBatch(
  { database, wakeups }: ChannelDependencies,
  tenant: string,
  recipient: Recipient,
  enabled: readonly EnabledChannel[],
): Promise<boolean> {
  const { userId } = recipient;
  const ofPerson = sql`tenant = ${tenant} and user_id = ${userId}`;
  const rows = await database.query<{ partId: string; isDue: boolean }>(sql`
    select part_id as "partId", due_at <= batonflow.now_v2() as "isDue"
      from batonflow.notification_batches where ${ofPerson}`);
  if (!rows.some(({ isDue }) => isDue)) return false;
  const partIds = rows.map(({ partId }) => partId);
  const ofBatch = sql`${ofPerson} and part_id = any(${partIds}::uuid[])`;

  const entries = recipient.isDirectoryDown
    ? undefined
    : await makeEntries(database, recipient, partIds, enabled);
  return database.batchTransaction(async (tx) => {
    const held = await tx.query(sql`
      select from batonflow.notification_batches where ${ofBatch} for update skip locked`);
    if (held.length < partIds.length) return false;
    if (!entries) {
      await tx.query(sql`
        update batonflow.notification_batches set due_at = ${nowPlus(retryDelayMs)} where ${ofBatch}`);
      return true;
    }
    await tx.query(sql`delete from batonflow.notification_batches where ${ofBatch}`);
    if (entries.length === 0) return true;
    await tx.query(insertEntries(tx.vault, entries, 0));
    tx.afterCommit(() => wakeups.announce('outbox-ready'));
    return true;
  });
}

/** One for each of the person's addresses, so that a bad one holds up no other. */
async function makeEntries(
  database: Queryable,
  { userId, person, reader, names }: Recipient,
  partIds: readonly string[],
  enabled: readonly EnabledChannel[],
): Promise<Entry[]> {
  if (!reader) return [];
  const { tenant } = reader;
  const addresses = await listAddresses(database, tenant, userId);
  const email = person?.email?.trim();
  if (email) addresses.push({ channel: 'email', addressId: email });
  const reachable = enabled.filter(({ channel }) => addresses.some((each) => each.channel === channel));
  if (reachable.length === 0) return [];

  const preferences = await readPreferences(database, tenant, userId);
  // Someone who may not work on tasks may still make requests.
  const readers = person?.canAnswer === false ? [readRequestDigest] : [readDigest, readRequestDigest];
  const entries: Entry[] = [];
  for (const { channel, since } of reachable) {
    const kinds = notificationKinds.filter((kind) => preferences[kind][channel]);
    for (const read of readers) {
      const digest = await read(database, reader, partIds, { kinds, since });
      if (digest.count === 0) continue;
      for (const each of digest.requests ?? []) each.causedByName = names?.get(each.causedBy ?? '');
      const content = { ...digest, userId, locale: person?.locale, timeZone: person?.timeZone };
      for (const { addressId: to } of addresses.filter((each) => each.channel === channel))
        entries.push(toEntry(tenant, channel, { ...content, to }));
    }
  }
  return entries;
}

export function toEntry(tenant: string, channel: OutsideChannel, message: ChannelMessage): Entry {
  return {
    tenant,
    entryId: `message-${randomUUID()}`,
    runId: null,
    step: null,
    lane: null,
    kind: 'dispatch',
    target: channelTarget(channel),
    payload: encodeOwn(message),
    envelope: { headers: {}, policy },
  };
}

// The database records which channels are on, since any process may write a notification.

interface EnabledChannel {
  channel: OutsideChannel;
  since: number;
}

/** Keeps this worker's channels on, and switches off the others that no worker has served for an hour. */
export async function declareChannels(db: Queryable, own: readonly OutsideChannel[]): Promise<void> {
  if (own.length > 0) {
    await db.query(sql`
      insert into batonflow.notification_channels (channel, since, seen_at)
      select channel, batonflow.now_v2(), batonflow.now_v2() from unnest(${own}::text[]) as channel
          on conflict (channel) do update set seen_at = excluded.seen_at`);
  }
  await db.query(sql`
    delete from batonflow.notification_channels
     where channel <> all(${own}::text[]) and seen_at < batonflow.now_v2() - interval '1 hour'`);
}

function readEnabledChannels(db: Queryable): Promise<EnabledChannel[]> {
  return db.query(sql`select channel, since from batonflow.notification_channels`);
}
