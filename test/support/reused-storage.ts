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
import { keepSessions } from './kept-sessions.ts';
import { newDatabase } from './storage.ts';

// Making a database takes far longer than most tests, so a process empties its last one for its next test.

const shapeOfSchema = `select (select count(*) from pg_class) || ' ' || (select count(*) from pg_proc) || ' ' ||
  (select count(*) from pg_trigger) || ' ' || (select count(*) from pg_constraint) as shape`;

/** Each table before those that it refers to. */
async function emptyingOf(query) {
  const tables = await readTables({ query: (statement) => query(statement.compile([])) });
  const deletes = tables.reverse().map(({ name }) => `delete from ${name};`);
  return `set local citus.multi_shard_modify_mode = 'sequential'; ${deletes.join(' ')}`;
}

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
  const { url: database, drop } = await newDatabase();
  // A new session would have to read the description of every table again.
  const pool = new pg.Pool({ connectionString: database, max: 1, allowExitOnIdle: true }).on(
    'error',
    () => {},
  );
  const query = async (text) => (await pool.query(text)).rows;
  // Only a test's own connection can still hold a lock. A pooler's idle ones are left alone.
  const others = `select pg_terminate_backend(pid) from pg_stat_activity
    where datname = current_database() and pid <> pg_backend_pid() and backend_type = 'client backend' and state <> 'idle'`;
  const isDirect = !inject('portBehindPooler') && !inject('hasCitus');
  const shelveSessions = isDirect ? keepSessions(database) : undefined;
  await (await createEngine({ database })).close();
  const emptyOut = await emptyingOf(query);
  await query(emptyOut);
  return {
    database,
    query,
    discard: () => pool.end().then(drop),
    async empty() {
      await shelveSessions?.();
      // Statistics that came late would count against the next test.
      await query(`${others}; ${emptyOut} select pg_stat_force_next_flush()`);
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
