import { MAX_AMOUNT, positiveAmountText } from '../../../shared/amount.ts';
import { CLUSTERS, type ChainNetwork } from '../../../shared/networks.ts';
import { quoted } from '../../../shared/quoted.ts';
import { isAddress } from '../solana/token-account.ts';
import { namesNetwork, offerV1, offerV2, type OfferV1, type OfferV2 } from './wire.ts';
import { invalidChallenge, type Challenge } from './challenge.ts';

const MAX_OFFERS = 100;
const MAX_MEMO_BYTES = 256;
const VALUES_SHOWN = 3;
/** When a seller settles: after its job, which is the default, or before it. x402 forbids paying under any other. */
const FLOWS: unknown[] = ['authorization', 'upfront', 'escrow'];

/** An offer that has passed every check. */
export interface Offer {
  amount: bigint;
  payTo: string;
  feePayer: string;
  /** The memo that the seller insists on, if any. */
  memo: string | null;
  /** As the seller wrote it. */
  written: OfferV1 | OfferV2;
}

interface Wanted {
  network: ChainNetwork;
  /** Both are left out when the operator is only looking at a seller. */
  payTo?: string;
  payer?: string;
}

/** The cheapest offer that fits, and among equals one that is settled after the job. Throws INVALID_CHALLENGE, naming the first requirement that none meets. */
export function chooseOffer(challenge: Challenge, wanted: Wanted): Offer {
  const { network, payTo } = wanted;
  const { usdcMint, caip2 } = CLUSTERS[network];
  let offers = challenge.accepts;
  if (offers.length > MAX_OFFERS) throw invalidChallenge(`it has more than ${MAX_OFFERS} offers`);

  offers = narrow(offers, 'network', `on ${network} (${caip2})`, (name) => namesNetwork(name, network));
  offers = narrow(offers, 'scheme', `on ${network} in the "exact" scheme`, (scheme) => scheme === 'exact');
  offers = narrow(offers, 'asset', `in USDC (${usdcMint})`, (asset) => asset === usdcMint);
  if (payTo !== undefined) {
    offers = narrow(offers, 'payTo', `to the approved payee ${payTo}`, (payee) => payee === payTo);
  }

  const read = offers.map((offer) => readOffer(challenge.x402Version, offer, wanted));
  const [cheapest] = read
    .filter((offer) => typeof offer !== 'string')
    .sort((one, other) => Number(one.amount - other.amount) || flowOf(one.written) - flowOf(other.written));
  if (cheapest) return cheapest;
  throw invalidChallenge(read.find((offer) => typeof offer === 'string') ?? 'it has no offers');
}

const flowOf = ({ extra }: Offer['written']) => FLOWS.indexOf(extra?.paymentFlow ?? FLOWS[0]);

function narrow(
  offers: Challenge['accepts'],
  field: string,
  needed: string,
  fits: (value: string) => boolean,
) {
  const valueOf = ({ [field]: value }: Record<string, unknown>) => (typeof value === 'string' ? value : '');
  const fitting = offers.filter((offer) => fits(valueOf(offer)));
  if (fitting.length > 0 || offers.length === 0) return fitting;
  const offered = [...new Set(offers.map(valueOf))];
  const shown = offered.slice(0, VALUES_SHOWN).map(quoted).join(', ');
  throw invalidChallenge(
    `it has no offer ${needed}, only ${shown}${offered.length > VALUES_SHOWN ? ' and others' : ''}`,
  );
}

/** The offer, or what is wrong with it. */
function readOffer(version: 1 | 2, offer: Record<string, unknown>, { payer }: Wanted): Offer | string {
  const parsed = version === 1 ? offerV1.safeParse(offer) : offerV2.safeParse(offer);
  if (!parsed.success) return `its ${String(parsed.error.issues[0]?.path[0])} is missing or malformed`;
  const written = parsed.data;

  const price = String(version === 1 ? written.maxAmountRequired : written.amount);
  if (!positiveAmountText.safeParse(price).success) {
    return `its price ${quoted(price)} is not a whole number of atomic USDC from 1 to ${MAX_AMOUNT}`;
  }
  if (!isAddress(written.payTo)) return `its payee ${quoted(written.payTo)} is not a Solana address`;

  if (flowOf(written) < 0) return `its paymentFlow is none of ${FLOWS.join(', ')}`;

  const { feePayer, memo = null } = written.extra ?? {};
  if (typeof feePayer !== 'string' || !isAddress(feePayer))
    return 'its fee payer is missing or not a Solana address';
  // Our signature alone would complete such a transaction, and it would spend SOL that no cap counts.
  if (feePayer === payer) return 'it names our own wallet as the fee payer';

  if (memo !== null && (typeof memo !== 'string' || !memo.isWellFormed())) return 'its memo is not text';
  if (memo && Buffer.byteLength(memo) > MAX_MEMO_BYTES) return `its memo is over ${MAX_MEMO_BYTES} bytes`;
  return { amount: BigInt(price), payTo: written.payTo, feePayer, memo: memo || null, written };
}
