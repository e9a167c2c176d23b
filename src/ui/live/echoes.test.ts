import { expect, onTestFinished, test, vi } from 'vitest';
import { Echoes } from './echoes.ts';

test('an answer leaves its refetch only to a later batch that names its task, and does not wait long for one', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const echoes = new Echoes();
  expect(await echoes.waitFor('unconnected')).toEqual([]);

  echoes.isConnected = true;
  echoes.hear(['early'], Promise.resolve(['tasks']));
  const waits = ['early', 'heard', 'lost'].map((taskId) => echoes.waitFor(taskId));
  // Its refetch takes longer than the wait for a batch.
  echoes.hear(['other', 'heard'], new Promise((resolve) => setTimeout(resolve, 1000, ['tasks'])));
  await vi.advanceTimersByTimeAsync(1000);
  expect(await Promise.all(waits)).toEqual([[], ['tasks'], []]);
});
