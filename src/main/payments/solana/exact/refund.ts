// Checks a sale against the chain before it is refunded. The database is not trusted, since anyone who can write the disk can edit it.
import { type Sale, saleNotFound, saleTampered } from '../../x402/scheme.ts';
import { type ExactPayment, readPayment } from './verify.ts';
import type { Wallet } from '../sent-transfers.ts';
import { tokenAccountOf } from '../token-account.ts';

/** Gives the slot of the order's payment, having seen that this buyer paid this wallet this much. */
export async function provePayment({ rpc, chain, address }: Wallet, sale: Sale): Promise<number> {
  const found = sale.receipt === null ? null : await rpc.getTransaction(sale.receipt, 'confirmed');
  if (!found) throw saleNotFound();
  const payment = paymentIn(found.transaction);
  const isSame =
    found.meta.err === null &&
    payment?.messageHash === sale.hash &&
    payment.payer === sale.payer &&
    payment.amount === sale.amount &&
    payment.destination === tokenAccountOf(address, chain.usdc);
  if (isSame) return found.slot;
  throw saleTampered(sale.orderId);
}

function paymentIn(wire: Buffer): ExactPayment | null {
  try {
    return readPayment(wire.toString('base64'));
  } catch {
    return null;
  }
}
