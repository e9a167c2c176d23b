import { createHash } from 'node:crypto';
import { type Queryable, sql } from '../../database/sql.ts';
import { childSubject } from '../../workflow/children.ts';
import type { ListeningWaits } from '../../workflow/execution/listening.ts';
import { subjectOf } from '../../workflow/execution/mailbox.ts';
import type { OpenWait } from '../../workflow/execution/open-step.ts';
import type { RunKey, StoredWait } from '../run.ts';
import { readRun, type WaitRow } from './runs-table.ts';
import { indexFactsOf, readWaitRows, type SubjectEntry, signalsTopic, topicOfAddress } from './wait-index.ts';

export function describeWait({ event: { names, dueAt, branch }, scope, promise }: OpenWait): StoredWait {
  const racing = scope?.racing || promise.demand.racing || undefined;
  return { kind: names.length > 0 ? 'event' : 'sleep', names, until: dueAt, branch, racing };
}

export function describeSubject(waits: ListeningWaits, subject: string): SubjectEntry {
  const own = Array.from(waits.forSubject(subject), (wait): SubjectEntry['waits'][number] => {
    const names = wait.event.names.filter((name) => subjectOf(name) === subject);
    return { names, racing: names.length < wait.event.names.length || describeWait(wait).racing };
  });
  const awaited = new Set(own.flatMap(({ names }) => names));
  const { lost = [], timedOut = [] } = waits.givenUp.get(subject) ?? {};
  const unawaited = (names: Iterable<string>): string[] => [...names].filter((name) => !awaited.has(name));
  return { waits: own, lost: unawaited(lost), timedOut: unawaited(timedOut) };
}

interface KnownRow {
  topic: string;
  step: number;
  hash: bigint;
}

/** Works out which rows of a run's index of waits a transition must write. */
export class WaitRows {
  /** The position of history as of which it knows the rows. */
  position = -1;
  readonly #run: RunKey;
  readonly #waits: ListeningWaits;
  readonly #known = new Map<string, KnownRow>();
  #digest = 0n;
  /** `likely` after a replay: whoever moved the run stored the same rows, unless their code or release differs. */
  #isStored: 'yes' | 'likely' | 'no' = 'no';

  constructor({ tenant, runId }: RunKey, waits: ListeningWaits) {
    this.#run = { tenant, runId };
    this.#waits = waits;
  }

  get digest(): string {
    return this.#digest.toString(36);
  }

  /** Takes in what a replay has changed. */
  catchUp(position: number): void {
    this.#update();
    this.position = position;
    this.#isStored = 'likely';
  }

  /** The rows that differ from those stored. The transition began at `from`. */
  async takeChanges(db: Queryable, from: number): Promise<WaitRow[]> {
    if (this.#isStored === 'likely') {
      const { listed } = await readRun<{ listed: StoredWait[] | null }>(
        db,
        this.#run,
        sql`r.waiting_for::json as listed`,
      );
      if (indexFactsOf(listed)?.digest === this.digest) this.#isStored = 'yes';
      else db.fallbacks.count('wait_index_rebuilt');
    }
    if (this.#isStored === 'yes') return this.#update();
    const stored = from > 0 ? await readWaitRows(db, this.#run) : [];
    this.clear();
    for (const { topic, step, entry } of stored) this.#set(topic, step, entry, []);
    this.#isStored = 'yes';
    return this.#update();
  }

  /** Returns the removal of every row. */
  clear(): WaitRow[] {
    const removals: WaitRow[] = [];
    for (const { topic, step } of this.#known.values()) this.#set(topic, step, undefined, removals);
    this.#waits.changes = undefined;
    return removals;
  }

  /** Looks at what has changed, or at everything the first time. */
  #update(): WaitRow[] {
    const waits = this.#waits;
    const unconfirmed = waits.changes ? undefined : new Map(this.#known);
    const changed = waits.changes ?? {
      waits: waits.forEvents,
      subjects: new Set([
        ...[...waits.forEvents].flatMap((wait) => waits.subjectsOf(wait)),
        ...waits.givenUp.keys(),
      ]),
    };
    waits.changes = { waits: new Set(), subjects: new Set() };
    const rows: WaitRow[] = [];
    const set = (topic: string, step: number, entry: string | undefined): void => {
      unconfirmed?.delete(idOf(topic, step));
      this.#set(topic, step, entry, rows);
    };
    for (const wait of changed.waits) {
      if (waits.signalsOf(wait).length === 0) continue;
      const { step, branch } = wait.event;
      const isListening = waits.has(wait);
      set(signalsTopic, step, isListening ? JSON.stringify(describeWait(wait)) : undefined);
      for (const address of branch?.addresses ?? [])
        set(topicOfAddress(address), step, isListening ? '' : undefined);
    }
    for (const subject of changed.subjects) {
      // A child's end is never refused.
      if (subject.startsWith(`${childSubject.kind}:`)) continue;
      const entry = describeSubject(waits, subject);
      const isEmpty = entry.waits.length + entry.lost.length + entry.timedOut.length === 0;
      set(subject, 0, isEmpty ? undefined : JSON.stringify(entry));
    }
    for (const { topic, step } of unconfirmed?.values() ?? []) this.#set(topic, step, undefined, rows);
    return rows;
  }

  /** Adds the row to `rows` if it differs. */
  #set(topic: string, step: number, entry: string | undefined, rows: WaitRow[]): void {
    const id = idOf(topic, step);
    const before = this.#known.get(id)?.hash ?? 0n;
    const hash =
      entry === undefined ? 0n : createHash('sha256').update(`${id}\n${entry}`).digest().readBigUInt64BE();
    if (hash === before) return;
    this.#digest ^= before ^ hash;
    if (entry === undefined) this.#known.delete(id);
    else this.#known.set(id, { topic, step, hash });
    rows.push({ tenant: this.#run.tenant, runId: this.#run.runId, topic, step, entry });
  }
}

function idOf(topic: string, step: number): string {
  return `${step} ${topic}`;
}
