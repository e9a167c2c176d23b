import type { Actor } from '../../core/identity.ts';
import type { Encoded } from '../../database/codec.ts';
import { type Queryable, type Sql, sql, type Transaction } from '../../database/sql.ts';
import type { ActionScheduled, OutcomeEvent, RunStarted, WaitStarted } from '../../workflow/history.ts';
import type { RunOutcome } from '../outcome.ts';
import type { RunKey } from '../run.ts';
import { appendOutsideEvent } from './history.ts';

// What a restart hands from an ended run to the new one. It is a copy, and never changes.

/** A restarted run requires this of its worker, since an older one would take every step again. */
export const restartNeed = 'restarts:1';

export const restartStepKinds = [
  'call',
  'dispatch',
  'record',
  'approval',
  'task',
  'child',
  'signal',
  'sleep',
] as const;
export type RestartStepKind = (typeof restartStepKinds)[number];

const keepingCauses = ['done', 'answered', 'handled', 'undelivered'] as const;
export const restartCauses = [
  ...keepingCauses,
  'chosen',
  'undone',
  'failed',
  'uncertain',
  'outdated',
  'resumed',
  'unfinished',
] as const;
export type RestartCause = (typeof restartCauses)[number];

export type ChangePolicy = 'keep' | 'repeat';

export interface CarriedOutcome {
  /** Its place among all the carried outcomes, which no other has. */
  order: number;
  event: Exclude<OutcomeEvent, RunStarted | { type: 'event_taken' }>;
}

export interface CarriedStep {
  kind: RestartStepKind;
  taken: ActionScheduled | WaitStarted;
  at: number;
  cause: RestartCause;
  /** Of a kept step: its own outcome, and then the events of what it created. */
  outcomes: CarriedOutcome[];
  /** The idempotency key under which it had its effect, or may have, and the payload that went with that. */
  key?: string;
  sent?: Encoded;
  doubles?: boolean;
  /** It was taken because of the failure that ended the run, so another payload is another step. */
  isAftermath?: boolean;
  /** It failed, and the run then only dispatched and threw an error of its own. */
  isGivenUp?: boolean;
  /** It has a compensation, and neither `context.keep()` nor the run's completion has made it final. */
  isUndoable?: boolean;
  /** It was rejected, and that was the last decision of its run. */
  isFinal?: boolean;
  /** Of a child: the run that is to be restarted, or that is kept. */
  child?: CarriedChild;
}

export interface CarriedChild {
  runId: string;
  isOpen?: boolean;
  outcome?: RunOutcome | null;
  holdsRejection?: boolean;
  /** Its restart takes again whatever it or its descendants gave up on. */
  retriesAll?: boolean;
}

/** What the start of a child says if it goes on from an earlier one. */
export interface ChildRestart extends Pick<CarriedChild, 'runId' | 'retriesAll'> {
  request: RestartRequest;
}

/** Who asked for a restart, and how. */
export interface RestartRequest {
  actor: Actor;
  reason: string;
  fromStep?: number;
  ifChanged?: ChangePolicy;
  idempotencyKey?: string;
}

export interface Carried {
  request: RestartRequest;
  /** The ended run, and those that it was a restart of. */
  earlierRuns: string[];
  /** The ended run's, so that random values and UUIDs come out the same. */
  seed: string;
  /** Every value that `context.now()` has had in the earlier runs. */
  times: number[];
  steps: CarriedStep[];
}

export function isKept({ cause }: Pick<CarriedStep, 'cause'>): boolean {
  return keepingCauses.some((each) => each === cause);
}

export async function readCarried(
  db: Queryable,
  { tenant, runId }: RunKey,
): Promise<(Carried & { bytes: number }) | undefined> {
  const [row] = await db.query<{ carried: string }>(
    sql`select carried from batonflow.run_restarts where tenant = ${tenant} and run_id = ${runId}`,
  );
  return row && { ...JSON.parse(db.vault.decrypt(row.carried)), bytes: row.carried.length };
}

/** Makes a run that `tx` has just inserted the successor of the ended one. False if that has one, or is gone. */
export async function linkRestart(
  tx: Transaction,
  { tenant, runId }: RunKey,
  carried: Carried,
): Promise<boolean> {
  const [endedRunId = '', ...before] = carried.earlierRuns;
  const linked = await tx.query(sql`
    update batonflow.runs set restarted_as = array[${runId}::uuid]
     where tenant = ${tenant} and run_id = ${endedRunId} and restarted_as is null
    returning run_id`);
  if (linked.length === 0) return false;
  if (before.length > 0)
    await tx.query(sql`
      update batonflow.runs set restarted_as = restarted_as || ${runId}::uuid
       where tenant = ${tenant} and run_id = any(${before}::uuid[])`);
  await tx.query(sql`
    update batonflow.runs set restart_of = ${carried.earlierRuns}::uuid[] where tenant = ${tenant} and run_id = ${runId}`);
  await tx.query(sql`
    insert into batonflow.run_restarts (tenant, run_id, carried)
    values (${tenant}, ${runId}, ${tx.vault.encrypt(JSON.stringify(carried))})`);
  const { actor, reason } = carried.request;
  await appendOutsideEvent(
    tx,
    { tenant, runId: endedRunId },
    { type: 'run_restarted', runId, actor, reason },
  );
  return true;
}

/** An array of the run's id, and the ids of the runs that it is a restart of. */
export function withEarlierRuns({ tenant, runId }: { tenant: string; runId: string | undefined }): Sql {
  if (runId === undefined) return sql`'{}'::uuid[]`;
  return sql`(${runId}::uuid || (select e.restart_of from batonflow.runs e
                                  where e.tenant = ${tenant} and e.run_id = ${runId}::uuid))`;
}

/** The nearest links of the run `r`. */
export const restartColumns: Sql = sql`r.restart_of[1] as "restartOf", r.restarted_as[1] as "restartedAs"`;
