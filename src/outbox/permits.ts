import { randomUUID } from 'node:crypto';
import { tryLock } from '../database/advisory-lock.ts';
import { Batcher } from '../database/batching/batcher.ts';
import { addend, nowPlus, readClock } from '../database/clock.ts';
import type { Database } from '../database/database.ts';
import { routeToShard, sameTenant } from '../database/same-tenant.ts';
import { nothing, type Queryable, rowsOf, type Sql, sql, type Transaction } from '../database/sql.ts';
import type { Wakeups } from '../database/wakeups.ts';
import type { LeasedEntry, Permit, RateLimit } from './entry.ts';

// A claim takes a permit for each attempt at an operation with a rate limit, in its own commit. The permit names the
// last moment at which the handler may be called, and counts from then. Once the handler has been called, it counts
// from that time instead. So a worker that is slow, paused or dead can waste a permit, but cannot exceed the limit.

interface PermitsDependencies {
  database: Database;
  wakeups: Wakeups;
  leaseMs: number;
  pollMs: number;
}

interface PermitRow {
  tenant: string;
  id: string;
  rate: RateLimit;
}

interface Slice {
  operation: string;
  attempts: number;
  begunBy: number;
  expiresAt: number;
}

/** The database's time, and how long ago at most it was. */
interface Reading {
  now: number;
  ageMs(): number;
}

/** What is left of a limit. */
export interface Allowance {
  room: number;
  /** No permit comes free sooner, unless one is given back. */
  nextInMs: number;
  /** Its permits are in so many rows that they should be merged. */
  isScattered: boolean;
}

/** Thrown in place of calling a handler whose permit no longer holds. */
export class PermitLapsed extends Error {}

const minBeginMs = 1000;
const maxTurnsRead = 200;
const maxRowsCounted = 2000;
const slicesPerWindow = 500;

/** The clock drops fractions of a millisecond, which would shorten a window. One that a test has set has none. */
const nowRoundedUp: Sql = sql`(batonflow.now_v2()
  + (batonflow.now_v2() = date_trunc('milliseconds', statement_timestamp()))::int * interval '1 ms')`;

/** The tenant in the rows of the permits that this tenant's attempts take. */
function holderOf({ perTenant }: RateLimit, tenant: string): string {
  return perTenant ? tenant : '';
}

/** Stands for the tenant in the permits of shared limits. */
export function takerIn(tenant: Sql): Sql {
  return sql`('x' || left(encode(sha256(convert_to(${tenant}, 'UTF8')), 'hex'), 8))::bit(32)::int`;
}

/** For an erasure. The tenant's permits of shared limits go on counting, but no longer say whose they were. */
export async function forgetTaker(db: Queryable, tenant: string): Promise<void> {
  await db.query(sql`
    update batonflow.rate_permits set taker = null where tenant = '' and taker = ${takerIn(sql`${tenant}::text`)}`);
}

/** Attempts with the same key count together. */
export function rateKeyOf(rate: RateLimit, tenant: string): string {
  return `${rate.ids[0]} ${holderOf(rate, tenant)}`;
}

/** Takes and records one worker's permits. */
export class Permits {
  readonly #deps: PermitsDependencies;
  /** How long after its claim an attempt may begin. */
  readonly #beginMs: number;
  readonly #begun: Batcher<PermitRow, void>;
  readonly #unused: Batcher<PermitRow, void>;
  /** By key, until when one permit is kept back, by this process's clock. */
  readonly #keptUntil = new Map<string, number>();
  #reading: Promise<Reading> | undefined;

  constructor(deps: PermitsDependencies) {
    const { database, leaseMs } = deps;
    const batching = (write: (keys: Sql, matches: Sql) => Sql): Batcher<PermitRow, void> =>
      new Batcher<PermitRow, void>({
        contention: database.contention,
        keyOf: (row) => database.batchKey(row),
        flush: async (rows) => {
          const keys = rowsOf('k', rows, {
            tenant: ['text', (row) => row.tenant],
            permit_id: ['uuid', (row) => row.id],
            per_ms: ['bigint', (row) => row.rate.perMs],
          });
          const matches = sql`${sameTenant('p', 'k')} and p.permit_id = k.permit_id ${routeToShard(database, 'p', rows)}`;
          await database.query(write(keys, matches));
          return rows.map(() => undefined);
        },
      });
    this.#deps = deps;
    this.#beginMs = Math.max(leaseMs, minBeginMs);
    this.#begun = batching(
      (keys, matches) => sql`
        update batonflow.rate_permits p
           set begun_by = ${nowRoundedUp}, expires_at = ${nowRoundedUp} + ${addend(sql`k.per_ms`)} * interval '1 ms'
          from ${keys} where ${matches}`,
    );
    this.#unused = batching(
      (keys, matches) => sql`delete from batonflow.rate_permits p using ${keys} where ${matches}`,
    );
  }

  /** What each of these tenants may still begin. It holds only under `tryLock`. */
  async read(
    db: Queryable,
    rate: RateLimit,
    tenants: readonly string[],
    as: 'inTurn' | 'suspects' = 'inTurn',
  ): Promise<(tenant: string) => Allowance> {
    // Permits from before a change of `perTenant` count too: all of them for a shared limit, or else those of each taker.
    const takers = sql`array(select ${takerIn(sql`name`)} from unnest(${tenants}::text[]) as name)`;
    const holder = rate.perTenant
      ? sql`coalesce(nullif(tenant, ''), (${tenants}::text[])[array_position(${takers}, taker)])`
      : sql`''::text`;
    const shared = this.#deps.database.outages.isDown({ tenant: '' }) ? [] : [''];
    const rows = await db.query<{ holder: string } & Record<'taken' | 'count' | 'first' | 'now', number>>(sql`
      select ${holder} as holder, sum(attempts) as taken, min(begun_by) as first, batonflow.now_v2() as now,
             count(*) filter (where begun_by <= batonflow.now_v2() and (tenant <> '') = ${rate.perTenant}::boolean) as count
        from batonflow.rate_permits
       where operation = any(${rate.ids}::text[]) and begun_by > ${nowPlus(-rate.perMs)}
             ${rate.perTenant ? sql`and tenant = any(${[...shared, ...tenants]}::text[])` : nothing}
       group by 1`);
    const byHolder = new Map(rows.map((row) => [row.holder, row]));
    for (const [key, until] of this.#keptUntil) if (until < performance.now()) this.#keptUntil.delete(key);
    return (tenant) => {
      const { taken = 0, count = 0, first = 0, now = 0 } = byHolder.get(holderOf(rate, tenant)) ?? {};
      const kept = as === 'inTurn' && this.#keptUntil.has(rateKeyOf(rate, tenant)) ? 1 : 0;
      return {
        room: Math.max(0, rate.limit - taken - kept),
        nextInMs: Math.min(first - now, 0) + rate.perMs,
        isScattered: count > maxRowsCounted,
      };
    };
  }

  /** Those of the tenants who have lately had a permit of a shared limit from any worker, the latest last. */
  async lastTakers(rate: RateLimit, tenants: readonly string[]): Promise<string[]> {
    const rows = await this.#deps.database.query<{ name: string }>(sql`
      select name
        from (select taker, begun_by from batonflow.rate_permits
               where operation = ${rate.ids[0]} and tenant = '' order by begun_by desc limit ${maxTurnsRead}) latest,
             unnest(${tenants}::text[]) with ordinality as asked(name, place)
       where taker = ${takerIn(sql`name`)}
       group by name, place order by max(begun_by), place`);
    return rows.map(({ name }) => name);
  }

  /** Suspects look only at each poll, so a backlog would take every permit before them. */
  keepForSuspect(rate: RateLimit, tenant: string, isWaiting: boolean): void {
    const until = performance.now() + Math.max(3 * this.#deps.pollMs, 1000);
    if (isWaiting) this.#keptUntil.set(rateKeyOf(rate, tenant), until);
    else this.#keptUntil.delete(rateKeyOf(rate, tenant));
  }

  /** False if another worker is taking permits of this limit. The lock ends with the transaction. */
  tryLock(tx: Transaction, rate: RateLimit, tenant: string): Promise<boolean> {
    return tryLock(tx, ...rate.ids.map((id) => `batonflow.rate ${id} ${holderOf(rate, tenant)}`));
  }

  /** Gives each of the entries, which share a key, a permit. The caller has the lock, and has seen room for them. */
  async take(tx: Transaction, rate: RateLimit, entries: readonly LeasedEntry[]): Promise<void> {
    if (entries.length === 0) return;
    const tenant = holderOf(rate, (entries[0] as LeasedEntry).tenant);
    const ids = entries.map(() => randomUUID());
    const [taken] = await tx.query<{ beginBy: number }>(sql`
      insert into batonflow.rate_permits (tenant, permit_id, operation, taker, begun_by, expires_at)
      select ${tenant}, id, ${rate.ids[0]}, ${takerIn(sql`name`)},
             ${nowPlus(this.#beginMs)}, ${nowPlus(this.#beginMs + rate.perMs)}
        from unnest(${ids}::uuid[], ${entries.map((entry) => entry.tenant)}::text[]) as permit(id, name)
      returning begun_by as "beginBy"`);
    for (const [index, entry] of entries.entries())
      entry.permit = this.#permit({ tenant, id: ids[index] as string, rate }, taken?.beginBy as number);
  }

  /**
   * Leaves one row for each slice of the window, which counts from the last of its attempts. So a claim reads a bounded
   * number of rows however high the limit is. The latest permits stay apart, since they tell whose turn has been.
   */
  async merge(tx: Transaction, rate: RateLimit, tenant: string): Promise<void> {
    const holder = holderOf(rate, tenant);
    const slices = await tx.query<Slice>(sql`
      with free as materialized (
        select permit_id from batonflow.rate_permits
         where operation = any(${rate.ids}::text[]) and tenant = ${holder}
           and begun_by > ${nowPlus(-rate.perMs)} and begun_by <= batonflow.now_v2()
         order by begun_by desc offset ${maxTurnsRead}
           for update skip locked),
      merged as (
        delete from batonflow.rate_permits
         where tenant = ${holder} and permit_id = any(array(select permit_id from free))
        returning *)
      select operation, sum(attempts) as attempts, max(begun_by) as "begunBy", max(expires_at) as "expiresAt" from merged
       group by operation, floor(extract(epoch from begun_by) * 1000 / ${rate.perMs / slicesPerWindow}::numeric)`);
    if (slices.length === 0) return;
    await tx.query(sql`
      insert into batonflow.rate_permits (tenant, permit_id, operation, attempts, begun_by, expires_at)
      select ${holder}, s.id, s.operation, s.attempts, s.begun_by, s.expires_at from ${rowsOf('s', slices, {
        id: ['uuid', () => randomUUID()],
        operation: ['text', (slice) => slice.operation],
        attempts: ['int', (slice) => slice.attempts],
        begun_by: ['timestamptz', (slice) => slice.begunBy],
        expires_at: ['timestamptz', (slice) => slice.expiresAt],
      })}`);
  }

  #permit(row: PermitRow, beginBy: number): Permit {
    const { database, wakeups } = this.#deps;
    let reading: Reading | undefined;
    let recorded: Promise<void> | undefined;
    const onError = (err: unknown): void =>
      database.fallbacks.warn(
        'permit_unrecorded',
        { err, operation: row.rate.ids[0] },
        'A permit could not be updated, and counts for longer than it need',
      );
    // The other half of the time is a margin for a pause between this check and the call.
    const isInTime = (): boolean =>
      reading !== undefined && reading.now + reading.ageMs() < beginBy - this.#beginMs / 2;
    return {
      prepare: async () => {
        reading = await this.#readClock();
      },
      spend: async (handler) => {
        if (!recorded && !isInTime()) {
          reading = await this.#extend(row).catch((err) => void onError(err));
          if (reading) beginBy = reading.now + this.#beginMs;
        }
        if (recorded || !isInTime())
          throw new PermitLapsed('The attempt did not begin in time for its permit.');
        try {
          return handler();
        } finally {
          recorded = this.#begun.submit(row).catch(onError);
        }
      },
      end: () => {
        recorded ??= this.#unused.submit(row).then(() => wakeups.announce('outbox-ready'), onError);
        return recorded;
      },
    };
  }

  /** The attempts of one claim share a reading. */
  #readClock(): Promise<Reading> {
    const ageMs = stopwatch();
    this.#reading ??= readClock(this.#deps.database)
      .then((now) => ({ now, ageMs }))
      .finally(() => {
        this.#reading = undefined;
      });
    return this.#reading;
  }

  /** Gives an attempt more time to begin, if its permit still counts. The lock keeps a claim from missing that. */
  #extend({ tenant, id, rate }: PermitRow): Promise<Reading | undefined> {
    return this.#deps.database.batchTransaction(async (tx) => {
      if (!(await this.tryLock(tx, rate, tenant))) return undefined;
      const ageMs = stopwatch();
      const [extended] = await tx.query<{ beginBy: number }>(sql`
        update batonflow.rate_permits
           set begun_by = ${nowPlus(this.#beginMs)}, expires_at = ${nowPlus(this.#beginMs + rate.perMs)}
         where tenant = ${tenant} and permit_id = ${id}::uuid and expires_at > batonflow.now_v2()
        returning begun_by as "beginBy"`);
      return extended && { now: extended.beginBy - this.#beginMs, ageMs };
    });
  }
}

/** The monotonic clock stands still while the machine sleeps, and the other may be set back. */
function stopwatch(): () => number {
  const [monotonic, wall] = [performance.now(), Date.now()];
  return () => Math.max(performance.now() - monotonic, Date.now() - wall);
}
