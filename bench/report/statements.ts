import { queryOnce } from '../../test/support/query.ts';
import type { Setup } from '../setup.ts';
import { figure } from './format.ts';

/** Those that took the most time since the warm-up. */
export async function printTopStatements({ meterUrl, databaseUrl }: Setup): Promise<void> {
  if (!meterUrl || !databaseUrl) return;
  const rows = await queryOnce(
    meterUrl,
    `select calls::float8, total_exec_time as ms, query from pg_stat_statements join pg_database d on d.oid = dbid
      where datname = $1 and query not like 'vacuum full%' order by total_exec_time desc limit 12`,
    [new URL(databaseUrl).pathname.slice(1)],
  );
  for (const { calls, ms, query } of rows) {
    const text = query.replace(/\s+/g, ' ').trim();
    // Statements often begin alike, and differ in their conditions.
    const shown = text.length > 400 ? `${text.slice(0, 160)} … ${text.slice(-240)}` : text;
    console.log(`    ${figure(ms).padStart(8)} ms ${figure(calls).padStart(8)} calls  ${shown}`);
  }
}
