// How a seller is paid on Solana.
import { isSignedBy } from '../../../src/main/core/custody/key.ts';
import type { Facilitator } from '../sellers.ts';
import type { World } from '../world.ts';
import {
  BLOCKHASH_LIFE_BLOCKS,
  FEE_PAYER,
  type Party,
  PAYEES,
  type SolanaChain,
  transactionIdOf,
  USDC_MINT,
} from './chain.ts';

const NETWORKS = { 1: 'solana-devnet', 2: 'solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1' };

export function createSolanaFacilitator(world: World, chain: SolanaChain, wallet: Party): Facilitator {
  const { pick, between } = world;
  return {
    extensions: {},
    offer: ({ version, memo }, _scheme, payee) => ({
      network: NETWORKS[version],
      asset: USDC_MINT,
      payTo: PAYEES[payee].address,
      maxTimeoutSeconds: 60,
      extra: { feePayer: FEE_PAYER.address, memo },
    }),

    accept(seller, { payload }) {
      // A count of two signatures, the fee payer's blank one, the wallet's, and the message.
      const wire = Buffer.from(payload.transaction, 'base64');
      const message = wire.toString('base64', 129);
      if (wire[0] !== 2 || !isSignedBy(wallet.address, wire.subarray(129), wire.subarray(65, 129)))
        return null;
      const { memo, lastHeight } = chain.read(message);
      if (memo !== (seller.memo ?? memo)) return null;

      return {
        message,
        isMetered: false,
        isRepeat: chain.wasExecuted(message),
        submit(options) {
          if (world.strikes('Solana: a stranger copies a memo')) chain.includeStranger({ memo });
          return chain.broadcast(wire, message, options);
        },
        msToLand: () => chain.slotMs * between(1, 4),
        msUntilLate() {
          const height = pick([
            chain.height() + between(10, 2 * BLOCKHASH_LIFE_BLOCKS),
            lastHeight - between(0, 2),
          ]);
          return (chain.slotOf(height) - chain.slotOf(chain.height())) * chain.slotMs;
        },
        falseReceipt() {
          const other = chain.history.at(-1)?.id ?? transactionIdOf('nothing');
          return pick([other, other, transactionIdOf(message)]);
        },
      };
    },
  };
}
