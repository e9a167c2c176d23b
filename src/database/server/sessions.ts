import type pg from 'pg';
import { BatonflowError } from '../../core/errors.ts';
import { unavailable } from '../failures.ts';
import { requireIsoDates } from '../statements.ts';

export interface SessionState {
  /** Whether the server itself greeted the client. A pooler or a proxy sends an invented process id. */
  isDirect: boolean;
  /** Whether its settings are ours to change, and have been set. */
  isPinned: boolean;
  hasCitus: boolean;
  overrides?: readonly string[];
}

interface Settings {
  pid: number | string;
  dates: string;
  commit: string;
  isolation: string;
  citus: string | null;
}

const checkEveryMs = 1000;

const readSettings = `select pg_backend_pid() as pid, current_setting('datestyle') as dates,
  current_setting('synchronous_commit') as commit, current_setting('default_transaction_isolation') as isolation,
  current_setting('citus.propagate_set_commands', true) as citus`;

// The reset lets a stronger setting through, and the session's own value keeps a reload from turning it off.
// Compiling a statement takes a tenth of a second, and ours are only estimated to be worth that.
const pinSettings = `set jit = off; set default_transaction_isolation = 'read committed'; reset synchronous_commit;
  select set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false)`;

/**
 * Keeps commits durable and statements at read committed, whatever the server, the database or the role has set. A
 * session that is ours alone is set once. One that the host or a pooler shares gets overrides for each transaction.
 */
export class Sessions {
  readonly #areOurs: boolean;
  readonly #known = new WeakMap<pg.ClientBase, SessionState & { checkedAt: number }>();
  /** A pooler's next server connection may be older or newer than the one that was asked, so this is not forgotten. */
  #poolerNeedsOverrides = false;

  constructor(areOurs: boolean) {
    this.#areOurs = areOurs;
  }

  /** Undefined when it is time to `check`, since a setting can change under an open connection. */
  recent(client: pg.ClientBase): SessionState | undefined {
    const session = this.#known.get(client);
    return session && performance.now() - session.checkedAt < checkEveryMs ? session : undefined;
  }

  async check(client: pg.ClientBase): Promise<SessionState> {
    if ((client as { binary?: boolean }).binary)
      throw new BatonflowError(
        'invalid_configuration',
        'Batonflow needs a pool without the option "binary".',
      );
    const checkedAt = performance.now();
    let session: SessionState | undefined = this.#known.get(client);
    if (session?.isPinned) await send(client, pinSettings);
    else session = await this.#adopt(client, await send(client, readSettings));
    this.#known.set(client, { ...session, checkedAt });
    return session;
  }

  async #adopt(
    client: pg.ClientBase,
    { pid, dates, commit, isolation, citus }: Settings,
  ): Promise<SessionState> {
    requireIsoDates(dates.startsWith('ISO'));
    const isDirect = Number(pid) === processIdOf(client);
    const hasCitus = citus !== null;
    // Citus passes only a transaction's settings on to its nodes.
    const isPinned = this.#areOurs && isDirect && !hasCitus;
    if (isPinned) await send(client, pinSettings);
    const isUnsuitable = !isPinned && (commit === 'off' || isolation !== 'read committed');
    if (!isDirect) this.#poolerNeedsOverrides ||= isUnsuitable;
    if (!isUnsuitable && (isDirect || !this.#poolerNeedsOverrides)) return { isDirect, isPinned, hasCitus };
    const overrides = [
      ...(citus === null ? [] : [`set local citus.propagate_set_commands = 'local'`]),
      `set local synchronous_commit = '${commit === 'off' ? 'on' : commit}'`,
    ];
    return { isDirect, isPinned, hasCitus, overrides };
  }
}

export function processIdOf(client: pg.ClientBase): number | undefined {
  return (client as { processID?: number }).processID;
}

/** Returns the first row of the last statement. */
async function send(client: pg.ClientBase, text: string): Promise<Settings> {
  const results = await client.query(text).catch((error) => Promise.reject(unavailable(error)));
  return [results].flat().at(-1)?.rows[0];
}
