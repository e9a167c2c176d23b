import { unreachable } from './api-error.ts';
import type { Transport } from './transport.ts';

const timeoutMs = 30_000;

/** Sends YAML or JSON as it was written, so that its issues have lines and columns. The server tells them apart. */
export async function postText<Body>(
  transport: Transport,
  path: string,
  text: string,
  query?: object,
): Promise<Body> {
  const response = await transport.open(path, {
    method: 'POST',
    body: text,
    query,
    headers: { 'content-type': 'application/json' },
    signal: AbortSignal.timeout(timeoutMs),
  });
  return response.json().catch(() => Promise.reject(unreachable())) as Promise<Body>;
}
