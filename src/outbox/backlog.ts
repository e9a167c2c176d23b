import { groupBy } from '../core/collections.ts';
import { Loop } from '../core/loop.ts';
import type { Database } from '../database/database.ts';
import { Horizon } from '../database/horizon.ts';
import { nothing, type Queryable, rowsOf, type Sql, sql } from '../database/sql.ts';
import {
  type Claimer,
  countRunning,
  type DueEntry,
  dueColumns,
  type Left,
  type Limit,
  limitOf,
  lockedEntryPauseMs,
} from './claimer.ts';
import type { RateLimit } from './entry.ts';
import { isNoSuspect } from './interruptions.ts';
import type { Permits } from './permits.ts';
import type { Slots } from './slots.ts';

export interface SearchDependencies {
  database: Database;
  slots: Slots;
  claimer: Claimer;
  permits: Permits;
  pollMs: number;
  onError(error: unknown): void;
}

/** One tenant's due entries. */
interface Queue {
  tenant: string;
  /** No earlier one is known to wait. */
  since: number;
  /** Its last page held entries that could not be claimed, such as those behind another in a lane. */
  isCluttered: boolean;
  /** Its last page may have held locked entries. */
  skipsLocked: boolean;
}

/** Only the first `offered` entries may be claimed. */
type Page = Queue & { size: number; offered: number };

const maxPageSize = 250;
const maxTenantsPerPass = 32;
// A search for tenants reads every entry that is new, so a burst must not cause one after each commit.
const pauseByCost = 4;

/**
 * Serves one target while its entries have to wait, in a loop that holds up no other. Tenants take turns, and each
 * turn reads only the head of that tenant's queue.
 */
export class Backlog {
  readonly loop: Loop;
  readonly #deps: SearchDependencies;
  readonly #target: string;
  readonly #rate: RateLimit | undefined;
  readonly #onDrained: () => void;
  readonly #horizon = new Horizon();
  /** In the order of their turns. */
  readonly #queues = new Map<string, Queue>();
  /** When to search for tenants next, and the earliest that it may, by this process's clock. */
  #searchAt = 0;
  #earliestSearchAt = 0;
  /** The last search saw expired leases, whose entries join their queues once those have been ended. */
  #sawExpired = false;
  /** Who got the last permits, in order. They go behind the tenants who have come by the time of the next. */
  #lastPermitted: string[] = [];

  constructor(deps: SearchDependencies, target: string, onDrained: () => void) {
    const { database, pollMs, onError } = deps;
    this.#deps = deps;
    this.#target = target;
    this.#rate = deps.slots.destinations.get(target)?.rateLimit;
    this.#onDrained = onDrained;
    this.loop = new Loop(() => this.#pass(), pollMs, onError, database.watchdog.watch('outbox'));
  }

  /** Takes over from a search that began at the time `from`, and found these entries first. */
  begin(entries: readonly DueEntry[], from: number): void {
    for (const { tenant, availableAt } of entries) this.#add(tenant, availableAt);
    this.#horizon.resumeFrom(from);
    this.#searchAt = 0;
    this.#deps.slots.backlogged.add(this.#target);
    this.loop.start();
  }

  lookForTenants(): void {
    this.#searchAt = Math.min(this.#searchAt, this.#earliestSearchAt);
    this.loop.wake();
  }

  #add(tenant: string, since: number): void {
    const queue = this.#queues.get(tenant);
    if (queue) queue.since = Math.min(queue.since, since);
    else this.#queues.set(tenant, { tenant, since, isCluttered: false, skipsLocked: false });
  }

  get #isEmpty(): boolean {
    return this.#queues.size === 0 && !this.#sawExpired;
  }

  async #pass(): Promise<void> {
    const { database, slots } = this.#deps;
    if (this.#isEmpty) return;
    if (performance.now() >= this.#searchAt) await this.#findTenants();
    for (const queue of this.#queues.values())
      if (database.outages.isDown(queue)) this.#queues.delete(queue.tenant);
    const pages = await this.#nextPages();
    for (const batch of groupBy(pages, (page) => `${database.batchKey(page)} ${page.skipsLocked}`).values()) {
      await this.#serve(batch);
      this.loop.progressed();
    }
    if (!this.#isEmpty) return this.loop.wake(this.#searchAt - performance.now());
    slots.backlogged.delete(this.#target);
    this.#onDrained();
  }

  async #findTenants(): Promise<void> {
    const { database, pollMs } = this.#deps;
    const began = performance.now();
    this.#searchAt = began + pollMs;
    let searchedFrom = 0;
    await this.#horizon.search(async (from) => {
      searchedFrom = from;
      const { now, rows } = await withNow<{ tenant: string; since: number; leasedUntil: number | null }>(
        database,
        sql`select o.tenant, min(o.available_at) as since,
                   min(o.available_at) filter (where o.lease_token is not null) as "leasedUntil"
              from batonflow.outbox o
             where o.target = ${this.#target} and ${isInView(from, pollMs)}
             group by o.tenant`,
        sql`order by found.since`,
      );
      this.#sawExpired = rows.some(({ leasedUntil }) => leasedUntil !== null && leasedUntil <= now);
      for (const { tenant, since } of rows) {
        if (since <= now) this.#add(tenant, since);
        else this.#searchAt = Math.min(this.#searchAt, performance.now() + since - now);
      }
      return now;
    });
    const isServed = !(this.#rate || this.#sawExpired) || (await this.#serveOutOfTurn(searchedFrom));
    if (!isServed || this.#sawExpired) {
      this.#horizon.resumeFrom(searchedFrom);
      this.#searchAt = Math.min(this.#searchAt, performance.now() + lockedEntryPauseMs);
    }
    this.#earliestSearchAt = performance.now() + Math.min((performance.now() - began) * pauseByCost, pollMs);
    this.#searchAt = Math.max(this.#searchAt, this.#earliestSearchAt);
  }

  /** Withdrawn entries need no permit, wherever they are in a queue, and expired leases are in none. False if some are left. */
  async #serveOutOfTurn(from: number): Promise<boolean> {
    const { database, claimer } = this.#deps;
    // Leases come first, since one tenant's withdrawn entries may fill the page for as long as they lack room.
    const found = await database.search<DueEntry>(sql`
      select ${dueColumns} from batonflow.outbox o
       where o.target = ${this.#target} and ${isInView(from, 0)}
         and (o.withdrawn or o.lease_token is not null) is true
       order by o.lease_token is null
       limit ${maxPageSize}`);
    await claimer.reap(found.filter(({ withdrawn }) => !withdrawn));
    const left = await claimer.serve(found.filter(({ withdrawn }) => withdrawn));
    return left.size === 0 && found.length < maxPageSize;
  }

  /** The tenants whose turn it is, among those for whom there is room. */
  async #nextPages(): Promise<Page[]> {
    const { database, slots } = this.#deps;
    const { limit, rateLimit } = slots.destinations.get(this.#target) ?? {};
    const isShared = [limit, rateLimit].some((each) => each?.perTenant === false);
    // A limit that all tenants share cannot be counted without every Citus node.
    if (slots.room(this.#target) === 0 || (isShared && database.outages.isOngoing)) return [];
    const limitedRoom = await this.#readLimitedRoom();
    const permittedRoom = await this.#readPermittedRoom();
    const queues = [...this.#queues.values()];
    let maxTurns = Math.min(maxTenantsPerPass, slots.room(this.#target));
    if (this.#rate?.perTenant === false) maxTurns = Math.min(maxTurns, permittedRoom(''));
    if (limit?.perTenant === false) {
      // Nothing can be kept back from a limit that all share. In plain turns, the slowest tenant would come to hold it all.
      queues.sort((a, b) => slots.running(this.#target, a.tenant) - slots.running(this.#target, b.tenant));
      maxTurns = Math.min(maxTurns, limitedRoom(''));
    }
    const turns: [Queue, number][] = [];
    for (const queue of queues) {
      if (turns.length >= maxTurns) break;
      const { tenant } = queue;
      const room = Math.min(slots.room(this.#target, tenant), limitedRoom(tenant), permittedRoom(tenant));
      if (room > 0) turns.push([queue, room]);
    }
    // With Citus the shards are served one after another, and the first must not take all of a limit that they share.
    const isRationed = database.sharded && isShared;
    // One more than there is room for tells whether the queue has ended.
    return turns.map(([queue, room]) => ({
      offered: isRationed && turns.length > 1 ? Math.ceil(room / turns.length) : maxPageSize,
      size: queue.isCluttered ? maxPageSize : Math.min(maxPageSize, Math.ceil(room / turns.length) + 1),
      ...queue,
    }));
  }

  /** It takes no lock, so the claim counts again. */
  async #readLimitedRoom(): Promise<(tenant: string) => number> {
    const { database, slots } = this.#deps;
    const destination = slots.destinations.get(this.#target);
    const limit = destination?.limit?.limit;
    if (limit === undefined) return () => Number.POSITIVE_INFINITY;
    const of = (tenant: string): Limit => limitOf(destination, tenant) as Limit;
    const running = await countRunning(database, Array.from(this.#queues.keys(), of));
    return (tenant) => limit - (running.get(of(tenant).key) ?? 0);
  }

  /** The same for a rate limit. It has the loop woken when a tenant who has no permit may get one. */
  async #readPermittedRoom(): Promise<(tenant: string) => number> {
    if (!this.#rate) return () => Number.POSITIVE_INFINITY;
    const { database, permits } = this.#deps;
    const tenants = this.#rate.perTenant ? [...this.#queues.keys()] : [''];
    const allowanceOf = await permits.read(database, this.#rate, tenants);
    const allowances = tenants.map(allowanceOf);
    for (const { room, nextInMs } of allowances) if (room === 0) this.loop.wake(nextInMs);
    if (allowances.some(({ room }) => room > 0)) {
      this.#sendToBack(this.#lastPermitted.splice(0));
      if (!this.#rate.perTenant && this.#queues.size > 1)
        this.#sendToBack(await permits.lastTakers(this.#rate, [...this.#queues.keys()]));
    }
    return (tenant) => allowanceOf(tenant).room;
  }

  #sendToBack(tenants: readonly string[]): void {
    for (const tenant of tenants) {
      const queue = this.#queues.get(tenant);
      if (queue && this.#queues.delete(tenant)) this.#queues.set(tenant, queue);
    }
  }

  async #serve(pages: Page[]): Promise<void> {
    const { database, claimer } = this.#deps;
    const found = groupBy(await readPages(database, this.#target, pages), ({ tenant }) => tenant);
    const own = pages.map(({ tenant }) => found.get(tenant) ?? []);
    const inTurn = own
      .flatMap((page, index) => page.slice(0, pages[index]?.offered).map((entry, turn) => ({ entry, turn })))
      .sort((a, b) => a.turn - b.turn);
    const leftBy = await claimer.serve(inTurn.map(({ entry }) => entry));
    if (this.#rate)
      for (const { entry } of inTurn) if (!leftBy.has(entry)) this.#lastPermitted.push(entry.tenant);
    for (const [index, { tenant, size, offered }] of pages.entries()) {
      const page = own[index] as DueEntry[];
      for (const entry of page.slice(offered)) leftBy.set(entry, 'room');
      const firstLeft = (reason: Left): DueEntry | undefined =>
        page.find((entry) => leftBy.get(entry) === reason);
      // Locked entries must not keep the queue from moving on. A search for tenants comes back to them.
      const waiting = page.find((entry) => leftBy.get(entry) === 'room' || leftBy.get(entry) === 'rate');
      const next = waiting ?? (page.length === size ? page.at(-1) : firstLeft('lock'));
      const skipsLocked = firstLeft('lock') !== undefined;
      const isCluttered = skipsLocked || firstLeft('lane') !== undefined;
      // A tenant keeps its turn if another worker was first to the permit.
      const lacksPermit = firstLeft('rate') !== undefined;
      if (!lacksPermit) this.#queues.delete(tenant);
      if (next) this.#queues.set(tenant, { tenant, since: next.availableAt, isCluttered, skipsLocked });
      if (!next || page.some((entry) => (leftBy.get(entry) ?? 'lane') === 'lane')) this.loop.wake();
      else if (skipsLocked || lacksPermit) this.loop.wake(lockedEntryPauseMs);
    }
  }
}

/** The first due entries of each of these queues, which are on one shard, and either all skip locked entries or none. */
function readPages(db: Queryable, target: string, pages: readonly Page[]): Promise<DueEntry[]> {
  // "is true" keeps the planner to the index that has the tenant.
  return db.query<DueEntry>(sql`
    select head.* from ${rowsOf('q', pages, {
      tenant: ['text', (page) => page.tenant],
      since: ['timestamptz', (page) => page.since],
      size: ['int', (page) => page.size],
    })},
           lateral (select ${dueColumns} from batonflow.outbox o
                     where o.target = ${target} and o.tenant = q.tenant ${db.onShard('o', pages)}
                       and o.lease_token is null and o.available_at between q.since and batonflow.now_v2()
                       and (${isNoSuspect}) is true
                     order by o.available_at
                     limit q.size ${pages[0]?.skipsLocked ? sql`for update skip locked` : nothing}) head
     order by head."availableAt"`);
}

/** Whether the entry `o` is in the ordinary queue, and due between the time `from` and `withinMs` from now. */
export function isInView(from: number, withinMs: number): Sql {
  return sql`${isNoSuspect} and o.available_at between ${new Date(from).toISOString()}::timestamptz
    and batonflow.now_v2() + ${withinMs}::int * interval '1 ms'`;
}

/** The rows of `query`, which `order` knows as `found`, and the database's time even if there are none. */
export async function withNow<Row extends { tenant: string }>(
  db: Queryable,
  query: Sql,
  order: Sql,
): Promise<{ now: number; rows: Row[] }> {
  const rows = await db.search<Row & { now: number }>(sql`
    with found as materialized (${query})
    select batonflow.now_v2() as now, found.* from (select 1) one left join found on true ${order}`);
  return { now: rows[0]?.now as number, rows: rows.filter(({ tenant }) => tenant !== null) };
}
