import { type Context, Hono } from 'hono';
import { messageOf } from '../../../shared/errors.ts';
import { PaymentRefused } from '../../payments/x402/scheme.ts';
import { type FacilitatorRequest, facilitatorRequest } from '../../payments/x402/wire.ts';
import { limitBody } from '../../platform/http/limit-body.ts';
import { listenOnLoopback, type PortChoice } from '../../platform/http/listen.ts';
import { bazaarOf, type Listings } from './bazaar.ts';
import { route, type SettledChain, type Settlement, supportedBy } from '../settlement.ts';

const MAX_REQUEST_BYTES = 128 * 1024;
const MALFORMED = 'Send JSON with x402Version (1 or 2), paymentPayload and paymentRequirements.';

interface FacilitatorOptions {
  port: PortChoice;
  chains: readonly SettledChain[];
  /** What its Bazaar lists. */
  listings?: Listings;
}

/** Serves an x402 facilitator for the local chains, on loopback. */
export async function startFacilitator({ port, chains, listings = async () => [] }: FacilitatorOptions) {
  const opened = new Map<SettledChain, Promise<Settlement>>();

  async function accept(request: FacilitatorRequest | undefined) {
    if (!request) throw new PaymentRefused('invalid_payload', MALFORMED);
    const { on, payment } = route(chains, request);
    const settlement = opened.get(on) ?? on.open();
    opened.set(on, settlement);
    return { settlement: await settlement, payment };
  }

  async function verify(context: Context) {
    try {
      const { settlement, payment } = await accept(await requestOf(context));
      return context.json({ isValid: true, payer: await settlement.verify(payment) });
    } catch (error) {
      const { reason, status } = failureOf(error, 'unexpected_verify_error');
      return context.json(
        { isValid: false, invalidReason: reason, invalidMessage: messageOf(error) },
        status,
      );
    }
  }

  async function settle(context: Context) {
    const request = await requestOf(context);
    const network = request?.paymentRequirements.network ?? chains[0]?.chain.caip2;
    try {
      const { settlement, payment } = await accept(request);
      const outcome = await settlement.settle(payment);
      return context.json({ success: outcome.errorReason === undefined, network, ...outcome });
    } catch (error) {
      const { reason, status } = failureOf(error, 'unexpected_settle_error');
      const failed = { success: false, network, transaction: '' };
      return context.json({ ...failed, errorReason: reason, errorMessage: messageOf(error) }, status);
    }
  }

  const supported = supportedBy(chains);
  const limited = limitBody({ maxSize: MAX_REQUEST_BYTES });
  const app = new Hono()
    .route('/discovery', bazaarOf(listings))
    .get('/supported', (context) => context.json(supported))
    .post('/verify', limited, verify)
    .post('/settle', limited, settle);
  return listenOnLoopback(app, port);
}

const requestOf = async (context: Context) =>
  facilitatorRequest.safeParse(await context.req.json<unknown>().catch(() => undefined)).data;

function failureOf(error: unknown, unexpected: string) {
  if (!(error instanceof PaymentRefused)) return { reason: unexpected, status: 503 } as const;
  return { reason: error.reason, status: error.reason === 'invalid_payload' ? 400 : 200 } as const;
}
