import { performance } from 'node:perf_hooks';

/**
 * Returns a function that tells how much of `ms` is left. The time counts while this process computes or waits for
 * an event, and not while a busy machine runs others in its place.
 */
export function countdown(ms: number): () => number {
  const [began, loop, cpu] = [performance.now(), performance.eventLoopUtilization(), process.cpuUsage()];
  return () => {
    const { idle } = performance.eventLoopUtilization(loop);
    const { user, system } = process.cpuUsage(cpu);
    return ms - Math.min(performance.now() - began, idle + (user + system) / 1000);
  };
}
