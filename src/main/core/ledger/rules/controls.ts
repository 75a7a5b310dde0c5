// The switches that stop spending for everyone: the freeze, the wallet's lock, and each public network's set-up.
import { isPublic, type Network, PUBLIC_NETWORKS, type PublicNetwork } from '../../../../shared/networks.ts';
import type { KeyState } from '../inputs.ts';
import { ONLY_ROW } from '../keys.ts';
import type { FreezeReason, NetworkSetup } from '../records.ts';
import { type Refusal, setupRefusal } from '../refusal.ts';
import { sealKeyOf } from './authority.ts';
import { type Appliers, type Books, type BooksView, type RowReader, settingsOf } from './books.ts';

/** Of one cause. Any more are in the journal. */
const MOST_REASONS = 20;

export const freezeAppliers = {
  FROZEN(rows, { cause, reason }, { at }) {
    const reasons = freezeReasons(rows);
    if (reasons.filter((one) => one.cause === cause).length >= MOST_REASONS) return;
    rows.put('freezes', ONLY_ROW, { reasons: [...reasons, { cause, reason, since: at }] });
  },
  UNFROZEN: (rows) => rows.put('freezes', ONLY_ROW, undefined),
} satisfies Partial<Appliers>;

/** Every reason since spending was frozen, oldest first. Empty while it is not. */
export function freezeReasons(rows: RowReader): readonly FreezeReason[] {
  return rows.get('freezes', ONLY_ROW)?.reasons ?? [];
}

export const isFrozen = (books: BooksView) => books.get('freezes', ONLY_ROW) !== undefined;

/** Gives every reason that the freeze now has. */
export function freeze(books: Books, cause: FreezeReason['cause'], reason: string): readonly FreezeReason[] {
  if (!freezeReasons(books).some((one) => one.cause === cause && one.reason === reason))
    books.record({ kind: 'FROZEN', data: { cause, reason } });
  return freezeReasons(books);
}

/** Gives the reasons that it lifted. */
export function unfreeze(books: Books): readonly FreezeReason[] {
  const reasons = freezeReasons(books);
  if (isFrozen(books)) books.record({ kind: 'UNFROZEN', data: {} });
  return reasons;
}

export function freezeRefusal(books: BooksView): Refusal | null {
  if (!isFrozen(books)) return null;
  return { code: 'FROZEN', reason: 'All spending is frozen. The operator can lift that: governor unfreeze' };
}

export function networkRefusal(books: BooksView, network: Network): Refusal | null {
  if (!isPublic(network)) return null;
  const setup = books.get('networks', network);
  return setup?.enabled && setup.wallet !== null ? null : setupRefusal(network, setup);
}

export function isBackedUp(books: BooksView, wallet: string): boolean {
  return books.get('wallet_backups', wallet) !== undefined;
}

export function markBackedUp(books: Books, wallet: string): void {
  if (!isBackedUp(books, wallet)) books.record({ kind: 'WALLET_BACKED_UP', data: { wallet } });
}

export function setNetwork(
  books: Books,
  { isBackedUp: isImported, ...setup }: NetworkSetup & { isBackedUp?: boolean },
): void {
  books.record({ kind: 'NETWORK_SET', data: setup });
  if (isImported && setup.wallet !== null) markBackedUp(books, setup.wallet);
}

export function disableNetwork(books: Books, network: PublicNetwork): void {
  const setup = books.get('networks', network);
  if (setup?.enabled) setNetwork(books, { ...setup, enabled: false });
}

export function keyStateOf(books: BooksView): KeyState {
  const wallets: KeyState['wallets'] = {};
  for (const network of PUBLIC_NETWORKS)
    wallets[network] = books.get('networks', network)?.wallet ?? undefined;
  return { sealKey: sealKeyOf(books), lastLock: settingsOf(books).locked_seq, wallets };
}

/** Ties the ledger to this seal key if it has none. If it has another, it freezes with this reason. */
export function bindSealKey(
  books: Books,
  { seal_key, reason }: { seal_key: string; reason: string },
): KeyState {
  if (sealKeyOf(books) === undefined) books.record({ kind: 'PASSPHRASE_SET', data: { seal_key } });
  if (sealKeyOf(books) !== seal_key) freeze(books, 'tampering', reason);
  return keyStateOf(books);
}

export function lockWallet(books: Books): void {
  if (sealKeyOf(books) !== undefined) books.record({ kind: 'WALLET_LOCKED', data: {} });
}
