import type { Payment } from '../../../shared/commerce.ts';
import type { Movement } from '../../core/chain/history.ts';
import { digestOf } from '../../platform/digest.ts';
import { withheld } from '../rpc/rpc-call.ts';
import { refundTestFor } from '../x402/refund-memo.ts';
import { messageBytesOf } from './payment.ts';
import type { Rpc } from './rpc.ts';
import { decodeTransaction, memoIn, messageIn } from './wire-transaction.ts';

export async function readRefundMark(rpc: Rpc, { receipt }: Movement) {
  const wire = (await rpc.getTransaction(receipt, 'confirmed'))?.transaction;
  if (!wire) throw withheld(receipt);
  const memo = decodeTransaction(wire) ? memoIn(messageIn(wire)) : null;
  return refundTestFor(memo, (payment: Payment) => digestOf(messageBytesOf(payment)));
}
