import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { BatonflowError } from '../core/errors.ts';
import { FairSemaphore } from '../core/fair-semaphore.ts';
import type { Fallbacks } from '../core/fallbacks.ts';
import type { Caller } from '../core/identity.ts';
import { timeBudgets } from '../core/limits.ts';
import { withinBudget } from '../core/user-code.ts';
import { check } from '../core/validation.ts';
import { Batcher } from '../database/batching/batcher.ts';
import { Database } from '../database/database.ts';
import type { Queryable } from '../database/sql.ts';
import { type Cover, type PersonKey, readCovers, type StoredCover } from './absences.ts';
import { type Directory, personSchema } from './directory.ts';
import { guessingNoCovers } from './guess-covers.ts';
import { PresentPeople } from './present.ts';

export type KnownPerson = z.output<typeof personSchema>;

/** Whether the person is still there and may answer tasks. If not, no one may answer for them either. */
export function mayAnswer(person: KnownPerson | undefined): person is KnownPerson {
  return person !== undefined && person.canAnswer !== false;
}

/** A caller, and everyone whom they may act for at this moment. */
export interface Principal extends Caller {
  covers: readonly Cover[];
}

const maxCallsPerTenant = 32;
const maxCovering = 1000;

const peopleSchema = z.array(personSchema);

/**
 * Asks the host's directory, if there is one. Use it before a transaction opens, since the host may be slow. A call
 * that fails, answers badly or runs out of time throws `directory_unavailable`.
 */
export class People {
  readonly fallbacks: Fallbacks;
  readonly present = new PresentPeople();
  readonly #calls = new FairSemaphore({ perOwner: maxCallsPerTenant });
  readonly #directory: Directory | undefined;
  readonly #covers: Batcher<PersonKey, StoredCover[]>;
  /** Those who covered for someone at their last read. */
  readonly #covering = new LRUCache<string, true>({ max: maxCovering });

  constructor(directory: Directory | undefined, database: Database) {
    this.fallbacks = database.fallbacks;
    this.#directory = directory;
    this.#covers = new Batcher({
      contention: database.contention,
      keyOf: (person) => database.batchKey(person),
      flush: (people) => readCovers(database, people),
    });
  }

  get hasDirectory(): boolean {
    return this.#directory !== undefined;
  }

  async find(tenant: string, userId: string): Promise<KnownPerson | undefined> {
    const found = await this.#ask(tenant, async (directory) => {
      const person = await directory.find(tenant, userId);
      return person ? [person] : [];
    });
    return found[0];
  }

  /** The person's current roles. Undefined if the directory does not know the person. */
  async rolesOf(tenant: string, userId: string): Promise<string[] | undefined> {
    return (await this.find(tenant, userId))?.roles;
  }

  holdersOf(tenant: string, role: string): Promise<KnownPerson[]> {
    return this.#ask(tenant, async (directory) => directory.holdersOf(tenant, role));
  }

  async search(tenant: string, text: string, limit: number): Promise<KnownPerson[]> {
    return (await this.#ask(tenant, async (directory) => directory.search(tenant, text, limit))).slice(
      0,
      limit,
    );
  }

  /** Undefined if the directory cannot list them. */
  async listRoles(tenant: string): Promise<string[] | undefined> {
    if (typeof this.#directory?.roles !== 'function') return undefined;
    // `#ask` validates its result as a list of people, so the roles are wrapped in one.
    const [all] = await this.#ask(tenant, async (directory) => [
      { userId: 'all', roles: await directory.roles?.(tenant) },
    ]);
    return all?.roles;
  }

  /** Throws for a misspelt id or role. Without a directory, every name is accepted. */
  async requireKnown(
    tenant: string,
    userIds: readonly string[],
    roles: readonly string[] = [],
  ): Promise<void> {
    const problems = await Promise.all([
      ...roles.map((role) => this.whyUnknown(tenant, 'roles', role)),
      ...userIds.map((userId) => this.whyUnknown(tenant, 'users', userId)),
    ]);
    const problem = problems.find((each) => each !== undefined);
    if (problem) throw new BatonflowError('invalid_assignment', problem);
  }

  /** Explains why work for this role or user would reach no one. Undefined if it would, or there is no directory. */
  async whyUnknown(tenant: string, list: 'roles' | 'users', name: string): Promise<string | undefined> {
    const isKnown = async (spelling: string): Promise<boolean> =>
      list === 'roles'
        ? (await this.holdersOf(tenant, spelling)).length > 0
        : !!(await this.find(tenant, spelling));
    if (!this.#directory || (await isKnown(name))) return undefined;
    const problem = `${list === 'roles' ? 'No one has the role' : 'There is no one with the id'} ${JSON.stringify(name)}.`;
    for (const spelling of otherSpellings(name))
      if (await isKnown(spelling)) return `${problem} Did you mean ${JSON.stringify(spelling)}?`;
    return problem;
  }

  /** Adds whom the caller covers for. Outside a transaction, the reads of many callers share a statement. */
  async principalOf(db: Queryable, caller: Caller): Promise<Principal> {
    const { tenant, actor } = caller;
    if (actor.userId === undefined) return { ...caller, covers: [] };
    const self = { tenant, userId: actor.userId };
    const [stored = []] =
      db instanceof Database ? [await this.#covers.submit(self)] : await readCovers(db, [self]);
    // Only a directory can say which roles the absent person holds today.
    if (!this.#directory) return { ...caller, covers: stored.map((cover) => ({ ...cover, roles: [] })) };
    const covers = await Promise.all(
      stored.map(async (cover) => {
        const person = await this.find(tenant, cover.userId);
        return mayAnswer(person) ? { ...cover, roles: person.roles } : [];
      }),
    );
    return { ...caller, covers: covers.flat() };
  }

  /**
   * Calls `read` with the caller's principal. Few cover for anyone, so it first tries without looking that up.
   * `read` may therefore be called twice, and must only select.
   */
  async readAs<Result>(
    db: Queryable,
    caller: Caller,
    read: (db: Queryable, principal: Principal) => Promise<Result>,
  ): Promise<Result> {
    const { tenant } = caller;
    const { userId } = caller.actor;
    const key = `${tenant}\0${userId}`;
    // Citus could not send the joined statement to one shard.
    const guess =
      userId === undefined || db.sharded || this.#covering.has(key)
        ? undefined
        : await guessingNoCovers(db, { tenant, userId }, (own) => read(own, { ...caller, covers: [] }));
    if (guess?.isChecked) return guess.result;
    const principal = await this.principalOf(db, caller);
    if (principal.covers.length > 0) this.#covering.set(key, true);
    else this.#covering.delete(key);
    return guess && principal.covers.length === 0 ? guess.result : read(db, principal);
  }

  /** The wait for one of the tenant's slots counts towards the budget. */
  async #ask(tenant: string, call: (directory: Directory) => Promise<unknown>): Promise<KnownPerson[]> {
    const directory = this.#directory;
    if (!directory) return [];
    const inTime = (work: Promise<unknown>): Promise<unknown> =>
      withinBudget(timeBudgets.directoryMs, work, 'The directory');
    let isWanted = true;
    try {
      // A call that never answers gives up its slot too, or the tenant could not recover.
      const answer = await inTime(this.#calls.run(tenant, async () => isWanted && inTime(call(directory))));
      return check(peopleSchema, answer ?? [], 'invalid_configuration', "The directory's answer");
    } catch (cause) {
      isWanted = false;
      const message = 'A lookup failed. Requests that need one are refused, and jobs wait for the directory';
      this.fallbacks.warn('directory_unavailable', { tenant, err: cause }, message);
      throw new BatonflowError('directory_unavailable', 'The directory gave no usable answer.', { cause });
    }
  }
}

/** A directory cannot list its roles, so the likeliest ones are tried. */
function otherSpellings(name: string): string[] {
  const lower = name.trim().toLowerCase();
  const capitalized = lower.replace(/^./, (first) => first.toUpperCase());
  const spellings = new Set([lower, capitalized, lower.toUpperCase()]);
  return [...spellings].filter((spelling) => spelling !== name && spelling !== '');
}
