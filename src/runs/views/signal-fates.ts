import { z } from 'zod';
import type { Actor } from '../../core/identity.ts';
import {
  type Page,
  type PageOptions,
  readCursor,
  readPageOptions,
  toCursor,
  toPage,
} from '../../core/paging.ts';
import { type Queryable, sql } from '../../database/sql.ts';
import type { RunEvent } from '../../workflow/history.ts';
import type { RunKey } from '../run.ts';
import { readRun } from '../storage/runs-table.ts';

export interface SignalFate {
  name: string;
  /** `refused` is for a payload that only the worker could check. */
  fate: 'parked' | 'applied' | 'refused' | 'forwarded' | 'never_consumed';
  branch: string | null;
  actor: Actor;
  recordedAt: Date;
}

function isAboutSignal(
  event: RunEvent,
): event is Extract<RunEvent, { type: 'signal_received' | 'signal_refused' }> {
  return event.type === 'signal_received' || event.type === 'signal_refused';
}

/** What is stored unencrypted of the signals among these events, as JSON. Undefined if there are none. */
export function summarizeSignals(events: readonly RunEvent[]): string | undefined {
  if (!events.some(isAboutSignal)) return undefined;
  const signals = events.filter(isAboutSignal).flatMap((event) => {
    // It was sent to an earlier run.
    if (event.type === 'signal_received' && event.kept !== undefined) return [];
    const { seq, name, to, actor, recordedAt } = event;
    const fate = event.type === 'signal_received' ? 'applied' : 'refused';
    return { seq, name, fate, to, actor, recordedAt };
  });
  return signals.length > 0 ? JSON.stringify(signals) : undefined;
}

// A parked signal may be taken at any later time, so only the whole history could tell which signal is the next oldest.
// A long history is therefore listed in parts, and the signals that are still parked belong to the last.
const transitionsPerPart = 1000;

/** Where the part begins, the last signal that was listed of it, and whether it was the last part by then. */
const cursorSchema = z.tuple([z.int32(), z.int32(), z.boolean()]);

/** The state of each signal that a run has recorded, the oldest first. */
export async function listSignalFates(
  db: Queryable,
  run: RunKey,
  options: PageOptions,
): Promise<Page<SignalFate>> {
  const { limit, cursor } = readPageOptions(options);
  await readRun(db, run, sql`r.status`);
  const [from, afterSeq, isLastPart] = readCursor(cursor, cursorSchema) ?? [0, 0, false];
  const hasSignals = sql`h.tenant = ${run.tenant} and h.run_id = ${run.runId} and h.first_position >= ${from}
    and h.signals is not null`;
  const [next] = isLastPart
    ? []
    : await db.query<{ position: number }>(sql`
        select h.first_position as position from batonflow.history h where ${hasSignals}
         order by h.first_position offset ${transitionsPerPart} limit 1`);
  // One statement, so that a signal on its way from the queue into history is seen exactly once.
  const rows = await db.query<Omit<SignalFate, 'recordedAt'> & { seq: number; recordedAt: number }>(sql`
    select * from (
      select c.seq, c.name,
             case when c.forwarded then 'forwarded'
                  when r.ended_at is not null or r.closing then 'never_consumed' else 'parked' end as fate,
             c.branch, c.actor::json, (extract(epoch from c.recorded_at) * 1000)::bigint as "recordedAt"
        from batonflow.commands c join batonflow.runs r using (tenant, run_id)
       where tenant = ${run.tenant} and run_id = ${run.runId} and c.kind = 'signal' and ${!next}
      union all
      select (e ->> 'seq')::int, e ->> 'name', e ->> 'fate',
             e ->> 'to', e -> 'actor', (e ->> 'recordedAt')::bigint
        from batonflow.history h, json_array_elements(h.signals::json) as e
       where ${hasSignals} and h.first_position < ${next?.position ?? Number.MAX_SAFE_INTEGER}::bigint) signals
     where seq > ${afterSeq}
     order by seq
     limit ${limit + 1}`);
  const { items, nextCursor } = toPage(rows, limit, ({ seq }) => [from, seq, !next]);
  return {
    items: items.map(({ seq, ...signal }) => ({ ...signal, recordedAt: new Date(signal.recordedAt) })),
    nextCursor: nextCursor ?? (next ? toCursor([next.position, 0, false]) : null),
  };
}
