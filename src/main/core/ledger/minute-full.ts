import type { Network } from '../../../shared/networks.ts';

/** Only the minute's cap is in the way. The commit recorded nothing: wait for room, and try again. */
export class MinuteFull extends Error {
  readonly network: Network;
  readonly amount: bigint;
  readonly at: number;

  constructor(network: Network, amount: bigint, at: number) {
    super("The minute's cap has no room for this purchase yet.");
    this.network = network;
    this.amount = amount;
    this.at = at;
  }
}
