import { v7 as timeOrderedUuid } from 'uuid';
import { z } from 'zod';
import type { ErrorRecord } from '../core/error-record.ts';
import { BatonflowError } from '../core/errors.ts';
import type { Actor } from '../core/identity.ts';
import { type Page, type PageOptions, pageFields, readCursor, toPage } from '../core/paging.ts';
import { check } from '../core/validation.ts';
import { join, type Queryable, type Sql, sql, type Transaction } from '../database/sql.ts';
import type { Wakeups } from '../database/wakeups.ts';
import type { Entry, EntryKey } from './entry.ts';
import { type RemovedEntry, releaseLanes } from './lanes.ts';
import { freshAttempts } from './write-entries.ts';

/** An entry that failed permanently or ran out of attempts. It stays until someone retries or discards it. */
export interface DeadLetter {
  /** Also the entry's idempotency key. */
  entryId: string;
  runId: string | null;
  target: string;
  payload: unknown;
  attempts: number;
  error: ErrorRecord;
  deadAt: Date;
  /** Null if it has no run, or that run does not exist. */
  request: LetterRequest | null;
}

/** The run that a dead letter comes from or is meant for, as people know it. */
export interface LetterRequest {
  title: string | null;
  key: string | null;
  workflow: string;
  workflowTitle: string | null;
  startedBy: Actor;
}

export interface DiscardedFilter extends PageOptions {
  runId?: string;
}

export const discardedFilterSchema = z.strictObject({ ...pageFields, runId: z.guid().optional() });

/** Resets the entry's attempts, and queues it under the same idempotency key. */
export function retryDeadLetter(tx: Transaction, wakeups: Wakeups, key: EntryKey): Promise<void> {
  return revive(tx, wakeups, key, freshAttempts);
}

/** What is recorded of a dead letter when it is discarded. Its error is encrypted. */
export type StoredDeadLetter = Pick<Entry, 'runId' | 'step' | 'target'> & { error: string };

export async function readDeadLetter(db: Queryable, key: EntryKey): Promise<StoredDeadLetter> {
  const [letter] = await db.query<StoredDeadLetter>(sql`
    select run_id as "runId", step, target, last_error as error from batonflow.outbox where ${isDead(key)}`);
  if (!letter) throw notFound(key);
  return letter;
}

/** Drops the entry, releases those behind it in its lane, and records who did it. */
export async function discardDeadLetter(
  tx: Transaction,
  wakeups: Wakeups,
  letter: EntryKey & StoredDeadLetter,
  actor: Actor,
): Promise<void> {
  const removed = await tx.query<RemovedEntry>(sql`
    delete from batonflow.outbox where ${isDead(letter)} and kind = 'dispatch' returning tenant, lane, withdrawn`);
  if (removed.length > 0) await releaseLanes(tx, wakeups, removed);
  // The run of an undoable dispatch must learn whether there is anything to undo, so the relay reports it as withdrawn.
  else await revive(tx, wakeups, letter, sql`withdrawn = true`);
  await tx.query(sql`
    insert into batonflow.discarded_letters (tenant, discard_id, entry_id, run_id, target, discarded_by, discarded_at)
    values (${letter.tenant}, ${timeOrderedUuid()}, ${letter.entryId}, ${letter.runId}, ${letter.target},
            ${JSON.stringify(actor)}, batonflow.now_v2())`);
}

async function revive(tx: Transaction, wakeups: Wakeups, key: EntryKey, columns: Sql): Promise<void> {
  const revived = await tx.query(sql`
    update batonflow.outbox set ${columns}, dead_at = null, available_at = batonflow.now_v2()
     where ${isDead(key)}
    returning entry_id`);
  if (revived.length === 0) throw notFound(key);
  tx.afterCommit(() => wakeups.announce('outbox-ready'));
}

function notFound({ entryId }: EntryKey): BatonflowError {
  return new BatonflowError('dead_letter_not_found', `There is no dead letter "${entryId}".`);
}

/** A call that has stalled its run is not a dead letter: it is repaired through that run. */
function isDead({ tenant, entryId }: EntryKey): Sql {
  return sql`tenant = ${tenant} and entry_id = ${entryId} and dead_at is not null and kind <> 'call'`;
}

/** The record of a dead letter that someone has dropped. Its payload is gone. */
export interface DiscardedLetter {
  entryId: string;
  runId: string | null;
  target: string;
  discardedBy: Actor;
  discardedAt: Date;
}

type DiscardedRow = Omit<DiscardedLetter, 'discardedAt'> & { discardId: string; discardedAt: number };

/** The newest first. */
export async function listDiscarded(
  db: Queryable,
  tenant: string,
  given: DiscardedFilter,
): Promise<Page<DiscardedLetter>> {
  const { runId, limit, cursor } = check(discardedFilterSchema, given, 'invalid_argument', 'The filter');
  const after = readCursor(cursor, z.guid());
  const conditions = [
    sql`tenant = ${tenant}`,
    runId !== undefined && sql`run_id = ${runId}`,
    after !== undefined && sql`discard_id < ${after}`,
  ];
  const rows = await db.query<DiscardedRow>(sql`
    select discard_id as "discardId", entry_id as "entryId", run_id as "runId", target,
           discarded_by::json as "discardedBy", discarded_at as "discardedAt"
      from batonflow.discarded_letters
     where ${join(conditions, ' and ')}
     order by discard_id desc
     limit ${limit + 1}`);
  const { items, nextCursor } = toPage(rows, limit, ({ discardId }) => discardId);
  return {
    items: items.map(({ discardId: _, ...row }) => ({ ...row, discardedAt: new Date(row.discardedAt) })),
    nextCursor,
  };
}
