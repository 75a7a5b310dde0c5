import type { Endpoint } from '../../../shared/commerce.ts';
import type { SellerClient } from './seller-client.ts';
import { requestFor } from './seller-request.ts';
import { encodeHeader, HEADERS } from './wire.ts';
import type { SellerAnswer } from '../../core/gate/rail.ts';
import { type Challenge, fetchChallenge } from './challenge.ts';
import { answerIn } from './seller-answer.ts';
import type { PaidRequest } from './tool-call.ts';

const MOST_GOODS_BYTES = 8 * 1024 * 1024;

/** How x402's messages travel to a seller. */
export interface SellerTransport {
  /** Makes the request unpaid. Throws as `Rail.quote` does. */
  challenge(endpoint: Endpoint, input: string): Promise<Challenge>;
  /** Makes it again with the payment, once. */
  pay(endpoint: Endpoint, input: string, paid: PaidRequest): Promise<SellerAnswer>;
}

export function overHttp(sellers: SellerClient): SellerTransport {
  return {
    challenge: (endpoint, input) => fetchChallenge(sellers, endpoint, input),
    async pay(endpoint, input, { payload, waitMs }) {
      const request = requestFor(endpoint, input);
      const headers = { ...request.headers, [HEADERS[payload.x402Version].payment]: encodeHeader(payload) };
      return answerIn(
        await sellers(
          { ...request, headers, timeoutMs: waitMs, maxBodyBytes: MOST_GOODS_BYTES },
          endpoint.allowPrivate,
        ),
      );
    },
  };
}
