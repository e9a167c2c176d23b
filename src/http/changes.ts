import { streamSSE } from 'hono/streaming';
import { type Exchange, sessionWith } from './exchange.ts';

const minGapMs = 100;
// Keeps proxies from closing the stream, and covers for a hint that was lost.
const quietMs = 10_000;
// The client then connects again, and so is authenticated again.
const lifetimeMs = 5 * 60_000;

/** Server-sent events that say "read again" and carry nothing else, so they reveal no task or run. */
export function streamChanges(exchange: Exchange): Response {
  const session = sessionWith(exchange, 'tasks:work', 'tasks:admin', 'runs:start', 'runs:operate');
  exchange.header('x-accel-buffering', 'no');
  return streamSSE(exchange, async (stream) => {
    const endAt = performance.now() + lifetimeMs;
    let wake = (): void => {};
    const unsubscribe = session.onChange(() => wake());
    stream.onAbort(() => wake());
    while (!stream.aborted && performance.now() < endAt) {
      const woken = new Promise<void>((resolve) => {
        wake = resolve;
      });
      const timer = setTimeout(() => wake(), quietMs).unref();
      await stream.writeSSE({ event: 'changed', data: '{}' });
      await Promise.all([woken, stream.sleep(minGapMs)]);
      clearTimeout(timer);
    }
    unsubscribe();
  });
}
