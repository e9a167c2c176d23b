import { z } from 'zod';
import type { ErrorRecord } from '../../core/error-record.ts';
import { faultPoint } from '../../core/fault-points.ts';
import type { Actor } from '../../core/identity.ts';
import {
  maxPageBytes,
  type Page,
  type PageOptions,
  readCursor,
  readPageOptions,
  toCursor,
} from '../../core/paging.ts';
import { decode, type Encoded } from '../../database/codec.ts';
import { readPage } from '../../database/pages.ts';
import { type Queryable, sql } from '../../database/sql.ts';
import type { Branch, RunEvent } from '../../workflow/history.ts';
import type { RunKey } from '../run.ts';
import { decryptEvents, type EncryptedChunk } from '../storage/history.ts';
import { readRun } from '../storage/runs-table.ts';

/** An event of a run's history. Which fields it has depends on its type. */
export interface HistoryEvent {
  /** Counts from 0. */
  position: number;
  type: RunEvent['type'];
  at: Date;
  step?: number;
  action?: string;
  mode?: 'call' | 'dispatch' | 'record';
  target?: string;
  /** The step that an undo is for. */
  undoes?: number;
  /** The step or the outcome is taken over from the run that this one is a restart of. */
  kept?: true;
  /** Of `run_restarted` and `restart_began`: the other run. */
  runId?: string;
  /** Of `run_amended`, and of the `run_started` that follows it. */
  round?: number;
  /** Of a cancellation: the requester has withdrawn the run, or has amended its ancestor. */
  cause?: 'withdrawn' | 'amended';
  /** Of the event with which a task was completed. */
  outcome?: 'approved' | 'rejected' | 'completed';
  /** The branch that took the step. */
  branch?: Branch;
  /** On an outcome that took more than one. */
  attempts?: number;
  name?: string;
  names?: string[];
  state?: string;
  input?: unknown;
  payload?: unknown;
  result?: unknown;
  error?: ErrorRecord;
  actor?: Actor;
  reason?: string;
  dueAt?: Date;
  recordedAt?: Date;
}

const cursorSchema = z.tuple([z.int32(), z.int32()]);

/** The oldest first. A page stops short of `limit` where events are large. */
export async function listHistory(
  db: Queryable,
  run: RunKey,
  options: PageOptions,
): Promise<Page<HistoryEvent>> {
  const { limit, cursor } = readPageOptions(options);
  const [fromChunk, afterPosition] = readCursor(cursor, cursorSchema) ?? [0, -1];
  await faultPoint(db, 'history.beforeList');
  const { rows: chunks, hasMore } = await readPage<EncryptedChunk & { first: number }>(db, {
    rows: sql`
      select first_position as first, at, events, octet_length(events) as bytes
        from batonflow.history
       where tenant = ${run.tenant} and run_id = ${run.runId} and first_position >= ${fromChunk}`,
    order: sql`order by first`,
    // The first may have been shown whole.
    limit: limit + 1,
  });
  // Read second, because retention removes the run before its history: a page is complete if the run still exists.
  await readRun(db, run, sql`r.status`);
  const items: HistoryEvent[] = [];
  let [bytes, next] = [0, 0];
  for (const { first, at, events } of chunks) {
    next = first;
    for (const event of decryptEvents(db.vault, events)) {
      const position = next++;
      if (position <= afterPosition) continue;
      if (items.length === limit || bytes >= maxPageBytes)
        return { items, nextCursor: toCursor([first, position - 1]) };
      items.push(toPublic(event, at, position));
      bytes += JSON.stringify(event).length;
    }
  }
  return { items, nextCursor: hasMore ? toCursor([next, next - 1]) : null };
}

const plainFields = [
  'step',
  'action',
  'mode',
  'target',
  'undoes',
  'runId',
  'round',
  'cause',
  'branch',
  'attempts',
  'name',
  'names',
  'state',
  'actor',
  'reason',
];

function toPublic(event: RunEvent, at: number, position: number): HistoryEvent {
  const shown: Record<string, unknown> = { position, type: event.type, at: new Date(at) };
  for (const [field, value] of Object.entries(event.type === 'compensation_started' ? event.ending : event)) {
    if (plainFields.includes(field)) shown[field] = value;
    else if (['input', 'payload', 'result', 'error'].includes(field)) shown[field] = decode(value as Encoded);
    else if (['dueAt', 'recordedAt'].includes(field)) shown[field] = new Date(value as number);
  }
  if (('kept' in event && event.kept !== undefined) || ('carry' in event && event.carry?.isKept))
    shown.kept = true;
  const outcome = event.type === 'event_received' && event.details && Object(decode(event.details)).outcome;
  if (outcome) shown.outcome = outcome;
  return shown as unknown as HistoryEvent;
}
