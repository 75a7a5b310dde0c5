// Which of a seller's offers to try first, and which after it.
import type { Quote } from '../../../shared/commerce.ts';
import type { Seller } from '../../core/gate/rail.ts';
import type { Challenge } from './challenge.ts';
import { type Offer, payableOffers, type Usable } from './offer.ts';
import { writeTerms } from './terms.ts';

/** What is known of a wallet without asking its node: it has just failed to pay, or its chain is off or down. */
export type Standing = 'ready' | 'refused' | 'unavailable';

type Method = Usable & { standing?: () => Standing };

/** The cheapest offer on a chain that is available, with the best of each other method as its alternatives. */
export function quoteFrom(challenge: Challenge, methods: readonly Method[], seller: Seller): Quote {
  const payees = seller.payTo === null ? [] : [seller.payTo, ...(seller.otherPayees ?? [])];
  const offers = payableOffers(challenge, methods, payees);
  if (offers.length === 1) return quoteOf(challenge, offers[0], []);

  const is = (standing: Standing, { method }: Offer<Method>) => Number(method.standing?.() === standing);
  offers.sort(
    (one, other) =>
      is('unavailable', one) - is('unavailable', other) ||
      Number(one.amount - other.amount) ||
      is('refused', one) - is('refused', other),
  );
  const allowed = offers.filter(seller.allows ?? (({ amount }) => amount <= seller.maxAmount));
  // If none is allowed, the ledger refuses the first and says why.
  const [first = offers[0], ...others] = allowed.filter(
    (offer, index) => allowed.findIndex(({ method }) => method === offer.method) === index,
  );
  return quoteOf(challenge, first, others);
}

const priceOf = ({ amount, payTo, method }: Offer) => ({
  amount,
  metered: method.scheme.metered,
  payTo,
  chain: method.chain.name,
});

function quoteOf(challenge: Challenge, offer: Offer, others: Offer[]): Quote {
  const alternatives = others.map((other) => ({
    ...priceOf(other),
    // Few are ever needed.
    get terms() {
      return writeTerms(challenge, other);
    },
  }));
  return Object.freeze({ ...priceOf(offer), terms: writeTerms(challenge, offer), alternatives });
}
