import { expect, onTestFinished, vi } from 'vitest';
import { pureTest } from '../../../test/support/app.ts';
import { newLoadedRun, RunCache } from './run-cache.ts';

/** Moves that many runs once each, and returns how many of them were in memory. */
function move(cache, prefix, count) {
  let found = 0;
  for (let index = 0; index < count; index++) {
    const key = { tenant: 'acme', runId: `${prefix}${index}` };
    const hold = cache.hold(key);
    const cached = cache.take(hold);
    if (cached) found++;
    cache.put(cached ?? newLoadedRun(key));
    cache.release(hold);
  }
  return found;
}

const countCached = (cache, prefix, count) =>
  Array.from({ length: count }).filter((_, index) => cache.has({ tenant: 'acme', runId: prefix + index }))
    .length;

pureTest('the cache grows for runs that come back, and neither for parked ones nor past a set number', () => {
  const cache = new RunCache();
  move(cache, 'parked', 3000);
  expect(countCached(cache, 'parked', 3000)).toBe(1000);
  move(cache, 'busy', 2000);
  move(cache, 'busy', 2000);
  expect(move(cache, 'busy', 2000)).toBe(2000);

  const clock = vi.spyOn(performance, 'now');
  onTestFinished(() => clock.mockRestore());
  for (let minute = 0; minute < 3; minute++) {
    clock.mockReturnValue(performance.now() + 61_000);
    cache.dropIdle();
  }
  move(cache, 'later', 3000);
  expect(countCached(cache, 'later', 3000)).toBe(1000);

  const fixed = new RunCache(10);
  for (let round = 0; round < 3; round++) expect(move(fixed, 'busy', 20)).toBe(0);
});
