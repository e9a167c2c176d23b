import { cpSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { createEngine } from 'batonflow';
import pg from 'pg';
import { inject, onTestFinished } from 'vitest';
import { Database } from '../../src/database/database.ts';
import { adapterOver } from '../../src/database/embedded/adapter.ts';
import { openCluster } from '../../src/database/embedded/data-directory.ts';
import { readTables } from '../../src/database/moving/move.ts';
import { openEngine } from '../../src/engine/create-engine.ts';
import { serversOf } from './databases.ts';
import { keepSessions } from './kept-sessions.ts';
import { newDatabase } from './storage.ts';

// Making a database takes far longer than most tests, so a process empties its last one for its next test.

const shapeOfSchema = `select (select count(*) from pg_class) || ' ' || (select count(*) from pg_proc) || ' ' ||
  (select count(*) from pg_trigger) || ' ' || (select count(*) from pg_constraint) as shape`;

/** Each table before those that it refers to. */
async function emptyingOf(query) {
  const tables = await readTables({ query: (statement) => query(statement.compile([])) });
  const deletes = tables.reverse().map(({ name }) => `delete from ${name};`);
  return deletes.join(' ');
}

// Through the coordinator, each table would cost a round trip to each shard. Most of them have never held a row.
const emptyingOfNode = `set local citus.override_table_visibility = off; set local citus.enable_manual_changes_to_shards = on;
  set local session_replication_role = replica;
  do $$ declare name regclass; begin
    for name in select oid from pg_class where relnamespace = 'batonflow'::regnamespace and relkind = 'r'
                   and relname <> 'migrations' and pg_relation_size(oid) > 0
    loop execute 'delete from ' || name; end loop;
  end $$;`;

const spare = { server: [], embedded: [] };

/** A migrated database with no rows, and the way to open an engine on it. One whose schema a test changes is dropped. */
export async function reusedStorage(onServer) {
  const shelf = onServer ? spare.server : spare.embedded;
  const storage = shelf.pop() ?? (await (onServer ? newOnServer() : newEmbedded()));
  const shapeNow = async () => (await storage.query(shapeOfSchema))[0].shape;
  storage.shape ??= await shapeNow();
  onTestFinished(async () => {
    if ((await shapeNow()) !== storage.shape) return storage.discard();
    await storage.empty();
    shelf.push(storage);
  });
  return storage;
}

async function newOnServer() {
  const { url: database, drop } = await newDatabase({ migrated: true });
  // A new session would have to read the description of every table again.
  const pools = (await serversOf(database)).map((connectionString) =>
    new pg.Pool({ connectionString, max: 1, idleTimeoutMillis: 0, allowExitOnIdle: true }).on(
      'error',
      () => {},
    ),
  );
  const query = async (text) => (await pools[0].query(text)).rows;
  const onEveryNode = (text) => Promise.all(pools.map((pool) => pool.query(text)));
  // Only a test's own connection can still hold a lock. A pooler's idle ones are left alone.
  const others = `select pg_terminate_backend(pid) from pg_stat_activity
    where datname = current_database() and pid <> pg_backend_pid() and backend_type = 'client backend' and state <> 'idle'`;
  const shelveSessions = inject('portBehindPooler') ? undefined : keepSessions(database);
  await (await createEngine({ database })).close();
  const emptyOut = inject('hasCitus') ? emptyingOfNode : await emptyingOf(query);
  await onEveryNode(emptyOut);
  return {
    database,
    query,
    discard: () => Promise.all(pools.map((pool) => pool.end())).then(drop),
    async empty() {
      await shelveSessions?.();
      // Statistics that came late would count against the next test.
      await onEveryNode(`${others}; ${emptyOut} select pg_stat_force_next_flush()`);
    },
    open: (options) => createEngine({ database, ...options }),
  };
}

async function newEmbedded() {
  const directory = mkdtempSync(join(inject('scratch'), 'reused-'));
  cpSync(join(inject('scratch'), 'migrated/postgres'), directory, { recursive: true });
  const pglite = await openCluster(directory);
  const connect = async (_settings, vault, logger) =>
    Database.over(await adapterOver(pglite, logger, () => pglite.exec('discard all')), vault);
  const query = async (text) => (await pglite.query(text)).rows;
  const emptyOut = await emptyingOf(query);
  await pglite.exec(emptyOut);
  return {
    query,
    discard: () => pglite.close(),
    empty: () => pglite.exec(emptyOut),
    open: async (options) => (await openEngine(options, connect)).engine,
  };
}
