// Finds a transfer that a wallet has already sent, from the chain alone, as an older database would not know of it.
import { hash } from 'node:crypto';
import { base58 } from '@scure/base';
import { VersionedTransaction } from '@solana/web3.js';
import { LRUCache } from 'lru-cache';
import { GovernorError } from '../../../shared/errors.ts';
import type { Chain } from '../../../shared/networks.ts';
import type { SentTransfer, WalletKey } from '../../core/chain/family.ts';
import { readFromChain } from './identity.ts';
import { readLifetime } from './lifetime.ts';
import { toPayment } from './payment.ts';
import type { Rpc } from './rpc.ts';
import { memoIn, messageIn } from './wire-transaction.ts';

/** Few enough that a page of the longest memos is not too large a reply. */
const PAGE_ENTRIES = 500;

/** Transactions that carry a transfer's memo and are someone else's. A search that is cut short does not fetch them again. */
const ruledOut = new LRUCache<string, true>({ max: 100_000 });

export interface Wallet {
  rpc: Rpc;
  chain: Chain;
  address: string;
}

/**
 * An address that only one transfer names, so that its history holds that transfer and nothing else. It takes the
 * wallet's key to work it out, so no one else can fill that history beforehand.
 */
export function referenceFor(key: WalletKey, what: 'refund' | 'transfer', label: string): string {
  const signature = key.sign(Buffer.from(`Governor ${what} reference\n${label}`));
  return base58.encode(hash('sha256', signature, 'buffer'));
}

/** A transaction in the history of `listedUnder` that the wallet has sent with this memo since a slot. */
export async function findSent(
  { rpc, chain, address }: Wallet,
  listedUnder: string,
  memo: string,
  sinceSlot: number,
  what: 'refund' | 'transfer',
): Promise<SentTransfer['earlier']> {
  const unsure = (problem: string) =>
    new GovernorError(
      'RPC_UNAVAILABLE',
      `The RPC node ${problem}, so an earlier ${what} cannot be ruled out and none was sent.`,
    );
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
      if (sender?.toBase58() === address && memoIn(message) === memo) {
        const { chainId, value } = await readFromChain(rpc, chain, () => readLifetime(rpc));
        const span = { expiryHeight: value.expiryHeight, earliestSlot: sinceSlot };
        return { payment: toPayment({ chainId, payer: address, message, ...span }), receipt: signature };
      }
      ruledOut.set(memo + signature, true);
    }
    const oldest = listed.at(-1)?.signature;
    if (oldest === undefined || recent.length < listed.length) return null;
    if (oldest === before) throw unsure('repeats a page of history');
    before = oldest;
  }
}
