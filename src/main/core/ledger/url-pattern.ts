// A permit's pattern is compared with the parsed URL, never with its text.
import { LRUCache } from 'lru-cache';

export const ANY_SELLER = '*';

/** A server might decode one of these to a slash or to "..", after the path has been compared. */
const AMBIGUOUS_PATH = /%(25)*(2f|5c|c0|c1|u)|%(25)+2e|\/(\.|%2e){2}[;%]/i;
/** `URL` has already rewritten every other spelling of an IP address to one of these. */
const ADDRESS_OR_LOCALHOST = /^([\d.]+|\[.*\]|localhost\.?)$/;

export const isAmbiguous = (path: string) => AMBIGUOUS_PATH.test(path);

/** Each check and each booking of a purchase reads its URL and its permit's pattern again. */
const parsed = new LRUCache<string, Readonly<URL> | false>({
  max: 256,
  memoMethod(text) {
    const url = URL.parse(text);
    return url && ['https:', 'http:'].includes(url.protocol) && !url.username && !url.password ? url : false;
  },
});

const parse = (text: string) => parsed.memo(text) || null;

/** "*", an origin, or a URL with no query whose path may end in "*". */
export function isPattern(pattern: string): boolean {
  if (pattern === ANY_SELLER) return true;
  const url = parse(pattern);
  // The parser would rewrite a backslash or "..", and the permit would then cover something other than it shows.
  const isPlain = !/\*.|[?#\\\s]|^[^/]*\/\/[^/]*\*|\/(\.|%2e){1,2}(\/|$)/i.test(pattern);
  return url !== null && isPlain && !isAmbiguous(url.pathname);
}

/** An origin alone covers every path. "*" covers every named host over HTTPS, which must resolve to a public address. */
export function matches(pattern: string, text: string): boolean {
  const url = parse(text);
  if (!url) return false;
  if (pattern === ANY_SELLER) return url.protocol === 'https:' && !ADDRESS_OR_LOCALHOST.test(url.hostname);
  const { origin, pathname = '' } = parse(pattern) ?? {};
  if (url.origin !== origin) return false;
  if (pathname === '/' || pathname === '/*') return true;
  if (isAmbiguous(url.pathname)) return false;
  return pathname.endsWith('*') ? url.pathname.startsWith(pathname.slice(0, -1)) : url.pathname === pathname;
}

/** The origin of a URL or a pattern. It is "*" for any seller, and for text that is no URL. */
export const originOf = (text: string) => parse(text)?.origin ?? ANY_SELLER;

/** The seller behind a URL. A name is one seller on any port, but one machine of your own may run several. */
export function hostOf(text: string): string | null {
  const url = parse(text);
  return url && (ADDRESS_OR_LOCALHOST.test(url.hostname) ? url.host : url.hostname.replace(/\.+$/, ''));
}

/** All of a URL that a pattern reads. The query may hold a secret, so it stays out of the journal. */
export function withoutQuery(text: string): string {
  const url = parse(text);
  return url ? url.origin + url.pathname : '';
}
