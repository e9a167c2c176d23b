export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) append(groups, keyOf(item), item);
  return groups;
}

export function append<Key, Item>(groups: Map<Key, Item[]>, key: Key, item: Item): void {
  const group = groups.get(key);
  if (group) group.push(item);
  else groups.set(key, [item]);
}

/** Splits the items, in order, into chunks whose sizes add up to about `maxSize`. No item is split. */
export function chunkBySize<Item>(
  items: Iterable<Item>,
  maxSize: number,
  sizeOf: (item: Item) => number,
): Item[][] {
  let end = 0;
  const chunks = groupBy(items, (item) => {
    const start = end;
    end += sizeOf(item);
    return Math.floor(start / maxSize);
  });
  return [...chunks.values()];
}

/** The first of the items with the lowest rank. */
export function minBy<Item>(items: Iterable<Item>, rankOf: (item: Item) => number): Item | undefined {
  let lowest: Item | undefined;
  for (const item of items) if (lowest === undefined || rankOf(item) < rankOf(lowest)) lowest = item;
  return lowest;
}

/** Round-robin over the tenants, keeping each tenant's order. The tenants after `last` come first. */
export function interleaveByTenant<Item extends { tenant: string }>(
  items: readonly Item[],
  last = '',
): Item[] {
  const rank = (tenant: string): string => (tenant > last ? '0' : '1') + tenant;
  const queues = [...groupBy(items, ({ tenant }) => tenant)].sort(([a], [b]) => (rank(a) < rank(b) ? -1 : 1));
  return queues
    .flatMap(([, queue]) => queue.map((item, turn) => ({ item, turn })))
    .sort((a, b) => a.turn - b.turn)
    .map(({ item }) => item);
}

export function mapValues<Value, Mapped = Value>(
  record: Record<string, Value>,
  map: (value: Value) => Mapped,
): Record<string, Mapped> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value)]));
}

type Method = (...parameters: unknown[]) => Promise<unknown>;

/** The same methods, each called through `around`. */
export function wrapMethods<Api extends object>(
  api: Api,
  around: (call: () => Promise<unknown>, name: string, parameters: unknown[]) => Promise<unknown>,
): Api {
  const wrapped: Record<string, Method> = {};
  for (const name of Object.keys(api)) {
    const method = api[name as keyof Api] as Method;
    wrapped[name] = (...parameters) => around(() => method(...parameters), name, parameters);
  }
  return wrapped as Api;
}
