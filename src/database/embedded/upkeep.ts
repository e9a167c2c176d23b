import type pg from 'pg';

const usesBetweenChecks = 200;
const maxWalBytes = 32 * 1024 * 1024;

/** Does the work of autovacuum and the checkpointer, which PGlite lacks. It is paced by use, not by time. */
export class Upkeep {
  #uses = 0;

  async afterUse(client: pg.ClientBase): Promise<void> {
    if (++this.#uses % usesBetweenChecks !== 0) return;
    await vacuumChurnedTables(client);
    await checkpointLongLog(client);
  }
}

async function vacuumChurnedTables(client: pg.ClientBase): Promise<void> {
  await client.query('select pg_stat_force_next_flush()');
  const { rows } = await client.query<{ name: string }>(
    `select relid::regclass::text as name
       from pg_stat_user_tables
      where greatest(n_dead_tup, n_mod_since_analyze / 4) > 500 + n_live_tup / 5`,
  );
  for (const { name } of rows) await client.query(`vacuum (analyze) ${name}`);
}

async function checkpointLongLog(client: pg.ClientBase): Promise<void> {
  const { rows } = await client.query(
    'select from pg_control_checkpoint() where pg_current_wal_lsn() - redo_lsn > $1',
    [maxWalBytes],
  );
  if (rows.length > 0) await client.query('checkpoint');
}
