import { hasCode } from '../core/errors.ts';
import { withinMs } from '../core/within.ts';
import { knownVersion } from '../database/migrate.ts';
import type { Queryable } from '../database/types.ts';

export type Readiness = { ready: true } | { ready: false; reason: string };

const patienceMs = 2000;

/** Whether the database answers in time, with a schema that this code knows. The reason gives no address away. */
export async function checkDatabase(db: Queryable): Promise<Readiness> {
  const asking = knownVersion(db).then(
    (): Readiness => ({ ready: true }),
    (error) => notReady(hasCode(error, 'schema_too_new') ? error.message : 'The database cannot be used.'),
  );
  return withinMs(patienceMs, asking, () => notReady('The database does not answer in time.'));
}

export function notReady(reason: string): Readiness {
  return { ready: false, reason };
}
