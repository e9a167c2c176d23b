import { z } from 'zod';
import { BatonflowError, listNames } from '../core/errors.ts';
import type { Logger } from '../core/logger.ts';
import { type Duration, durationSchema } from '../core/time.ts';
import { nameSchema } from '../core/validation.ts';
import { type Queryable, sql } from '../database/sql.ts';

/** How long records are kept, counted from the end of their run. Each period is a duration or `'forever'`. */
export interface RetentionOptions {
  /** Ended runs, with their history. For ever unless set. */
  runs?: Duration;
  /** Periods that replace `runs`, by the workflow's id. */
  workflows?: Record<string, Duration>;
  /** Tasks, with their answers and history. For ever unless set. A task is never removed before its run. */
  decisions?: Duration;
  /** The content of files, where it should go sooner than their tasks. Their names and digests stay. */
  attachments?: Duration;
}

/** `'forever'` is stored as infinity. */
export interface RetentionPolicy {
  runsMs: number;
  runsMsByWorkflow: ReadonlyMap<string, number>;
  decisionsMs: number;
  attachmentsMs: number;
}

// The minimum catches a number that was meant as days, which would otherwise remove everything.
const boundedSchema = durationSchema.refine((ms) => ms >= 3_600_000, 'must be at least 1 hour');

const periodSchema: z.ZodType<number, unknown> = z
  .preprocess((given) => (given === 'forever' ? undefined : given), boundedSchema.optional())
  .transform((ms) => ms ?? Number.POSITIVE_INFINITY);

export const retentionSchema: z.ZodType<RetentionPolicy, unknown> = z
  .strictObject({
    runs: periodSchema.prefault('forever'),
    workflows: z.record(nameSchema, periodSchema).default({}),
    decisions: periodSchema.prefault('forever'),
    attachments: periodSchema.prefault('forever'),
  })
  .transform(({ runs, workflows, decisions, attachments }, context): RetentionPolicy => {
    const runsMsByWorkflow = new Map(Object.entries(workflows));
    const policy = { runsMs: runs, runsMsByWorkflow, decisionsMs: decisions, attachmentsMs: attachments };
    if (decisions < shortestRunPeriodMs(policy)) {
      context.addIssue({
        code: 'custom',
        path: ['decisions'],
        message:
          'is shorter than any run is kept, and a task never goes before its run. Set runs to no more than this',
      });
    }
    return policy;
  })
  .prefault({});

export function shortestRunPeriodMs(policy: RetentionPolicy): number {
  return Math.min(policy.runsMs, ...policy.runsMsByWorkflow.values());
}

/** With a misspelt name, the intended workflow would get the period of `runs`. Call it after the code's versions are stored. */
export async function checkRetainedNames(
  db: Queryable,
  policy: RetentionPolicy,
  logger: Logger,
): Promise<void> {
  const names = [...policy.runsMsByWorkflow.keys()];
  if (names.length === 0) return;
  const known = await db.query<{ id: string }>(sql`
    select workflow_id as id from batonflow.workflow_versions where workflow_id = any(${names}::text[])
    union
    select workflow_id from batonflow.system_workflow_documents where workflow_id = any(${names}::text[])
    union
    select workflow_id from batonflow.workflow_documents where workflow_id = any(${names}::text[])`);
  const unknown = [...policy.runsMsByWorkflow].filter(([name]) => !known.some(({ id }) => id === name));
  const shorter = unknown.flatMap(([name, ms]) => (ms < policy.runsMs ? name : []));
  // These lose no data, but runs that should be removed early would stay.
  if (shorter.length > 0)
    logger.warn({ names: shorter }, 'retention.workflows names a workflow or document that does not exist');
  const longer = unknown.flatMap(([name, ms]) => (ms > policy.runsMs ? name : []));
  if (longer.length === 0) return;
  throw new BatonflowError(
    'invalid_configuration',
    `retention.workflows names a workflow or document that does not exist: ${listNames(longer.map((name) => `"${name}"`))}. ` +
      'If a name is misspelt, the runs that it should keep would go after retention.runs. Correct or remove it, ' +
      'or publish its document before the engine starts.',
  );
}
