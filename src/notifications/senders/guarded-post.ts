import { lookup } from 'node:dns';
import http from 'node:http';
import https from 'node:https';
import type { LookupFunction } from 'node:net';
import { networkInterfaces } from 'node:os';
import ipaddr from 'ipaddr.js';
import { retryAfterMs, retryableStatuses } from '../../core/webhooks.ts';
import type { AttemptFailure } from '../../outbox/entry.ts';
import { failure } from './sender.ts';

interface PostOptions {
  headers: Record<string, string>;
  body: string | Buffer;
  allowedHosts: readonly string[];
  signal: AbortSignal;
}

const timeoutMs = 10_000;
const waits = { minMs: 10_000, maxMs: 3_600_000 };
const refused = 'address_refused';

/** The socket connects to the very addresses that were checked, so a second DNS answer cannot differ from the first. */
const publicLookup: LookupFunction = (hostname, options, done) =>
  lookup(hostname, { ...options, all: true }, (error, found) => {
    const first = found?.[0];
    if (error || !first) return done(error ?? new Error('No address'), '');
    if (!found.every(({ address }) => isPublicAddress(address)))
      return done(Object.assign(new Error(refused), { code: refused }), '');
    return options.all ? done(null, found) : done(null, first.address, first.family);
  });

/** Posts to a URL that a user gave, and returns the failure, if any. It follows no redirect and reads no body. */
export async function guardedPost(address: string, post: PostOptions): Promise<AttemptFailure | undefined> {
  const { headers, body, allowedHosts, signal } = post;
  const problem = urlProblem(address, allowedHosts);
  if (problem) return refusal(problem);
  const url = new URL(address);
  return new Promise((resolve) => {
    const request = (url.protocol === 'https:' ? https : http).request(url, {
      method: 'POST',
      headers: { ...headers, 'content-length': Buffer.byteLength(body) },
      // A shared agent could hand over a socket that was never checked, or a proxy's.
      agent: false,
      lookup: isAllowedHost(url, allowedHosts) ? undefined : publicLookup,
      maxHeaderSize: 16_384,
      signal,
    });
    const end = (outcome: AttemptFailure | undefined): void => {
      clearTimeout(timer);
      resolve(outcome);
      request.destroy();
    };
    const timer = setTimeout(() => end(noResponse('timeout')), timeoutMs);
    request.on('response', (response) => end(failureOfResponse(response)));
    request.on('error', ({ code = 'no_answer' }: NodeJS.ErrnoException) =>
      end(code === refused ? refusal('must be on the public internet') : noResponse(code)),
    );
    request.end(body);
  });
}

function failureOfResponse({
  statusCode: status = 0,
  headers,
}: http.IncomingMessage): AttemptFailure | undefined {
  if (status >= 200 && status < 300) return undefined;
  return failure(`http_${status}`, `The address answered ${status}.`, {
    permanent: status < 500 && !retryableStatuses.includes(status),
    uncertain: status >= 500,
    deferred: status === 429 || headers['retry-after'] !== undefined,
    retryAfterMs: retryAfterMs({ asked: headers['retry-after'], date: headers.date }, waits),
  });
}

function refusal(problem: string): AttemptFailure {
  return failure(refused, `The address ${problem}.`, { permanent: true });
}

function noResponse(code: string): AttemptFailure {
  return failure(code, `The address did not answer (${code}).`, { uncertain: true });
}

// Which URLs a user may have the server post to. This guards against server-side request forgery.

const globalUnicast = ipaddr.IPv6.parseCIDR('2000::/3');
// Azure serves each machine's own settings at an address that is otherwise public.
const platformNetwork = '168.63.129.16/32';

/**
 * False for every private, loopback, link-local, mapped, translated or reserved address, and for the server's own
 * subnets, whose addresses may be global ones, as is usual with IPv6.
 */
export function isPublicAddress(
  text: string,
  ownNetworks: readonly string[] = readOwnNetworks() ?? [],
): boolean {
  if (!ipaddr.isValid(text)) return false;
  const address = ipaddr.parse(text);
  if (address.range() !== 'unicast' || (address instanceof ipaddr.IPv6 && !address.match(globalUnicast)))
    return false;
  return ![platformNetwork, ...ownNetworks]
    .map((cidr) => ipaddr.parseCIDR(cidr))
    .some(([network, bits]) => network.kind() === address.kind() && address.match(network, bits));
}

export function readOwnNetworks(): string[] | undefined {
  try {
    return Object.values(networkInterfaces()).flatMap((own = []) => own.flatMap(({ cidr }) => cidr ?? []));
  } catch {
    // Some sandboxes refuse this call.
    return undefined;
  }
}

/** A name without a port stands for the scheme's own port only. */
function isAllowedHost(url: URL, allowedHosts: readonly string[]): boolean {
  const port = url.port || (url.protocol === 'https:' ? 443 : 80);
  return allowedHosts.includes(url.host) || allowedHosts.includes(`${url.hostname}:${port}`);
}

/** What is wrong with the URL itself, if anything. The addresses of a name are checked on connecting. */
export function urlProblem(text: string, allowedHosts: readonly string[]): string | undefined {
  if (!URL.canParse(text)) return 'must be a URL that starts with https://';
  const url = new URL(text);
  if (url.username || url.password) return 'must not hold a user or a password';
  if (/^https?:$/.test(url.protocol) && isAllowedHost(url, allowedHosts)) return undefined;
  if (url.protocol !== 'https:') return 'must start with https://';
  const host = url.hostname.replace(/^\[|\]$/g, '');
  return ipaddr.isValid(host) && !isPublicAddress(host) ? 'must be on the public internet' : undefined;
}
