import { readFileSync } from 'node:fs';
import { arch, availableParallelism, totalmem } from 'node:os';
import { queryOnce } from '../../test/support/query.ts';
import type { Conditions } from '../harness/bench.ts';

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
    `PostgreSQL: ${row?.settings}`,
    peers.map((entry) => entry.join(' ')).join(', '),
    ...(scale === 1 ? [] : [`Every size is ${scale} of the one named.`]),
  ].join('\n');
}
