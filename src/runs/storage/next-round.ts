import { type Queryable, rowsOf, sql } from '../../database/sql.ts';
import { type RunKey, runKeyFields, runKeyRows } from '../run.ts';

export interface NextRound extends RunKey {
  /** The last step of the round that has ended. Numbers go on from there, so that idempotency keys are new. */
  stepOffset: number;
}

/** Restarts amended runs from the end of their history, with the input that their rows have. `tx` has locked them. */
export async function beginRounds(tx: Queryable, rounds: readonly NextRound[]): Promise<void> {
  await tx.query(sql`
    update batonflow.runs r
       set closing = false, amending = false, input_checked = true, state = null, data = null,
           history_start = r.position, round_start = r.position, history_bytes = 0, step_offset = n.step_offset
      from ${rowsOf('n', rounds, { ...runKeyFields, step_offset: ['int', (round) => round.stepOffset] })}
     where r.tenant = n.tenant and r.run_id = n.run_id ${tx.onShard('r', rounds)}`);
  // A round ends without its function, which alone knows what it has stored in these.
  for (const table of [sql`batonflow.waits`, sql`batonflow.data_patches`])
    await tx.query(sql`
      delete from ${table} t using ${runKeyRows(rounds)}
       where t.tenant = k.tenant and t.run_id = k.run_id ${tx.onShard('t', rounds)}`);
}

/** Whether this outbox entry was written before the run's present round had begun. */
export async function predatesRound(
  db: Queryable,
  { tenant, runId }: RunKey,
  entryId: string,
): Promise<boolean> {
  const earlier = await db.query(sql`
    select from batonflow.outbox o, batonflow.runs r
     where o.tenant = ${tenant} and o.entry_id = ${entryId} and r.tenant = ${tenant} and r.run_id = ${runId}
       and o.created_at < coalesce((select h.at from batonflow.history h
                                     where h.tenant = ${tenant} and h.run_id = ${runId} and h.first_position = r.round_start),
                                   r.updated_at)`);
  return earlier.length > 0;
}
