import type { Network } from '../../../shared/networks.ts';
import type { Totals } from './records.ts';

/** What a network's wallets held when they were last read. The ledger is told this, and does not store it. */
export interface KnownFunds {
  /** In the wallets of all the chains that are on. */
  usdc: bigint;
  /** The totals of the network's wallet account just before, from which later spending follows. */
  totals: Totals;
}

export type FundsOn = (network: Network) => KnownFunds | null;
