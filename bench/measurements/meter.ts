import { readFileSync } from 'node:fs';
import { queryOnce } from '../../test/support/query.ts';
import type { Setup } from '../setup.ts';
import type { SeparateWorker } from '../systems/separate-worker.ts';

export interface Costs {
  statements: number;
  /** Of transactions that wrote. */
  commits: number;
  walBytes: number;
  storedBytes: number;
  /** Of the callers' process, and of the worker's if that is another. */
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

/** Of this process, so far. */
export function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

async function readCounters(meterUrl: string, databaseUrl: string, worker?: SeparateWorker): Promise<Costs> {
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
  const workerCpuMs = (await worker?.state())?.cpuMs ?? 0;
  return { ...counters, nodeCpuMs: cpuMs() + workerCpuMs, postgresCpuMs: postgresCpuMs(pids) };
}

/** Keeps the set-up and the warm-up out of the profile. */
export async function forgetStatements({ meterUrl }: Setup): Promise<void> {
  if (meterUrl) await queryOnce(meterUrl, 'select pg_stat_statements_reset()');
}

/** Gives a function that tells what each of so many workflows has cost since, where that can be known. */
export async function startMeter(
  setup: Setup,
  worker?: SeparateWorker,
): Promise<(workflows: number) => Promise<Costs | undefined>> {
  const { meterUrl, databaseUrl } = setup;
  if (!meterUrl || !databaseUrl) return async () => undefined;
  await forgetStatements(setup);
  const before = await readCounters(meterUrl, databaseUrl, worker);
  return async (workflows) => {
    const costs = await readCounters(meterUrl, databaseUrl, worker);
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

/** The bytes of the system's tables, with their indexes. */
export async function tableBytes(databaseUrl: string): Promise<number> {
  const [row] = await queryOnce(
    databaseUrl,
    'select sum(pg_total_relation_size(relid))::float8 as bytes from pg_stat_user_tables',
  );
  return row?.bytes;
}

/** Rewrites the system's tables without their dead rows and free space. */
export async function vacuumFull(databaseUrl: string): Promise<void> {
  const [row] = await queryOnce(
    databaseUrl,
    `select string_agg(relid::regclass::text, ', ') as tables from pg_stat_user_tables`,
  );
  await queryOnce(databaseUrl, `vacuum full ${row?.tables}`);
}
