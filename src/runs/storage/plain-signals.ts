import { autocommit, faultPoint } from '../../core/fault-points.ts';
import { writeCompound } from '../../database/batching/compound.ts';
import { nothing, type Queryable, rowsOf, type Sql, sql } from '../../database/sql.ts';
import type { VersionPin } from '../catalog.ts';
import { commandFields, type NewCommand } from './commands.ts';
import { hasDedupKey, insertSignalKeys } from './signal-keys.ts';

type Signal = NewCommand & { dedupKey?: string; guessedVersion?: VersionPin };

interface Signalled {
  run_id: string;
  /** Whether the other processes have been told. */
  is_told: boolean | null;
}

/**
 * Records signals, one for each run, in a statement that commits by itself. It returns the runs that got
 * theirs, and leaves out whatever needs a closer look: a run that is missing, locked, closing or ended, or that may be
 * at its limit of signals, a key that has been seen, and a wrong guess. Not for Citus.
 * `hint` is evaluated for each run that gets its signal.
 */
export async function appendPlainSignals(
  db: Queryable,
  signals: readonly Signal[],
  maxOpenSignals: number,
  hint: Sql = sql`false`,
): Promise<Signalled[]> {
  const keyed = signals.filter(hasDedupKey);
  // Keys are read as of the statement's beginning, so the run must not have changed since.
  const isFresh = sql`and r.revision = c.revision and not exists (
    select from batonflow.signal_keys s
     where s.tenant = c.tenant and s.run_id = c.run_id and s.branch = coalesce(c.branch, '') and s.dedup_key = c.dedup_key
    offset 0)`;
  const revision = sql`, (select s.revision from batonflow.runs s where s.tenant = c.tenant and s.run_id = c.run_id)`;
  const signalled = sql`
    sent as materialized (
      select c.* ${keyed.length > 0 ? revision : nothing}
        from ${rowsOf<Signal>('c', signals, {
          ...commandFields(db.vault),
          dedup_key: ['text', ({ dedupKey }) => dedupKey],
          workflow_id: ['text', ({ guessedVersion }) => guessedVersion?.workflowId],
          version: ['int', ({ guessedVersion }) => guessedVersion?.version],
          source: ['text', ({ guessedVersion }) => guessedVersion?.source],
        })}),
    free as materialized (
      select c.*, r.last_command + 1 as seq
        from batonflow.runs r, sent c
       where r.tenant = c.tenant and r.run_id = c.run_id
         and (r.ended_at is null and not r.closing and r.last_command < ${maxOpenSignals}::bigint) is true
         and ((r.workflow_id, r.version, r.source) = (c.workflow_id, c.version, c.source)) is not false
         ${keyed.length > 0 ? isFresh : nothing}
         for update of r skip locked),
    signalled as (
      update batonflow.runs r
         set revision = r.revision + 1, last_command = free.seq, ready_at = least(r.ready_at, batonflow.now_v2())
        from free
       where r.tenant = free.tenant and r.run_id = free.run_id
      returning r.run_id, ${hint} as is_told)`;
  await faultPoint(db, 'commands.beforePlainSignals');
  return autocommit(db, () =>
    writeCompound<Signalled>(db, {
      first: { signalled },
      columns: { run_id: ['uuid', (row) => row.run_id] },
      inserts: [
        sql`insert into batonflow.commands (tenant, run_id, seq, kind, name, body, actor, context, branch, recorded_at)
            select tenant, run_id, seq, kind, name, body, actor, context, branch, batonflow.now_v2() from free`,
        keyed.length > 0 && insertSignalKeys(keyed, sql`written`),
      ],
    }),
  );
}
