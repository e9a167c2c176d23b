import { groupBy, interleaveByTenant } from '../core/collections.ts';
import { Loop } from '../core/loop.ts';
import { Horizon } from '../database/horizon.ts';
import { type Queryable, sql } from '../database/sql.ts';
import { Backlog, isInView, type SearchDependencies, withNow } from './backlog.ts';
import { type DueEntry, dueColumns, lockedEntryPauseMs } from './claimer.ts';
import { isLimited } from './entry.ts';

const maxFound = 250;

/**
 * Finds the due entries of all targets in one search, and claims them. A target with more than this worker can begin,
 * or with a limit across workers, is left to a `Backlog` of its own until nothing waits there.
 */
export class Finder {
  readonly #deps: SearchDependencies;
  readonly #loop: Loop;
  readonly #horizon = new Horizon();
  readonly #backlogs = new Map<string, Backlog>();

  constructor(deps: SearchDependencies) {
    const { database, slots, pollMs, onError } = deps;
    this.#deps = deps;
    this.#loop = new Loop(() => this.#pass(), pollMs, onError, database.watchdog.watch('outbox'));
    slots.on('freed', (target) => this.#backlogs.get(target)?.loop.wake());
  }

  start(): void {
    this.#loop.start();
  }

  /** Call it when entries may have become due. */
  wake(): void {
    this.#loop.wake();
    for (const target of this.#deps.slots.backlogged) this.#backlogs.get(target)?.lookForTenants();
  }

  async stop(): Promise<void> {
    await this.#loop.stop();
    await Promise.all(Array.from(this.#backlogs.values(), ({ loop }) => loop.stop()));
  }

  async #pass(): Promise<void> {
    const { slots, claimer } = this.#deps;
    const { due, crowded, from } = await this.#search();
    const isDirect = ({ target }: DueEntry): boolean =>
      !crowded.has(target) && !isLimited(slots.destinations.get(target));
    this.#leave(
      due.filter((entry) => !isDirect(entry)),
      from,
    );
    const left = await claimer.serve(interleaveByTenant(due.filter(isDirect)));
    this.#leave(
      due.filter((entry) => left.get(entry) === 'room'),
      from,
    );
    if ([...left.values()].includes('lock')) this.#loop.wake(lockedEntryPauseMs);
  }

  /** `crowded` holds the targets that have more due entries than it returns. */
  async #search(): Promise<{ due: DueEntry[]; crowded: Set<string>; from: number }> {
    const { database, slots, pollMs } = this.#deps;
    const result = { due: [] as DueEntry[], crowded: new Set<string>(), from: 0 };
    await this.#horizon.search(async (from) => {
      result.from = from;
      let targets = [...slots.destinations.keys()].filter((target) => !slots.backlogged.has(target));
      for (let began: number | undefined; ; ) {
        const { now, rows } = await findEntries(database, targets, from, pollMs);
        began ??= now;
        for (const entry of rows) {
          if (entry.availableAt <= now) result.due.push(entry);
          else this.#loop.wake(entry.availableAt - now);
        }
        const last = rows[maxFound - 1];
        if (!last) return began;
        if (last.availableAt <= now) result.crowded.add(last.target);
        const seen = new Set(rows.map(({ target }) => target));
        targets = targets.filter((target) => !seen.has(target));
      }
    });
    return result;
  }

  #leave(entries: readonly DueEntry[], from: number): void {
    for (const [target, own] of groupBy(entries, (entry) => entry.target)) {
      const backlog = this.#backlogs.get(target) ?? new Backlog(this.#deps, target, () => this.#loop.wake());
      this.#backlogs.set(target, backlog);
      backlog.begin(own, from);
    }
  }
}

/** The entries that are due or soon will be, target by target. It locks nothing, so it may span shards. */
function findEntries(
  db: Queryable,
  targets: string[],
  from: number,
  withinMs: number,
): Promise<{ now: number; rows: DueEntry[] }> {
  return withNow<DueEntry>(
    db,
    sql`select ${dueColumns} from batonflow.outbox o
         where o.target = any(${targets}::text[]) and ${isInView(from, withinMs)}
         order by o.target, o.available_at
         limit ${maxFound}`,
    sql`order by found.target, found."availableAt"`,
  );
}
