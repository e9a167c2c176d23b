import { wrapMethods } from '../core/collections.ts';
import { BatonflowError } from '../core/errors.ts';

/** Lets the calls that are under way finish before the database closes, and refuses later ones. */
export class Gate {
  readonly #underWay = new Set<Promise<unknown>>();
  #closed = false;

  async pass<Result>(call: () => Promise<Result>): Promise<Result> {
    if (this.#closed) throw new BatonflowError('engine_closed', 'The engine has been closed.');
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
    return wrapMethods(api, (call) => this.pass(call));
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
}
