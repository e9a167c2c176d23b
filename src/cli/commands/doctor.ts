import type { Command } from 'commander';
import type pg from 'pg';
import { Database } from '../../database/database.ts';
import { Vault } from '../../database/encryption/vault.ts';
import { latestVersion } from '../../database/migrate.ts';
import { PostgresAdapter } from '../../database/server/adapter.ts';
import { sql } from '../../database/sql.ts';
import { compose, refuseEarlyUse } from '../../engine/compose.ts';
import { checkHandlerOptions } from '../../http/options.ts';
import { withAdminApi } from '../admin/connect.ts';
import type { TenantCount, WorkCounts } from '../admin/work-counts.ts';
import { describeFailure, type ExitCode, exitCodes } from '../exit.ts';
import type { Output } from '../output.ts';
import { loadSettings } from '../storage.ts';
import { consoleLogger } from '../terminal.ts';

/** One line of the report. Unless it is `ok`, its message says what to do. */
interface Finding {
  check: string;
  /** `fail`: Batonflow cannot work, or may lose what it has recorded. `warn`: something needs attention. */
  level: 'ok' | 'warn' | 'fail';
  message: string;
}

const ok = (check: string, message: string): Finding => ({ check, level: 'ok', message });
const warn = (check: string, message: string): Finding => ({ check, level: 'warn', message });
const fail = (check: string, message: string): Finding => ({ check, level: 'fail', message });

export async function doctor(command: Command, output: Output): Promise<ExitCode> {
  const findings = await runChecks(command);
  const passed = findings.every(({ level }) => level !== 'fail');
  await output.result(
    { ok: passed, findings },
    ...findings.map(({ level, check, message }) => `${level.padEnd(4)}  ${check.padEnd(14)}  ${message}`),
  );
  return passed ? exitCodes.done : exitCodes.failed;
}

/** Stops at a failure that makes the remaining checks impossible. */
async function runChecks(command: Command): Promise<Finding[]> {
  const findings = [checkNode(process.versions.node)];
  let check = 'configuration';
  try {
    const settings = await loadSettings(command, { needConfig: true });
    const { database: server, directDatabase, dataDir } = settings;
    await compose(settings, refuseEarlyUse);
    findings.push(ok(check, `${command.opts().config} is valid.`), checkAuthentication(settings.http));

    check = 'database';
    if (server) {
      findings.push(...(await checkServer(server, directDatabase)));
      check = 'schema';
    }
    const work = await withAdminApi(settings, {}, ({ database }) => database.readWork());
    if (!server)
      findings.push(
        ok(check, `The embedded database in ${dataDir} answers, and syncs every commit to disk.`),
      );
    findings.push(ok('schema', `Version ${latestVersion} is the latest.`));
    if (server) findings.push(checkWorkers(work));
    findings.push(...checkStuckWork(work));
  } catch (error) {
    findings.push(fail(check, describeFailure(error).message));
  }
  return findings;
}

function checkNode(version: string): Finding {
  const [major = 0, minor = 0] = version.split('.').map(Number);
  return major > 20 || (major === 20 && minor >= 19)
    ? ok('node', `Node.js ${version} is supported.`)
    : fail('node', `Node.js ${version} is too old. Install 20.19 or later.`);
}

/** Reads only the configuration, and contacts no identity provider. */
function checkAuthentication(http: unknown): Finding {
  const check = 'authentication';
  if (http === undefined)
    return warn(check, 'batonflow serve will not start. Set authenticate, bearer, oidc or apiKeys in http.');
  try {
    checkHandlerOptions(http);
    return ok(check, 'batonflow serve has a way to sign in.');
  } catch (error) {
    return fail(check, describeFailure(error).message);
  }
}

function checkWorkers({ workers }: WorkCounts): Finding {
  return workers > 0
    ? ok('workers', `${workers} alive.`)
    : warn('workers', 'None is alive, so no run moves. Start batonflow worker or batonflow serve.');
}

function checkStuckWork({ workers, stalled, unserved, deadLetters }: WorkCounts): Finding[] {
  const finding = (check: string, { count, tenant }: TenantCount, list: string, remedy: string): Finding =>
    count === 0
      ? ok(check, 'None.')
      : warn(check, `${count} in all. Begin with "batonflow ${list} --tenant ${tenant}", ${remedy}.`);
  return [
    finding('stalled runs', stalled, 'runs list --status stalled', 'fix what "runs get" shows, and retry'),
    workers === 0 && unserved.count > 0
      ? warn('unserved runs', `${unserved.count} in all, since no worker is alive.`)
      : finding('unserved runs', unserved, 'runs list --unserved', 'and start a worker that has their code'),
    finding('dead letters', deadLetters, 'outbox list', 'and retry or discard each'),
  ];
}

const oldestVersion = 15;
const maxTransactionSeconds = 30;
const maxSkewMs = 5000;

interface ServerInfo {
  version: number;
  isStandby: boolean;
  settings: Record<string, string>;
  now: number;
}

/** The checks of a PostgreSQL server that need none of Batonflow's tables. Throws if it cannot be reached. */
async function checkServer(server: string | pg.Pool, directUrl?: string): Promise<Finding[]> {
  const adapter = new PostgresAdapter(server, consoleLogger, directUrl);
  try {
    const database = await Database.over(adapter, new Vault());
    const askedAt = Date.now();
    const [found] = await database.query<ServerInfo>(sql`
      select current_setting('server_version_num')::int / 10000 as version, clock_timestamp() as now,
             pg_is_in_recovery() as "isStandby",
             (select json_object_agg(name, setting) from pg_settings
               where name in ('fsync', 'full_page_writes')) as settings`);
    const info = found as ServerInfo;
    const skewMs = Math.max(0, askedAt - info.now, info.now - Date.now());
    const { client, overrides } = await adapter.withConnection(async (connection) => connection);
    return [
      checkVersion(info),
      checkTls(client as pg.Client),
      checkDurability(info.settings, !!overrides),
      checkNotify(await adapter.tryListening(), directUrl),
      checkClock(skewMs),
      await checkTransactions(database),
    ];
  } finally {
    await adapter.close();
  }
}

function checkVersion({ version, isStandby }: ServerInfo): Finding {
  if (version < oldestVersion)
    return fail('database', `PostgreSQL ${version} is too old. Upgrade to ${oldestVersion} or later.`);
  if (isStandby) return fail('database', 'The server is a standby, which takes no writes. Name the primary.');
  return ok('database', `PostgreSQL ${version} answers.`);
}

function checkTls({ ssl, host }: pg.Client): Finding {
  const isLocal = /^(\/|localhost$|127\.[\d.]+$|::1$)/i.test(host);
  if (Object(ssl).rejectUnauthorized === false)
    return (isLocal ? ok : warn)(
      'tls',
      "The connection is encrypted, but the server's certificate is not checked. For that, add sslmode=verify-full, and sslrootcert for a private authority.",
    );
  if (ssl) return ok('tls', "The connection is encrypted, and the server's certificate is checked.");
  return isLocal
    ? ok('tls', 'The connection is not encrypted, and stays on this machine.')
    : warn('tls', 'The connection is not encrypted. Turn TLS on at the server, and add sslmode=verify-full.');
}

function checkNotify(error: string | undefined, directUrl: string | undefined): Finding {
  if (!error) return ok('pooler', 'Notifications arrive, so workers hear of each other at once.');
  const effect = 'so workers hear of each other only as often as pollInterval';
  return directUrl
    ? warn('pooler', `directDatabase cannot be used, ${effect}. ${error}`)
    : ok(
        'pooler',
        `Notifications do not arrive, as behind a pooler, ${effect}, unless directDatabase is set.`,
      );
}

function checkDurability(settings: ServerInfo['settings'], isOverridden: boolean): Finding {
  const off = Object.keys(settings).filter((name) => settings[name] === 'off');
  if (off.length === 0 && isOverridden)
    return warn(
      'durability',
      'Every commit reaches the disk, at the cost of extra round trips. To save them, give the role ' +
        "synchronous_commit = on and default_transaction_isolation = 'read committed', and restart the workers.",
    );
  if (off.length === 0) return ok('durability', 'Every commit reaches the disk.');
  // Some storage never tears a page, and its providers turn full_page_writes off.
  const level = off.join() === 'full_page_writes' ? warn : fail;
  return level('durability', `A crash can lose work that was recorded. Turn on ${off.join(' and ')}.`);
}

function checkClock(skewMs: number): Finding {
  if (skewMs <= maxSkewMs) return ok('clock', "The database's clock agrees with this machine's.");
  const skew = `${Math.round(skewMs / 1000)} s from this machine's`;
  return warn('clock', `The database's clock, which deadlines follow, is ${skew}. Set both by NTP.`);
}

/** PostgreSQL shows when another role's transaction began only to members of pg_read_all_stats. */
async function checkTransactions(database: Database): Promise<Finding> {
  const check = 'transactions';
  const [oldest] = await database.query<{ pid: number; seconds: number }>(sql`
    select a.pid, extract(epoch from clock_timestamp() - a.xact_start)::int as seconds
      from pg_locks l join pg_stat_activity a using (pid)
     where l.relation = to_regclass('batonflow.runs') and l.mode in ('RowShareLock', 'RowExclusiveLock')
       and a.datname = current_database() and a.xact_start is not null
     order by a.xact_start limit 1`);
  if (!oldest) return ok(check, 'None holds a run.');
  const held = `Process ${oldest.pid} holds runs in a transaction that began ${oldest.seconds} s ago`;
  return oldest.seconds < maxTransactionSeconds
    ? ok(check, `${held}.`)
    : warn(check, `${held}. They wait until it ends, which pg_terminate_backend(${oldest.pid}) forces.`);
}
