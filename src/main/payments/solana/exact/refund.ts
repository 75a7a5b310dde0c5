// Checks a refund against the chain. The database is not trusted, since anyone who can write the disk can edit it.
import { hash } from 'node:crypto';
import { base58 } from '@scure/base';
import { VersionedTransaction } from '@solana/web3.js';
import { LRUCache } from 'lru-cache';
import { GovernorError } from '../../../../shared/errors.ts';
import type { Chain } from '../../../../shared/networks.ts';
import type { WalletKey } from '../../../core/chain/family.ts';
import type { Sale } from '../../x402/scheme.ts';
import { type ExactPayment, readPayment } from './verify.ts';
import type { Rpc } from '../rpc.ts';
import { tokenAccountOf } from '../token-account.ts';
import { memoIn, messageIn } from '../wire-transaction.ts';

/** Few enough that a page of the longest memos is not too large a reply. */
const PAGE_ENTRIES = 500;

/** Transactions that carry a refund's memo and are someone else's. A search that is cut short does not fetch them again. */
const ruledOut = new LRUCache<string, true>({ max: 100_000 });

interface Wallet {
  rpc: Rpc;
  chain: Chain;
  address: string;
}

/** Gives the slot of the order's payment, having seen that this buyer paid this wallet this much. */
export async function provePayment({ rpc, chain, address }: Wallet, sale: Sale): Promise<number> {
  const found = sale.receipt === null ? null : await rpc.getTransaction(sale.receipt, 'confirmed');
  if (!found) {
    throw new GovernorError(
      'RPC_UNAVAILABLE',
      "The RPC node does not have this order's payment, so no refund was sent. If the order is new, try again shortly. If not, use a node with longer history.",
    );
  }
  const payment = paymentIn(found.transaction);
  const isSame =
    found.meta.err === null &&
    payment?.messageHash === sale.hash &&
    payment.payer === sale.payer &&
    payment.amount === sale.amount &&
    payment.destination === tokenAccountOf(address, chain.usdc);
  if (isSame) return found.slot;
  throw new GovernorError(
    'ORDER_TAMPERED',
    `Order ${sale.orderId} differs from its payment on the chain, so no refund was sent. The order book has been edited.`,
  );
}

function paymentIn(wire: Buffer): ExactPayment | null {
  try {
    return readPayment(wire.toString('base64'));
  } catch {
    return null;
  }
}

/**
 * An address that only an order's refund names, so that its history holds that refund and nothing else. It takes the
 * wallet's key to work it out, so no one else can fill that history beforehand.
 */
export function refundReference(key: WalletKey, sale: Sale): string {
  const signature = key.sign(Buffer.from(`Governor refund reference\n${sale.hash}`));
  return base58.encode(hash('sha256', signature, 'buffer'));
}

/** A transaction in the history of `listedUnder` that the wallet has sent with this memo since a slot. */
export async function findSent(
  { rpc, address }: Wallet,
  listedUnder: string,
  memo: string,
  sinceSlot: number,
) {
  let before: string | undefined;
  for (;;) {
    const listed = await rpc.getSignaturesForAddress(listedUnder, {
      commitment: 'confirmed',
      limit: PAGE_ENTRIES,
      before,
    });
    const recent = listed.filter(({ slot }) => slot >= sinceSlot);
    for (const { signature, err, memo: listedMemo } of recent) {
      if (err !== null || listedMemo?.includes(memo) === false || ruledOut.has(memo + signature)) continue;
      const found = await rpc.getTransaction(signature, 'confirmed');
      if (!found) throw unsure(`lists the transaction ${signature} but does not give it`);
      const [sender] = VersionedTransaction.deserialize(found.transaction).message.staticAccountKeys;
      const message = messageIn(found.transaction);
      if (sender?.toBase58() === address && memoIn(message) === memo) return { id: signature, message };
      ruledOut.set(memo + signature, true);
    }
    const oldest = listed.at(-1)?.signature;
    if (oldest === undefined || recent.length < listed.length) return null;
    if (oldest === before) throw unsure('repeats a page of history');
    before = oldest;
  }
}

const unsure = (problem: string) =>
  new GovernorError(
    'RPC_UNAVAILABLE',
    `The RPC node ${problem}, so an earlier refund cannot be ruled out and none was sent.`,
  );
