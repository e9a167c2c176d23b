import { networkInterfaces } from 'node:os';
import ipaddr from 'ipaddr.js';

// Where the server may send a request on a user's word.

const globalUnicast = ipaddr.IPv6.parseCIDR('2000::/3');
// Azure serves each machine's own settings at an address that is otherwise public.
const platformNetwork = '168.63.129.16/32';

/**
 * False for every private, loopback, link-local, mapped, translated or reserved address, and for the server's own
 * subnets, whose addresses may be global ones, as is usual with IPv6.
 */
export function isPublicAddress(text: string, ownNetworks: readonly string[] = readOwnNetworks()): boolean {
  if (!ipaddr.isValid(text)) return false;
  const address = ipaddr.parse(text);
  if (address.range() !== 'unicast' || (address instanceof ipaddr.IPv6 && !address.match(globalUnicast)))
    return false;
  return ![platformNetwork, ...ownNetworks]
    .map((cidr) => ipaddr.parseCIDR(cidr))
    .some(([network, bits]) => network.kind() === address.kind() && address.match(network, bits));
}

function readOwnNetworks(): string[] {
  try {
    return Object.values(networkInterfaces()).flatMap((own = []) => own.flatMap(({ cidr }) => cidr ?? []));
  } catch {
    // Some sandboxes do not tell.
    return [];
  }
}

/** A name without a port stands for the scheme's own port only. */
export function isAllowedHost(url: URL, allowedHosts: readonly string[]): boolean {
  const port = url.port || (url.protocol === 'https:' ? 443 : 80);
  return allowedHosts.includes(url.host) || allowedHosts.includes(`${url.hostname}:${port}`);
}

/** What is wrong with the URL itself, if anything. The addresses of a name are checked on connecting. */
export function faultOfUrl(text: string, allowedHosts: readonly string[]): string | undefined {
  if (!URL.canParse(text)) return 'must be a URL that starts with https://';
  const url = new URL(text);
  if (url.username || url.password) return 'must not hold a user or a password';
  if (/^https?:$/.test(url.protocol) && isAllowedHost(url, allowedHosts)) return undefined;
  if (url.protocol !== 'https:') return 'must start with https://';
  const host = url.hostname.replace(/^\[|\]$/g, '');
  return ipaddr.isValid(host) && !isPublicAddress(host) ? 'must be on the public internet' : undefined;
}
