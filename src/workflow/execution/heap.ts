import TinyQueue from 'tinyqueue';

/** A priority queue. Items that no longer count stay in it until they reach the front, so withdrawing one is free. */
export class Heap<Item> extends TinyQueue<Item> {
  constructor(compare: (a: Item, b: Item) => number) {
    super([], compare);
  }

  /** The lowest item that still `counts`. Those before it are dropped. */
  first(counts: (item: Item) => boolean): Item | undefined {
    while (this.length > 0 && !counts(this.peek() as Item)) this.pop();
    return this.peek();
  }
}
