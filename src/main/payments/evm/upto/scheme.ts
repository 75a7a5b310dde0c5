// x402's `upto` on EVM: a Permit2 permit for a maximum, of which the seller's facilitator takes what was used.
import { invalid } from '../../../../shared/errors.ts';
import type { Scheme } from '../../x402/scheme.ts';
import { domainFault } from '../domain.ts';
import { canonicalAddress } from '../keys.ts';
import type { EvmNode } from '../node.ts';

export const upto: Scheme<EvmNode> = {
  name: 'upto',
  metered: true,

  readExtra(extra, chain) {
    const { facilitatorAddress: written, assetTransferMethod = 'permit2' } = extra;
    const facilitator = typeof written === 'string' ? canonicalAddress(written) : null;
    if (facilitator === null) return 'its facilitatorAddress is missing or not an EVM address';
    if (assetTransferMethod !== 'permit2') return 'its assetTransferMethod is not "permit2"';
    return domainFault(extra, chain) ?? { facilitator };
  },

  readSupport: ({ facilitatorAddress }) =>
    typeof facilitatorAddress === 'string' ? { facilitatorAddress } : null,
  buyer: async (node, payer) => (await import('./buyer.ts')).createBuyer(node, payer),
  seller: () => Promise.reject(invalid('The vendor sells only at fixed prices.')),
};
