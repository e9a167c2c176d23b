import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { queryOnce } from './query.ts';

/** Where Citus has nodes, a database of the same name must exist on each. */
export async function nodesOf(serverUrl: string): Promise<pg.QueryResultRow[]> {
  const hasCitus = await queryOnce(serverUrl, `select from pg_extension where extname = 'citus'`);
  if (hasCitus.length === 0) return [];
  return queryOnce(
    serverUrl,
    'select nodename as host, nodeport as port, groupid = 0 as "isCoordinator" from pg_dist_node',
  );
}

const at = (url: string, changes: Partial<URL>): string => Object.assign(new URL(url), changes).href;

async function serversOf(serverUrl: string): Promise<string[]> {
  const workers = (await nodesOf(serverUrl)).filter(({ isCoordinator }) => !isCoordinator);
  return [serverUrl, ...workers.map(({ host, port }) => at(serverUrl, { host: `${host}:${port}` }))];
}

/** A new database on the server. If the URL's own database is a Citus cluster, so is the new one, on the same nodes. */
export async function createDatabase(
  serverUrl: string,
  prefix: string,
  { distributed = true } = {},
): Promise<{ url: string; drop(): Promise<void> }> {
  const name = `${prefix}_${randomUUID().slice(0, 13).replace('-', '')}`;
  const url = at(serverUrl, { pathname: name });
  const [nodes, servers] = distributed
    ? await Promise.all([nodesOf(serverUrl), serversOf(serverUrl)])
    : [[], [serverUrl]];
  await Promise.all(
    servers.map(async (server) => {
      await queryOnce(server, `create database ${name}`);
      if (nodes.length > 0) await queryOnce(at(server, { pathname: name }), 'create extension citus');
    }),
  );
  if (nodes.length > 0) await addNodes(serverUrl, url, nodes);
  return { url, drop: () => dropDatabases(serverUrl, name) };
}

/** One database at a time, since adding a node rewrites the roles, which all databases share. */
async function addNodes(serverUrl: string, url: string, nodes: pg.QueryResultRow[]): Promise<void> {
  const turn = new pg.Client(serverUrl);
  await turn.connect();
  try {
    await turn.query(`select pg_advisory_lock(hashtext('batonflow.test.nodes'))`);
    for (const { host, port, isCoordinator } of nodes.toSorted((a, b) => b.isCoordinator - a.isCoordinator))
      await queryOnce(
        url,
        `select ${isCoordinator ? 'citus_set_coordinator_host' : 'citus_add_node'}($1, $2)`,
        [host, port],
      );
  } finally {
    await turn.end();
  }
}

/** Drops those whose names start with `prefix`. */
export async function dropDatabases(serverUrl: string, prefix: string): Promise<void> {
  for (const server of await serversOf(serverUrl)) {
    const found = await queryOnce(server, 'select datname from pg_database where starts_with(datname, $1)', [
      prefix,
    ]);
    for (const { datname } of found) await queryOnce(server, `drop database ${datname} with (force)`);
  }
}
