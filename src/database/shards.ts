import { LRUCache } from 'lru-cache';
import { Batcher } from './batcher.ts';
import { sql } from './sql.ts';
import type { Queryable } from './types.ts';

const maxTenants = 100_000;
/** An operator can split a shard. Until that is noticed, Citus refuses the batches that span its parts. */
const freshMs = 10_000;

/** Remembers which Citus shard holds each tenant, so that the tenants of one can share a statement. */
export class Shards {
  readonly #known: LRUCache<string, string>;

  constructor(db: Pick<Queryable, 'query'>) {
    const lookUps = new Batcher({
      keyOf: () => '',
      flush: (wanted: { tenant: string }[]) => readShards(db, wanted),
    });
    this.#known = new LRUCache({
      max: maxTenants,
      ttl: freshMs,
      noDeleteOnStaleGet: true,
      noDeleteOnFetchRejection: true,
      fetchMethod: (tenant) => lookUps.submit({ tenant }),
    });
  }

  /** The same for the tenants of one shard. A tenant stands alone until its shard has been looked up. */
  keyOf(tenant: string): string {
    // The work itself reports a database that is away.
    if (!this.#known.has(tenant)) this.#known.fetch(tenant).catch(() => {});
    return this.#known.get(tenant, { allowStale: true }) ?? `tenant ${tenant}`;
  }
}

/** Tables that have not been distributed are as one shard. */
async function readShards(db: Pick<Queryable, 'query'>, wanted: { tenant: string }[]): Promise<string[]> {
  const rows = await db.query<{ shard: string }>(sql`
    select concat('shard ', (select get_shard_id_for_distribution_column(logicalrelid, w.tenant)
                               from pg_dist_partition where logicalrelid = 'batonflow.runs'::regclass)) as shard
      from unnest(${wanted.map(({ tenant }) => tenant)}::text[]) with ordinality as w(tenant, place)
     order by place`);
  return rows.map(({ shard }) => shard);
}
