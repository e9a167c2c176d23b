import { nothing, type Queryable, type Sql, sql } from '../../database/sql.ts';
import type { RunKey } from '../run.ts';

// A stop reaches a child through the outbox, and so some time after its ancestor's commit. No decision may be taken in
// between. A decision locks the rows of `children` up its line, and an ancestor locks or deletes its own, so one sees the other.

interface Link {
  parentRunId: string | null;
  isStopped: boolean;
  isLinked: boolean;
}

/**
 * Whether a stop is on its way to the child. If not, none can be sent until `tx` ends. Undefined if an ancestor is
 * deciding that at this moment, and `ifLocked` is `skip`.
 */
export async function isBeingStopped(
  tx: Queryable,
  { tenant, runId: first }: RunKey,
  parentRunId: string,
  ifLocked: 'wait' | 'skip',
): Promise<boolean | undefined> {
  let runId = first;
  for (let parent: string | null = parentRunId; parent !== null; ) {
    const link: Sql = sql`select from batonflow.children
      where tenant = ${tenant} and parent_run_id = ${parent} and run_id = ${runId}`;
    const held = await tx.query(
      sql`${link} for key share ${ifLocked === 'skip' ? sql`skip locked` : nothing}`,
    );
    // One snapshot, since the stop's entry goes only once the run is closing.
    const rows: Link[] = await tx.query<Link>(sql`
      select (select parent_run_id from batonflow.runs where tenant = ${tenant} and run_id = ${parent}) as "parentRunId",
             exists (select from batonflow.runs where tenant = ${tenant} and run_id = ${runId} and closing)
               or exists (select from batonflow.outbox where tenant = ${tenant} and entry_id = ${`${runId}/stop`}) as "isStopped",
             exists (${link}) as "isLinked"`);
    const found = rows[0] as Link;
    if (found.isStopped) return true;
    // It was detached.
    if (!found.isLinked) return false;
    if (held.length === 0) return undefined;
    runId = parent;
    parent = found.parentRunId;
  }
  return false;
}

/** Waits for the decisions that the run's descendants are taking, and keeps out others until `tx` ends. */
export async function holdDescendants(tx: Queryable, { tenant, runId }: RunKey): Promise<void> {
  await tx.query(sql`
    select from batonflow.children where tenant = ${tenant} and parent_run_id = ${runId} for update`);
}
