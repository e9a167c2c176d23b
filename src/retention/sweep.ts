import type { Database } from '../database/database.ts';
import { removeExpiredRuns } from './expired-runs.ts';
import { type RetentionPolicy, shortestRunPeriodMs } from './policy.ts';
import { clearRemovedRuns, removeExpiredDecisions } from './removed-runs.ts';

/** Removes some of what the policy no longer keeps, passing over whatever is locked. True if there may be more. */
export async function sweepExpired(database: Database, policy: RetentionPolicy): Promise<boolean> {
  // A removal that has begun is finished first, and whatever the policy is now.
  if (await clearRemovedRuns(database)) return true;
  const runs = Number.isFinite(shortestRunPeriodMs(policy)) && (await removeExpiredRuns(database, policy));
  const decisions =
    Number.isFinite(policy.decisionsMs) && (await removeExpiredDecisions(database, policy.decisionsMs));
  return runs || decisions;
}
