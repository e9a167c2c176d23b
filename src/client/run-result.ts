import type * as runs from '../runs/run.ts';
import { ApiError } from './api-error.ts';

type Run = Pick<runs.Run, 'runId' | 'status'> & {
  result?: unknown;
  resultWithheld?: true;
  error?: { message: string } | null;
};

const firstPauseMs = 50;
export const maxPauseMs = 2000;
// About a minute of polling, which outlasts a deploy.
export const maxFailuresInRow = 30;

/** With `isHeld`, the server does the waiting, so only failures make the pauses grow. */
export async function awaitResult<Result>(
  read: (hasAnswered: boolean) => Promise<Run>,
  signal?: AbortSignal,
  { isHeld = false } = {},
): Promise<Result> {
  let failures = 0;
  let hasAnswered = false;
  for (let pauseMs = firstPauseMs; ; pauseMs = Math.min(pauseMs * 2, maxPauseMs)) {
    signal?.throwIfAborted();
    const run = await unlessAborted(read(hasAnswered), signal).catch((error: unknown) => {
      // A server that has never answered is more likely a wrong address than a restart.
      if (!hasAnswered || !isTransient(error) || ++failures > maxFailuresInRow) throw error;
    });
    if (run) {
      [hasAnswered, failures] = [true, 0];
      if (isHeld) pauseMs = firstPauseMs;
      const { runId, status, result, error } = run;
      if (run.resultWithheld)
        throw new ApiError(
          'forbidden',
          `Run ${runId} has completed, but its workflow does not have showResult.`,
        );
      if (status === 'completed') return result as Result;
      if (status !== 'running' && status !== 'compensating')
        throw new ApiError(`run_${status}`, `Run ${runId} is ${status}${error ? `: ${error.message}` : '.'}`);
    }
    await pause(pauseMs, signal);
  }
}

export function isTransient(error: unknown): boolean {
  return (
    error instanceof ApiError &&
    (error.code === 'unreachable' || error.status === 429 || error.status === 503)
  );
}

export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  let timer: ReturnType<typeof setTimeout>;
  const passed = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  return unlessAborted(passed, signal).finally(() => clearTimeout(timer));
}

export function unlessAborted<Value>(work: Promise<Value>, signal?: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    signal?.addEventListener('abort', abort, { once: true });
    work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort));
  });
}
