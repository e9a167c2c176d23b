import { gzipSync } from 'node:zlib';
import type { Context } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';

/** For a shorter reply, setting zlib up costs the server more than the bytes cost a slow phone. */
const minLength = 4096;
/** Compressing holds up the whole process: up to 10 ms for this much, and 100 ms for a full page of 4 MiB. */
const maxLength = 256 * 1024;

export function accepts(request: Request, encoding: 'br' | 'gzip'): boolean {
  // Next.js removes Content-Encoding from a route's response, and leaves the body as it is.
  if ('nextUrl' in request || process.env.NEXT_RUNTIME) return false;
  const offer = new RegExp(String.raw`\b${encoding}\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))`, 'i');
  return offer.test(request.headers.get('accept-encoding') ?? '');
}

/**
 * Compresses only what a page of this origin reads. The size of a compressed reply can give away its content to whoever
 * chooses the request (BREACH), so another site gets none. Nor does a write, and only writes return credentials.
 */
export function replyWithJson(context: Context, json: string, status: ContentfulStatusCode): Response {
  const request = context.req.raw;
  const headers = { 'content-type': 'application/json' };
  const compresses =
    json.length >= minLength &&
    json.length <= maxLength &&
    request.method === 'GET' &&
    context.req.header('sec-fetch-site') === 'same-origin' &&
    accepts(request, 'gzip');
  if (!compresses) return context.body(json, status, headers);
  // No cache stores these replies, so they need no Vary.
  return context.body(gzipSync(json, { level: 1 }), status, { ...headers, 'content-encoding': 'gzip' });
}
