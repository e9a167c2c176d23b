import { expect, onTestFinished, vi } from 'vitest';
import { pureTest } from '../../test/support/app.ts';
import { countdown } from './countdown.ts';

pureTest('computing and waiting use up the time, and being kept from running does not', async () => {
  const used = { user: 0, system: 0 };
  const cpu = vi.spyOn(process, 'cpuUsage').mockReturnValue(used);
  onTestFinished(() => cpu.mockRestore());
  const left = countdown(20);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 30);
  expect(left()).toBe(20);
  used.user = 5000;
  expect(left()).toBe(15);
  await expect.poll(left).toBeLessThan(0);
});
