import { closeSync, fdatasyncSync, openSync, readFileSync, rmSync, writeSync } from 'node:fs';
import { arch, availableParallelism, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import { queryOnce } from '../../test/support/query.ts';
import type { Conditions } from '../harness/bench.ts';
import { median } from '../statistics.ts';

function flushMs(): number {
  const path = join(tmpdir(), `batonflow-flush-${process.pid}`);
  const file = openSync(path, 'w');
  const times = Array.from({ length: 101 }, () => {
    const began = performance.now();
    writeSync(file, Buffer.alloc(8192, 1), 0, 8192, 0);
    fdatasyncSync(file);
    return performance.now() - began;
  });
  closeSync(file);
  rmSync(path);
  return median(times);
}

export async function describeConditions({ server, scale }: Conditions): Promise<string> {
  const [row] = await queryOnce(
    server.url,
    `select string_agg(name || ' ' || setting, ', ') as settings
       from pg_settings where name in ('server_version', 'fsync', 'synchronous_commit')`,
  );
  const peers = ['../package.json', '../restate/package.json'].flatMap((path) =>
    Object.entries(JSON.parse(readFileSync(new URL(path, import.meta.url), 'utf8')).dependencies),
  );
  return [
    `${availableParallelism()} ${arch()} cores, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`,
    `A flush in ${tmpdir()}, where all data goes, takes ${flushMs().toFixed(3)} ms`,
    `PostgreSQL: ${row?.settings}`,
    peers.map((entry) => entry.join(' ')).join(', '),
    ...(scale === 1 ? [] : [`Every size is ${scale} of the one named.`]),
  ].join('\n');
}
