import { groupBy } from '../core/collections.ts';
import { encodeOwn, stringify } from '../database/codec.ts';
import { rowsOf, sql } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';
import { insertEntries, type NewEntry } from '../outbox/write-entries.ts';
import { keyOf, type RunKey, runKeyFields, runKeyRows } from '../runs/run.ts';
import { type Occurrence, type RunFacts, toEvent } from './event.ts';
import { type Subscription, targetOf, wants } from './subscriptions.ts';

/** Where a run's stream stands. */
export interface Head extends RunFacts {
  tenant: string;
  lastEvent: number;
  stallPublished: boolean;
}

const timeoutPerEventMs = 15_000;
const maxEventsPerEntry = 20;
const maxBytesPerStatement = 16 * 1024 * 1024;

/** `tx` holds the runs. That lock is what makes the order of the numbers the order of the commits. */
export async function readHeads(tx: Queryable, runs: readonly RunKey[]): Promise<Map<string, Head>> {
  const heads = await tx.query<Head>(sql`
    select r.tenant, r.run_id as "runId", r.workflow_id as workflow, r.version, r.key,
           r.parent_run_id as "parentRunId", r.last_event as "lastEvent", r.stall_published as "stallPublished"
      from batonflow.runs r, ${runKeyRows(runs)}
     where r.tenant = k.tenant and r.run_id = k.run_id ${tx.onShard('r', runs)}`);
  return new Map(heads.map((head) => [keyOf(head), head]));
}

/** Numbers the occurrences, and puts them in the outbox for each sink that wants them. True if any does. */
export async function writeEvents(
  tx: Queryable,
  subscriptions: readonly Subscription[],
  heads: ReadonlyMap<string, Head>,
  occurrences: readonly Occurrence[],
): Promise<boolean> {
  const runs = Array.from(groupBy(occurrences, keyOf), ([key, own]) => ({
    ...(heads.get(key) as Head),
    own,
  }));
  await tx.query(sql`
    update batonflow.runs r set last_event = n.last_event, stall_published = n.stall_published
      from ${rowsOf<(typeof runs)[number]>('n', runs, {
        ...runKeyFields,
        last_event: ['int', ({ lastEvent, own }) => lastEvent + own.length],
        stall_published: ['boolean', ({ stallPublished, own }) => endsStalled(own) ?? stallPublished],
      })}
     where r.tenant = n.tenant and r.run_id = n.run_id ${tx.onShard('r', runs)}`);
  const entries = runs.flatMap(({ own, ...head }) =>
    subscriptions.flatMap((each) => entriesOf(each, head, own)),
  );
  let bytes = 0;
  const groups = groupBy(entries, ({ payload }) => {
    bytes += payload.length;
    return Math.floor(bytes / maxBytesPerStatement);
  });
  for (const group of groups.values()) await tx.query(insertEntries(tx.vault, group, 0));
  return entries.length > 0;
}

/** Undefined if all are of tasks, which go on while their run is stalled. */
function endsStalled(occurrences: readonly Occurrence[]): boolean | undefined {
  const last = occurrences.findLast(({ type }) => type.startsWith('batonflow.run.'));
  return last && last.type === 'batonflow.run.stalled';
}

function entriesOf(
  subscription: Subscription,
  { tenant, lastEvent, stallPublished: _, ...run }: Head,
  occurrences: readonly Occurrence[],
): NewEntry[] {
  const target = targetOf(subscription.name);
  const lane = `${target}:${run.runId}`;
  const events = occurrences.flatMap((occurrence, index) =>
    wants(subscription, occurrence.type)
      ? toEvent(occurrence, run, lastEvent + index + 1, subscription.payloads)
      : [],
  );
  const entries: NewEntry[] = [];
  for (let from = 0; from < events.length; from += maxEventsPerEntry) {
    const shared = events.slice(from, from + maxEventsPerEntry);
    const step = Number(shared[0]?.sequence);
    const policy = {
      maxAttempts: Number.MAX_SAFE_INTEGER,
      initialDelayMs: 1000,
      maxDelayMs: 60_000,
      timeoutMs: timeoutPerEventMs * shared.length,
    };
    entries.push({
      tenant,
      // It does not start with the run's id, so neither the run's end nor its removal concerns itself with it.
      entryId: `${lane}:${step}`,
      runId: run.runId,
      step,
      lane,
      kind: 'event',
      target,
      payload: encodeOwn(JSON.parse(stringify(shared))),
      envelope: { headers: {}, policy },
    });
  }
  return entries;
}
