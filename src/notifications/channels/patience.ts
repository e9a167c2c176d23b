import { withinMs } from '../../core/within.ts';

/** How long work waits after the directory has failed it. */
export const retryDelayMs = 30_000;

const directoryTimeoutMs = 10_000;

/** A directory that hangs counts as one that is down. */
export function inTime<Answer>(asking: Promise<Answer>): Promise<Answer> {
  return withinMs(directoryTimeoutMs, asking, () =>
    Promise.reject(new Error(`The directory took over ${directoryTimeoutMs} ms.`)),
  );
}
