import { Semaphore } from 'async-mutex';
import { groupBy } from '../core/collections.ts';
import type { Queryable } from '../database/sql.ts';
import { type Absence, readAbsences } from './absences.ts';
import { type KnownPerson, mayAnswer, type People } from './people.ts';
import type { NameList } from './present.ts';

export interface Member {
  person: KnownPerson;
  /** Those in progress or in the future. */
  absences: Absence[];
}

/** Leaves most of a tenant's calls of the directory to the people who are waiting for an answer. */
const callsAtOnce = 4;
/** Enough for a usual quorum, with some who are excluded from it. */
const maxPresent = 10;

/** A tenant's people and their absences, each read once. Hold no lock while you use it, and do not keep it for long. */
export class Roster {
  readonly tenant: string;
  readonly db: Queryable;
  readonly #people: People;
  readonly #calls = new Semaphore(callsAtOnce);
  readonly #members = new Map<string, Promise<Member | undefined>>();
  readonly #holders = new Map<string, Promise<Member[]>>();
  readonly #problems = new Map<string, Promise<string | undefined>>();

  constructor(people: People, db: Queryable, tenant: string) {
    this.#people = people;
    this.db = db;
    this.tenant = tenant;
  }

  get hasDirectory(): boolean {
    return this.#people.hasDirectory;
  }

  /** Without a directory, everyone is known. */
  find(userId: string): Promise<Member | undefined> {
    return memoize(this.#members, userId, async () => {
      const person = this.hasDirectory
        ? await this.#calls.runExclusive(() => this.#people.find(this.tenant, userId))
        : {
            userId,
            roles: [],
            name: undefined,
            title: undefined,
            email: undefined,
            locale: undefined,
            timeZone: undefined,
          };
      // A task goes by the id as it names it, however the directory spells it.
      return person && (await this.#withAbsences([{ ...person, userId }]))[0];
    });
  }

  holdersOf(role: string): Promise<Member[]> {
    return memoize(this.#holders, role, async () => {
      const holders = await this.#calls.runExclusive(() => this.#people.holdersOf(this.tenant, role));
      // A directory may leave the roles out of this answer.
      return this.#withAbsences(
        holders.map((each) => ({ ...each, roles: [...new Set([role, ...each.roles])] })),
      );
    });
  }

  /** Some of those under this name who can answer, and have no absence ahead. Undefined if the name reaches no one. */
  async presentUnder(list: NameList, name: string): Promise<string[] | undefined> {
    const members = list === 'roles' ? await this.holdersOf(name) : [(await this.find(name)) ?? []].flat();
    const present: string[] = [];
    for (const { person, absences } of members) {
      if (mayAnswer(person) && absences.length === 0) present.push(person.userId);
      if (present.length === maxPresent) break;
    }
    return members.length > 0 ? present : undefined;
  }

  whyUnknown(list: NameList, name: string): Promise<string | undefined> {
    return memoize(this.#problems, `${list} ${name}`, () =>
      this.#calls.runExclusive(() => this.#people.whyUnknown(this.tenant, list, name)),
    );
  }

  async search(text: string, limit: number): Promise<Member[]> {
    const members = await this.#withAbsences(await this.#people.search(this.tenant, text, limit));
    for (const member of members) memoize(this.#members, member.person.userId, async () => member);
    return members;
  }

  async #withAbsences(people: KnownPerson[]): Promise<Member[]> {
    if (people.length === 0) return [];
    const absences = await readAbsences(
      this.db,
      this.tenant,
      people.map(({ userId }) => userId),
    );
    const byPerson = groupBy(absences, ({ userId }) => userId);
    return people.map((person) => ({ person, absences: byPerson.get(person.userId) ?? [] }));
  }
}

export function absenceAt({ absences }: Member, now: number): Absence | undefined {
  return absences.find(({ from, until }) => from.getTime() <= now && now < until.getTime());
}

function memoize<Value>(cache: Map<string, Value>, key: string, compute: () => Value): Value {
  const value = cache.get(key) ?? compute();
  cache.set(key, value);
  return value;
}
