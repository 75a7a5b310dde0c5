import { createBuyer } from '../../src/main/payments/solana/exact/buyer.ts';
import { exact } from '../../src/main/payments/solana/exact/scheme.ts';
import { solana } from '../../src/main/payments/solana/family.ts';
import { nodeOver } from '../../src/main/payments/solana/node.ts';
import type { Rpc } from '../../src/main/payments/solana/rpc.ts';
import { createX402Rail } from '../../src/main/payments/x402/rail.ts';
import type { SellerClient } from '../../src/main/payments/x402/seller-client.ts';
import type { Clock } from '../../src/main/platform/timing/clock.ts';
import { type ChainNetwork, chainOn } from '../../src/shared/networks.ts';

interface Parts {
  network: ChainNetwork;
  payer: string;
  rpc: Rpc;
  clock: Clock;
  random?: () => number;
  sellers?: SellerClient;
}

/** The real x402 rail with Solana's `exact`, on a node, a clock and a source of chance that the test chooses. */
export function solanaRail({ network, payer, rpc, clock, random, sellers }: Parts) {
  const chain = chainOn(network);
  const buyer = createBuyer(nodeOver(rpc, chain, clock), payer, random);
  return createX402Rail([{ chain, family: solana, scheme: exact, payer, buyer }], { sellers });
}
