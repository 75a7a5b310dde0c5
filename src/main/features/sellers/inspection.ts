// Asks a seller for its terms, and takes the offer that this Governor is best placed to pay.
import { GovernorError, hasCode } from '../../../shared/errors.ts';
import { CHAIN_NETWORKS, type ChainNetwork, isPublic } from '../../../shared/networks.ts';
import type { Ledger } from '../../core/ledger/ledger.ts';
import { methodsOn } from '../../payments/families.ts';
import { endpointFor } from '../../payments/x402/endpoint.ts';
import { askPrice, type SellerQuery, termsOf } from '../../payments/x402/inspect-seller.ts';
import { offerForEachFamily } from '../../payments/x402/offer.ts';
import { chainsThatAreOn } from './warnings.ts';

export async function inspect(
  ledger: Ledger,
  query: SellerQuery & { network?: ChainNetwork; payTo?: string },
) {
  const quoted = await askPrice(query);
  // The local chains pose as the test networks, and no public seller can see them.
  const { allowPrivate } = endpointFor(query.url, 'GET');
  const networks = query.network
    ? [query.network]
    : CHAIN_NETWORKS.filter((one) => allowPrivate || isPublic(one));
  const on = await chainsThatAreOn(ledger);

  function termsOn(network: ChainNetwork, onlyOn: boolean) {
    const methods = methodsOn(network).filter(({ chain }) => !onlyOn || on.includes(chain));
    try {
      return methods.length > 0 ? [{ network, ...termsOf(query, quoted, methods) }] : [];
    } catch (error) {
      if (hasCode(error, 'INVALID_CHALLENGE')) return [];
      throw error;
    }
  }
  // Networks are in the order of their money's worth, so real money is chosen last.
  const [payable] = networks.flatMap((network) => termsOn(network, true));
  const terms =
    payable ??
    (query.network && { network: query.network, ...termsOf(query, quoted, methodsOn(query.network)) });
  if (terms) {
    const offers =
      query.payTo === undefined ? offerForEachFamily(quoted.challenge, methodsOn(terms.network)) : [];
    const others = offers.filter(({ method }) => method.family.canonicalAddress(terms.payTo) === null);
    return { ...terms, otherPayees: others.map(({ payTo }) => payTo) };
  }

  const off = networks.filter((network) => termsOn(network, false).length > 0);
  // If no network could pay it, this throws and names what it offers.
  if (off.length === 0) termsOf(query, quoted, networks.flatMap(methodsOn));
  throw new GovernorError(
    'PAYMENT_SETUP_REQUIRED',
    `No chain that is on can pay this seller. It takes USDC on ${off.join(' and ')}. Set that up under Wallets, or name the network to approve it beforehand.`,
  );
}
