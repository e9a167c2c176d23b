import type { IncomingMessage } from 'node:http';
import type { Context } from 'hono';
import { LRUCache } from 'lru-cache';
import { hasCode } from '../core/errors.ts';
import type { Caller } from '../core/identity.ts';
import type { HandlerSettings } from './options.ts';
import { RateLimited } from './problems.ts';

const minuteMs = 60_000;
const maxRemembered = 10_000;
const maxAddressLength = 100;
const streamRetryMs = 10_000;

/** A minute's allowance may be spent at once, and comes back evenly. */
class Allowance {
  /** When each spender's allowance will be whole again. */
  readonly #wholeAt = new LRUCache<string, number>({ max: maxRemembered });
  readonly #costMs: number;
  readonly #refusal: string;

  constructor(perMinute: number, what: string) {
    this.#costMs = minuteMs / perMinute;
    this.#refusal = `The limit of ${perMinute} ${what} a minute has been reached. Try again in a moment.`;
  }

  /** Throws when nothing is left. Otherwise gives what `#wholeAt` would be after one more. */
  check(spender: string): number {
    const now = performance.now();
    const owedMs = Math.max(0, (this.#wholeAt.get(spender) ?? now) - now) + this.#costMs;
    if (owedMs > minuteMs) throw new RateLimited(this.#refusal, owedMs - minuteMs);
    return now + owedMs;
  }

  spend(spender: string): void {
    this.#wholeAt.set(spender, this.check(spender));
  }
}

/** One handler's limits on requests, failed authentication and open streams. */
export class Throttle {
  readonly #limits: HandlerSettings['limits'];
  readonly #people: Allowance;
  readonly #services: Allowance;
  readonly #failures: Allowance;
  readonly #streamsByCaller = new Map<string, number>();
  #streams = 0;

  constructor(limits: HandlerSettings['limits']) {
    this.#limits = limits;
    this.#people = new Allowance(limits.requestsPerMinute, 'requests');
    this.#services = new Allowance(limits.keyRequestsPerMinute, 'requests');
    this.#failures = new Allowance(limits.failuresPerMinute, 'refused credentials');
  }

  request(caller: Caller): void {
    (caller.actor.kind === 'user' ? this.#people : this.#services).spend(nameOf(caller));
  }

  /**
   * Counts an `unauthenticated` from `check` against the sender's address. A socket's address may be a proxy's, and
   * shared by everyone, so only an address that the host vouches for is turned away before the check.
   */
  async attempt<Result>(exchange: Context, check: () => Promise<Result>): Promise<Result> {
    const vouched = this.#limits.clientAddress?.(exchange.req.raw)?.slice(0, maxAddressLength);
    if (vouched) this.#failures.check(vouched);
    try {
      return await check();
    } catch (error) {
      const incoming: IncomingMessage | undefined = exchange.env?.incoming;
      if (hasCode(error, 'unauthenticated'))
        this.#failures.spend(vouched || `socket ${incoming?.socket?.remoteAddress}`);
      throw error;
    }
  }

  /** Takes a place for a stream until `ended` aborts. */
  holdStream(caller: Caller, ended: AbortSignal): void {
    const { streams, streamsPerCaller } = this.#limits;
    const name = nameOf(caller);
    if ((this.#streamsByCaller.get(name) ?? 0) >= streamsPerCaller)
      throw new RateLimited(`You have reached the limit of ${streamsPerCaller} open streams.`, streamRetryMs);
    if (this.#streams >= streams)
      throw new RateLimited(`The server has reached its limit of ${streams} open streams.`, streamRetryMs);
    this.#countStream(name, 1);
    ended.addEventListener('abort', () => this.#countStream(name, -1));
  }

  #countStream(name: string, change: 1 | -1): void {
    const own = (this.#streamsByCaller.get(name) ?? 0) + change;
    if (own > 0) this.#streamsByCaller.set(name, own);
    else this.#streamsByCaller.delete(name);
    this.#streams += change;
  }
}

function nameOf({ tenant, actor }: Caller): string {
  return JSON.stringify([tenant, actor]);
}
