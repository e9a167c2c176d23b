import type { Engine } from '../../engine/engine.ts';

export interface Tally {
  count: number;
  /** The tenant that has the most. */
  tenant?: string;
}

export interface Work {
  /** Those on a PostgreSQL server. The embedded database keeps no list. */
  workers: number;
  stalled: Tally;
  unserved: Tally;
  deadLetters: Tally;
}

/** Counts, over all tenants, what waits for an operator. */
export async function readWork(host: Pick<Engine, 'transaction' | 'asSystem'>): Promise<Work> {
  const query = <Row>(text: string): Promise<Row[]> =>
    host.transaction(async (tx) => (await tx.query(text)).rows);
  const tally = async (rows: string): Promise<Tally> => {
    const [most] = await query<Tally>(
      `select tenant, (sum(count(*)) over ())::int as count from ${rows} group by 1 order by count(*) desc limit 1`,
    );
    return most ?? { count: 0 };
  };

  // Runs that require the same are served alike, so the engine is asked about one of each kind.
  const kinds = await query<Required<Tally> & { runId: string }>(`
    select distinct on (requires) tenant, min(run_id::text) as "runId",
           (sum(count(*)) over (partition by requires))::int as count
      from batonflow.runs where ended_at is null group by requires, tenant order by requires, count(*) desc`);
  const unserved: Tally = { count: 0 };
  for (const { tenant, runId, count } of kinds.toSorted((one, other) => other.count - one.count)) {
    if ((await host.asSystem(tenant).runs.get(runId)).served) continue;
    unserved.count += count;
    unserved.tenant ??= tenant;
  }

  const [workers] = await query<Tally>(
    'select count(*)::int as count from batonflow.workers where alive_until > batonflow.now()',
  );
  return {
    workers: workers?.count ?? 0,
    stalled: await tally(`batonflow.runs where status = 'stalled'`),
    unserved,
    deadLetters: await tally('batonflow.outbox where dead_at is not null'),
  };
}
