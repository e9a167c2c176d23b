import { expect, onTestFinished, vi } from 'vitest';
import { pureTest } from '../../test/support/app.ts';
import { Fallbacks } from './fallbacks.ts';
import { charge, pauseOf } from './pacer.ts';

pureTest("a short computation in one test is no debt under the next one's fake timers", () => {
  charge('before fake timers', 10);
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  expect(pauseOf(new Fallbacks(), 'before fake timers')).toBeUndefined();
});
