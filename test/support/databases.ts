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

/** The URL, and the same database on each of its Citus workers. */
export async function serversOf(serverUrl: string): Promise<string[]> {
  const workers = (await nodesOf(serverUrl)).filter(({ isCoordinator }) => !isCoordinator);
  return [serverUrl, ...workers.map(({ host, port }) => at(serverUrl, { host: `${host}:${port}` }))];
}

/**
 * A new database on the server. If the URL's own database is a Citus cluster, so is the new one, on the same nodes.
 * There, one that may be `migrated` already is.
 */
export async function createDatabase(
  serverUrl: string,
  prefix: string,
  { distributed = true, migrated = false } = {},
): Promise<{ url: string; drop(): Promise<void> }> {
  const name = `${prefix}_${randomUUID().slice(0, 13).replace('-', '')}`;
  if (distributed && (await nodesOf(serverUrl)).length > 0)
    await createEverywhere(serverUrl, name, await citusTemplate(serverUrl, prefix, migrated));
  else await queryOnce(serverUrl, `create database ${name}`);
  return { url: at(serverUrl, { pathname: name }), drop: () => dropDatabases(serverUrl, name) };
}

async function createEverywhere(serverUrl: string, name: string, template: string): Promise<void> {
  const servers = await serversOf(serverUrl);
  await Promise.all(
    servers.map((server) => queryOnce(server, `create database ${name} template ${template}`)),
  );
}

/** Creating the extension and distributing the tables take seconds, so that is done once, and copied. */
async function citusTemplate(serverUrl: string, prefix: string, migrated: boolean): Promise<string> {
  const name = `${prefix}_${migrated ? 'migrated' : 'empty'}`;
  const source = migrated ? await citusTemplate(serverUrl, prefix, false) : 'template1';
  const turn = new pg.Client(serverUrl);
  await turn.connect();
  try {
    await turn.query(`select pg_advisory_lock(hashtext('batonflow.test.templates'))`);
    if ((await turn.query('select from pg_database where datname = $1', [name])).rowCount) return name;
    await createEverywhere(serverUrl, name, source);
    const url = at(serverUrl, { pathname: name });
    if (migrated) {
      const { createEngine } = await import('../../src/index.ts');
      await (await createEngine({ database: url })).close();
    } else await addNodes(serverUrl, url);
    // A database with a session, such as that of Citus's own daemon, cannot be copied.
    for (const server of await serversOf(serverUrl)) {
      await queryOnce(server, `alter database ${name} allow_connections false`);
      await queryOnce(server, 'select pg_terminate_backend(pid) from pg_stat_activity where datname = $1', [
        name,
      ]);
    }
    return name;
  } finally {
    await turn.end();
  }
}

async function addNodes(serverUrl: string, url: string): Promise<void> {
  const { pathname } = new URL(url);
  const servers = await serversOf(serverUrl);
  await Promise.all(servers.map((server) => queryOnce(at(server, { pathname }), 'create extension citus')));
  const nodes = (await nodesOf(serverUrl)).toSorted((a, b) => b.isCoordinator - a.isCoordinator);
  for (const { host, port, isCoordinator } of nodes)
    await queryOnce(
      url,
      `select ${isCoordinator ? 'citus_set_coordinator_host' : 'citus_add_node'}($1, $2)`,
      [host, port],
    );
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
