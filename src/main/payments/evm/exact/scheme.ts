// x402's `exact` on EVM: one EIP-3009 authorization, which the facilitator submits at its own cost.
import type { Scheme } from '../../x402/scheme.ts';
import { domainFault } from '../domain.ts';
import type { EvmNode } from '../node.ts';

export const exact: Scheme<EvmNode> = {
  name: 'exact',

  readExtra(extra, chain) {
    // Any other method needs an allowance, and the official one asks for it without a limit.
    if ((extra.assetTransferMethod ?? 'eip3009') !== 'eip3009')
      return 'its assetTransferMethod is not "eip3009", the only one by which Governor pays a fixed price';
    return domainFault(extra, chain) ?? {};
  },

  readSupport: () => ({}),
  buyer: async (node, payer) => (await import('./buyer.ts')).createBuyer(node, payer),
  seller: async (node, address) => (await import('./seller.ts')).createSeller(node, address),
};
