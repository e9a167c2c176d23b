import { LRUCache } from 'lru-cache';
import { nothing, type Queryable, type Sql, sql } from '../database/sql.ts';
import type { ScopedStore, ScopedTable } from './scoped-store.ts';

/** A kind of definition whose versions never change. Its table also has the columns `version` and `digest`. */
interface VersionedKind<Value> {
  table: ScopedTable;
  nameColumn: Sql;
  contentColumn: Sql;
  maxCached: number;
  parse(content: string, db: Queryable, key: VersionKey): Promise<Parsed<Value>>;
  notFound(version: VersionKey): Error;
}

interface Parsed<Value> {
  value: Value;
  /** The memory that it will hold. */
  bytes: number;
}

const maxCachedBytes = 24 * 1024 * 1024;

export interface VersionKey {
  store: ScopedStore;
  name: string;
  version: number;
}

/**
 * Loads and caches versions. It goes by scope and digest, because a name and a version number can be used again after
 * a publication rolls back or a tenant is erased.
 */
export class VersionCache<Value extends object> {
  readonly #kind: VersionedKind<Value>;
  readonly #values: LRUCache<string, Value>;
  readonly #parsing = new Map<string, Promise<Value>>();
  /** A committed system version is never deleted, so its digest is read only once. */
  readonly #systemDigests = new LRUCache<string, string>({ max: 10_000 });

  constructor(kind: VersionedKind<Value>) {
    this.#kind = kind;
    this.#values = new LRUCache({ max: kind.maxCached, maxSize: maxCachedBytes });
  }

  /** `isCommitted` is false if `db` may be the transaction that is publishing the version. */
  async load(db: Queryable, key: VersionKey, { isCommitted }: { isCommitted: boolean }): Promise<Value> {
    const digests = key.store.kind === 'system' ? this.#systemDigests : undefined;
    const name = `${key.version}:${key.name}`;
    const digest = digests?.get(name) ?? (await this.#read(db, key, sql`digest`));
    if (isCommitted) digests?.set(name, digest);
    return this.loadByDigest(db, key, digest);
  }

  /** Runs no statement when the version is cached. Callers share the result, and must not change it. */
  async loadByDigest(db: Queryable, key: VersionKey, digest: string): Promise<Value> {
    const cacheKey = digest + key.store.scope;
    const cached = this.#values.get(cacheKey);
    if (cached) return cached;
    const content = await this.#read(db, key, this.#kind.contentColumn, sql`and digest = ${digest}`);
    // Concurrent loads share the parse, and not the read, which may be waiting for the connection that one holds.
    return (
      this.#values.get(cacheKey) ?? this.#parsing.get(cacheKey) ?? this.#parse(db, key, cacheKey, content)
    );
  }

  #parse(db: Queryable, key: VersionKey, cacheKey: string, content: string): Promise<Value> {
    db.fallbacks.count('definition_loaded');
    const parsing = this.#kind
      .parse(content, db, key)
      .then(({ value, bytes }) => {
        this.#values.set(cacheKey, value, { size: Math.min(bytes, maxCachedBytes) });
        return value;
      })
      .finally(() => this.#parsing.delete(cacheKey));
    this.#parsing.set(cacheKey, parsing);
    return parsing;
  }

  async #read(db: Queryable, key: VersionKey, column: Sql, condition: Sql = nothing): Promise<string> {
    const { table, nameColumn, notFound } = this.#kind;
    const [row] = await db.query<{ value: string }>(sql`
      select ${column} as value from ${key.store.rows(table)}
         and ${nameColumn} = ${key.name} and version = ${key.version} ${condition}`);
    if (!row) throw notFound(key);
    return row.value;
  }
}
