// The switches that stop spending for everyone: the freeze, the wallet's lock, and each public chain's set-up.
import {
  chainKey,
  chainsOn,
  DEFAULT_CHAIN,
  isPublic,
  type Network,
  PUBLIC_NETWORKS,
  type PublicChainRef,
} from '../../../../shared/networks.ts';
import type { KeyState } from '../inputs.ts';
import { ONLY_ROW } from '../keys.ts';
import type { FreezeReason, NetworkSetup, Purchase } from '../records.ts';
import { type Refusal, setupRefusal } from '../refusal.ts';
import { sealKeyOf } from './authority.ts';
import { type Appliers, type Books, type BooksView, type RowReader, settingsOf } from './books.ts';
import { skipNeedlessWait } from './wallet-checks.ts';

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
  return {
    code: 'FROZEN',
    reason: 'All spending is frozen. The operator can unfreeze it: governor unfreeze',
  };
}

export const setupOf = (rows: RowReader, on: PublicChainRef) => rows.get('networks', chainKey(on));

/** Of the chains that have ever been set up, in the order of the chain table. */
export function setupsOn(rows: RowReader, network?: Network): NetworkSetup[] {
  return PUBLIC_NETWORKS.filter((name) => name === (network ?? name)).flatMap((name) =>
    chainsOn(name).flatMap((chain) => setupOf(rows, { network: name, chain: chain.name }) ?? []),
  );
}

const isReady = (setup: NetworkSetup | undefined) => setup?.enabled === true && setup.wallet !== null;

/** Null if any of its chains can pay. */
export function networkRefusal(books: BooksView, network: Network): Refusal | null {
  if (!isPublic(network)) return null;
  const setups = setupsOn(books, network);
  if (setups.some(isReady)) return null;
  const nearest = setups.find(({ enabled }) => enabled) ?? setups[0];
  return setupRefusal(nearest ?? { network, chain: DEFAULT_CHAIN }, setups);
}

export function chainRefusal(
  books: BooksView,
  { network, chain }: Pick<Purchase, 'network' | 'chain'>,
): Refusal | null {
  if (!isPublic(network) || chain === null) return null;
  const setup = setupOf(books, { network, chain });
  return isReady(setup) ? null : setupRefusal({ network, chain }, setupsOn(books, network));
}

export function isBackedUp(books: BooksView, wallet: string): boolean {
  return books.get('wallet_backups', wallet) !== undefined;
}

export function markBackedUp(books: Books, wallet: string): void {
  if (!isBackedUp(books, wallet)) books.record({ kind: 'WALLET_BACKED_UP', data: { wallet } });
}

/** `key` says where a wallet that is new to the chain came from. */
export function setNetwork(
  books: Books,
  { key, ...setup }: NetworkSetup & { key?: 'made' | 'imported' | 'found' },
): void {
  books.record({ kind: 'NETWORK_SET', data: setup });
  const { network, chain, wallet } = setup;
  if (key === undefined || wallet === null) return;
  if (key === 'imported') markBackedUp(books, wallet);
  skipNeedlessWait(books, { network, chain, wallet }, key === 'made');
}

/** With no `chain`, it turns off every chain of the network. */
export function disableNetwork(books: Books, { network, chain }: { network: Network; chain?: string }): void {
  for (const setup of setupsOn(books, network))
    if (setup.enabled && setup.chain === (chain ?? setup.chain))
      setNetwork(books, { ...setup, enabled: false });
}

export function keyStateOf(books: BooksView): KeyState {
  const wallets: KeyState['wallets'] = {};
  for (const setup of setupsOn(books)) wallets[chainKey(setup)] = setup.wallet ?? undefined;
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
