import { BatonflowError, listNames } from '../core/errors.ts';
import { sql } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';
import type { RetentionPolicy } from './policy.ts';

/** A misspelt name would leave the workflow that was meant to the shorter `runs`. The code's versions are stored by now. */
export async function checkRetainedNames(db: Queryable, policy: RetentionPolicy): Promise<void> {
  const keptLonger = [...policy.runsMsByWorkflow].flatMap(([id, ms]) => (ms > policy.runsMs ? id : []));
  if (keptLonger.length === 0) return;
  const known = await db.query<{ id: string }>(sql`
    select workflow_id as id from batonflow.workflow_versions where workflow_id = any(${keptLonger}::text[])
    union
    select workflow_id from batonflow.system_workflow_documents where workflow_id = any(${keptLonger}::text[])
    union
    select workflow_id from batonflow.workflow_documents where workflow_id = any(${keptLonger}::text[])`);
  const unknown = keptLonger.filter((name) => !known.some(({ id }) => id === name));
  if (unknown.length === 0) return;
  throw new BatonflowError(
    'invalid_configuration',
    `retention.workflows names what is no workflow or document: ${listNames(unknown.map((name) => `"${name}"`))}. ` +
      'If a name is misspelt, the runs that it should keep would go after retention.runs. Correct or remove it, ' +
      'or publish its document before the engine starts.',
  );
}
