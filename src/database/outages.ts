import { groupBy } from '../core/collections.ts';
import { hasCode } from '../core/errors.ts';
import type { Adapter } from './adapter.ts';
import { join, type Queryable, raw, type Sql, sql } from './sql.ts';
import { runStatement } from './statements.ts';

// Citus fails a statement that spans shards if the node of one is down, and can leave shards out only by naming tenants.
// So during an outage the other nodes are asked which tenants they have, and searches are narrowed to those.

interface OfTenant {
  tenant: string;
}

type Cluster = Queryable & { adapter: Adapter; batchKey(item: OfTenant): string };

interface Outage {
  /** As `host:port`. */
  nodes: string[];
  /** One of them does not even refuse. */
  isSilent: boolean;
  /** The batch keys of their shards. */
  shards: Set<string>;
  /** The system's tables, of which every node has a copy. */
  copied: string[];
  /** By distributed table, the tenants that have rows in it on the other nodes, once they have been read. */
  tenants: Map<string, Reading | undefined>;
}

interface Reading {
  tenants: Promise<string[]>;
  staleAt: number;
}

const freshMs = 1000;
const connectMs = 5000;
const maxProbeMs = 30_000;
/** Reading the tenants of a table takes at most a tenth of the time. */
const freshMsPerMsTaken = 10;

/** Keeps the background work of other tenants going while a Citus node is down. Elsewhere there is never an outage. */
export class Outages {
  readonly #db: Cluster;
  #outage: Outage | undefined;
  #probing: Promise<void> | undefined;
  #probedAt = 0;

  constructor(db: Cluster) {
    this.#db = db;
  }

  get isOngoing(): boolean {
    return this.#current() !== undefined;
  }

  get isSilent(): boolean {
    return this.#current()?.isSilent ?? false;
  }

  /** Looks for a node that is down, unless that has just been done. */
  suspect(): void {
    if (performance.now() - this.#probedAt > freshMs) void this.#probe();
  }

  /** Whether the tenant's node is known to be down. */
  isDown(item: OfTenant): boolean {
    return this.#current()?.shards.has(this.#db.batchKey(item)) ?? false;
  }

  /** Whether a node that is down has a copy of the table, so that it cannot be written. */
  isFrozen(table: string): boolean {
    return this.#current()?.copied.includes(table) ?? false;
  }

  /** Runs a read that spans tenants, without those whose node is down. */
  async search<Row>(statement: Sql): Promise<Row[]> {
    const known = this.#current();
    try {
      return await this.#db.query<Row>(known ? await this.#narrow(statement, known) : statement);
    } catch (error) {
      const found = await this.#probeAfter(error);
      if (!found) throw error;
      return this.#db.query<Row>(await this.#narrow(statement, found));
    }
  }

  /** Gives `work` the items of one shard after another, except those whose node is down. */
  async forEachShard<Item extends OfTenant>(
    items: Iterable<Item>,
    work: (batch: Item[]) => Promise<unknown>,
  ): Promise<void> {
    for (const batch of groupBy(items, (item) => this.#db.batchKey(item)).values()) {
      const first = batch[0] as Item;
      try {
        if (!this.isDown(first)) await work(batch);
      } catch (error) {
        if (!(await this.#probeAfter(error)) || !this.isDown(first)) throw error;
      }
    }
  }

  /** A node that is silent is slow to probe, so no one waits to learn that it is back. */
  #current(): Outage | undefined {
    if (this.#outage) this.suspect();
    return this.#outage;
  }

  async #probeAfter(error: unknown): Promise<Outage | undefined> {
    if (!this.#db.sharded || !hasCode(error, 'database_unavailable')) return undefined;
    if (!this.isSilent) await this.#probe();
    return this.#outage;
  }

  #probe(): Promise<void> {
    const note = (outage: Outage | undefined): void => {
      const message = 'A Citus node cannot be reached, so the work of its tenants waits';
      if (outage) this.#db.fallbacks.warn('node_down', { nodes: outage.nodes }, message);
      const summary = (of: Outage | undefined): string => `${of?.nodes} ${of?.isSilent}`;
      if (summary(outage) !== summary(this.#outage)) this.#outage = outage;
    };
    // If the coordinator is at fault, the work itself logs that.
    this.#probing ??= readOutage(this.#db)
      .then(note, () => {})
      .finally(() => {
        this.#probing = undefined;
        this.#probedAt = performance.now();
      });
    return this.#probing;
  }

  /** Every table gets the same tenants, so that a row which one lacks is really missing. */
  async #narrow(statement: Sql, outage: Outage): Promise<Sql> {
    const named = statement.compile([]).match(/(?<=batonflow\.)\w+/g) ?? [];
    const tables = [...new Set(named)].filter((name) => outage.tenants.has(name));
    const tenants = await Promise.all(tables.map((table) => this.#tenantsIn(table, outage)));
    return narrowed(statement, tables, [...new Set(tenants.flat())]);
  }

  #tenantsIn(table: string, { nodes, tenants }: Outage): Promise<string[]> {
    const began = performance.now();
    const last = tenants.get(table);
    if (last && began < last.staleAt) return last.tenants;
    const reading = { tenants: readTenants(this.#db, table, nodes), staleAt: Number.POSITIVE_INFINITY };
    tenants.set(table, reading);
    reading.tenants.then(
      () => {
        reading.staleAt = began + Math.max(freshMs, (performance.now() - began) * freshMsPerMsTaken);
      },
      () => tenants.set(table, undefined),
    );
    return reading.tenants;
  }
}

/** The same read, as if these tables held no other tenants' rows. It reads each through a CTE of the table's name. */
export function narrowed(statement: Sql, tables: readonly string[], tenants: readonly string[]): Sql {
  if (tables.length === 0) return statement;
  // Citus reads every shard for an empty list.
  const isWanted = tenants.length > 0 ? sql`tenant = any(${tenants}::text[])` : sql`false`;
  const views = tables
    .map(raw)
    .map((table) => sql`${table} as not materialized (select * from batonflow.${table} where ${isWanted})`);
  const schemaOfTables = new RegExp(`batonflow\\.(?=(${tables.join('|')})\\b)`, 'g');
  const rest = statement.mapText((text) => text.replace(/^\s*with\b/, ',').replace(schemaOfTables, ''));
  return sql`with ${join(views, ', ')} ${rest}`;
}

const placements: Sql = sql`(
  select s.logicalrelid, s.shardid, n.nodename, n.nodeport, n.nodename || ':' || n.nodeport as node
    from pg_dist_shard s join pg_dist_placement using (shardid) join pg_dist_node n using (groupid)
   where n.noderole = 'primary') p`;

/** The rows of `commands` name a node and a statement. Each gets a new connection, which has `connectMs` to open. */
function runOnNodes(commands: Sql): Sql {
  return sql`(
    select r.* from (select array_agg(nodename) as names, array_agg(nodeport) as ports, array_agg(command) as commands,
                            set_config('citus.node_connection_timeout', ${String(connectMs)}::text, true)
                       from (${commands}) c) c,
           master_run_on_worker(c.names, c.ports, c.commands, true) r)`;
}

/** Statements that wait for a silent node may hold every connection of the pool. */
async function queryApart<Row>(db: Cluster, statement: Sql): Promise<Row[]> {
  const rows = await db.adapter
    .withNewConnection?.((connection) => runStatement<Row>(connection, statement, db.fallbacks), maxProbeMs)
    .catch(() => undefined);
  return rows ?? db.query<Row>(statement);
}

interface DownShard {
  node: string;
  shard: string;
  distributed: string[];
  copied: string[];
  tookMs: number;
}

async function readOutage(db: Cluster): Promise<Outage | undefined> {
  const ofRuns = sql`${placements} where p.logicalrelid = to_regclass('batonflow.runs')`;
  const commands = sql`select distinct nodename, nodeport, 'select 1'::text as command from ${ofRuns}`;
  const tablesBy = (method: 'h' | 'n'): Sql => sql`(
    select json_agg(relname) from pg_class join pg_dist_partition on logicalrelid = oid
     where relnamespace = to_regnamespace('batonflow') and partmethod::text = ${method})`;
  const down = await queryApart<DownShard>(
    db,
    sql`
    with failed as materialized (
      select node_name || ':' || node_port as node, clock_timestamp() - statement_timestamp() as took
        from ${runOnNodes(commands)} r
       where not success)
    select p.node, 'shard ' || p.shardid as shard, ${tablesBy('h')} as distributed, ${tablesBy('n')} as copied,
           (select extract(epoch from max(took)) * 1000 from failed)::int as "tookMs"
      from ${ofRuns} and p.node in (select node from failed)
     order by 1`,
  );
  if (!down[0]) return undefined;
  return {
    nodes: [...new Set(down.map(({ node }) => node))],
    // The server's timers may end a little early.
    isSilent: down[0].tookMs > 0.9 * connectMs,
    shards: new Set(down.map(({ shard }) => shard)),
    copied: down[0].copied,
    tenants: new Map(down[0].distributed.map((table) => [table, undefined])),
  };
}

// It skips from tenant to tenant in the primary key.
const tenantsOfShard = `(with recursive found as (
  select min(tenant) as tenant from %1$s
  union all
  select (select min(tenant) from %1$s where tenant > found.tenant) from found where tenant is not null)
  select tenant from found where tenant is not null)`;

/** A node that has failed since the probe gives no tenants, and the next probe finds it. */
async function readTenants(db: Queryable, table: string, downNodes: string[]): Promise<string[]> {
  const commands = sql`
    select nodename, nodeport, format('select to_json(array(%s))',
             string_agg(format(${tenantsOfShard}::text, shard_name(logicalrelid, shardid)), ' union all ')) as command
      from ${placements}
     where p.logicalrelid = ${`batonflow.${table}`}::text::regclass and p.node <> all(${downNodes}::text[])
     group by 1, 2`;
  const rows = await db.query<{ result: string }>(
    sql`select result from ${runOnNodes(commands)} r where success`,
  );
  return rows.flatMap(({ result }) => JSON.parse(result));
}
