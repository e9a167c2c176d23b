import { groupBy } from '../../core/collections.ts';
import { abbreviate, expand } from '../../database/abbreviations.ts';
import type { Vault } from '../../database/encryption/vault.ts';
import { inRuns, type Queryable, rowsOf, type Sql, sql, type Transaction } from '../../database/sql.ts';
import type { HistoryChunk, HistoryPages, RunEvent } from '../../workflow/history.ts';
import { keyOf, type RunKey, runKeyFields } from '../run.ts';

export interface NewChunk extends RunKey {
  firstPosition: number;
  at: number;
  /** A JSON list of RunEvents. */
  events: string;
  /** From `summarizeSignals`. */
  signals?: string;
}

export type EncryptedChunk = { at: number; events: string };

/** Appends the chunks whose run is in the table `runs`. */
export function insertHistory(vault: Vault, chunks: readonly NewChunk[], runs: Sql): Sql {
  return sql`
    insert into batonflow.history (tenant, run_id, first_position, at, events, signals)
    select h.* from ${rowsOf('h', chunks, {
      ...runKeyFields,
      first_position: ['int', (chunk) => chunk.firstPosition],
      at: ['timestamptz', (chunk) => chunk.at],
      events: ['encrypted', (chunk) => vault.encrypt(abbreviate(chunk.events))],
      signals: ['text', (chunk) => chunk.signals],
    })}
     where ${inRuns('h', runs)}`;
}

/** A part of a run's history: from `position`, and up to `until`. */
export interface HistoryRange extends RunKey {
  position: number;
  until: number;
}

export type ChunkRow = RunKey & EncryptedChunk & { first: number };

const maxBytesPerPage = 2 * 1024 * 1024;
const maxChunksPerPage = 1000;

/** The first page of each range, by `keyOf`. A page has at least one chunk, however large. */
export async function readHistories(
  db: Queryable,
  ranges: readonly HistoryRange[],
): Promise<Map<string, ChunkRow[]>> {
  if (ranges.length === 0) return new Map();
  const rows = await db.query<ChunkRow>(sql`
    select h.tenant, h.run_id as "runId", h.first_position as first, h.at, h.events
      from ${rowsOf('k', ranges, {
        ...runKeyFields,
        since: ['int', (range) => range.position],
        until: ['int', (range) => range.until],
      })},
           lateral (select h.*, sum(octet_length(h.events)) over (order by h.first_position rows unbounded preceding) as end_byte
                      from batonflow.history h
                     where h.tenant = k.tenant and h.run_id = k.run_id and h.first_position >= k.since
                       and h.first_position < k.until ${db.onShard('h', ranges)}
                     order by h.first_position
                     limit ${maxChunksPerPage}) h
     where h.end_byte - octet_length(h.events) < ${maxBytesPerPage}
     order by h.first_position`);
  return groupBy(rows, keyOf);
}

/** The range, a page at a time. If it is one page, that is read only once, or not at all if it is given as `firstPage`. */
export function pagesOfHistory(db: Queryable, range: HistoryRange, firstPage?: ChunkRow[]): HistoryPages {
  let whole: HistoryChunk[] | undefined;
  return async function* (): AsyncGenerator<HistoryChunk[]> {
    if (whole) return yield whole;
    for (let { position } = range; position < range.until; ) {
      const isFirst = position === range.position;
      const rows =
        (isFirst && firstPage) || (await readHistories(db, [{ ...range, position }])).get(keyOf(range)) || [];
      const chunks = rows.map(({ at, events }) => ({ at, events: decryptEvents(db.vault, events) }));
      const last = rows.at(-1);
      if (!last) throw new Error(`The run's history has no event at position ${position}.`);
      position = last.first + (chunks.at(-1) as HistoryChunk).events.length;
      if (isFirst && position >= range.until) whole = chunks;
      yield chunks;
    }
  };
}

export async function readEvent(
  db: Queryable,
  { tenant, runId }: RunKey,
  position: number,
): Promise<RunEvent | undefined> {
  const [chunk] = await db.query<ChunkRow>(sql`
    select first_position as first, events from batonflow.history
     where tenant = ${tenant} and run_id = ${runId} and first_position <= ${position}
     order by first_position desc
     limit 1`);
  return chunk && decryptEvents(db.vault, chunk.events)[position - chunk.first];
}

export function decryptEvents(vault: Vault, stored: string): RunEvent[] {
  return JSON.parse(expand(vault.decrypt(stored)));
}

/**
 * Adds an event that the function never sees, to a run in any status that `tx` has locked. If the run has yet to
 * begin, the event goes before its beginning, since an empty history is what marks a start.
 */
export async function appendOutsideEvent(
  tx: Transaction,
  { tenant, runId }: RunKey,
  event: RunEvent,
): Promise<void> {
  const events = JSON.stringify([event]);
  const [moved] = await tx.query<{ position: number }>(sql`
    update batonflow.runs
       set revision = revision + 1, position = position + 1,
           history_start = history_start + (position = history_start)::int,
           history_bytes = history_bytes + (position > history_start)::int * ${events.length}::int
     where tenant = ${tenant} and run_id = ${runId}
    returning position - 1 as position`);
  await tx.query(sql`
    insert into batonflow.history (tenant, run_id, first_position, at, events)
    values (${tenant}, ${runId}, ${moved?.position}, batonflow.now_v2(), ${tx.vault.encrypt(events)})`);
}
