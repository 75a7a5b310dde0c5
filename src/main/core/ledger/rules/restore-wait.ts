// A ledger that was lost may have signed a payment that has yet to land, or to be finalized. The chain cannot show
// that one, so after such a restore a public wallet pays nothing until it has been compared past that payment's expiry.
import { isPublic, type Network, type PublicNetwork } from '../../../../shared/networks.ts';
import type { Books, BooksView } from './books.ts';
import { marks } from './keys.ts';
import type { Refusal } from './refusal.ts';

export interface RestoreWait {
  network: PublicNetwork;
  wallet: string;
  restoredAt: string;
  /** The finalized height that ends it. Null until the chain has been asked. */
  untilHeight: number | null;
}

const OVER = 'over';

/** It is kept as a second cursor of the wallet. */
const cursorName = (wallet: string) => `${wallet}/restore`;

export function restoreWaitOf(books: BooksView, network: Network, wallet: string): RestoreWait | null {
  if (!isPublic(network)) return null;
  const restoredAt = books.get('marks', marks.restoredAt)?.value;
  if (restoredAt === undefined) return null;
  const cursor = books.get('marks', marks.outflowCursor(network, cursorName(wallet)))?.value;
  const [of, progress] = cursor?.split(' ') ?? [];
  if (of !== restoredAt) return { network, wallet, restoredAt, untilHeight: null };
  return progress === OVER ? null : { network, wallet, restoredAt, untilHeight: Number(progress) };
}

/** Does nothing if another process has got there first. */
export function advanceRestoreWait(books: Books, wait: RestoreWait, progress: number | typeof OVER): void {
  const { network, wallet, restoredAt, untilHeight } = wait;
  if (restoreWaitOf(books, network, wallet)?.untilHeight !== untilHeight) return;
  const data = { network, wallet: cursorName(wallet), cursor: `${restoredAt} ${progress}` };
  books.record({ kind: 'OUTFLOWS_CHECKED', data });
}

export function restoreBar(books: BooksView, network: Network, wallet: string): Refusal | null {
  if (!restoreWaitOf(books, network, wallet)) return null;
  return {
    code: 'PAYMENT_SETUP_REQUIRED',
    reason:
      'The ledger was just restored, and a payment that it has forgotten could still land. Nothing was signed. Try again in three minutes.',
  };
}
