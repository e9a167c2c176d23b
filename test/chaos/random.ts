import { createHash } from 'node:crypto';

/** Choices that the same names give again. */
export function randomFrom(...names) {
  let draws = 0;
  const below = (limit) => createHash('sha256').update(`${names} ${draws++}`).digest().readUInt32BE() % limit;
  return {
    below,
    oneIn: (odds) => below(odds) === 0,
    pick: (items) => items[below(items.length || 1)],
    shuffled: (items) =>
      items
        .map((item) => [below(2 ** 31), item])
        .sort(([a], [b]) => a - b)
        .map(([, item]) => item),
  };
}
