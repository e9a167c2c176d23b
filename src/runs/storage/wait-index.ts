import { groupBy } from '../../core/collections.ts';
import { routeToShard, sameTenant } from '../../database/same-tenant.ts';
import { inRuns, type Queryable, rowsOf, type Sql, sql } from '../../database/sql.ts';
import {
  keyOf,
  type RunKey,
  runKeyFields,
  type StoredWait,
  type WaitIndexFacts,
  type Waiting,
} from '../run.ts';
import type { RunProgress, WaitRow } from './runs-table.ts';

// A run with many waits keeps those that signals and answers are checked against in a table, where a transition writes
// only what it changed, and a check reads only what concerns it.

/** The topic of each wait for a signal. Its entry is a `StoredWait`. */
export const signalsTopic = '*';

/** The topic of the waits for a signal in a branch. Their entries are empty. */
export function topicOfAddress(address: string): string {
  return `@${address}`;
}

/** The entry for a subject, which is its own topic. */
export interface SubjectEntry {
  /** Each with only this subject's events. */
  waits: { names: string[]; racing?: true }[];
  /** The events that nothing waits for, since their wait has lost a race or timed out. */
  lost: string[];
  timedOut: string[];
}

export function indexFactsOf(listed: readonly StoredWait[] | null | undefined): WaitIndexFacts | undefined {
  return listed?.at(-1)?.index;
}

const hasIndex = sql`strpos(r.waiting_for, '"index":') > 0`;

/** A column for `withSubject`, from the run `r`. */
export function subjectEntryColumn(db: Queryable, subject: Sql, batch: readonly RunKey[]): Sql {
  return sql`case when ${hasIndex} then (
    select w.entry::json from batonflow.waits w
     where w.tenant = r.tenant and w.run_id = r.run_id and w.topic = ${subject} and w.step = 0
           ${routeToShard(db, 'w', batch)}) end`;
}

/** The listed waits, with all that the run has stored about one subject. */
export function withSubject(listed: StoredWait[] | null, entry: SubjectEntry | null): StoredWait[] | null {
  const facts = indexFactsOf(listed);
  if (!listed || !facts || !entry) return listed;
  const waits = entry.waits.map(
    ({ names, racing }): StoredWait => ({
      kind: 'event',
      names,
      racing: racing || facts.helpersRace || undefined,
      lost: facts.hasLosers ? 'perhaps' : undefined,
    }),
  );
  const lost = facts.timeoutsAreLost ? [...entry.lost, ...entry.timedOut] : entry.lost;
  if (lost.length > 0) waits.push({ kind: 'event', names: lost, lost: 'yes' });
  return [...listed, ...waits];
}

export interface WaitsRow {
  listedWaits: StoredWait[] | null;
  signalWaits: StoredWait[] | null;
}

/** The columns of a `WaitsRow`, from the run `r`. */
export function waitsColumns(db: Queryable, tenant: string): Sql {
  return sql`r.waiting_for::json as "listedWaits",
  case when ${hasIndex} then (
    select json_agg(w.entry::json order by w.step) from batonflow.waits w
     where w.tenant = r.tenant and w.run_id = r.run_id and w.topic = ${signalsTopic}
           ${db.onShard('w', [{ tenant }])}) end as "signalWaits"`;
}

/** The waits that the row lists, and every other wait for a signal. */
export function waitingOf({ listedWaits, signalWaits }: WaitsRow): Waiting[] {
  const listed = (listedWaits ?? []).filter(({ lost, index }) => lost !== 'yes' && !index);
  // No two waits of one branch listen for the same signal.
  const idOf = ({ kind, names, branch }: StoredWait): string => JSON.stringify([kind, names, branch?.token]);
  const shown = new Set(signalWaits ? listed.map(idOf) : []);
  return [...listed, ...(signalWaits ?? []).filter((wait) => !shown.has(idOf(wait)))].map(
    ({ until, lost, ...rest }) => (until ? { ...rest, until: new Date(until) } : rest),
  );
}

export interface SentSignal extends RunKey {
  name: string;
  branch: string | null;
}

/** By `keyOf` and in order, the indexed waits that accept one of the signals: the first `limit` for each. */
export async function readAcceptingWaits(
  db: Queryable,
  signals: readonly SentSignal[],
  limit: number | null,
): Promise<Map<string, StoredWait[]>> {
  if (signals.length === 0) return new Map();
  const distinct = [
    ...new Map(signals.map((each) => [JSON.stringify([keyOf(each), each.name, each.branch]), each])).values(),
  ];
  const rows = await db.query<RunKey & { entry: string }>(sql`
    select distinct k.tenant, k.run_id as "runId", found.step, found.entry
      from ${rowsOf('k', distinct, {
        ...runKeyFields,
        topic: ['text', ({ branch }) => (branch === null ? signalsTopic : topicOfAddress(branch))],
        quoted_name: ['text', ({ name }) => JSON.stringify(name)],
      })},
      lateral (
        select a.step, w.entry
          from batonflow.waits a,
               -- The offset keeps it an index probe.
               lateral (select w.entry from batonflow.waits w
                         where w.tenant = a.tenant and w.run_id = a.run_id and w.topic = ${signalsTopic}
                           and w.step = a.step ${routeToShard(db, 'w', distinct)} offset 0) w
         where a.tenant = k.tenant and a.run_id = k.run_id and a.topic = k.topic ${db.onShard('a', distinct)}
           and strpos(w.entry::json ->> 'names', k.quoted_name) > 0
         order by a.step
         limit ${limit}) found
     order by found.step`);
  return new Map(
    Array.from(groupBy(rows, keyOf), ([key, own]) => [
      key,
      own.map(({ entry }): StoredWait => JSON.parse(entry)),
    ]),
  );
}

export function readWaitRows(db: Queryable, { tenant, runId }: RunKey): Promise<Required<WaitRow>[]> {
  return db.query<Required<WaitRow>>(sql`
    select tenant, run_id as "runId", topic, step, entry
      from batonflow.waits where tenant = ${tenant} and run_id = ${runId}`);
}

const waitKeyFields = {
  ...runKeyFields,
  topic: ['text', (row: WaitRow): string => row.topic],
  step: ['int', (row: WaitRow): number => row.step],
} as const;

/** The statements that store and remove the rows that have changed, for the runs in the table `runs`. */
export function writeWaitRows(db: Queryable, all: readonly RunProgress[], runs: Sql): (Sql | false)[] {
  if (!all.some(({ waitRows }) => waitRows)) return [];
  const rows = all.flatMap(({ waitRows }) => waitRows ?? []);
  const stored = rows.filter(({ entry }) => entry !== undefined);
  const removed = rows.filter(({ entry }) => entry === undefined);
  return [
    stored.length > 0 &&
      sql`
        insert into batonflow.waits (tenant, run_id, topic, step, entry)
        select n.* from ${rowsOf<WaitRow>('n', stored, { ...waitKeyFields, entry: ['text', (row) => row.entry] })}
         where ${inRuns('n', runs)}
            on conflict (tenant, run_id, topic, step) do update set entry = excluded.entry`,
    removed.length > 0 &&
      sql`
        delete from batonflow.waits w using ${rowsOf('k', removed, waitKeyFields)}
         where ${sameTenant('w', 'k')} and w.run_id = k.run_id and w.topic = k.topic and w.step = k.step
               ${routeToShard(db, 'w', removed)} and ${inRuns('k', runs)}`,
  ];
}
