import { fork } from 'node:child_process';
import { once } from 'node:events';
import { arch, availableParallelism } from 'node:os';
import pg from 'pg';
import { startCluster } from '../test/support/cluster.ts';
import { findPostgresProgram } from '../test/support/programs.ts';

if (!findPostgresProgram('initdb')) {
  console.error(
    'The benchmark starts its own PostgreSQL server. Install one, as with: apt-get install postgresql',
  );
  process.exit(1);
}

const cluster = await startCluster();
const admin = new pg.Client(cluster.url);
let databases = 0;

/** Runs a script in a fresh process on a fresh database, and gives what it sends back. */
async function measure<Reading>(
  script: string,
  parameters: (databaseUrl: string) => string[],
): Promise<Reading> {
  const name = `bench_${++databases}`;
  await admin.query(`create database ${name}`);
  await admin.query('checkpoint');
  const databaseUrl = Object.assign(new URL(cluster.url), { pathname: name }).href;
  const child = fork(new URL(script, import.meta.url), parameters(databaseUrl), {
    execArgv: ['--import=jiti/register', '--expose-gc'],
  });
  let reading: Reading | undefined;
  child.on('message', (message) => {
    reading = message as Reading;
  });
  const [code] = await once(child, 'close');
  if (code !== 0 || reading === undefined) throw new Error(`${script} failed.`);
  await admin.query(`drop database ${name} with (force)`);
  return reading;
}

function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] as number;
}

async function stepsRate(system: string): Promise<number> {
  const rates = await measure<number[]>('steps.ts', (databaseUrl) => [system, databaseUrl]);
  console.log(
    `  ${system.padEnd(10)} ${Math.round(median(rates))} workflows/s (rounds: ${rates.map(Math.round).join(', ')})`,
  );
  return median(rates);
}

try {
  await admin.connect();
  const { rows } = await admin.query(
    `select string_agg(name || ' ' || setting, ', ') as settings
       from pg_settings where name in ('server_version', 'fsync', 'synchronous_commit')`,
  );
  console.log(
    `${availableParallelism()} ${arch()} cores, Node ${process.version}; PostgreSQL: ${rows[0].settings}`,
  );

  console.log(
    '\nsteps: 2,000 workflows of three durable steps from 64 callers, the median of 3 rounds after a warm-up',
  );
  const dbos = await stepsRate('dbos');
  console.log(`  ratio      ${((await stepsRate('batonflow')) / dbos).toFixed(1)}`);

  console.log("\nwaiting: the worker's heap after garbage collection");
  for (const [runs, heapMb] of await measure<[number, number][]>('waiting.ts', (databaseUrl) => [
    databaseUrl,
  ])) {
    console.log(`  ${String(runs).padStart(7)} runs  ${heapMb.toFixed(1)} MB`);
  }

  console.log('\nlong run: the mean time of a step, over 100 steps');
  for (const [event, ms] of await measure<[number, number][]>('long-run.ts', (databaseUrl) => [
    databaseUrl,
  ])) {
    console.log(`  from event ${String(event).padStart(6)}  ${ms.toFixed(2)} ms`);
  }

  console.log("\nfairness: a one-step run, from start to result, beside another tenant's 100,000");
  const times = await measure<number[]>('fairness.ts', (databaseUrl) => [databaseUrl]);
  console.log(`  median ${Math.round(median(times))} ms, slowest ${Math.round(Math.max(...times))} ms`);
} finally {
  await admin.end();
  cluster.remove();
}
