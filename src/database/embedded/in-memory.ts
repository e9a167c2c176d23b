import type { PGlite } from '@electric-sql/pglite';
import type { Logger } from '../../core/logger.ts';
import { adapterOver, type EmbeddedAdapter } from './adapter.ts';
import { hasCrashed, moduleOf } from './crashes.ts';
import { emptyCluster } from './empty-cluster.ts';

/** Opening a cluster takes half a second and emptying one takes milliseconds, so closed ones are kept for the next user. */
const spare: PGlite[] = [];
const maxSpare = 2;

const deleteEverything = `
  set session_replication_role = replica;
  do $$
  declare name text;
  begin
    for name in select nspname from pg_namespace where nspname !~ '^(pg_.*|information_schema|batonflow)$' loop
      execute format('drop schema %I cascade', name);
    end loop;
    for name in select tablename from pg_tables where schemaname = 'batonflow' and tablename <> 'migrations' loop
      execute format('delete from batonflow.%I', name);
    end loop;
  end $$;
  create schema public`;

/** A database with no rows and no files. It may have been migrated already. */
export async function openInMemory(logger: Logger): Promise<EmbeddedAdapter> {
  const pglite = spare.pop() ?? (await emptyCluster());
  return adapterOver(pglite, logger, async () => {
    if (hasCrashed(pglite)) return;
    if (spare.length >= maxSpare) return pglite.close();
    await pglite.exec(deleteEverything);
    // The session outlives its client, and the next one prepares its statements under the same names.
    await pglite.exec('discard all');
    // PostgreSQL's timer for flushing statistics would keep the process alive for ten seconds more.
    moduleOf(pglite)._clear_setitimer();
    spare.push(pglite);
  });
}
