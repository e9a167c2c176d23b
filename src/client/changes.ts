import type { Transport } from './transport.ts';

// The server speaks every ten seconds, so a stream that is silent for this long is dead.
const silenceMs = 30_000;

/**
 * Calls `onChange` on connecting and whenever something may have changed, until the stream ends or fails.
 * Changes that arrive during a call are gathered into the next one. EventSource could not send our headers.
 */
export async function watchChanges(
  transport: Transport,
  onChange: () => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  const hangUp = new AbortController();
  async function unlessSilent<Value>(next: Promise<Value>): Promise<Value> {
    const timer = setTimeout(() => hangUp.abort(), silenceMs);
    return next.finally(() => clearTimeout(timer));
  }

  try {
    const { body } = await unlessSilent(
      transport.open('v1/changes', { signal: AbortSignal.any([signal, hangUp.signal]) }),
    );
    const reader = body?.getReader();
    // Every event is the same and carries nothing, so there is nothing to parse.
    while (reader && !(await unlessSilent(reader.read())).done) await onChange();
  } finally {
    hangUp.abort();
  }
}
