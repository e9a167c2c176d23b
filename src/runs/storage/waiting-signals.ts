import { append, groupBy } from '../../core/collections.ts';
import { BatonflowError } from '../../core/errors.ts';
import { routeToShard, sameTenant } from '../../database/same-tenant.ts';
import { type Queryable, rowsOf, sql } from '../../database/sql.ts';
import { keyOf, type RunKey, runKeyFields, runKeyRows, type StoredWait } from '../run.ts';
import type { LockedRun } from './commands.ts';
import { readRuns } from './runs-table.ts';
import { indexFactsOf, readAcceptingWaits, type SentSignal } from './wait-index.ts';

/**
 * Limits the signals that a run holds unconsumed. It is read under the runs' locks, and so holds for all senders.
 * The function that it returns counts a signal in or returns the refusal. One that an open wait accepts always gets in.
 */
export async function readSignalLimit(
  tx: Queryable,
  runs: readonly LockedRun[],
  signals: readonly SentSignal[],
  max: number,
): Promise<(signal: SentSignal) => BatonflowError | undefined> {
  const signalsByRun = groupBy(signals, keyOf);
  const mayPass = (run: RunKey, held: number): boolean =>
    held + (signalsByRun.get(keyOf(run))?.length ?? 0) > max;
  const nearLimit = runs.filter((run) => signalsByRun.has(keyOf(run)) && mayPass(run, run.lastCommand));
  if (nearLimit.length === 0) return () => undefined;
  const counts = await tx.query<RunKey & { held: number }>(sql`
    select k.tenant, c.run_id as "runId", count(*)::int as held
      from batonflow.commands c, ${runKeyRows(nearLimit)}
     where ${sameTenant('c', 'k')} and c.run_id = k.run_id and c.kind = 'signal' ${routeToShard(tx, 'c', nearLimit)}
     group by k.tenant, c.run_id`);
  const heldByRun = new Map(counts.map((row) => [keyOf(row), row.held]));
  const atLimit = signals.filter((signal) => mayPass(signal, heldByRun.get(keyOf(signal)) ?? 0));
  if (atLimit.length === 0) return () => undefined;
  const freeWaits = await readFreeWaits(tx, atLimit);
  return (signal) => {
    const held = heldByRun.get(keyOf(signal)) ?? 0;
    if (!freeWaits.get(keyOf(signal))?.take(signal) && held >= max) {
      return new BatonflowError(
        'signal_limit',
        `Run ${signal.runId} already holds ${held} signals that no wait has taken, and the limit ` +
          `maxOpenSignalsPerInstance is ${max}. Send "${signal.name}" again when the run has caught up.`,
      );
    }
    heldByRun.set(keyOf(signal), held + 1);
    return undefined;
  };
}

/** By `keyOf`, the waits that are left for these signals once the runs have taken those that they hold. */
async function readFreeWaits(tx: Queryable, signals: readonly SentSignal[]): Promise<Map<string, FreeWaits>> {
  const signalsByRun = groupBy(signals, keyOf);
  const runs = Array.from(signalsByRun.values(), ([first]) => first as RunKey);
  const rows = await readRuns<{ listed: StoredWait[] | null }>(tx, runs, sql`r.waiting_for::json as listed`);
  const isIndexed = (run: RunKey): boolean => !!indexFactsOf(rows.get(keyOf(run))?.listed);

  // Of many branches only a few concern an addressed signal, and so do only the held signals that could reach those.
  const narrowed = new Set(
    runs
      .filter((run) => isIndexed(run) && signalsByRun.get(keyOf(run))?.every(({ branch }) => branch !== null))
      .map(keyOf),
  );
  const concerned = await readAcceptingWaits(
    tx,
    signals.filter((signal) => narrowed.has(keyOf(signal))),
    null,
  );
  const held = await tx.query<SentSignal>(sql`
    select c.tenant, c.run_id as "runId", c.name, c.branch
      from batonflow.commands c, ${rowsOf('k', runs, {
        ...runKeyFields,
        narrowed: ['boolean', (run) => narrowed.has(keyOf(run))],
        addresses: [
          'text[]',
          (run) => (concerned.get(keyOf(run)) ?? []).flatMap(({ branch }) => branch?.addresses ?? []),
        ],
      })}
     where ${sameTenant('c', 'k')} and c.run_id = k.run_id and c.kind = 'signal' ${routeToShard(tx, 'c', runs)}
       and (not k.narrowed or c.branch is null or c.branch = any(k.addresses::text[]))
     order by c.seq`);

  const all = [...held, ...signals].filter(isIndexed);
  const indexed = await readAcceptingWaits(tx, all, all.length);
  const free = new Map(
    runs.map((run) => {
      const waits = isIndexed(run) ? indexed.get(keyOf(run)) : rows.get(keyOf(run))?.listed;
      return [keyOf(run), new FreeWaits(waits ?? [])];
    }),
  );
  for (const signal of held) free.get(keyOf(signal))?.take(signal);
  return free;
}

/** The waits of one run that no signal has been given yet. */
class FreeWaits {
  /** For each name and address, the last first. */
  readonly #accepting = new Map<string, StoredWait[]>();
  readonly #taken = new Set<StoredWait>();

  constructor(waits: readonly StoredWait[]) {
    for (const wait of waits.filter(({ kind }) => kind === 'event').reverse())
      for (const name of wait.names)
        for (const address of [null, ...(wait.branch?.addresses ?? [])])
          append(this.#accepting, JSON.stringify([name, address]), wait);
  }

  /** Gives the signal the first that accepts it. False if there is none. */
  take({ name, branch }: SentSignal): boolean {
    const waits = this.#accepting.get(JSON.stringify([name, branch])) ?? [];
    for (let wait = waits.pop(); wait; wait = waits.pop()) {
      if (this.#taken.has(wait)) continue;
      this.#taken.add(wait);
      return true;
    }
    return false;
  }
}
