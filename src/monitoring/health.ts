import { withTimeout } from '../core/async.ts';
import { hasCode } from '../core/errors.ts';
import type { Database } from '../database/database.ts';
import { readSchemaVersion } from '../database/migrate.ts';

export type Readiness = { ready: true } | { ready: false; reason: string };

const timeoutMs = 2000;

/**
 * Whether the database answers in time, with a schema that this code knows, and no background job is stuck. The reason
 * reveals no address.
 */
export async function checkReadiness(database: Database): Promise<Readiness> {
  const check = readSchemaVersion(database).then(
    () => undefined,
    (error) => (hasCode(error, 'schema_too_new') ? error.message : 'The database cannot be used.'),
  );
  const fault = await withTimeout(timeoutMs, check, () => 'The database does not answer in time.');
  if (database.adapter.isDiskFull) return notReady("The database's disk is full.");
  if (fault) return notReady(fault);
  const stuck = database.watchdog.stuckJobs;
  return stuck.length > 0 ? notReady(`A background job is stuck: ${stuck.join(', ')}.`) : { ready: true };
}

export function notReady(reason: string): Readiness {
  return { ready: false, reason };
}
