import { wrapMethods } from '../core/collections.ts';
import { BatonflowError, hasCode } from '../core/errors.ts';
import { Room } from './room.ts';

/** The holder of the calls that belong to no tenant. No tenant's id is empty. */
const host = '';

/** Refuses calls for which there is no room. On closing, lets those under way finish, and refuses later ones. */
export class Gate {
  readonly #underWay = new Set<Promise<unknown>>();
  readonly #room = new Room();
  readonly #onOverload: (() => void) | undefined;
  #closed = false;

  constructor(onOverload?: () => void) {
    this.#onOverload = onOverload;
  }

  /** The call takes up some of `holder`'s room until it ends. */
  async pass<Result>(
    call: () => Promise<Result>,
    parameters: readonly unknown[] = [],
    holder: string = host,
  ): Promise<Result> {
    this.#requireOpen();
    const bytes = this.#enter(holder, parameters);
    let result: Promise<Result> | undefined;
    try {
      result = call();
      this.#underWay.add(result);
      return await result;
    } finally {
      if (result) this.#underWay.delete(result);
      this.#room.leave(holder, bytes);
    }
  }

  /** For a call that only watches. It takes up no room, and is never refused for the lack of it. */
  async passFreely<Result>(call: () => Promise<Result>): Promise<Result> {
    this.#requireOpen();
    const result = call();
    this.#underWay.add(result);
    try {
      return await result;
    } finally {
      this.#underWay.delete(result);
    }
  }

  /** The same methods, each passing the gate. */
  guard<Api extends object>(api: Api): Api {
    return wrapMethods(api, (call, _name, parameters) => this.pass(call, parameters));
  }

  /** The same items, each passing the gate. */
  async *stream<Item>(items: AsyncIterable<Item>): AsyncGenerator<Item> {
    const source = items[Symbol.asyncIterator]();
    const next = (): Promise<IteratorResult<Item>> => this.pass(() => source.next());
    for (let item = await next(); !item.done; item = await next()) yield item.value;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(this.#underWay);
  }

  #enter(holder: string, parameters: readonly unknown[]): number {
    try {
      return this.#room.enter(holder, parameters);
    } catch (error) {
      if (hasCode(error, 'overloaded')) this.#onOverload?.();
      throw error;
    }
  }

  #requireOpen(): void {
    if (this.#closed) throw new BatonflowError('engine_closed', 'The engine has been closed.');
  }
}
