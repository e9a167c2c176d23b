import type { RunConditions, Runs } from '../../../dist/index.js';

/** The ids of the newest `limit` runs that match. A page may stop short, so it follows the cursor until it has them. */
export async function findRuns(runs: Runs, conditions: RunConditions, limit = 50): Promise<string[]> {
  const runIds: string[] = [];
  let cursor: string | null = null;
  do {
    const page = await runs.list({ ...conditions, cursor, limit: limit - runIds.length });
    runIds.push(...page.items.map(({ runId }) => runId));
    cursor = page.nextCursor as string | null;
  } while (cursor && runIds.length < limit);
  return runIds;
}
