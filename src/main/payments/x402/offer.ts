import { MAX_AMOUNT, positiveAmountText } from '../../../shared/amount.ts';
import { quoted } from '../../../shared/quoted.ts';
import type { PaymentMethod } from './scheme.ts';
import { namesChain, offerV1, offerV2, type OfferV1, type OfferV2 } from './wire.ts';
import { chainAdvice, schemeAdvice, tokenAdvice } from './unpayable.ts';
import { invalidChallenge, type Challenge } from './challenge.ts';

const MAX_OFFERS = 100;
const VALUES_SHOWN = 3;
/** When a seller settles: after its job, which is the default, or before it. x402 forbids paying under any other. */
const FLOWS: unknown[] = ['authorization', 'upfront', 'escrow'];

/** An offer that has passed every check. */
export interface Offer<Method = PaymentMethod> {
  method: Method;
  amount: bigint;
  payTo: string;
  /** What the scheme keeps of it. */
  terms: Record<string, unknown>;
  /** As the seller wrote it. */
  written: OfferV1 | OfferV2;
}

/** `payer` is left out when the operator is only looking at a seller. */
export type Usable = PaymentMethod & { payer?: string };

/** An offer as the seller wrote it, with one method that might pay it. */
interface Candidate<Method = Usable> {
  method: Method;
  offer: Record<string, unknown>;
}

/** The first of `payableOffers`. */
export function chooseOffer(challenge: Challenge, methods: readonly Usable[], payTo?: string): Offer {
  return payableOffers(challenge, methods, payTo === undefined ? [] : [payTo])[0];
}

/** The cheapest offer for each family of chains, since a seller has another address on each. */
export function offerForEachFamily(challenge: Challenge, methods: readonly Usable[]): Offer[] {
  const offers = payableOffers(challenge, methods, []);
  const families = new Set(methods.map(({ family }) => family));
  return [...families].flatMap((family) => offers.find(({ method }) => method.family === family) ?? []);
}

/**
 * The offers that the methods can pay, cheapest first. Among equals, one that is settled after the job comes first, and
 * then that of the earlier method. With no `payees`, anyone may be paid.
 * Throws INVALID_CHALLENGE, naming the first requirement that none meets.
 */
export function payableOffers<Method extends Usable>(
  challenge: Challenge,
  methods: readonly Method[],
  payees: readonly string[],
): [Offer<Method>, ...Offer<Method>[]] {
  if (challenge.accepts.length > MAX_OFFERS) throw invalidChallenge(`it has more than ${MAX_OFFERS} offers`);
  let candidates = methods.flatMap((method) => challenge.accepts.map((offer) => ({ method, offer })));

  /** Keeps those whose field fits. `needed` and `advice` are worked out only for a refusal. */
  function narrow(
    field: string,
    fits: (value: string, method: Usable) => boolean,
    needed: () => string,
    advice?: (offered: string[]) => string,
  ) {
    const valueOf = ({ offer: { [field]: value } }: Candidate) => (typeof value === 'string' ? value : '');
    const fitting = candidates.filter((one) => fits(valueOf(one), one.method));
    if (fitting.length === 0 && candidates.length > 0) {
      const offered = [...new Set(candidates.map(valueOf))];
      const shown = offered.slice(0, VALUES_SHOWN).map(quoted).join(', ');
      const more = offered.length > VALUES_SHOWN ? ' and others' : '';
      const cure = advice ? `. ${advice(offered)}` : '';
      throw invalidChallenge(`it has no offer ${needed()}, only ${shown}${more}${cure}`);
    }
    candidates = fitting;
  }
  const any = (name: (method: Usable) => string) =>
    [...new Set(candidates.map(({ method }) => name(method)))].join(' or ');
  const onNetwork = () => `on ${any(({ chain }) => chain.network)}`;

  narrow(
    'network',
    (name, { chain }) => namesChain(name, chain),
    onNetwork,
    (offered) => chainAdvice(offered, methods),
  );
  narrow(
    'scheme',
    (name, { scheme }) => name === scheme.name,
    () => `${onNetwork()} in the ${any(({ scheme }) => `"${scheme.name}"`)} scheme`,
    (offered) =>
      schemeAdvice(
        offered,
        any(({ chain }) => chain.title),
        methods,
      ),
  );
  narrow(
    'asset',
    (asset, { chain, family }) => isSame(family, asset, chain.usdc),
    () => `in USDC (${any(({ chain }) => chain.usdc)})`,
    () => tokenAdvice(candidates.map(({ offer }) => offer)),
  );
  if (payees.length > 0) {
    narrow(
      'payTo',
      (written, { family }) => payees.some((payee) => isSame(family, written, payee)),
      () => `to the approved payee ${payees.join(' or ')}`,
    );
  }

  const read = candidates.map((candidate) => readOffer(challenge.x402Version, candidate));
  const [cheapest, ...others] = read
    .filter((offer) => typeof offer !== 'string')
    .sort((one, other) => Number(one.amount - other.amount) || flowOf(one.written) - flowOf(other.written));
  if (cheapest) return [cheapest, ...others];
  throw invalidChallenge(read.find((offer) => typeof offer === 'string') ?? 'it has no offers');
}

const isSame = (family: Usable['family'], written: string, canonical: string) =>
  written === canonical || family.canonicalAddress(written) === canonical;

const flowOf = ({ extra }: Offer['written']) => FLOWS.indexOf(extra?.paymentFlow ?? FLOWS[0]);

/** The offer, or what is wrong with it. */
function readOffer<Method extends Usable>(
  version: 1 | 2,
  { offer, method }: Candidate<Method>,
): Offer<Method> | string {
  const { chain, family, scheme, payer } = method;
  const parsed = version === 1 ? offerV1.safeParse(offer) : offerV2.safeParse(offer);
  if (!parsed.success) return `its ${String(parsed.error.issues[0]?.path[0])} is missing or malformed`;
  const written = parsed.data;

  const price = String(version === 1 ? written.maxAmountRequired : written.amount);
  if (!positiveAmountText.safeParse(price).success) {
    return `its price ${quoted(price)} is not a whole number of atomic USDC from 1 to ${MAX_AMOUNT}`;
  }
  const payTo = family.canonicalAddress(written.payTo);
  if (payTo === null) return `its payee ${quoted(written.payTo)} is not a ${family.title} address`;

  if (flowOf(written) < 0) return `its paymentFlow is none of ${FLOWS.join(', ')}`;

  const terms = scheme.readExtra(written.extra ?? {}, chain, payer);
  return typeof terms === 'string' ? terms : { method, amount: BigInt(price), payTo, terms, written };
}
