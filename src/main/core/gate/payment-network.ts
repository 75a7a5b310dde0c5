import type { Service } from '../../../shared/commerce.ts';
import type { Network } from '../../../shared/networks.ts';
import type { Rail } from './rail.ts';

/** One network, ready to pay on. */
export interface PaymentNetwork {
  rail: Rail;
  /** The services that come with Governor and need no approval. */
  builtIn: readonly Service[];
}

/** Throws a GovernorError that says why, if the network cannot be used. */
export type OpenNetwork = (network: Network) => Promise<PaymentNetwork>;
