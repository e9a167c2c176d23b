/** A queue in which tenants take turns, so that one's backlog does not stand before another's single item. */
export class FairQueue<Item> {
  /** In the order of their turns. `next` saves shifting a long list. */
  readonly #lines = new Map<string, { items: (Item | undefined)[]; next: number }>();
  #size = 0;

  get size(): number {
    return this.#size;
  }

  push(tenant: string, item: Item): void {
    this.#size++;
    const line = this.#lines.get(tenant);
    if (line) line.items.push(item);
    else this.#lines.set(tenant, { items: [item], next: 0 });
  }

  shift(): Item | undefined {
    for (const [tenant, line] of this.#lines) {
      const item = line.items[line.next];
      line.items[line.next++] = undefined;
      if (line.next === line.items.length) this.#lines.delete(tenant);
      else if (this.#lines.size > 1 && this.#lines.delete(tenant)) this.#lines.set(tenant, line);
      if (line.next > 1024 && line.next * 2 > line.items.length)
        Object.assign(line, { items: line.items.slice(line.next), next: 0 });
      this.#size--;
      return item;
    }
    return undefined;
  }
}
