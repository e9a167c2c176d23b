import pg from 'pg';
import { inject, onTestFinished } from 'vitest';
import { queryOnce } from './query.ts';

/** Another engine, which is not a worker, with ways to measure what a call on it reads. It needs a server. */
export async function openMeasured(app) {
  let statements = [];
  let largestReply = 0;
  class Client extends pg.Client {
    async query(statement, ...more) {
      if (statement.values?.length > 0) statements.push(statement);
      const reply = await super.query(statement, ...more);
      largestReply = Math.max(largestReply, JSON.stringify(reply?.rows ?? []).length);
      return reply;
    }
  }
  const pool = new pg.Pool({ connectionString: app.database, Client });
  onTestFinished(() => pool.on('error', () => {}).end());
  const engine = await app.open({ database: pool }, { start: false });

  return {
    engine,
    /** The rows and index entries that the call's selects read from a table, by the worse of the two kinds of plan. */
    async rowsRead(table, call) {
      statements = [];
      const result = await call();
      const selects = statements.filter(({ text }) => !/\b(insert|update|delete)\b/.test(text));
      const counters = await countersOf(app.database, table);
      let rows = 0;
      // Citus has each statement planned afresh on its shards.
      for (const mode of inject('hasCitus') ? ['custom'] : ['custom', 'generic']) {
        await app.engine.transaction(async (tx) => {
          const count = async () => {
            let sum = 0;
            for (const counter of counters) sum += (await tx.query(counter)).rows[0].rows;
            return sum;
          };
          await tx.query(`set local plan_cache_mode = force_${mode}_plan`);
          await tx.query('set local max_parallel_workers_per_gather = 0');
          const before = await count();
          for (const { text, values } of selects) await tx.query(text, values);
          rows = Math.max(rows, (await count()) - before);
        });
      }
      return { result, rows };
    },
    /** The size of the largest reply to one of the call's statements. */
    async bytesRead(call) {
      largestReply = 0;
      return { result: await call(), bytes: largestReply };
    },
  };
}

/** Statements whose `rows` add up to what the open transaction has read of a table. */
async function countersOf(url, table) {
  const readsIn = async (server, name) => {
    const relations = await queryOnce(
      server,
      'select $1::regclass::oid as oid union all select indexrelid from pg_index where indrelid = $1::regclass',
      [name],
    );
    return `(${relations.map(({ oid }) => `pg_stat_get_xact_tuples_returned(${oid})`).join(' + ')})::int as rows`;
  };
  if (!inject('hasCitus')) return [`select ${await readsIn(url, `batonflow.${table}`)}`];
  const shards = await queryOnce(
    url,
    `with samples as materialized (
       select get_shard_id_for_distribution_column($1::regclass, n::text) as shardid, min(n) as tenant
         from generate_series(1, 500) n group by 1)
     select tenant, nodename || ':' || nodeport as host, shard_name($1::regclass, shardid) as name
       from samples join pg_dist_shard_placement using (shardid)`,
    [`batonflow.${table}`],
  );
  // Naming a tenant of the shard sends the statement to the session that did the reading.
  return Promise.all(
    shards.map(async ({ tenant, host, name }) => {
      const reads = await readsIn(Object.assign(new URL(url), { host }).href, name);
      return `select ${reads}, count(*) from batonflow.absences where tenant = '${tenant}'`;
    }),
  );
}

/** Copies the rows `t` that meet `where`, `count` times each. `changes` has SQL for columns, which may use the number `n`. */
export async function copyRows(app, table, where, count, changes) {
  const columns = await app.sql(
    `select column_name as name from information_schema.columns
      where table_schema = 'batonflow' and table_name = $1 and is_generated = 'NEVER'`,
    [table],
  );
  await app.sql(`
    insert into batonflow.${table} (${columns.map(({ name }) => `"${name}"`)})
    select ${columns.map(({ name }) => changes[name] ?? `t."${name}"`)}
      from batonflow.${table} t, generate_series(1, ${count}) n where ${where}`);
}

/** Every page of a list. */
export async function allPages(read) {
  const pages = [await read({})];
  while (pages.at(-1).nextCursor) pages.push(await read({ cursor: pages.at(-1).nextCursor }));
  return pages;
}
