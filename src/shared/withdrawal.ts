// What keeps a repeated withdrawal from being sent twice, from the buyer's wallets and the vendor's.
import { GovernorError } from './errors.ts';
import { chainOf, type ChainRef } from './networks.ts';

/** For this long, the same withdrawal again with no key is taken for a retry. */
const RETRY_WINDOW_MS = 60 * 60_000;

interface Purpose {
  network?: string;
  chain?: string;
  kind: string;
  destination: string;
  amount: string | bigint;
}

export function isSamePurpose(one: Purpose, other: Purpose): boolean {
  return (
    one.network === other.network &&
    one.chain === other.chain &&
    one.kind === other.kind &&
    one.destination === other.destination &&
    BigInt(one.amount) === BigInt(other.amount)
  );
}

export const isRecent = (sentMs: number, nowMs: number) => nowMs - sentMs <= RETRY_WINDOW_MS;

/** A transfer that failed has no receipt, so its reason is what names the transaction that was charged a fee. */
export const failedIn = (transaction: string) => `failed in a finalized block (transaction ${transaction})`;
export const failedTransactionOf = (reason: string | null) =>
  /failed in a finalized block \(transaction (\w+)\)/.exec(reason ?? '')?.[1] ?? null;

export function stillUnresolved(transfer: ChainRef & { id: string }): GovernorError {
  return new GovernorError(
    'TRANSFER_PENDING',
    `Transfer ${transfer.id} is still unresolved, so nothing new was sent. It settles or expires within about ${chainOf(transfer).expiryMinutes} minutes.`,
  );
}
