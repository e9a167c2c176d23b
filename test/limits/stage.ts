export const [KiB, MiB] = [2 ** 10, 2 ** 20];
export const day = 86_400_000;

export const quiet = { debug() {}, info() {}, warn() {}, error() {} };

export const text = (length) => 'x'.repeat(length);
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
export const names = (count) => times(count, (index) => `n${index}`);
export const fields = (count, value) => Object.fromEntries(names(count).map((name) => [name, value]));

/** A value that takes `bytes` as JSON. */
export const ofBytes = (bytes) => text(bytes - 2);

export function nested(levels, wrap = (inner) => [inner], core = 0) {
  let value = core;
  for (let level = 0; level < levels; level++) value = wrap(value);
  return value;
}

/**
 * A row of the table. `attempt(n)` must succeed up to `limit`, and be refused with `code` beyond it.
 * - `far`: the amount that is far over.
 * - `margin`: how near to the limit it is tried, where the manual gives a round figure.
 * - `prepares`: the attempt writes before it meets the limit, so a refusal is not expected to leave the rows alone.
 * - `long`: too slow for the everyday suite.
 */
export const limit = (name, limit, far, code, attempt, more = {}) => ({
  name,
  limit,
  far,
  code,
  attempt,
  ...more,
});
