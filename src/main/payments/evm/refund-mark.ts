import type { Payment } from '../../../shared/commerce.ts';
import type { Movement } from '../../core/chain/history.ts';
import { withheld } from '../rpc/rpc-call.ts';
import { refundTestFor } from '../x402/refund-memo.ts';
import { paymentHashOf } from './payment-hash.ts';
import { memoIn, signedOrder } from './payment.ts';
import { bytes32 } from './rpc.ts';
import { debitsIn, type OnChain } from './usdc.ts';

/** A refund's memo is in the nonce of its authorization. */
export async function readRefundMark({ rpc, chain }: OnChain, { receipt, counterparty, amount }: Movement) {
  const found = await rpc.getReceipt(bytes32.parse(receipt));
  if (!found) throw withheld(receipt);
  const debit = counterparty
    ? debitsIn(found.logs, chain, counterparty).find((one) => one.amount === amount)
    : null;
  return refundTestFor(memoIn(debit?.nonce ?? null).memo, (payment: Payment) => {
    const order = signedOrder.safeParse(payment).data;
    return order ? paymentHashOf(chain, order) : '';
  });
}
