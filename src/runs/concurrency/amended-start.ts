import type { Encoded } from '../../database/codec.ts';
import { type Queryable, sql } from '../../database/sql.ts';
import type { RunKey } from '../run.ts';
import { findCommand } from '../storage/commands.ts';

/** The round that was amended while its run was queued. The run's row has the next round's input already. */
export async function readAmendedStart(
  db: Queryable,
  run: RunKey,
): Promise<{ round: number; input: Encoded } | undefined> {
  const body = (await findCommand(db, run, sql`c.kind = 'amend'`))?.body;
  if (body?.kind !== 'amend') return undefined;
  const round = body.round - 1;
  const [row] = await db.query<{ input: string }>(sql`
    select input from batonflow.run_rounds where tenant = ${run.tenant} and run_id = ${run.runId} and round = ${round}`);
  return row && { round, input: db.vault.decrypt<Encoded>(row.input) };
}
