import { ApiError, hasCode, unreachable } from '../../client/api-error.ts';
import { type Client, createClient } from '../../client/client.ts';

type Ask = () => string | Promise<string>;

const usedShareOfLifetime = 0.8;

/** A client that asks for a new token before the old one expires, and once more when a call is refused. */
export function createTokenClient(baseUrl: string, ask: Ask): Client {
  let held: { token: Promise<string>; renewAt: number } | undefined;

  function hold(): NonNullable<typeof held> {
    if (held && Date.now() < held.renewAt) return held;
    const next = { token: askFor(ask), renewAt: Infinity };
    next.token.then(
      (token) => {
        next.renewAt = Date.now() + lifetimeMsOf(token) * usedShareOfLifetime;
      },
      () => {
        next.renewAt = 0;
      },
    );
    held = next;
    return next;
  }

  const client = createClient({
    baseUrl,
    credentials: 'omit',
    headers: async () => ({ authorization: `Bearer ${await hold().token}` }),
  });
  return aroundCalls(client, (call) => {
    const result = call();
    const used = held;
    if (!(result instanceof Promise)) return result;
    // A refused request has changed nothing, so a write too may be sent again.
    return result.catch((error: unknown) => {
      if (!hasCode(error, 'unauthenticated')) throw error;
      if (held === used) held = undefined;
      return call();
    });
  });
}

async function askFor(ask: Ask): Promise<string> {
  try {
    const token = (await ask()).trim();
    if (token) return token;
  } catch (error) {
    // It is what fetch rejects with when the network is down.
    if (error instanceof TypeError) throw unreachable();
  }
  throw new ApiError('unauthenticated', 'The page gave no token.');
}

/** By the token's own two times, as the device's clock may be wrong. One that does not say is kept until refused. */
function lifetimeMsOf(token: string): number {
  try {
    const claims = (token.split('.')[1] ?? '').replaceAll('-', '+').replaceAll('_', '/');
    const { exp, iat = Date.now() / 1000 } = JSON.parse(atob(claims));
    return exp > iat ? (exp - iat) * 1000 : Infinity;
  } catch {
    return Infinity;
  }
}

function aroundCalls<Api extends object>(api: Api, around: (call: () => unknown) => unknown): Api {
  const members = Object.entries(api).map(([name, member]) => {
    if (typeof member === 'function') return [name, (...given: unknown[]) => around(() => member(...given))];
    return [name, member && typeof member === 'object' ? aroundCalls(member, around) : member];
  });
  return Object.fromEntries(members);
}
