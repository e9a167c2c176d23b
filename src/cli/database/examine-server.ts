import type pg from 'pg';
import { Database } from '../../database/database.ts';
import { PostgresAdapter } from '../../database/postgres.ts';
import { sql } from '../../database/sql.ts';
import { Vault } from '../../database/vault.ts';
import { consoleLogger } from '../console-logger.ts';
import { type Finding, fail, ok, warn } from './finding.ts';

const oldestVersion = 15;
const maxSkewMs = 5000;

interface Server {
  version: number;
  encoding: string;
  isStandby: boolean;
  settings: Record<string, string>;
  now: number;
}

/** What can be said of a PostgreSQL server without Batonflow's tables. Throws if it cannot be reached. */
export async function examineServer(server: string | pg.Pool): Promise<Finding[]> {
  const adapter = new PostgresAdapter(server, consoleLogger);
  try {
    const database = await Database.over(adapter, new Vault());
    const askedAt = Date.now();
    const [found] = await database.query<Server>(sql`
      select current_setting('server_version_num')::int / 10000 as version, clock_timestamp() as now,
             current_setting('server_encoding') as encoding, pg_is_in_recovery() as "isStandby",
             (select json_object_agg(name, setting) from pg_settings
               where name in ('fsync', 'synchronous_commit', 'full_page_writes')) as settings`);
    const { now, settings } = found as Server;
    const skewMs = Math.max(0, askedAt - now, now - Date.now());
    const isDirect = await adapter.withConnection(async ({ keepsSession }) => keepsSession);
    return [
      fitness(found as Server),
      durability(settings),
      ok(
        'pooler',
        isDirect
          ? 'The connection is direct.'
          : 'The connection passes a pooler, so workers hear of each other only as often as pollInterval, unless directDatabase is set.',
      ),
      skewMs <= maxSkewMs
        ? ok('clock', "The database's clock agrees with this machine's.")
        : warn(
            'clock',
            `The database's clock, which deadlines follow, is ${Math.round(skewMs / 1000)} s from this machine's. Set both by NTP.`,
          ),
    ];
  } finally {
    await adapter.close();
  }
}

function fitness({ version, encoding, isStandby }: Server): Finding {
  if (version < oldestVersion)
    return fail('database', `PostgreSQL ${version} is too old. Upgrade to ${oldestVersion} or later.`);
  if (isStandby) return fail('database', 'The server is a standby, which takes no writes. Name the primary.');
  if (encoding !== 'UTF8')
    return fail('database', `The encoding is ${encoding}. Use a database that was created with UTF8.`);
  return ok('database', `PostgreSQL ${version} answers.`);
}

function durability(settings: Server['settings']): Finding {
  const off = Object.keys(settings).filter((name) => settings[name] === 'off');
  if (off.length === 0) return ok('durability', 'Every commit reaches the disk.');
  // Some storage never tears a page, and its providers turn full_page_writes off.
  const level = off.join() === 'full_page_writes' ? warn : fail;
  return level('durability', `A crash can lose work that was recorded. Turn on ${off.join(' and ')}.`);
}
