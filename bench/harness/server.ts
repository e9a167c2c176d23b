import { startCluster } from '../../test/support/cluster.ts';
import { createDatabase } from '../../test/support/databases.ts';
import { findPostgresProgram } from '../../test/support/programs.ts';
import { queryOnce } from '../../test/support/query.ts';

export interface Server {
  url: string;
  /** False for the one at TEST_DATABASE_URL, whose settings and counters are left alone. */
  isOwn: boolean;
  createDatabase(): Promise<{ url: string; drop(): Promise<void> }>;
  close(): void;
}

function serverAt(url: string, isOwn: boolean, close: () => void): Server {
  return { url, isOwn, close, createDatabase: () => createDatabase(url, 'bench') };
}

export async function openServer(): Promise<Server> {
  if (process.env.TEST_DATABASE_URL) return serverAt(process.env.TEST_DATABASE_URL, false, () => {});
  if (!findPostgresProgram('initdb'))
    throw new Error(
      'The benchmark starts its own PostgreSQL server. Install one, as with: apt-get install postgresql',
    );
  const cluster = await startCluster();
  try {
    // For every system, and with or without a profile.
    await queryOnce(cluster.url, `alter system set shared_preload_libraries = 'pg_stat_statements'`);
    cluster.crashAndRestart();
    await queryOnce(cluster.url, 'create extension pg_stat_statements');
  } catch (error) {
    cluster.remove();
    throw error;
  }
  return serverAt(cluster.url, true, cluster.remove);
}
