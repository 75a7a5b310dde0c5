// A ledger that was lost may have signed a payment that has not landed yet, and that the chain cannot show. So after
// such a restore, a public wallet pays nothing until it has been compared with the chain past that payment's expiry.
import { isPublic, type Network } from '../../../../shared/networks.ts';
import type { RestoreWait } from '../inputs.ts';
import { keyOn } from '../keys.ts';
import type { WalletCheck } from '../records.ts';
import type { Refusal } from '../refusal.ts';
import {
  type Appliers,
  type Books,
  type BooksView,
  type RowReader,
  type RowWriter,
  settingsOf,
} from './books.ts';

export function walletCheckOf(rows: RowReader, network: Network, wallet: string): WalletCheck {
  return (
    rows.get('wallet_checks', keyOn(network, wallet)) ?? { cursor: null, restored_at: null, wait_until: null }
  );
}

function amend(rows: RowWriter, network: Network, wallet: string, fields: Partial<WalletCheck>): void {
  rows.put('wallet_checks', keyOn(network, wallet), { ...walletCheckOf(rows, network, wallet), ...fields });
}

export const walletAppliers = {
  OUTFLOWS_CHECKED: (rows, { network, wallet, cursor }) => amend(rows, network, wallet, { cursor }),
  RESTORE_WAIT_SET: (rows, { network, wallet, restored_at, until }) =>
    amend(rows, network, wallet, { restored_at, wait_until: until }),
} satisfies Partial<Appliers>;

export function restoreWaitOf(books: BooksView, network: Network, wallet: string): RestoreWait | null {
  const restoredAt = settingsOf(books).restored_at;
  if (!isPublic(network) || restoredAt === null) return null;
  const { restored_at, wait_until } = walletCheckOf(books, network, wallet);
  if (restored_at !== restoredAt) return { network, wallet, restoredAt, until: null };
  return wait_until === null ? null : { network, wallet, restoredAt, until: wait_until };
}

/** An `until` of null ends the wait. Does nothing if another process has moved it on since `wait` was read. */
export function setRestoreWait(
  books: Books,
  { wait, until }: { wait: RestoreWait; until: string | null },
): void {
  const { network, wallet, restoredAt } = wait;
  if (restoreWaitOf(books, network, wallet)?.until !== wait.until) return;
  books.record({ kind: 'RESTORE_WAIT_SET', data: { network, wallet, restored_at: restoredAt, until } });
}

export function restoreRefusal(books: BooksView, network: Network, wallet: string): Refusal | null {
  if (!restoreWaitOf(books, network, wallet)) return null;
  return {
    code: 'PAYMENT_SETUP_REQUIRED',
    reason:
      'The ledger was just restored, and a payment that it has forgotten could still land. Nothing was signed. Try again in three minutes.',
  };
}
