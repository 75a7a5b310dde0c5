// What the facilitator asks of each local chain, and the part of a settlement that is the same on all of them.
import type { Chain } from '../../shared/networks.ts';
import { PaymentRefused } from '../payments/x402/scheme.ts';
import type { FacilitatorRequest, OfferV2, Receipt, SupportedReply } from '../payments/x402/wire.ts';

/** A payment, with the terms that it must meet in x402 v2's words. */
export interface PaymentWithOffer {
  offer: OfferV2;
  payload: Record<string, unknown>;
  extensions: Record<string, unknown>;
}

export type Outcome = Pick<Receipt, 'transaction' | 'errorReason'> & { payer: string; amount?: string };

/** Each method throws `PaymentRefused` for a bad payment, and anything else when the chain cannot say. */
export interface Settlement {
  /** Gives the payer. */
  verify(payment: PaymentWithOffer): Promise<string>;
  /** Reports each payment as a success at most once. */
  settle(payment: PaymentWithOffer): Promise<Outcome>;
}

export interface SettledChain {
  chain: Chain;
  /** Who pays the fees. */
  signer: string;
  /** The `extra` of each scheme's offers. */
  schemes: Record<string, Record<string, unknown>>;
  extensions: string[];
  /** Called on first use, so that a chain which nobody pays on loads nothing. */
  open(): Promise<Settlement>;
}

const wireName = ({ caip2, shortName }: Chain, version: 1 | 2) => (version === 1 && shortName) || caip2;
/** x402 v1 has only `exact`. */
const versionsOf = (scheme: string) => (scheme === 'exact' ? ([2, 1] as const) : ([2] as const));

export const supportedBy = (chains: readonly SettledChain[]): SupportedReply => ({
  kinds: chains.flatMap(({ chain, schemes }) =>
    Object.entries(schemes).flatMap(([scheme, extra]) =>
      versionsOf(scheme).map((x402Version) => ({
        x402Version,
        scheme,
        network: wireName(chain, x402Version),
        extra,
      })),
    ),
  ),
  extensions: chains.flatMap(({ extensions }) => extensions),
  signers: Object.fromEntries(
    chains.map(({ chain, signer }) => [chain.caip2.replace(/:.*/, ':*'), [signer]]),
  ),
});

/** Finds the chain that settles a request. Throws `PaymentRefused` if none does. */
export function route(chains: readonly SettledChain[], request: FacilitatorRequest) {
  const { x402Version, paymentRequirements: offer, paymentPayload } = request;
  const { chosen, amount, extensions } =
    x402Version === 1
      ? {
          chosen: request.paymentPayload,
          amount: request.paymentRequirements.maxAmountRequired,
          extensions: null,
        }
      : {
          ...request.paymentPayload,
          chosen: request.paymentPayload.accepted,
          amount: request.paymentRequirements.amount,
        };

  const on = chains.find(({ chain }) => wireName(chain, x402Version) === offer.network);
  if (!on || chosen.network !== offer.network) {
    const names = chains.map(({ chain }) => wireName(chain, x402Version)).join(' or ');
    throw new PaymentRefused('network_mismatch', `The payment and the offer must both be for ${names}.`);
  }
  const schemes = Object.keys(on.schemes).filter((name) =>
    versionsOf(name).some((one) => one === x402Version),
  );
  if (!schemes.includes(offer.scheme) || chosen.scheme !== offer.scheme) {
    throw new PaymentRefused(
      'unsupported_scheme',
      `Only ${schemes.join(' and ')} can be settled on ${offer.network}.`,
    );
  }
  const payment: PaymentWithOffer = {
    offer: { ...offer, amount },
    payload: paymentPayload.payload,
    extensions: extensions ?? {},
  };
  return { on, payment };
}

export const malformedPayload = () =>
  new PaymentRefused('invalid_payload', "The payment's payload is not one of this scheme.");
