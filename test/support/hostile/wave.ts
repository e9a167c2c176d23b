import { setTimeout as delay } from 'node:timers/promises';
import type { Act } from './acts.ts';
import { Stage, type StageOptions } from './stage.ts';

export interface WaveOptions extends Omit<StageOptions, 'signal'> {
  patienceMs: number;
  /** Ends the wave before its patience does. */
  isLost?(): boolean;
}

/** Plays the acts at once. Gives the names of those that ended well, and what became of each other. */
export async function playWave(
  acts: [name: string, act: Act][],
  { patienceMs, isLost, ...options }: WaveOptions,
): Promise<{ done: string[]; failures: string[] }> {
  const end = new AbortController();
  const open = new Map<string, Stage>();
  const [done, failures]: [string[], string[]] = [[], []];
  for (const [name, act] of acts) {
    const stage = new Stage({ ...options, signal: end.signal });
    open.set(name, stage);
    act(stage)
      .then(
        () => done.push(name),
        (error) => failures.push(`${name}: ${error.message}`),
      )
      .finally(() => open.delete(name));
  }
  const giveUpAt = Date.now() + patienceMs;
  while (open.size > 0 && !isLost?.() && Date.now() < giveUpAt) await delay(20);
  end.abort();
  const unended = Array.from(open, ([name, { awaited }]) => `${name}: it still waits for ${awaited}`);
  return { done: [...done], failures: [...failures, ...unended] };
}
