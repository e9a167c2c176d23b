import type { Connection } from './adapter.ts';
import { unavailable } from './failures.ts';
import type { Outages } from './outages.ts';
import type { Sql } from './sql.ts';

const lookEveryMs = 250;
const suspectAfterMs = 2000;
/** While a node is silent, a statement that has taken this long is taken to be waiting for it. */
const giveUpAfterMs = 5000;

const reason = 'a Citus node does not answer';
/** What Citus says of a node that refuses connections. Nothing was written, and the connection is sound. */
const asFromCitus = { severity: 'ERROR', code: '08006' };

/** A property of the client, so that it is also found through the proxy that a host's transaction or a hook is lent. */
const useKey = Symbol('use');

/** What a borrowed connection is doing. */
interface Use {
  /** The last that a statement has named. */
  tenant?: string;
  /** Of the statement that is under way. */
  sentAt?: number;
}

/**
 * Citus waits without end for a node that has stopped answering, and a few such statements take every connection. This
 * notices the silence, cuts off what waits for the node, and refuses what would.
 */
export class Silence {
  readonly #outages: Outages;

  constructor(outages: Outages) {
    this.#outages = outages;
  }

  /** Work that `mayBeLong` is cut off only if it is for a tenant of the silent node. */
  async watch<Result>(
    { client, cutOff }: Connection,
    mayBeLong: boolean,
    work: () => Promise<Result>,
  ): Promise<Result> {
    const use: Use = {};
    const look = (): void => {
      const waitedMs = use.sentAt === undefined ? 0 : performance.now() - use.sentAt;
      if (waitedMs >= suspectAfterMs) this.#outages.suspect();
      const isOverdue = !mayBeLong && waitedMs >= giveUpAfterMs && this.#outages.isSilent;
      if (isOverdue || this.#isSilenced(use.tenant)) cutOff?.(reason);
    };
    const timer = setInterval(look, lookEveryMs);
    Reflect.set(client, useKey, use);
    try {
      return await work();
    } finally {
      clearInterval(timer);
      Reflect.deleteProperty(client, useKey);
    }
  }

  async send<Result>({ client }: Connection, statement: Sql, run: () => Promise<Result>): Promise<Result> {
    const { tenant, written } = subjectOf(statement);
    // Such a write would hold a lock for which all later ones wait, even after they have been cut off.
    const needsEveryNode = written !== undefined && this.#outages.isSilent && this.#outages.isFrozen(written);
    if (needsEveryNode || this.#isSilenced(tenant))
      throw unavailable(Object.assign(new Error(reason), asFromCitus));
    const use: Use = Reflect.get(client, useKey) ?? {};
    use.tenant = tenant ?? use.tenant;
    use.sentAt = performance.now();
    try {
      return await run();
    } finally {
      use.sentAt = undefined;
    }
  }

  #isSilenced(tenant: string | undefined): boolean {
    return tenant !== undefined && this.#outages.isSilent && this.#outages.isDown({ tenant });
  }
}

/** The first tenant in a condition by which Citus routes the statement, and the first table that it writes. */
function subjectOf(statement: Sql): { tenant?: string; written?: string } {
  const values: unknown[] = [];
  const text = statement.compile(values);
  const value = values[Number(/\btenant = (?:any\()?\$(\d+)/.exec(text)?.[1]) - 1];
  const tenant: unknown = Array.isArray(value) ? value[0] : value;
  return {
    tenant: typeof tenant === 'string' ? tenant : undefined,
    written: /\b(?:insert into|update|delete from) batonflow\.(\w+)/.exec(text)?.[1],
  };
}
