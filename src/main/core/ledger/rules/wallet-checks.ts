// A ledger that was lost may have signed a payment that has not landed yet, and that the chain cannot show. So after
// such a restore, a public network pays nothing until its wallets have been compared with their chains past that payment's
// expiry. All its chains wait together, or a purchase that is landing on one could be paid again on another.
import { chainKey, chainOf, chainsOn, isPublic, type Network, refOf } from '../../../../shared/networks.ts';
import type { RestoreWait, WalletRef } from '../inputs.ts';
import type { Purchase, WalletCheck } from '../records.ts';
import type { Refusal } from '../refusal.ts';
import {
  type Appliers,
  type Books,
  type BooksView,
  type RowReader,
  type RowWriter,
  settingsOf,
} from './books.ts';

/** By this long after a restore, every payment that it forgot has landed or expired. */
const LONG_AFTER_MS = 24 * 3_600_000;

const keyOf = (of: WalletRef) => `${chainKey(of)}/${of.wallet}`;

export function walletCheckOf(rows: RowReader, of: WalletRef): WalletCheck {
  return rows.get('wallet_checks', keyOf(of)) ?? { cursor: null, restored_at: null, wait_until: null };
}

function amend(rows: RowWriter, of: WalletRef, fields: Partial<WalletCheck>): void {
  rows.put('wallet_checks', keyOf(of), { ...walletCheckOf(rows, of), ...fields });
}

export const walletAppliers = {
  OUTFLOWS_CHECKED: (rows, { cursor, ...of }) => amend(rows, of, { cursor }),
  RESTORE_WAIT_SET: (rows, { restored_at, until, ...of }) =>
    amend(rows, of, { restored_at, wait_until: until }),
} satisfies Partial<Appliers>;

export function restoreWaitOf(books: BooksView, { network, chain, wallet }: WalletRef): RestoreWait | null {
  const restoredAt = settingsOf(books).restored_at;
  if (!isPublic(network) || restoredAt === null) return null;
  const of = { network, chain, wallet };
  const { restored_at, wait_until } = walletCheckOf(books, of);
  if (restored_at !== restoredAt) return { ...of, restoredAt, until: null };
  return wait_until === null ? null : { ...of, restoredAt, until: wait_until };
}

/** Of the network's chains that are on. */
export function restoreWaitsOn(books: BooksView, network: Network): RestoreWait[] {
  if (!isPublic(network) || settingsOf(books).restored_at === null) return [];
  return chainsOn(network).flatMap((chain) => {
    const setup = books.get('networks', chainKey(refOf(chain)));
    return (setup?.enabled && setup.wallet && restoreWaitOf(books, { ...setup, wallet: setup.wallet })) || [];
  });
}

/** An `until` of null ends the wait. Does nothing if another process has moved it on since `wait` was read. */
export function setRestoreWait(
  books: Books,
  { wait, until }: { wait: RestoreWait; until: string | null },
): void {
  const { network, chain, wallet, restoredAt: restored_at } = wait;
  if (restoreWaitOf(books, wait)?.until !== wait.until) return;
  books.record({ kind: 'RESTORE_WAIT_SET', data: { network, chain, wallet, restored_at, until } });
}

/** A wallet that is added to a network must not stop the others for a payment that it cannot have signed. */
export function skipNeedlessWait(books: Books, of: WalletRef, isNewKey: boolean): void {
  const wait = restoreWaitOf(books, of);
  if (wait && (isNewKey || books.now > wait.restoredAt + LONG_AFTER_MS))
    setRestoreWait(books, { wait, until: null });
}

export function restoreRefusal(
  books: BooksView,
  { network, chain }: Pick<Purchase, 'network' | 'chain'>,
): Refusal | null {
  const [longest] = restoreWaitsOn(books, network)
    .map(chainOf)
    .sort((one, other) => other.expiryMinutes - one.expiryMinutes);
  if (!longest || chain === null) return null;
  return {
    code: 'PAYMENT_SETUP_REQUIRED',
    reason: `The ledger was just restored, and a payment that it has forgotten could still land on ${longest.title}. Nothing was signed. That ends within ${longest.expiryMinutes} minutes, so try again then.`,
  };
}
