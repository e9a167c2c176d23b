import { LRUCache } from 'lru-cache';
import type { Fallbacks } from '../core/fallbacks.ts';
import { Loop } from '../core/loop.ts';
import type { Database } from './database.ts';
import { isTransient, wasContended } from './failures.ts';
import { nothing, type Queryable, type Sql, sql } from './sql.ts';

/** A piece of work that is due. It stays due in the database until it is committed, so dropping it loses nothing. */
export interface DueItem<Prepared> {
  /** Unique in its tenant. */
  key: string;
  /** What it holds in memory once it is prepared, if that can be much. */
  bytes?: number;
  /** The one place for users' code. It runs with no lock, and no other item waits for it. */
  prepare(): Prepared | Promise<Prepared>;
}

export interface QueuedWork<Prepared> {
  /** For operators. */
  name: string;
  /** How many items are read, and committed, at a time. */
  pageSize: number;
  /** How many of one tenant's items may be between their read and their commit. */
  maxUnderWay: number;
  findTenants(): Promise<string[]>;
  /** The tenant's due items, the oldest first, without the keys in `except`. It locks nothing. */
  read(tenant: string, except: string[], limit: number): Promise<DueItem<Prepared>[]>;
  /** Waits for no lock. Returns the keys of what someone else holds or has changed, which wait for the next poll. */
  commit(tenant: string, items: Prepared[]): Promise<string[]>;
}

interface Entry<Prepared> {
  key: string;
  bytes: number;
  prepared: Prepared;
}

/** What this worker is doing for one tenant. */
interface TenantState<Prepared> {
  tenant: string;
  underWay: Set<string>;
  bytes: number;
  ready: Entry<Prepared>[];
  /** The halves of batches that failed. */
  suspects: Entry<Prepared>[][];
  skipped: Set<string>;
  lastSkippedAt: number;
}

const nominalBytes = 2048;
const smallBytes = 32 * 1024;
const maxBytesUnderWay = 32 * 1024 * 1024;
const maxBatchBytes = 4 * 1024 * 1024;
const maxKeysLeftOut = 10_000;
const maxSkipMs = 1000;
const maxPostponeMs = 10_000;
const pollsPerPostponement = 20;

/**
 * A background job at which tenants take turns, a page at a time. Each item is prepared by itself, and those that are
 * ready commit together. One that is slow, locked or failing is left out, so that it never blocks those behind it.
 */
export class TenantQueue<Prepared> {
  readonly #work: QueuedWork<Prepared>;
  readonly #fallbacks: Fallbacks;
  readonly #searching: Loop;
  readonly #serving: Loop;
  readonly #states = new Map<string, TenantState<Prepared>>();
  /** Both are in the order of the tenants' turns. */
  readonly #toRead = new Set<TenantState<Prepared>>();
  readonly #toCommit = new Set<TenantState<Prepared>>();
  /** By tenant, the keys that failed. They return after its last failure, so that the items behind them get their try. */
  readonly #postponed: LRUCache<string, Set<string>>;
  #freeBytes = maxBytesUnderWay;
  #stopped = false;

  constructor(work: QueuedWork<Prepared>, { fallbacks, watchdog }: Database, pollMs: number) {
    const onError = (err: unknown): void => this.#reportFailure(err);
    this.#work = work;
    this.#fallbacks = fallbacks;
    this.#searching = new Loop(() => this.#search(), pollMs, onError, watchdog.watch(work.name));
    this.#serving = new Loop(() => this.#serve(), pollMs, onError, watchdog.watch(work.name));
    const ttl = Math.ceil(Math.min(maxPostponeMs, pollMs * pollsPerPostponement));
    this.#postponed = new LRUCache({ maxSize: 4 * maxKeysLeftOut, ttl });
  }

  start(): void {
    this.#stopped = false;
    this.#searching.start();
    this.#serving.start();
  }

  /** Looks for due work before the next poll. */
  wake(inMs?: number): void {
    this.#searching.wake(inMs);
  }

  /** It does not wait for items that are being prepared. */
  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all([this.#searching.stop(), this.#serving.stop()]);
  }

  /** The keys of the tenant's items that have failed lately. */
  postponedOf(tenant: string): string[] {
    return [...(this.#postponed.get(tenant) ?? [])];
  }

  async #search(): Promise<void> {
    for (const tenant of await this.#work.findTenants()) {
      const state = this.#states.get(tenant) ?? newState(tenant);
      this.#states.set(tenant, state);
      // A tenant that is still working its way past locked items must not begin again.
      if (!this.#hasTurn(state) || performance.now() - state.lastSkippedAt > maxSkipMs) state.skipped.clear();
      this.#toRead.add(state);
      this.#serving.wake();
    }
  }

  async #serve(): Promise<void> {
    await this.#takeTurn(this.#toCommit, (state) => this.#commit(state));
    await this.#takeTurn(this.#toRead, (state) => this.#read(state));
    if (this.#toCommit.size + this.#toRead.size > 0) this.#serving.wake();
  }

  async #takeTurn(
    turns: Set<TenantState<Prepared>>,
    step: (state: TenantState<Prepared>) => Promise<void>,
  ): Promise<void> {
    const [state] = turns;
    if (!state || this.#stopped) return;
    turns.delete(state);
    await step(state).catch((err) => this.#reportFailure(err, state.tenant));
    if (state.underWay.size === 0 && !this.#hasTurn(state)) this.#states.delete(state.tenant);
  }

  #hasTurn(state: TenantState<Prepared>): boolean {
    return this.#toRead.has(state) || this.#toCommit.has(state);
  }

  async #read(state: TenantState<Prepared>): Promise<void> {
    const { tenant, underWay, skipped } = state;
    const { pageSize, maxUnderWay } = this.#work;
    const limit = Math.min(pageSize, maxUnderWay - underWay.size);
    if (limit <= 0 || skipped.size >= maxKeysLeftOut) return;
    const items = await this.#work.read(
      tenant,
      [...underWay, ...skipped, ...this.postponedOf(tenant)],
      limit,
    );
    for (const item of items) {
      const bytes = nominalBytes + (item.bytes ?? 0);
      // No tenant gets more than it leaves free, and each may have one small item.
      if (state.bytes + bytes <= this.#freeBytes || (underWay.size === 0 && bytes <= smallBytes)) {
        void this.#prepare(state, item, bytes);
        continue;
      }
      this.#fallbacks.count('due_work_over_memory');
      if (bytes <= smallBytes) return;
      skip(state, item.key);
    }
    if (items.length > 0) this.#toRead.add(state);
  }

  async #prepare(state: TenantState<Prepared>, item: DueItem<Prepared>, bytes: number): Promise<void> {
    const { key } = item;
    state.underWay.add(key);
    state.bytes += bytes;
    this.#freeBytes -= bytes;
    try {
      const prepared = await item.prepare();
      state.ready.push({ key, bytes, prepared });
      this.#toCommit.add(state);
    } catch (error) {
      this.#setAside(state, key, error);
      this.#release(state, { key, bytes });
    }
    this.#serving.wake();
  }

  async #commit(state: TenantState<Prepared>): Promise<void> {
    const batch = state.ready.length > 0 ? this.#takeReady(state) : (state.suspects.pop() ?? []);
    let finished = batch;
    try {
      const items = batch.map(({ prepared }) => prepared);
      for (const key of batch.length > 0 ? await this.#work.commit(state.tenant, items) : []) {
        this.#fallbacks.count('due_work_skipped');
        skip(state, key);
      }
    } catch (error) {
      if (batch.length > 1 && (wasContended(error) || !isTransient(error))) {
        this.#fallbacks.count('due_work_split');
        const half = Math.ceil(batch.length / 2);
        state.suspects.push(batch.slice(half), batch.slice(0, half));
        finished = [];
      } else for (const { key } of batch) this.#setAside(state, key, error);
    }
    for (const entry of finished) this.#release(state, entry);
    if (state.ready.length + state.suspects.length > 0) this.#toCommit.add(state);
  }

  #takeReady({ ready }: TenantState<Prepared>): Entry<Prepared>[] {
    let [count, bytes] = [0, 0];
    while (count < Math.min(ready.length, this.#work.pageSize) && bytes < maxBatchBytes)
      bytes += (ready[count++] as Entry<Prepared>).bytes;
    return ready.splice(0, count);
  }

  #release(state: TenantState<Prepared>, { key, bytes }: { key: string; bytes: number }): void {
    state.underWay.delete(key);
    state.bytes -= bytes;
    this.#freeBytes += bytes;
    this.#toRead.add(state);
  }

  #setAside(state: TenantState<Prepared>, key: string, err: unknown): void {
    const { tenant } = state;
    if (isTransient(err)) {
      // The database is at fault, and not the item.
      skip(state, key);
      this.#reportFailure(err, tenant);
    } else if (!this.#stopped) {
      const earlier = this.#postponed.get(tenant);
      const keys = earlier && earlier.size < maxKeysLeftOut ? earlier : new Set<string>();
      // The cache measures a value only when it is added.
      this.#postponed.delete(tenant);
      this.#postponed.set(tenant, keys.add(key), { size: keys.size });
      const facts = { job: this.#work.name, tenant, key, err };
      this.#fallbacks.warn(
        'due_work_postponed',
        facts,
        'Some work that is due failed, and is tried again later',
      );
    }
  }

  #reportFailure(err: unknown, tenant?: string): void {
    if (this.#stopped) return;
    const facts = { job: this.#work.name, tenant, err };
    this.#fallbacks.warn('job_failed', facts, 'A background job failed, and is tried again');
  }
}

function newState<Prepared>(tenant: string): TenantState<Prepared> {
  return {
    tenant,
    underWay: new Set(),
    bytes: 0,
    ready: [],
    suspects: [],
    skipped: new Set(),
    lastSkippedAt: 0,
  };
}

function skip(state: TenantState<unknown>, key: string): void {
  state.skipped.add(key);
  state.lastSkippedAt = performance.now();
}

/** For `read`: whether the column's value is none of the keys. The list is hashed, however long it is. */
export function isNoneOf(column: Sql, keys: readonly string[]): Sql {
  return sql`${column}::text <> all(select unnest(${keys}::text[]))`;
}

const maxFound = 200;

/**
 * The tenants that have a row whose `time` has come. The table needs an index on the time, and one on the tenant and
 * the time. It locks nothing, so it may span shards.
 */
export async function findDueTenants(
  db: Queryable,
  table: Sql,
  time: Sql,
  andCondition: Sql = nothing,
): Promise<string[]> {
  const due = sql`select tenant from ${table} where ${time} <= batonflow.now_v2() ${andCondition}`;
  let page = await db.search<{ tenant: string }>(sql`${due} order by ${time} limit ${maxFound}`);
  const tenants = new Set(page.map(({ tenant }) => tenant));
  // A backlog hides other tenants, so each further page begins after the last tenant of the one before.
  for (let after = ''; page.length === maxFound; after = page.at(-1)?.tenant ?? '') {
    page = await db.search(sql`${due} and tenant > ${after} order by tenant, ${time} limit ${maxFound}`);
    for (const { tenant } of page) tenants.add(tenant);
  }
  return [...tenants];
}
