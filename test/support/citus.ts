import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Cluster, startCluster } from './cluster.ts';
import { postgresDirectories } from './programs.ts';
import { queryOnce } from './query.ts';

export interface CitusCluster {
  /** Of the coordinator. */
  url: string;
  nodes: Cluster[];
  addNode(): Promise<Cluster>;
  remove(): void;
}

function hasCitus(bin: string): boolean {
  if (!['initdb', 'pg_config'].every((program) => existsSync(join(bin, program)))) return false;
  const shared = execFileSync(join(bin, 'pg_config'), ['--sharedir'], { encoding: 'utf8' }).trim();
  return existsSync(join(shared, 'extension/citus.control'));
}

/** The directory of the programs of a PostgreSQL installation that has the extension. */
export function findCitus(): string {
  const named = process.env.TEST_CITUS_BIN;
  const candidates = named
    ? [named]
    : [...(process.env.PATH ?? '').split(delimiter), ...postgresDirectories()];
  const found = candidates.find(hasCitus);
  if (found) return found;
  // Vitest can fail as it formats an error of the global set-up, and then shows no message.
  console.error(
    `There is no PostgreSQL with the Citus extension ${named ? `in ${named}` : 'on the PATH or in /usr/lib/postgresql'}. ` +
      'Install Citus 13, and set TEST_CITUS_BIN to the directory that holds its initdb and pg_config.',
  );
  return process.exit(1);
}

/** A throwaway coordinator with two nodes, on loopback. */
export async function startCitus(bin: string, shards: number): Promise<CitusCluster> {
  // Each database has a daemon, and each session one connection to each node.
  const settings = `shared_preload_libraries = 'citus'
    jit = off
    wal_level = logical
    max_worker_processes = 40
    citus.shard_count = ${shards}
    citus.max_adaptive_executor_pool_size = 1
    citus.local_hostname = '127.0.0.1'
    citus.enable_statistics_collection = off
    ssl = off
    citus.node_conninfo = 'sslmode=disable'`;
  const servers: Cluster[] = [];
  const remove = (): void => {
    for (const server of servers) server.remove();
  };
  const startServer = async (): Promise<Cluster> => {
    const server = await startCluster({ bin, settings });
    servers.push(server);
    await queryOnce(server.url, 'create extension citus');
    return server;
  };
  try {
    const { url, port } = await startServer();
    await queryOnce(url, `select citus_set_coordinator_host('127.0.0.1', $1)`, [port]);
    const addNode = async (): Promise<Cluster> => {
      const node = await startServer();
      await queryOnce(url, `select citus_add_node('127.0.0.1', $1)`, [node.port]);
      return node;
    };
    return { url, nodes: [await addNode(), await addNode()], addNode, remove };
  } catch (error) {
    remove();
    throw error;
  }
}

/** Stops every process of the node, whose connections stay open and get no answer. Returns what lets them go on. */
export async function silence({ url }: Cluster): Promise<() => void> {
  const [file] = await queryOnce(url, `select pg_read_file('postmaster.pid') as text`);
  const server = Number.parseInt(file?.text, 10);
  process.kill(server, 'SIGSTOP');
  // A stopped server collects no child that has ended, so these ids stay theirs.
  const children = execFileSync('pgrep', ['-P', String(server)], { encoding: 'utf8' });
  const stopped = [...children.trim().split('\n').map(Number), server];
  for (const pid of stopped) process.kill(pid, 'SIGSTOP');
  return () => {
    for (const pid of stopped.splice(0)) process.kill(pid, 'SIGCONT');
  };
}
