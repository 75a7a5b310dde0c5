// The operator's own transactions: withdrawals, and opening the wallet's token account.
import type { Verdict } from '../../../../shared/commerce.ts';
import { GovernorError } from '../../../../shared/errors.ts';
import { chainKey, type ChainRef } from '../../../../shared/networks.ts';
import { stillUnresolved } from '../../../../shared/withdrawal.ts';
import { digestOf } from '../../../platform/digest.ts';
import type { ChangeData } from '../changes.ts';
import type { Transfer } from '../records.ts';
import { invariant, refusalError } from '../refusal.ts';
import { type Books, type BooksView, existing } from './books.ts';
import { freezeRefusal } from './controls.ts';

export function openTransferOn(books: BooksView, on: ChainRef) {
  const id = books.get('open_transfers', chainKey(on))?.transfer_id;
  if (id === undefined) return undefined;
  const { payment, ...transfer } = existing(books, 'transfers', id);
  invariant(payment !== null, 'an open transfer has no payment');
  return { ...transfer, payment };
}

/** A key names a series of transfers, each tried only once the one before has failed. Gives the one that has not. */
export function transferUnder(books: BooksView, key: string): { id: string; live: Transfer | undefined } {
  for (let failures = 0; ; failures++) {
    const id = digestOf(`${failures}\n${key}`).slice(0, 32);
    const live = books.get('transfers', id);
    if (live?.status !== 'RELEASED') return { id, live };
  }
}

function requireMayTransfer(books: BooksView, on: ChainRef & Pick<Transfer, 'kind'>): void {
  // Revoking an allowance moves no USDC, and a freeze is when it is most wanted.
  const frozen = on.kind !== 'revocation' && freezeRefusal(books);
  if (frozen) throw refusalError(frozen);
  const open = openTransferOn(books, on);
  if (open) throw stillUnresolved(open);
}

/** One at a time on each chain, so that repeating a withdrawal whose outcome is unknown cannot send it twice. */
export function startTransfer(books: Books, data: ChangeData['TRANSFER_STARTED']): Transfer {
  requireMayTransfer(books, data);
  if (books.get('transfers', data.transfer_id)) {
    throw new GovernorError(
      'TRANSFER_PENDING',
      `Another call has just started this as transfer ${data.transfer_id}, so nothing new was sent. See: governor wallet transfers`,
    );
  }
  books.record({ kind: 'TRANSFER_STARTED', data });
  return existing(books, 'transfers', data.transfer_id);
}

export function endTransfer(
  books: Books,
  { transfer_id, verdict }: { transfer_id: string; verdict: Verdict },
): Transfer {
  if (existing(books, 'transfers', transfer_id).status === 'AUTHORIZING' && verdict.state !== 'open') {
    const ending =
      verdict.state === 'settled'
        ? { receipt: verdict.receipt, reason: null }
        : { receipt: null, reason: verdict.reason };
    books.record({ kind: 'TRANSFER_ENDED', data: { transfer_id, ...ending } });
  }
  return existing(books, 'transfers', transfer_id);
}
