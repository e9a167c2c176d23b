import { setTimeout as delay } from 'node:timers/promises';
import { once } from '../core/async.ts';
import { interleaveByTenant } from '../core/collections.ts';
import { toErrorRecord } from '../core/error-record.ts';
import { BatonflowError } from '../core/errors.ts';
import { Loop } from '../core/loop.ts';
import { type Queryable, sql } from '../database/sql.ts';
import { type SearchDependencies, withNow } from './backlog.ts';
import { type DueEntry, dueColumns, type Left, lockedEntryPauseMs } from './claimer.ts';
import { type AttemptOutcome, entryKeyOf, factsOf, type LeasedEntry } from './entry.ts';
import {
  type Crash,
  clearInterruptions,
  isLeasedTo,
  isSuspect,
  readCrashes,
  setTrials,
  voidTrials,
} from './interruptions.ts';
import type { Quarantine } from './quarantine.ts';
import type { OutcomeReporter } from './settler.ts';

// Finds the attempt that stops its workers, among all that were cut short with it.
//
// - After one crash, all are repeated at once. Those that lose their worker again are suspects, of whom a worker runs
//   an eighth at a time, and an eighth of those after the next crash. Other work goes on beside them.
// - An attempt is cleared when it ends, or has run for twice as long as it had at any crash.
// - A suspect is on trial once all others have been cleared of its last crash, and no run is suspected. During its
//   second trial in a row, the worker begins nothing else. If that crash too is its alone, it is given up.

const parts = 8;
const maxTrials = 2;
const maxFound = 10_000;
/** So that slow suspects do not hold up the others for long. It is four times as long after each further crash. */
const firstPlaceMs = 5000;
const maxQuietMs = 4 * firstPlaceMs;
const leasesToWaitForOthers = 40;

interface SuspectsDependencies extends SearchDependencies {
  reporter: OutcomeReporter;
  quarantine: Quarantine;
  leaseMs: number;
}

type Suspect = DueEntry & { trials: number; leasedAt: number };

interface Admission {
  /** Its part of the worker's one place for suspects. */
  weight: number;
  /** The number of this trial, or 0 if it is none. Past the last, the entry is given up. */
  trial: number;
}

/** The time during which an attempt may yet turn out to stop its worker. */
export interface Probation {
  /** Resolves when the attempt may begin, or with what takes its place: nothing, if its lease is lost. */
  begin(): Promise<'attempt' | AttemptOutcome | undefined>;
  end(): void;
}

export class Suspects {
  readonly loop: Loop;
  readonly #deps: SuspectsDependencies;
  /** By key, the suspects that have a part of the place. */
  readonly #admitted = new Map<string, Admission>();
  /** The most entries that each crash was seen to have, so that its parts do not shrink as they are cleared. */
  #sizes = new Map<string, number>();
  #weight = 0;

  constructor(deps: SuspectsDependencies) {
    const { database, pollMs, onError } = deps;
    this.#deps = deps;
    this.loop = new Loop(() => this.#pass(), pollMs, onError, database.watchdog.watch('outbox suspects'));
  }

  /** For each attempt whose entry has interruptions. */
  probationOf(entry: LeasedEntry): Probation {
    const { database, slots, quarantine, leaseMs, onError } = this.#deps;
    const key = entryKeyOf(entry);
    const { weight, trial } = this.#admitted.get(key) ?? { weight: 0, trial: 0 };
    const marginMs = Math.min(leaseMs, 1000);
    const probationMs = 2 * (entry.lostAfterMs ?? 0) + marginMs;
    const timers: NodeJS.Timeout[] = [];
    const resume = once(() => trial === maxTrials && slots.resume());
    const leavePlace = once(() => {
      this.#admitted.delete(key);
      this.#weight = this.#admitted.size > 0 ? this.#weight - weight : 0;
    });
    const makeWay = (): void => {
      leavePlace();
      if (this.#sizes.size > 0 && this.#weight <= 0.5) this.loop.wake(lockedEntryPauseMs);
    };
    let leaveQuarantine: (() => void) | undefined;
    const end = (): void => {
      leaveQuarantine?.();
      for (const timer of timers) clearTimeout(timer);
      resume();
      makeWay();
    };
    const begin = async (): ReturnType<Probation['begin']> => {
      if (entry.withdrawn) return voidTrials(database, [entry]).then(() => 'attempt');
      if (trial > maxTrials) return this.#giveUp(entry);
      leaveQuarantine = await quarantine.enter();
      if (trial === maxTrials) {
        database.fallbacks.warn(
          'attempt_tried_alone',
          factsOf(entry),
          'An attempt that may stop its worker is tried alone',
        );
        slots.pause();
        // What the attempts before it have left running gets time to show itself.
        await delay(marginMs);
        timers.push(setTimeout(resume, Math.min(probationMs, maxQuietMs)));
      }
      if (trial !== entry.trials && !(await setTrials(database, entry, trial))) return undefined;
      timers.push(
        setTimeout(() => clearInterruptions(database, entry).catch(onError).finally(end), probationMs),
      );
      const placeMs = firstPlaceMs * 4 ** (entry.interruptions - 2);
      if (weight > 0 && placeMs < probationMs) timers.push(setTimeout(makeWay, placeMs));
      return 'attempt';
    };
    return { begin, end };
  }

  #giveUp(entry: LeasedEntry): AttemptOutcome {
    const message = `Its worker stopped or froze during ${entry.interruptions} attempts in a row, and no other attempt explains the last of them.`;
    const error = toErrorRecord(new BatonflowError('interrupted', message));
    this.#deps.database.fallbacks.warn(
      'attempt_given_up',
      factsOf(entry),
      'An attempt that stops its workers is given up',
    );
    return { failure: { error, uncertain: true, permanent: true, interrupted: true } };
  }

  async #pass(): Promise<void> {
    const { database, slots, claimer, pollMs } = this.#deps;
    const { now, rows } = await findSuspects(database, [...slots.destinations.keys()], pollMs);
    for (const { availableAt, isLeased } of rows)
      if (availableAt > now && !isLeased) this.loop.wake(availableAt - now);
    const due = rows.filter(({ availableAt }) => availableAt <= now);
    await claimer.reap(due.filter(({ isLeased }) => isLeased));
    const queued = due.filter((suspect) => !suspect.isLeased && !this.#admitted.has(entryKeyOf(suspect)));
    const workers = [...new Set(queued.map(({ lostWorker }) => lostWorker as string))];
    const crashes = workers.length > 0 ? await readCrashes(database, workers) : new Map<string, Crash>();
    this.#sizes = new Map(
      Array.from(crashes, ([worker, { entries }]) => [
        worker,
        Math.max(entries, this.#sizes.get(worker) ?? 0),
      ]),
    );
    // A suspect that cannot be claimed, as when its operation is at its limit, must not keep its place.
    const refused = new Set<string>();
    for (let candidates = interleaveByTenant(queued); candidates.length > 0 && slots.isOpen; ) {
      const chosen = await this.#choose(candidates, crashes, now);
      const left = await this.#claim(chosen);
      if (left.size === 0) return;
      for (const [{ target, tenant }, reason] of left)
        if (reason === 'room' || reason === 'rate') refused.add(`${target} ${tenant}`);
      candidates = candidates.filter(
        (each) => !chosen.has(each) && !refused.has(`${each.target} ${each.tenant}`),
      );
      this.loop.progressed();
    }
  }

  /** As many as fit beside those that are running. */
  async #choose(
    candidates: readonly Suspect[],
    crashes: ReadonlyMap<string, Crash>,
    now: number,
  ): Promise<Map<Suspect, Admission>> {
    const chosen = new Map<Suspect, Admission>();
    for (const each of candidates) if (each.withdrawn) chosen.set(each, { weight: 0, trial: 0 });
    let taken = this.#weight;
    for (const suspect of candidates) {
      const crash = crashes.get(suspect.lostWorker as string);
      if (!crash || suspect.withdrawn || this.#waitsForOthers(suspect, crash, now)) continue;
      const isAlone = crash.entries === 1;
      const weight = isAlone ? 1 : 1 / Math.ceil((this.#sizes.get(crash.worker) as number) / parts);
      // The sum of the parts may be rounded up.
      if (taken + weight > 1.000001) break;
      const trial = isAlone ? await this.#nextTrial(suspect) : 0;
      if (trial === undefined) continue;
      chosen.set(suspect, { weight, trial });
      taken += weight;
    }
    return chosen;
  }

  /** Those that are less suspect go first. One that no worker begins is not waited for long. */
  #waitsForOthers({ interruptions, availableAt }: Suspect, crash: Crash, now: number): boolean {
    const isPatient = now - availableAt < leasesToWaitForOthers * this.#deps.leaseMs;
    return ((isPatient ? crash.fewest : crash.fewestRunning) ?? interruptions) < interruptions;
  }

  /** Undefined if the crash turns out to have cut other attempts short, which no search had come to. */
  async #nextTrial({ lostWorker, trials, leasedAt }: Suspect): Promise<number | undefined> {
    const { database, claimer, reporter } = this.#deps;
    const unnoticed = await database.search<DueEntry>(sql`
      select ${dueColumns} from batonflow.outbox o
       where ${isLeasedTo(lostWorker as string)} and o.available_at <= batonflow.now_v2()
       limit ${maxFound}`);
    if (unnoticed.length === 0) return (await reporter.areRunsSuspected(database, leasedAt)) ? 0 : trials + 1;
    await claimer.reap(unnoticed);
    return undefined;
  }

  /** Returns those that it could not claim. */
  async #claim(chosen: ReadonlyMap<Suspect, Admission>): Promise<Map<DueEntry, Left>> {
    const { database, slots, claimer } = this.#deps;
    const byKey = new Map(Array.from(chosen, ([suspect, admission]) => [entryKeyOf(suspect), admission]));
    return claimer.claim([...chosen.keys()], 'suspects', (entry) => {
      const admission = byKey.get(entryKeyOf(entry)) as Admission;
      this.#admitted.set(entryKeyOf(entry), admission);
      this.#weight += admission.weight;
      database.fallbacks.count('attempt_retried_apart');
      slots.emit('leased', entry);
    });
  }
}

/** Those that are due or soon will be, the least suspect first. */
function findSuspects(
  db: Queryable,
  targets: string[],
  withinMs: number,
): Promise<{ now: number; rows: Suspect[] }> {
  return withNow<Suspect>(
    db,
    sql`select ${dueColumns}, o.trials, coalesce(o.leased_at, o.created_at) as "leasedAt"
          from batonflow.outbox o
         where ${isSuspect}
           and (o.target = any(${targets}::text[])
                and o.available_at <= batonflow.now_v2() + ${withinMs}::int * interval '1 ms') is true
         order by o.interruptions, o.available_at
         limit ${maxFound}`,
    sql`order by found.interruptions, found.target, found."availableAt"`,
  );
}
