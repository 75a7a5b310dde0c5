// A permit's pattern is compared with the parsed URL, never with its text.

/** A server might decode one of these to a slash or to "..", after the path has been compared. */
const AMBIGUOUS_PATH = /%(25)*(2f|5c)|%(25)+2e|\/(\.|%2e){2}(;|%3b)/i;

function parse(text: string): URL | null {
  const url = URL.parse(text);
  if (!url || !['https:', 'http:'].includes(url.protocol)) return null;
  return url.username || url.password || AMBIGUOUS_PATH.test(url.pathname) ? null : url;
}

/** "*", an origin, or a URL with no query whose path may end in "*". */
export function isPattern(pattern: string): boolean {
  return pattern === '*' || (!/\*.|[?#]|^[^/]*\/\/[^/]*\*/.test(pattern) && parse(pattern) !== null);
}

/** An origin alone covers every path. "*" covers every HTTPS URL, and the HTTP client still refuses a private address. */
export function matches(pattern: string, text: string): boolean {
  const url = parse(text);
  if (!url) return false;
  if (pattern === '*') return url.protocol === 'https:';
  const { origin, pathname = '' } = parse(pattern) ?? {};
  if (url.origin !== origin) return false;
  if (pathname === '/') return true;
  return pathname.endsWith('*') ? url.pathname.startsWith(pathname.slice(0, -1)) : url.pathname === pathname;
}

/** All of a URL that a pattern reads. The query may hold a secret, so it stays out of the journal. */
export function withoutQuery(text: string): string {
  const url = parse(text);
  return url ? url.origin + url.pathname : '';
}
