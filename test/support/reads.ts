import pg from 'pg';
import { inject, onTestFinished } from 'vitest';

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
      const counter = `select sum(pg_stat_get_xact_tuples_returned(oid))::int as rows from pg_class
        where oid = $1::regclass or oid in (select indexrelid from pg_index where indrelid = $1::regclass)`;
      let rows = 0;
      // Citus has no generic plans, and its rows are read on other servers, so there this only shows that they run.
      for (const mode of inject('hasCitus') ? ['custom'] : ['custom', 'generic']) {
        await app.engine.transaction(async (tx) => {
          const count = async () => (await tx.query(counter, [`batonflow.${table}`])).rows[0].rows;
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
