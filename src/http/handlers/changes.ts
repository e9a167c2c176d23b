import { isDeepStrictEqual } from 'node:util';
import { streamSSE } from 'hono/streaming';
import { hasCode } from '../../core/errors.ts';
import type { Logger } from '../../core/logger.ts';
import { stringify } from '../../database/codec.ts';
import { hasRightFor } from '../../tasks/rules/access.ts';
import type { Identify } from '../auth/authenticate.ts';
import type { RequestContext } from '../request.ts';
import type { Throttle } from '../throttle.ts';

// The client then reconnects. This frees the slot of a client that has vanished without closing its connection.
const lifetimeMs = 5 * 60_000;

/** Server-sent events, each a batch of what has changed for the caller. */
export function streamChanges(
  context: RequestContext,
  identify: Identify,
  throttle: Throttle,
  logger: Logger,
): Response {
  const { caller, session } = context.var;
  const tasks = hasRightFor(caller, 'view');
  const ownRuns = caller.rights.includes('runs:start') ? 'own' : 'none';
  const runs = caller.rights.includes('runs:operate') ? 'all' : ownRuns;
  // No one would read this stream, or end it.
  if (context.req.method === 'HEAD') return context.body(null, 200, { 'content-type': 'text/event-stream' });
  const end = new AbortController();
  throttle.reserveStream(caller, end.signal);
  context.header('x-accel-buffering', 'no');
  return streamSSE(context, async (stream) => {
    // Aborting the stream also frees a write that waits for a client who has stopped reading.
    const timer = setTimeout(() => stream.abort(), lifetimeMs).unref();
    stream.onAbort(() => end.abort());
    try {
      for await (const changes of session.changes({ tasks, runs, signal: end.signal })) {
        // The caller may have lost their access, or a role, since the stream began.
        if (!changes.reload && !isDeepStrictEqual((await identify(context)).caller, caller)) break;
        await stream.writeSSE({ event: 'changes', data: stringify(changes) });
      }
    } catch (err) {
      if (!hasCode(err, 'engine_closed', 'unauthenticated'))
        logger.warn({ err }, 'A stream of changes ended early');
    } finally {
      clearTimeout(timer);
      end.abort();
    }
  });
}
