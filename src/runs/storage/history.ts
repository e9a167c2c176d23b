import { groupBy } from '../../core/collections.ts';
import { faultPoint } from '../../core/fault-points.ts';
import type { Vault } from '../../database/encryption/vault.ts';
import { inRuns, type Queryable, rowsOf, type Sql, sql, type Transaction } from '../../database/sql.ts';
import type { HistoryChunk, RunEvent } from '../../workflow/history.ts';
import { keyOf, type RunKey, runKeyFields } from '../run.ts';

export interface NewChunk extends RunKey {
  firstPosition: number;
  at: number;
  /** A JSON list of RunEvents. */
  events: string;
  /** From `summarizeSignals`. */
  signals?: string;
}

export type EncryptedChunk = { at: number; events: string };

/** Appends the chunks whose run is in the table `runs`. */
export function insertHistory(vault: Vault, chunks: readonly NewChunk[], runs: Sql): Sql {
  return sql`
    insert into batonflow.history (tenant, run_id, first_position, at, events, signals)
    select h.* from ${rowsOf('h', chunks, {
      ...runKeyFields,
      first_position: ['int', (chunk) => chunk.firstPosition],
      at: ['timestamptz', (chunk) => chunk.at],
      events: ['encrypted', (chunk) => vault.encrypt(chunk.events)],
      signals: ['text', (chunk) => chunk.signals],
    })}
     where ${inRuns('h', runs)}`;
}

/** Each run's history from `position` to its end, by `keyOf`. */
export async function readHistories(
  db: Queryable,
  runs: readonly (RunKey & { position: number })[],
): Promise<Map<string, HistoryChunk[]>> {
  await faultPoint(db, 'executor.beforeHistoryRead');
  const rows = await db.query<RunKey & EncryptedChunk>(sql`
    select h.tenant, h.run_id as "runId", h.at, h.events
      from batonflow.history h, ${rowsOf('k', runs, { ...runKeyFields, since: ['int', (run) => run.position] })}
     where h.tenant = k.tenant and h.run_id = k.run_id and h.first_position >= k.since ${db.onShard('h', runs)}
     order by h.first_position`);
  return groupBy(
    rows.map((row) => ({ ...row, events: decryptEvents(db.vault, row.events) })),
    keyOf,
  );
}

export function decryptEvents(vault: Vault, stored: string): RunEvent[] {
  return JSON.parse(vault.decrypt(stored));
}

/**
 * Adds an event that the function never sees, to a run in any status that `tx` has locked. If the run has yet to
 * begin, the event goes before its beginning, since an empty history is what marks a start.
 */
export async function appendOutsideEvent(
  tx: Transaction,
  { tenant, runId }: RunKey,
  event: RunEvent,
): Promise<void> {
  const events = JSON.stringify([event]);
  const [moved] = await tx.query<{ position: number }>(sql`
    update batonflow.runs
       set revision = revision + 1, position = position + 1,
           history_start = history_start + (position = history_start)::int,
           history_bytes = history_bytes + (position > history_start)::int * ${events.length}::int
     where tenant = ${tenant} and run_id = ${runId}
    returning position - 1 as position`);
  await tx.query(sql`
    insert into batonflow.history (tenant, run_id, first_position, at, events)
    values (${tenant}, ${runId}, ${moved?.position}, batonflow.now(), ${tx.vault.encrypt(events)})`);
}
