import { LRUCache } from 'lru-cache';

export type NameList = 'roles' | 'users';

const keptMs = 60_000;
const maxNames = 10_000;

/** Remembers for a minute some of the people who answer under a role or an id, and have no absence ahead. */
export class PresentPeople {
  readonly #byName = new LRUCache<string, { userIds: string[]; at: number }>({ max: maxNames });

  /** `now` is the database's time. */
  get(tenant: string, list: NameList, name: string, now: number): string[] | undefined {
    const found = this.#byName.get(JSON.stringify([tenant, list, name]));
    return found && Math.abs(now - found.at) < keptMs ? found.userIds : undefined;
  }

  set(tenant: string, list: NameList, name: string, userIds: string[], at: number): void {
    this.#byName.set(JSON.stringify([tenant, list, name]), { userIds, at });
  }
}
