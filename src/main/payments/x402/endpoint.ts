import ipaddr from 'ipaddr.js';
import type { Endpoint } from '../../../shared/commerce.ts';
import { invalid } from '../../../shared/errors.ts';
import { templateText } from './endpoint-template.ts';

const MAX_URL_CHARACTERS = 2_048;
const PRIVATE_RANGES = ['loopback', 'private', 'uniqueLocal', 'carrierGradeNat'];
const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');

/** `special` is link-local, multicast, reserved or a tunnel to another address: never a seller. */
export function reachOf(address: string): 'public' | 'private' | 'special' {
  // This unwraps an IPv4 address that is mapped into IPv6.
  const parsed = ipaddr.process(address);
  const range = parsed.range();
  if (PRIVATE_RANGES.includes(range)) return 'private';
  return range === 'unicast' && (parsed.kind() === 'ipv4' || parsed.match(GLOBAL_IPV6))
    ? 'public'
    : 'special';
}

/** Null when the host is a name. `URL` has already rewritten forms such as 0x7f.1 and 2130706433. */
export function literalAddressOf(url: URL): string | null {
  const host = url.hostname.replace(/^\[|\]$/g, '');
  return ipaddr.isValid(host) ? host : null;
}

/** Checks a URL that the operator typed. Only here does an endpoint gain `allowPrivate`. */
export function endpointFor(typedUrl: string, method: Endpoint['method'], what = "A seller's URL"): Endpoint {
  const refuse = (rule: string) => invalid(`${what} ${rule}.`);
  const url = URL.parse(typedUrl.trim());
  if (!url || !['http:', 'https:'].includes(url.protocol))
    throw refuse('must be a whole URL that starts with https://');
  if (url.href.length > MAX_URL_CHARACTERS) throw refuse(`must be at most ${MAX_URL_CHARACTERS} characters`);
  if (url.username || url.password) throw refuse('must not hold a user name or password');
  if (url.href.includes('#')) throw refuse('must not have a fragment; remove the # and what follows it');

  const address = url.hostname === 'localhost' ? '127.0.0.1' : literalAddressOf(url);
  const reach = address === null ? 'public' : reachOf(address);
  if (reach === 'special') throw refuse('must not be a link-local, multicast or reserved address');
  if (reach === 'public' && url.protocol !== 'https:') {
    throw refuse('must use https, unless its host is localhost or a loopback or private IP address');
  }
  return { url: templateText(url), method, allowPrivate: reach === 'private' };
}
