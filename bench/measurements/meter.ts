import { readFileSync } from 'node:fs';
import { queryOnce } from '../../test/support/query.ts';
import type { Setup } from '../setup.ts';

export interface Costs {
  statements: number;
  /** Of transactions that wrote. */
  commits: number;
  walBytes: number;
  storedBytes: number;
  nodeCpuMs: number;
  postgresCpuMs: number;
}

const msPerTick = 10;

/** Linux's /proc/<pid>/stat, from its third field. Empty for a process that has ended. */
function statOf(pid: number): number[] {
  try {
    return readFileSync(`/proc/${pid}/stat`, 'utf8')
      .replace(/^.*\) /, '')
      .split(' ')
      .map(Number);
  } catch {
    return [];
  }
}

/** The postmaster's figures include those of the backends that have ended. */
function postgresCpuMs(pids: number[]): number {
  const ticks = pids.flatMap((pid) => statOf(pid).slice(11, 15));
  return ticks.length === 0 ? Number.NaN : ticks.reduce((sum, each) => sum + each) * msPerTick;
}

async function readCounters(meterUrl: string, databaseUrl: string): Promise<Costs> {
  const [row] = await queryOnce(
    meterUrl,
    `select (select coalesce(sum(calls), 0) from pg_stat_statements where dbid = d.oid)::float8 as statements,
            pg_snapshot_xmax(pg_current_snapshot())::text::float8 as commits,
            (pg_current_wal_insert_lsn() - '0/0')::float8 as "walBytes",
            pg_database_size(d.oid)::float8 as "storedBytes",
            array(select pid from pg_stat_activity where pid <> pg_backend_pid())
              || split_part(pg_read_file('postmaster.pid'), E'\\n', 1)::int as pids
       from pg_database d where datname = $1`,
    [new URL(databaseUrl).pathname.slice(1)],
  );
  const { pids, ...counters } = row as Costs & { pids: number[] };
  const { user, system } = process.cpuUsage();
  return { ...counters, nodeCpuMs: (user + system) / 1000, postgresCpuMs: postgresCpuMs(pids) };
}

/** Keeps the set-up and the warm-up out of the profile. */
export async function forgetStatements({ meterUrl }: Setup): Promise<void> {
  if (meterUrl) await queryOnce(meterUrl, 'select pg_stat_statements_reset()');
}

/** Gives a function that tells what each of so many workflows has cost since, where that can be known. */
export async function startMeter(setup: Setup): Promise<(workflows: number) => Promise<Costs | undefined>> {
  const { meterUrl, databaseUrl } = setup;
  if (!meterUrl || !databaseUrl) return async () => undefined;
  await forgetStatements(setup);
  const before = await readCounters(meterUrl, databaseUrl);
  return async (workflows) => {
    const costs = await readCounters(meterUrl, databaseUrl);
    for (const key of Object.keys(costs) as (keyof Costs)[])
      costs[key] = (costs[key] - before[key]) / workflows;
    return costs;
  };
}

/** How many pages the database's statements read or wrote in each of `times` turns of `work`. */
export async function buffersOf(setup: Setup, times: number, work: () => Promise<unknown>): Promise<number> {
  await forgetStatements(setup);
  for (let turn = 0; turn < times; turn++) await work();
  const [row] = await queryOnce(
    setup.meterUrl as string,
    `select sum(shared_blks_hit + shared_blks_read)::float8 as buffers
       from pg_stat_statements join pg_database d on d.oid = dbid where datname = $1`,
    [new URL(setup.databaseUrl as string).pathname.slice(1)],
  );
  return row?.buffers / times;
}
