// The switches that stop spending for everyone: the freeze, and each public network's set-up.
import { isPublic, type Network, type PublicNetwork } from '../../../../shared/networks.ts';
import type { Appliers, Books, BooksView } from './books.ts';
import { EVERYTHING, marks } from './keys.ts';
import type { FreezeReason, NetworkSetup } from '../records.ts';
import type { Refusal } from './refusal.ts';

/** Of one cause. Any more are in the journal. */
const MOST_REASONS = 20;

export const freezeAppliers = {
  FROZEN(sheet, { cause, reason }, { at }) {
    const reasons = freezeReasons(sheet);
    if (reasons.filter((one) => one.cause === cause).length >= MOST_REASONS) return;
    sheet.put('freezes', EVERYTHING, { reasons: [...reasons, { cause, reason, since: at }] });
  },
  UNFROZEN: (sheet) => sheet.put('freezes', EVERYTHING, undefined),
} satisfies Partial<Appliers>;

/** Every reason since spending was frozen, oldest first. Empty while it is not. */
export function freezeReasons(rows: Pick<BooksView, 'get'>): readonly FreezeReason[] {
  return rows.get('freezes', EVERYTHING)?.reasons ?? [];
}

export const isFrozen = (books: BooksView) => books.get('freezes', EVERYTHING) !== undefined;

export function freeze(books: Books, cause: FreezeReason['cause'], reason: string): void {
  if (freezeReasons(books).some((one) => one.cause === cause && one.reason === reason)) return;
  books.record({ kind: 'FROZEN', data: { cause, reason } });
}

export function unfreeze(books: Books): void {
  if (isFrozen(books)) books.record({ kind: 'UNFROZEN', data: {} });
}

export function freezeBar(books: BooksView): Refusal | null {
  if (!isFrozen(books)) return null;
  return { code: 'FROZEN', reason: 'All spending is frozen. The operator can lift that: governor unfreeze' };
}

export function networkBar(books: BooksView, network: Network): Refusal | null {
  if (!isPublic(network)) return null;
  const setup = books.get('networks', network);
  return setup?.enabled && setup.wallet !== null ? null : setupBar(network, setup);
}

export function isBackedUp(books: BooksView, wallet: string): boolean {
  return books.get('marks', marks.backedUp(wallet)) !== undefined;
}

export function markBackedUp(books: Books, wallet: string): void {
  if (!isBackedUp(books, wallet)) books.record({ kind: 'WALLET_BACKED_UP', data: { wallet } });
}

export function setupBar(network: PublicNetwork, setup: NetworkSetup | undefined): Refusal {
  const [lack, command] = setup?.enabled ? ['has no wallet', 'wallet create'] : ['is off', 'network enable'];
  return {
    code: 'PAYMENT_SETUP_REQUIRED',
    reason: `${network} ${lack}. The operator can set it up on the Wallet page, or with: governor ${command} ${network}`,
  };
}
