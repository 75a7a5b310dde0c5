import { join } from 'node:path';
import { type Context, Hono } from 'hono';
import { messageOf } from '../../../shared/errors.ts';
import { type Clock, systemClock } from '../../platform/timing/clock.ts';
import { exactPayload } from '../../payments/solana/exact/verify.ts';
import { createRpc } from '../../payments/solana/rpc.ts';
import { limitBody } from '../../platform/http/limit-body.ts';
import { listenOnLoopback, type PortChoice } from '../../platform/http/listen.ts';
import { openPlayKey } from '../../core/custody/play-key.ts';
import { familyOf } from '../../payments/families.ts';
import { facilitatorRequest, type SupportedReply } from '../../payments/x402/wire.ts';
import { createBazaar } from './bazaar.ts';
import { createSettlement, failedSettlement, WIRE_NAMES } from './settlement.ts';

const MAX_REQUEST_BYTES = 128 * 1024;
const MALFORMED = 'Send JSON with x402Version (1 or 2), paymentPayload and paymentRequirements.';

interface FacilitatorOptions {
  /** Holds its fee payer's key. */
  directory: string;
  port: PortChoice;
  chainUrl: string;
  clock?: Clock;
}

/** Serves an x402 facilitator, for the exact scheme on the local Solana chain, on loopback. */
export async function startFacilitator({
  directory,
  port,
  chainUrl,
  clock = systemClock,
}: FacilitatorOptions) {
  const feePayer = openPlayKey(join(directory, 'wallet.json'), familyOf);
  const settlement = createSettlement(feePayer, createRpc(chainUrl, clock), clock);

  const extra = { feePayer: feePayer.address };
  const supported: SupportedReply = {
    kinds: [
      { x402Version: 2, scheme: 'exact', network: WIRE_NAMES[2], extra },
      { x402Version: 1, scheme: 'exact', network: WIRE_NAMES[1], extra },
    ],
    extensions: [],
    signers: { 'solana:*': [feePayer.address] },
  };

  const limited = limitBody({ maxSize: MAX_REQUEST_BYTES });
  const bazaar = createBazaar(() => clock.now());
  const app = new Hono()
    .route('/discovery', bazaar.app)
    .get('/supported', (context) => context.json(supported))
    .post('/verify', limited, async (context) => {
      const refuse = (status: 400 | 503, invalidReason: string, invalidMessage: string) =>
        context.json({ isValid: false, invalidReason, invalidMessage }, status);
      const request = await requestOf(context);
      if (!request) return refuse(400, 'invalid_payload', MALFORMED);
      try {
        return context.json(await settlement.verify(request));
      } catch (error) {
        return refuse(503, 'unexpected_verify_error', messageOf(error));
      }
    })
    .post('/settle', limited, async (context) => {
      const request = await requestOf(context);
      if (request) return context.json(await settlement.settle(request));
      return context.json(failedSettlement(WIRE_NAMES[2], 'invalid_payload', MALFORMED), 400);
    });

  const listener = await listenOnLoopback(app, port);
  return { url: listener.url, feePayer: feePayer.address, list: bazaar.list, close: () => listener.close() };
}

async function requestOf(context: Context) {
  const request = facilitatorRequest.safeParse(await context.req.json<unknown>().catch(() => undefined)).data;
  return exactPayload.safeParse(request?.paymentPayload.payload).success ? request : undefined;
}
