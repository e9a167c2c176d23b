import type * as live from '../live/changes.ts';
import type { Transport } from './transport.ts';
import type { Sent } from './types.ts';

export type Changes = Sent<live.Changes>;

// The server speaks every ten seconds, so a stream that is silent for this long is dead.
const silenceMs = 30_000;

/** EventSource could not send our headers. */
export async function watchChanges(
  transport: Transport,
  onChanges: (changes: Changes) => void,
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
    const reader = (body as ReadableStream).pipeThrough(new TextDecoderStream()).getReader();
    let rest = '';
    for (
      let piece = await unlessSilent(reader.read());
      !piece.done;
      piece = await unlessSilent(reader.read())
    ) {
      const lines = (rest + piece.value).split('\n');
      rest = lines.pop() as string;
      // Each event's data is one line of JSON.
      for (const line of lines)
        if (line.startsWith('data: ')) onChanges(JSON.parse(line.slice('data: '.length)));
    }
  } finally {
    hangUp.abort();
  }
}
