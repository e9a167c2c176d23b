import { groupBy } from '../core/collections.ts';
import type { Database } from '../database/database.ts';
import { wasContended } from '../database/failures.ts';
import type { Transaction } from '../database/types.ts';
import type { RunKey } from '../runs/run.ts';

/** Runs `work` in one transaction for each tenant's runs, and adds up what it gives. */
export async function sumByTenant(
  database: Database,
  runs: readonly RunKey[],
  work: (tx: Transaction, tenant: string, runIds: string[]) => Promise<number>,
): Promise<number> {
  let sum = 0;
  for (const [tenant, own] of groupBy(runs, (run) => run.tenant)) {
    const runIds = own.map(({ runId }) => runId);
    try {
      sum += await database.batchTransaction((tx) => work(tx, tenant, runIds));
    } catch (error) {
      // The next sweep finds these again.
      if (!wasContended(error)) throw error;
    }
  }
  return sum;
}
