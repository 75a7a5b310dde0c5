import { LONGEST_WAIT_SECONDS } from '../../../shared/commerce.ts';
import type { SellerClient } from './seller-client.ts';
import { requestFor, type SellerEndpoint } from './seller-request.ts';
import { encodeHeader, HEADERS } from './wire.ts';
import type { Channel, SellerAnswer } from '../../core/gate/rail.ts';
import { type Challenge, fetchChallenge } from './challenge.ts';
import { answerIn } from './seller-answer.ts';
import { askSeller } from './seller-reply.ts';
import type { PaidRequest } from './tool-call.ts';

const MOST_UNSTREAMED_BYTES = 8 * 1024 * 1024;

/** How x402's messages travel to a seller. */
export interface SellerTransport {
  /** Makes the request unpaid. Throws as `Rail.quote` does. */
  challenge(endpoint: SellerEndpoint, input: string, channel?: Channel): Promise<Challenge>;
  /** Makes it again with the payment, once. */
  pay(endpoint: SellerEndpoint, input: string, paid: PaidRequest, channel?: Channel): Promise<SellerAnswer>;
}

export function overHttp(sellers: SellerClient): SellerTransport {
  return {
    challenge: (endpoint, input, channel) => fetchChallenge(sellers, endpoint, input, channel),
    async pay(endpoint, input, { payload, waitMs }, channel) {
      const unpaid = channel?.request ?? requestFor(endpoint, input);
      const headers = { ...unpaid.headers, [HEADERS[payload.x402Version].payment]: encodeHeader(payload) };
      // A caller's own request may be for long research, whatever time the offer names.
      const timeoutMs = channel?.request ? LONGEST_WAIT_SECONDS * 1000 : waitMs;
      const request = { ...unpaid, headers, timeoutMs, maxBodyBytes: MOST_UNSTREAMED_BYTES };
      const heard = await askSeller(sellers, request, endpoint.allowPrivate, channel);
      return answerIn(heard, request);
    },
  };
}
