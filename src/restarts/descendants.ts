import { type Queryable, sql } from '../database/sql.ts';

const maxSearched = 10_000;

interface Relative {
  runId: string;
  parentRunId: string | null;
  restartOf: string[] | null;
  isRejected: boolean;
}

/**
 * Of these children, those below which a run was rejected. One with too many descendants to search counts as well. The
 * runs that a descendant is a restart of are searched too, since its kept children stay with them.
 */
export async function findHoldersOfRejections(
  db: Queryable,
  tenant: string,
  children: readonly Pick<Relative, 'runId' | 'restartOf'>[],
): Promise<Set<string>> {
  const holders = new Set<string>();
  const idsOf = ({ runId, restartOf }: Pick<Relative, 'runId' | 'restartOf'>): string[] => [
    runId,
    ...(restartOf ?? []),
  ];
  // From each run of a generation to the child that it comes from.
  let generation = new Map(children.flatMap((child) => idsOf(child).map((id) => [id, child.runId])));
  for (let left = maxSearched; generation.size > 0; ) {
    const rows = await db.query<Relative>(sql`
      select run_id as "runId", parent_run_id as "parentRunId", to_json(restart_of) as "restartOf",
             (outcome = 'rejected') is true as "isRejected"
        from batonflow.runs
       where tenant = ${tenant} and parent_run_id = any(${[...generation.keys()]}::uuid[])
       limit ${left + 1}`);
    left -= rows.length;
    if (left < 0) return new Set([...holders, ...generation.values()]);
    const next = new Map<string, string>();
    for (const row of rows) {
      const child = generation.get(row.parentRunId as string) as string;
      if (row.isRejected) holders.add(child);
      else for (const id of idsOf(row)) next.set(id, child);
    }
    generation = next;
  }
  return holders;
}
