import { BatonflowError } from '../../core/errors.ts';
import { PermanentError, RetryAfterError } from '../../services/handler-errors.ts';
import { maxBodyBytes } from '../exchange.ts';

/** The refusals that may pass: a secret in rotation, a request still in progress, a busy service. */
const passingRefusals = [401, 408, 409, 425, 429];
const maxRetryAfterMs = 24 * 3_600_000;

/** Gives a service's result, or throws what its answer means for the entry. */
export async function readAnswer(response: Response): Promise<unknown> {
  const { status, headers } = response;
  const body = await readJson(response);
  if (response.ok) return body;

  const { code, detail } = Object(body) as Record<string, unknown>;
  const message = `The service answered ${status}${typeof detail === 'string' ? `: ${detail}` : '.'}`;
  const options = { code: typeof code === 'string' ? code : `http_${status}` };
  if (status >= 400 && status < 500 && !passingRefusals.includes(status))
    throw new PermanentError(message, options);
  // A server may fail, or redirect, after it has acted, and a conflict may be with an attempt that then succeeds.
  const uncertain = status >= 500 || status < 400 || status === 409;
  throw new RetryAfterError(message, retryAfterMs(headers), { ...options, uncertain });
}

/** Undefined for a body that is empty or is not JSON, such as a bare "OK". */
async function readJson({ body, headers }: Response): Promise<unknown> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > maxBodyBytes)
      throw new BatonflowError('payload_too_large', `The service's answer is over ${maxBodyBytes} bytes.`);
    chunks.push(chunk);
  }
  try {
    return JSON.parse(new TextDecoder().decode(Buffer.concat(chunks)));
  } catch (error) {
    if (bytes > 0 && /json/i.test(headers.get('content-type') ?? '')) throw error;
    return undefined;
  }
}

/** The header holds seconds or a date. A date is measured against the service's own clock. */
function retryAfterMs(headers: Headers): number | undefined {
  const asked = headers.get('retry-after') ?? '';
  const ms = /^\d+$/.test(asked)
    ? Number(asked) * 1000
    : Date.parse(asked) - (Date.parse(headers.get('date') ?? '') || Date.now());
  return Number.isNaN(ms) ? undefined : Math.min(Math.max(ms, 0), maxRetryAfterMs);
}
