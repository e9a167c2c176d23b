import { serversOf } from './databases.ts';
import { queryOnce } from './query.ts';

/** How many sessions on the database wait for a lock. With Citus they wait on its nodes. */
export async function lockWaits(url: string): Promise<number> {
  const waiting = `select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
  const servers = await serversOf(url);
  return (await Promise.all(servers.map((server) => queryOnce(server, waiting)))).flat().length;
}
