import { z } from 'zod';
import { BatonflowError } from '../core/errors.ts';
import type { Caller } from '../core/identity.ts';
import { check } from '../core/validation.ts';
import { Batcher } from '../database/batcher.ts';
import type { Database } from '../database/database.ts';
import type { Queryable } from '../database/types.ts';
import { type Cover, readCovers, type Substitute } from './absences.ts';
import { type Directory, personSchema } from './directory.ts';

export type KnownPerson = z.output<typeof personSchema>;

/** A caller, and everyone whom they may act for at this moment. */
export interface Standing extends Caller {
  covers: readonly Cover[];
}

const answerSchema = z.array(personSchema);

/** Asks the host's directory, if there is one. Use it before a transaction opens, since the host may take its time. */
export class People {
  readonly #directory: Directory | undefined;
  readonly #database: Database;
  readonly #covers: Batcher<Substitute, Cover[]>;

  constructor(directory: Directory | undefined, database: Database) {
    this.#directory = directory;
    this.#database = database;
    this.#covers = new Batcher({
      keyOf: (person) => database.batchKey(person),
      flush: (people) => readCovers(database, people),
    });
  }

  get hasDirectory(): boolean {
    return this.#directory !== undefined;
  }

  async find(tenant: string, userId: string): Promise<KnownPerson | undefined> {
    const person = await this.#directory?.find(tenant, userId);
    return checked(person ? [person] : [])[0];
  }

  async holdersOf(tenant: string, role: string): Promise<KnownPerson[]> {
    return checked((await this.#directory?.holdersOf(tenant, role)) ?? []);
  }

  async search(tenant: string, text: string, limit: number): Promise<KnownPerson[]> {
    return checked((await this.#directory?.search(tenant, text, limit)) ?? []).slice(0, limit);
  }

  /** Keeps work from going to a misspelt id or role. Without a directory each is taken on trust. */
  async requireKnown(
    tenant: string,
    userIds: readonly string[],
    roles: readonly string[] = [],
  ): Promise<void> {
    if (!this.#directory) return;
    for (const role of roles) {
      if ((await this.holdersOf(tenant, role)).length > 0) continue;
      throw new BatonflowError('invalid_assignment', `No one has the role ${JSON.stringify(role)}.`);
    }
    const found = await Promise.all(userIds.map((userId) => this.find(tenant, userId)));
    const unknown = userIds.find((_, index) => !found[index]);
    if (unknown === undefined) return;
    throw new BatonflowError('invalid_assignment', `There is no one with the id ${JSON.stringify(unknown)}.`);
  }

  async standingOf(db: Queryable, caller: Caller): Promise<Standing> {
    const { tenant, actor } = caller;
    const stored =
      actor.userId === undefined ? [] : await this.#coversOf(db, { tenant, userId: actor.userId });
    if (!this.#directory) return { ...caller, covers: stored };
    const covers = await Promise.all(
      stored.map(async (cover) => {
        const person = await this.find(tenant, cover.userId);
        return person ? { ...cover, roles: person.roles } : [];
      }),
    );
    return { ...caller, covers: covers.flat() };
  }

  async #coversOf(db: Queryable, person: Substitute): Promise<Cover[]> {
    return db === this.#database
      ? this.#covers.submit(person)
      : ((await readCovers(db, [person]))[0] as Cover[]);
  }
}

function checked(people: unknown): KnownPerson[] {
  return check(answerSchema, people, 'invalid_configuration', "The directory's answer");
}
