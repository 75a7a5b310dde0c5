import { GovernorError, messageOf } from '../../../shared/errors.ts';
import type { Chain } from '../../../shared/networks.ts';
import { createConnections, exchange } from '../../platform/http/client.ts';
import { jsonOf } from '../../platform/http/json.ts';
import type { Authorize } from './facilitator-credentials.ts';
import type { Scheme } from './scheme.ts';
import { namesChain, supportedReply } from './wire.ts';

const LIMITS = { timeoutMs: 12_000, maxBodyBytes: 1024 * 1024 };

const connections = createConnections();

/**
 * How a facilitator settles a scheme's payments on a chain, newest version first. `extra` is what an offer must
 * repeat, such as who pays the fee. Throws FACILITATOR_UNAVAILABLE.
 */
export async function checkFacilitator(
  facilitatorUrl: string,
  chain: Chain,
  scheme: Scheme,
  authorize: Authorize = () => ({}),
) {
  const url = URL.parse(facilitatorUrl);
  if (!url || !['http:', 'https:'].includes(url.protocol)) throw unusable('has no http or https URL');
  url.pathname = url.pathname.replace(/\/?$/, '/supported');

  const headers = authorize('GET', url);
  const reply = await exchange(connections, { url, method: 'GET', headers, body: null, ...LIMITS }).catch(
    (error: unknown) => Promise.reject(unusable(messageOf(error))),
  );
  requireAuthorized(reply.status, headers);
  if (reply.status !== 200) throw unusable(`answered /supported with HTTP ${reply.status}`);
  const supported = supportedReply.safeParse(jsonOf(reply.body)).data;
  if (!supported) throw unusable('gave a malformed answer to /supported');

  const support = supported.kinds.flatMap(({ x402Version, ...kind }) => {
    const extra = scheme.readSupport(kind.extra ?? {});
    const fits = kind.scheme === scheme.name && namesChain(kind.network, chain);
    return fits && extra ? [{ x402Version, extra }] : [];
  });
  if (support.length === 0) {
    throw unusable(`does not settle ${scheme.name} payments on ${chain.network} (${chain.caip2})`);
  }
  return support.sort((one, other) => other.x402Version - one.x402Version);
}

/** `sent` has the headers that carried the credentials. */
export function requireAuthorized(status: number, sent: Record<string, string>): void {
  if (status !== 401 && status !== 403) return;
  const problem =
    Object.keys(sent).length === 0 ? 'needs credentials, and has been given none' : 'refused the credentials';
  throw new GovernorError('FACILITATOR_UNAVAILABLE', `The facilitator ${problem} (HTTP ${status}).`);
}

function unusable(problem: string): GovernorError {
  return new GovernorError(
    'FACILITATOR_UNAVAILABLE',
    `The facilitator ${problem}. Check its URL, or use another.`,
  );
}
