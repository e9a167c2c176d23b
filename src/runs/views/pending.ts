import { type ErrorRecord, toErrorRecord } from '../../core/error-record.ts';
import { BatonflowError } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { decode, type Encoded } from '../../database/codec.ts';
import { orUndecryptable } from '../../database/encryption/vault.ts';
import { readPage } from '../../database/pages.ts';
import { type Queryable, sql, toDate, withQuery } from '../../database/sql.ts';
import { type EntryKind, isUndo } from '../../outbox/entry.ts';
import { outboxWithPermits } from '../../outbox/rate-limits.ts';
import { readEnvelope } from '../../outbox/stored-envelope.ts';
import type { RunKey } from '../run.ts';
import { readRun } from '../storage/runs-table.ts';

/** A call, dispatch or undo that has no final outcome yet. */
export interface PendingDelivery {
  step: number;
  kind: 'call' | 'dispatch' | 'undo';
  target: string;
  /** Null, like `maxAttempts`, when this process cannot decrypt the entry. */
  action: string | null;
  /** `throttled` waits for a rate limit, `held` is behind an earlier dispatch, and `exhausted` waits for an operator. */
  standing: 'running' | 'scheduled' | 'throttled' | 'held' | 'exhausted';
  /** How many have begun. */
  attempts: number;
  maxAttempts: number | null;
  lastError: ErrorRecord | null;
  /** Set while it is `scheduled`. While it is `throttled`, the time of the next permit, which another may get. */
  nextAt: Date | null;
  since: Date;
}

/** Who has an open task. What the task says is left out, since that is for those who may see it. */
export interface PendingTask {
  taskId: string;
  taskType: string;
  roles: string[];
  /** Delegates included. */
  users: string[];
  claimedBy: string | null;
  /** When it was claimed, or else created. */
  since: Date;
  dueDate: Date | null;
  /** How many approvals it takes, and the votes so far. */
  quorum: number;
  approvals: number;
  rejections: number;
  /** Those who have voted, and those for whom they did. */
  voters: string[];
  /** Those of `users` who have not voted and are not excluded. */
  remainingUsers: string[];
}

/** What a run has in progress: the first 200 of each. */
export interface Pending {
  deliveries: PendingDelivery[];
  tasks: PendingTask[];
}

export type ReadOpenTasks = (db: Queryable, run: RunKey) => Promise<PendingTask[]>;

export async function readPending(
  db: Queryable,
  run: RunKey,
  readOpenTasks: ReadOpenTasks,
): Promise<Pending> {
  await readRun(db, run, sql`r.status`);
  return { deliveries: await readDeliveries(db, run), tasks: await readOpenTasks(db, run) };
}

interface EntryRow extends Pick<PendingDelivery, 'step' | 'target' | 'standing' | 'attempts'> {
  entryId: string;
  kind: EntryKind;
  envelope: string;
  /** The attempts that were told to try later, or lost their worker. */
  uncounted: number;
  error: string | null;
  availableAt: number | null;
  since: number;
}

/** An envelope may be large and little of it is shown, so they are read a few at a time. */
async function readDeliveries(db: Queryable, { tenant, runId }: RunKey): Promise<PendingDelivery[]> {
  const deliveries: PendingDelivery[] = [];
  // The permits of a rate limit may be on any Citus node.
  const searching = withQuery(db, (statement) => db.search(statement));
  for (let last: EntryRow | undefined; ; ) {
    // A run's entry ids start with its id and a colon, so the primary key finds them.
    const { rows, hasMore }: { rows: EntryRow[]; hasMore: boolean } = await readPage<EntryRow>(searching, {
      rows: sql`
        select entry_id as "entryId", step, kind, target, attempts, envelope, last_error as error,
               greatest(0, attempts - failures - (lease_token is not null)::int) as uncounted,
               coalesce(permit_at, available_at) as "availableAt", created_at as since,
               case when dead_at is not null then 'exhausted' when lease_token is not null then 'running'
                    when available_at is null then 'held' when permit_at is not null then 'throttled'
                    else 'scheduled' end as standing,
               octet_length(envelope) + coalesce(octet_length(last_error), 0) as bytes
          from ${outboxWithPermits} o
         where tenant = ${tenant} and entry_id > ${`${runId}:`} and entry_id < ${`${runId};`} and not withdrawn
           and (step, entry_id) > (${last?.step ?? -1}::int, ${last?.entryId ?? ''}::text)`,
      order: sql`order by step, "entryId"`,
      limit: limits.maxPageSize - deliveries.length,
    });
    deliveries.push(...rows.map((row) => toDelivery(db, { tenant, runId }, row)));
    if (!hasMore || deliveries.length === limits.maxPageSize) return deliveries;
    last = rows.at(-1);
  }
}

function toDelivery(db: Queryable, run: RunKey, row: EntryRow): PendingDelivery {
  const { entryId, kind, uncounted, envelope, error, availableAt, since, ...entry } = row;
  const content = orUndecryptable(() => {
    const { headers, policy } = readEnvelope({ ...run, step: row.step }, db.vault.decrypt(envelope));
    return {
      action: headers['x-workflow-step-id'] ?? null,
      maxAttempts: policy.maxAttempts + uncounted,
      lastError: error === null ? null : decode<ErrorRecord>(db.vault.decrypt<Encoded>(error)),
    };
  });
  return {
    ...entry,
    ...(content instanceof BatonflowError
      ? { action: null, maxAttempts: null, lastError: toErrorRecord(content) }
      : content),
    kind: isUndo(entryId) ? 'undo' : kind === 'call' ? 'call' : 'dispatch',
    nextAt: entry.standing === 'scheduled' || entry.standing === 'throttled' ? toDate(availableAt) : null,
    since: new Date(since),
  };
}
