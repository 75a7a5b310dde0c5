// A seller's reply is served from Governor's origin, so it loses whatever would give it power over that origin.
import type { OutgoingHttpHeaders } from 'node:http';
import type { ReplyHead } from '../../../../shared/commerce.ts';
import { PAY_HEADERS, PAY_PATH } from '../../../../shared/pay-route.ts';
import { HOP_BY_HOP } from '../../../platform/http/hop-by-hop.ts';

/** A browser or a proxy in front would obey these for Governor's origin. */
const ABOUT_THE_ORIGIN =
  /^(governor-.*|access-control-.*|alt-svc|clear-site-data|strict-transport-security|service-worker-allowed|set-login|nel|report-to|reporting-endpoints|refresh|x-accel-.*|x-(lighttpd-)?send-?file|content-security-policy.*)$/;

const INERT = {
  'content-security-policy': "sandbox; default-src 'none'",
  'x-content-type-options': 'nosniff',
  // Without this header, nginx buffers a stream.
  'x-accel-buffering': 'no',
};

/** These go before the URL in a redirect's path, because a client that follows it sends its headers again, unaware of the origin. */
export const REDIRECT_PREFIXES = { sameOrigin: 'redirected/', otherOrigin: 'redirected-away/' } as const;

export interface Target {
  url: string;
  redirectPrefix: string;
  hasKey: boolean;
}

/** `target` is the request that the seller answered. Stored goods that are asked for by their attempt have none. */
export function headersForCaller({ status, headers }: ReplyHead, target: Target | null): OutgoingHttpHeaders {
  const kept: OutgoingHttpHeaders = {};
  for (const [name, value] of Object.entries(headers))
    if (value !== undefined && !HOP_BY_HOP.test(name) && !ABOUT_THE_ORIGIN.test(name)) kept[name] = value;

  const { location, 'set-cookie': cookies } = headers;
  if (target && cookies !== undefined)
    kept['set-cookie'] = [cookies].flat().map((one) => confined(one, target));
  if (target && location !== undefined && status >= 300 && status < 400) {
    delete kept.location;
    Object.assign(kept, redirect(String([location].flat()[0]), target));
  }
  return Object.assign(kept, INERT);
}

/** A client that followed the seller's own Location would take Governor's token there. */
function redirect(location: string, { url, redirectPrefix, hasKey }: Target): OutgoingHttpHeaders {
  const next = URL.parse(location, url);
  if (!next || !['https:', 'http:'].includes(next.protocol)) return {};
  const isAway = redirectPrefix === REDIRECT_PREFIXES.otherOrigin || next.origin !== new URL(url).origin;
  const nextPrefix = isAway ? REDIRECT_PREFIXES.otherOrigin : hasKey ? REDIRECT_PREFIXES.sameOrigin : '';
  return { location: PAY_PATH + nextPrefix + next.href, [PAY_HEADERS.location]: next.href };
}

/** All sellers share Governor's host, so a cookie is tied to the path of its own. */
function confined(cookie: string, { url }: Target): string {
  const [pair = '', ...attributes] = cookie.split(/\s*;\s*/);
  const path = attributes.findLast((one) => /^path\s*=\s*\//i.test(one))?.replace(/^[^/]*/, '') ?? '/';
  const others = attributes.filter((one) => !/^(path|domain)\s*(=|$)/i.test(one));
  return [pair, `Path=${PAY_PATH}${new URL(url).origin}${path === '/' ? '' : path}`, ...others].join('; ');
}
