import { GovernorError } from '../../../shared/errors.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Purchase } from '../ledger/records.ts';
import type { OpenNetwork } from './payment-network.ts';
import type { Channel, SellerAnswer } from './rail.ts';
import type { Signer } from './signer.ts';
import { loadOrder } from './stored-order.ts';

/** Shows the seller the payment that it has already received, to ask again for the goods. Throws if it could not be asked. */
export async function redeem(
  { ledger, signer, openNetwork }: { ledger: Ledger; signer: Signer; openNetwork: OpenNetwork },
  purchase: Purchase,
  channel: Channel | undefined,
): Promise<SellerAnswer> {
  const { payment, receipt } = purchase;
  if (payment === null || receipt === null) {
    throw new GovernorError('NOT_REDEEMABLE', 'The ledger has no payment to show the seller.');
  }
  signer.assertUnlocked(purchase.network);
  const { rail, builtIn } = await openNetwork(purchase.network);
  const verdict = await rail.confirm(payment, { goods: null, claimedReceipt: receipt, problem: null });
  if (verdict.state !== 'settled') {
    throw new GovernorError('RPC_UNAVAILABLE', 'The node does not show the payment now. Try again later.');
  }

  const order = await loadOrder(ledger, purchase);
  // A built-in seller may be on another port since the purchase.
  const service = builtIn.find(({ id }) => id === purchase.service_id) ?? order.service;
  return rail.send({ ...order, service }, payment, await signer.signLanded(purchase, payment, rail), channel);
}
