import { GovernorError, messageOf } from '../../../shared/errors.ts';
import { CLUSTERS, type ChainNetwork } from '../../../shared/networks.ts';
import { isAddress } from '../solana/token-account.ts';
import { createConnections, exchange } from '../../platform/http/client.ts';
import { jsonOf } from '../../platform/http/json.ts';
import { namesNetwork, supportedReply } from './wire.ts';

const LIMITS = { timeoutMs: 12_000, maxBodyBytes: 1024 * 1024 };

const connections = createConnections();

export interface FacilitatorSupport {
  x402Version: number;
  feePayer: string;
}

/** How a facilitator settles exact payments on a network, newest version first. Throws FACILITATOR_UNAVAILABLE. */
export async function checkFacilitator(
  facilitatorUrl: string,
  network: ChainNetwork,
): Promise<FacilitatorSupport[]> {
  const url = URL.parse(facilitatorUrl);
  if (!url || !['http:', 'https:'].includes(url.protocol)) throw unusable('has no http or https URL');
  url.pathname = url.pathname.replace(/\/?$/, '/supported');

  const reply = await exchange(connections, { url, method: 'GET', headers: {}, body: null, ...LIMITS }).catch(
    (error: unknown) => Promise.reject(unusable(messageOf(error))),
  );
  if (reply.status !== 200) throw unusable(`answered /supported with HTTP ${reply.status}`);
  const supported = supportedReply.safeParse(jsonOf(reply.body)).data;
  if (!supported) throw unusable('gave a malformed answer to /supported');

  const support = supported.kinds.flatMap(({ x402Version, scheme, network: name, extra }) => {
    const feePayer = extra?.feePayer;
    const fits = scheme === 'exact' && namesNetwork(name, network);
    return fits && typeof feePayer === 'string' && isAddress(feePayer) ? [{ x402Version, feePayer }] : [];
  });
  if (support.length === 0) {
    throw unusable(`does not settle exact payments on ${network} (${CLUSTERS[network].caip2})`);
  }
  return support.sort((one, other) => other.x402Version - one.x402Version);
}

function unusable(problem: string): GovernorError {
  return new GovernorError(
    'FACILITATOR_UNAVAILABLE',
    `The facilitator ${problem}. Check its URL, or use another.`,
  );
}
