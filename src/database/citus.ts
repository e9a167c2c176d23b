import { LRUCache } from 'lru-cache';
import { Batcher } from './batching/batcher.ts';
import type { Contention } from './contention.ts';
import { type Queryable, raw, type Sql, sql } from './sql.ts';

/**
 * Where Citus is installed, spreads the tenants' tables by tenant and copies the system's to every node. It skips
 * tables that are already distributed, and elsewhere does nothing.
 */
export const distributeTables: Sql = distributeIf(sql`true`);

/** For a migration's own new tables. Copying a database that is in use blocks its writes, and is left to the operator. */
export const keepDistributed: Sql = distributeIf(
  sql`exists (select from pg_dist_partition where logicalrelid = 'batonflow.runs'::regclass)`,
);

function distributeIf(condition: Sql): Sql {
  return sql`
do $$
declare
  next record;
  done regclass[] := '{}';
begin
  if not exists (select from pg_extension where extname = 'citus') then return; end if;
  if not ${condition} then return; end if;
  -- One connection to each node, since later tables must see the earlier ones before the commit.
  set local citus.multi_shard_modify_mode = 'sequential';
  set local citus.enable_local_reference_table_foreign_keys = off;
  loop
    -- No statement joins the two that stay on the coordinator, and a heartbeat then needs no other node.
    select c.oid::regclass as name,
           exists (select from pg_attribute a where a.attrelid = c.oid and a.attname = 'tenant') as has_tenant
      into next
      from pg_class c
     where c.relnamespace = 'batonflow'::regnamespace and c.relkind = 'r' and c.relname not in ('migrations', 'workers')
       and c.oid not in (select logicalrelid from pg_dist_partition)
       and not exists (select from pg_constraint k
                        where k.conrelid = c.oid and k.contype = 'f'
                          and k.confrelid not in (select logicalrelid from pg_dist_partition))
     order by 2, c.relname
     limit 1;
    exit when not found;
    if next.has_tenant then perform create_distributed_table(next.name, 'tenant');
    else perform create_reference_table(next.name);
    end if;
    done := next.name || done;
  end loop;
  -- The coordinator's own copy would otherwise outlive a tenant's erasure.
  perform truncate_local_data_after_distributing_table(name) from unnest(done) as name;
end $$;`;
}

/** A change to the schema of a database whose tables may be distributed. Without Citus it does no more than `change`. */
export function whileDistributed(change: Sql): Sql {
  // Citus refuses a change to a function once a statement has run on several shards at once.
  return sql`set local citus.multi_shard_modify_mode = 'sequential';
${change}
${keepDistributed}`;
}

/** Citus sends a shard the whole text that a change of its table came in, so there each statement goes alone. */
export async function runScript(tx: Queryable, script: Sql): Promise<void> {
  const text = script.compile([]);
  const parts = tx.sharded ? (text.match(/(?:--.*|'[^']*'|\$\$[\s\S]*?\$\$|[^;])+/g) ?? []) : [text];
  for (const part of parts) if (part.trim() !== '') await tx.query(raw(part));
}

const maxCachedBytes = 8 * 1024 * 1024;
/** An operator can split a shard. Until that is noticed, Citus refuses the batches that span its parts. */
const freshMs = 10_000;

/**
 * Returns a function whose key is the same for the tenants of one Citus shard, so that they can share a statement.
 * A tenant has a key of its own until its shard has been looked up.
 */
export function shardKeys(db: Queryable, contention: Contention): (tenant: string) => string {
  const lookUps = new Batcher({
    contention,
    keyOf: () => '',
    flush: (wanted: { tenant: string }[]) => readShards(db, wanted),
  });
  const known = new LRUCache<string, string>({
    maxSize: maxCachedBytes,
    sizeCalculation: (_shard, tenant) => 100 + tenant.length,
    ttl: freshMs,
    noDeleteOnStaleGet: true,
    noDeleteOnFetchRejection: true,
    fetchMethod: (tenant) => lookUps.submit({ tenant }),
  });
  return (tenant) => {
    // If the database is unavailable, the work itself logs that.
    if (!known.has(tenant)) known.fetch(tenant).catch(() => db.fallbacks.count('shard_unknown'));
    return known.get(tenant, { allowStale: true }) ?? `tenant ${tenant}`;
  };
}

/** Tables that have not been distributed are as one shard. */
async function readShards(db: Queryable, wanted: { tenant: string }[]): Promise<string[]> {
  const rows = await db.query<{ shard: string }>(sql`
    select concat('shard ', (select get_shard_id_for_distribution_column(logicalrelid, w.tenant)
                               from pg_dist_partition where logicalrelid = 'batonflow.runs'::regclass)) as shard
      from unnest(${wanted.map(({ tenant }) => tenant)}::text[]) with ordinality as w(tenant, place)
     order by place`);
  return rows.map(({ shard }) => shard);
}
