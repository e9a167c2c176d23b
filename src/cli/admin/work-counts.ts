import type { Engine } from '../../engine/engine.ts';

export interface TenantCount {
  count: number;
  /** The tenant that has the most. */
  tenant?: string;
}

export interface WorkCounts {
  /** Live workers on a PostgreSQL server. The embedded database keeps no list of them. */
  workers: number;
  stalled: TenantCount;
  unserved: TenantCount;
  deadLetters: TenantCount;
}

/** Counts, over all tenants, what waits for an operator. */
export async function readWork(engine: Engine): Promise<WorkCounts> {
  const query = <Row>(text: string): Promise<Row[]> =>
    engine.transaction(async (tx) => (await tx.query(text)).rows);
  const countByTenant = async (rows: string): Promise<TenantCount> => {
    const [most] = await query<TenantCount>(
      `select tenant, (sum(count(*)) over ())::int as count from ${rows} group by 1 order by count(*) desc limit 1`,
    );
    return most ?? { count: 0 };
  };

  // Runs with the same requirements are all served or all unserved, so one of each kind is looked up.
  const kinds = await query<Required<TenantCount> & { runId: string }>(`
    select distinct on (requires) tenant, min(run_id::text) as "runId",
           (sum(count(*)) over (partition by requires))::int as count
      from batonflow.runs where ended_at is null group by requires, tenant order by requires, count(*) desc`);
  const unserved: TenantCount = { count: 0 };
  for (const { tenant, runId, count } of kinds.toSorted((one, other) => other.count - one.count)) {
    if ((await engine.asSystem(tenant).runs.get(runId)).served) continue;
    unserved.count += count;
    unserved.tenant ??= tenant;
  }

  const [workers] = await query<TenantCount>(
    'select count(*)::int as count from batonflow.workers where alive_until > batonflow.now_v2()',
  );
  return {
    workers: workers?.count ?? 0,
    stalled: await countByTenant(`batonflow.runs where status = 'stalled'`),
    unserved,
    deadLetters: await countByTenant(`batonflow.outbox where dead_at is not null and kind <> 'call'`),
  };
}
