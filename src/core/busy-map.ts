const minDeletions = 1000;

/**
 * A long-lived map whose entries keep coming and going. V8 replaces such a map's table all the time, and each table
 * points to the next. Once one is in the old generation, minor collections keep every later one, with all that has
 * been deleted from it. Moving to a new map now and then ends that chain.
 */
export class BusyMap<Key, Value> {
  #map = new Map<Key, Value>();
  #deletions = 0;

  get size(): number {
    return this.#map.size;
  }

  has(key: Key): boolean {
    return this.#map.has(key);
  }

  get(key: Key): Value | undefined {
    return this.#map.get(key);
  }

  set(key: Key, value: Value): void {
    this.#map.set(key, value);
  }

  delete(key: Key): void {
    if (!this.#map.delete(key) || ++this.#deletions < minDeletions + this.#map.size) return;
    this.#map = new Map(this.#map);
    this.#deletions = 0;
  }

  keys(): Key[] {
    return [...this.#map.keys()];
  }

  values(): Value[] {
    return [...this.#map.values()];
  }
}
