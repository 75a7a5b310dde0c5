// Money that leaves a wallet other than by a purchase: the operator's own transfers, and what nobody here ordered.
import { formatUsdc } from '../../../shared/amount.ts';
import type { Verdict } from '../../../shared/commerce.ts';
import { GovernorError } from '../../../shared/errors.ts';
import type { ChainNetwork } from '../../../shared/networks.ts';
import { stillUnresolved } from '../../../shared/withdrawal.ts';
import { type Books, type BooksView, existing } from './books.ts';
import type { ChangeData } from './changes.ts';
import { freeze, freezeBar } from './controls.ts';
import { digestOf, marks } from './keys.ts';
import type { Transfer } from './records.ts';
import { refusalError } from './refusal.ts';

export function openTransferOn(books: BooksView, network: ChainNetwork): Transfer | undefined {
  const id = books.get('marks', marks.openTransfer(network))?.value;
  return id === undefined ? undefined : existing(books, 'transfers', id);
}

/** A key names a series of transfers, each tried only once the one before has failed. Gives the one that has not. */
export function transferUnder(books: BooksView, key: string): { id: string; live: Transfer | undefined } {
  for (let failures = 0; ; failures++) {
    const id = digestOf(`${failures}\n${key}`).slice(0, 32);
    const live = books.get('transfers', id);
    if (live?.status !== 'RELEASED') return { id, live };
  }
}

export function requireMayTransfer(books: BooksView, network: ChainNetwork): void {
  const frozen = freezeBar(books);
  if (frozen) throw refusalError(frozen);
  const open = openTransferOn(books, network);
  if (open) throw stillUnresolved(open.id);
}

/** One at a time, so that repeating a withdrawal whose fate is unknown cannot send it twice. */
export function startTransfer(books: Books, data: ChangeData['TRANSFER_STARTED']): Transfer {
  requireMayTransfer(books, data.network);
  if (books.get('transfers', data.transfer_id)) {
    throw new GovernorError(
      'TRANSFER_PENDING',
      `Another call has just started this as transfer ${data.transfer_id}, so nothing new was sent. See: governor wallet transfers`,
    );
  }
  books.record({ kind: 'TRANSFER_STARTED', data });
  return existing(books, 'transfers', data.transfer_id);
}

export function recordTransferVerdict(books: Books, transfer_id: string, verdict: Verdict): Transfer {
  if (existing(books, 'transfers', transfer_id).status === 'AUTHORIZING' && verdict.state !== 'open') {
    const ending =
      verdict.state === 'settled'
        ? { receipt: verdict.receipt, reason: null }
        : { receipt: null, reason: verdict.reason };
    books.record({ kind: 'TRANSFER_ENDED', data: { transfer_id, ...ending } });
  }
  return existing(books, 'transfers', transfer_id);
}

/** A stretch of a wallet's history: every transaction in it that lowered the wallet's USDC. */
export interface OutflowScan {
  network: ChainNetwork;
  wallet: string;
  from: string | null;
  to: string;
  outflows: readonly { id: string; message: string; amount: bigint }[];
  /** The node no longer had part of the stretch. */
  historyMissing: boolean;
}

export function outflowCursorOf(books: BooksView, network: ChainNetwork, wallet: string): string | null {
  return books.get('marks', marks.outflowCursor(network, wallet))?.value ?? null;
}

/** Freezes spending if money left, or may have left, that the ledger does not count. */
export function recordOutflows(books: Books, scan: OutflowScan): void {
  const { network, wallet } = scan;
  // Another process may have checked this stretch first.
  if (scan.from !== outflowCursorOf(books, network, wallet) || scan.from === scan.to) return;

  const unknown = scan.outflows.filter(({ message }) => !isCounted(books, message));
  for (const { id, amount } of unknown)
    books.record({ kind: 'UNKNOWN_OUTFLOW', data: { network, receipt: id, amount } });
  if (unknown[0]) {
    const total = formatUsdc(unknown.reduce((sum, { amount }) => sum + amount, 0n));
    const reason = `${total} USDC left the ${network} wallet that this ledger does not know of, first in transaction ${unknown[0].id}. Either the ledger is an old copy, or someone else has the key.`;
    freeze(books, 'unknown_outflow', reason);
  } else if (scan.historyMissing) {
    const reason = `The ${network} node no longer has all of the wallet's history since it was last checked, so money could have left unseen. Check the balance, then lift the freeze.`;
    freeze(books, 'unknown_outflow', reason);
  }
  books.record({ kind: 'OUTFLOWS_CHECKED', data: { network, wallet, cursor: scan.to } });
}

function isCounted(books: BooksView, message: string): boolean {
  const id = books.get('marks', marks.message(message))?.value;
  const owner = id === undefined ? undefined : (books.get('purchases', id) ?? books.get('transfers', id));
  return owner !== undefined && owner.status !== 'RELEASED';
}
